import { defineModule, optional, Type } from "../../engine/module/index.ts";
import type { Mask } from "../data/mask.ts";
import type { Outlines } from "../data/outlines.ts";
import { asText, type Column, columnNamed, type NumberColumn, numberColumn, type Table } from "../data/table.ts";
import { mask } from "../ports/mask.type.ts";
import { outlines } from "../ports/outlines.type.ts";
import { table } from "../ports/table.type.ts";
import { createMaskKeyTable, gatherOrMissing, leftJoinRows, sampleParam, selectSampleRows } from "./row-alignment.ts";

const CLASS_COLUMNS = ["phenotype", "cell_type", "label"];

/**
 * Returns `column` as a one-element array of numeric columns, or an empty array if its values are not numeric. A text
 * column of integers, such as cluster labels, is converted to numbers.
 */
function toMeasurement(column: Column): NumberColumn[] {
  if ("values" in column) return [column];
  if (!column.levels.every((level) => /^(0|[1-9]\d*)?$/.test(level))) return [];
  const numbers = column.levels.map((level) => Number.parseFloat(level));
  const values = new Float64Array(column.codes).map((code) => numbers[code]);
  return [numberColumn(column.name, values)];
}

interface OutlineOptions {
  readonly classBy?: string;
  readonly markers: boolean;
}

/**
 * Attaches the classes and measurements in `cells`, which must be from the mask's sample, to the mask. A cell that is
 * absent from `cells` keeps its outline and has missing values.
 */
function annotateOutlines(mask: Mask, cells: Table, { classBy, markers }: OutlineOptions): Outlines {
  const rowIndices = leftJoinRows(createMaskKeyTable(mask, cells), cells);
  const className = classBy ?? CLASS_COLUMNS.find((name) => cells.columns.some((column) => column.name === name));
  const classes = className === undefined ? undefined : columnNamed(cells, className);
  const measurements = cells.columns
    .filter((column) => column !== classes && column.role !== "key" && (markers || column.role === "value"))
    .flatMap((column) => toMeasurement(gatherOrMissing(column, rowIndices)));
  return { mask, classes: classes && asText(gatherOrMissing(classes, rowIndices)), measurements };
}

export default defineModule({
  name: "cell-outlines",
  summary: "Attaches cell types and measurements to a mask's cells, for export as GeoJSON to QuPath.",
  inputs: { mask, cells: optional(table) },
  params: {
    sample: sampleParam,
    class_by: Type.Optional(
      Type.String({ description: "The class column. Defaults to `phenotype`, `cell_type` or `label`, if present." }),
    ),
    markers: Type.Boolean({
      default: true,
      description: "Include the markers, nuclear stains and geometry, which can triple the file size.",
    }),
  },
  outputs: { outlines },
  run: ({ mask, cells, sample, class_by: classBy, markers }) => ({
    outlines: cells
      ? annotateOutlines(mask, selectSampleRows(cells, sample), { classBy, markers })
      : { mask, measurements: [] },
  }),
});
