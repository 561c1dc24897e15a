import { type Column, numberColumn, numbersNamed, type Table } from "../../data/table.ts";
import { getColumnNamesByRole, type TableSketch } from "../../ports/table-sketch.ts";
import { assertUnreservedName } from "../featurize/cell-tables.ts";
import { COMPARTMENTS } from "./compartment-masks.ts";
import type { CompartmentMeasurements } from "./measure.ts";

/**
 * Returns the table of whole-cell medians with added columns for the compartments' areas and medians, the region and
 * the whole-cell means.
 */
export function createCompartmentTable(measurements: CompartmentMeasurements): Table {
  const { channels, wholeCells, wholeCellMeans, compartments, region } = measurements;
  const addedColumns = [
    ...compartments.map(({ area }, compartment) => numberColumn(`${COMPARTMENTS[compartment]}_area`, area)),
    ...channels.flatMap(({ name }, channel) =>
      compartments.map(({ medians }, compartment) =>
        numberColumn(`${name}_${COMPARTMENTS[compartment]}`, medians[channel]),
      ),
    ),
    ...(region ? [region] : []),
    ...channels.map(({ name }) => numberColumn(`${name}_mean`, numbersNamed(wholeCellMeans, name))),
  ];
  const names = addedColumns.map(({ name }) => name);
  for (const channel of channels) assertUnreservedName(channel, names);
  return { ...wholeCells, columns: [...wholeCells.columns, ...addedColumns] };
}

/** Returns the sketch of the result of `createCompartmentTable`, given the sketch of the whole-cell table. */
export function sketchCompartmentTable({ mostRows, columns }: TableSketch, hasRegions: boolean): TableSketch {
  if (!columns) return { mostRows };
  const channelNames = getColumnNamesByRole(columns, "marker", "nuclear");
  const addedColumns = COMPARTMENTS.flatMap((compartment) => [
    `${compartment}_area`,
    ...channelNames.map((name) => `${name}_${compartment}`),
  ]);
  if (hasRegions) addedColumns.push("region");
  addedColumns.push(...channelNames.map((name) => `${name}_mean`));
  return { mostRows, columns: [...columns, ...addedColumns.map((name) => ({ name, role: "value" as const }))] };
}

/** Returns the table whose markers are the whole-cell means, with the region if it is known. */
export function createMeanTable({ wholeCellMeans, region }: CompartmentMeasurements): Table {
  return region ? { ...wholeCellMeans, columns: [...wholeCellMeans.columns, region] } : wholeCellMeans;
}

/** Returns the sketch of the result of `createMeanTable`, given the sketch of the whole-cell table. */
export function sketchMeanTable({ mostRows, columns }: TableSketch, hasRegions: boolean): TableSketch {
  return { mostRows, columns: columns && hasRegions ? [...columns, { name: "region", role: "value" }] : columns };
}

const MIRIAM_COMPARTMENTS = ["Nuc", "Mem", "Cyt"];

/** Returns the measurements in MIRIAM's column layout, with 1-based centroids and `position` in the Pos column. */
export function createMiriamTable(
  { channels, wholeCells, compartments }: CompartmentMeasurements,
  position: number | string,
): Table {
  const { rows, origins } = wholeCells;
  const getOneBasedColumn = (name: string) => numbersNamed(wholeCells, name).map((value) => value + 1);
  const columns: Column[] = [
    numberColumn("ID", numbersNamed(wholeCells, "cell"), "key"),
    typeof position === "number"
      ? numberColumn("Pos", new Float64Array(rows).fill(position))
      : { name: "Pos", role: "value", levels: [position], codes: new Uint32Array(rows) },
    numberColumn("Cell_Centroid_X", getOneBasedColumn("centroid_x")),
    numberColumn("Cell_Centroid_Y", getOneBasedColumn("centroid_y")),
    numberColumn("Cell_Area", numbersNamed(wholeCells, "area")),
    ...compartments.map(({ area }, compartment) => numberColumn(`${MIRIAM_COMPARTMENTS[compartment]}_Area`, area)),
    ...channels.flatMap(({ name }, channel) => [
      numberColumn(`Median_Cell_${name}`, numbersNamed(wholeCells, name)),
      ...compartments.map(({ medians }, compartment) =>
        numberColumn(`Median_${MIRIAM_COMPARTMENTS[compartment]}_${name}`, medians[channel]),
      ),
    ]),
  ];
  return { rows, columns, origins };
}
