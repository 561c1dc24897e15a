import { InputError, type Parallel } from "../../../engine/module/index.ts";
import { assertSameSize } from "../../data/dimension-checks.ts";
import type { Image } from "../../data/image.ts";
import { matchRows } from "../../data/join.ts";
import type { Mask } from "../../data/mask.ts";
import type { Panel } from "../../data/panel.ts";
import type { PanelChannel } from "../../data/panel-match.ts";
import { asText, columnNamed, type Table, type TextColumn, takeRows } from "../../data/table.ts";
import { createCellTable, selectChannelsToMeasure } from "../featurize/cell-tables.ts";
import { measureCells } from "../featurize/measure.ts";
import { createCompartmentMasks } from "./compartment-masks.ts";

interface CompartmentInputs {
  readonly image: Image;
  readonly panel?: Panel;
  readonly mask: Mask;
  readonly nuclei: Mask;
  readonly regions?: Table;
}

/** The measurements of one compartment, with one value per row of `wholeCells`. */
interface CompartmentColumns {
  readonly area: Float64Array;
  /** One column per channel. */
  readonly medians: Float64Array[];
}

export interface CompartmentMeasurements {
  readonly channels: readonly PanelChannel[];
  /** The cell table of whole-cell medians. */
  readonly wholeCells: Table;
  /** The cell table of whole-cell means, with the same rows. */
  readonly wholeCellMeans: Table;
  /** One entry per compartment, in the order of `COMPARTMENTS`. */
  readonly compartments: readonly CompartmentColumns[];
  readonly region?: TextColumn;
}

/** Measures whole cells and their compartments. `membraneWidth` is in pixels. */
export function measureCompartments(
  sample: CompartmentInputs,
  membraneWidth: number,
  parallel: Parallel,
): CompartmentMeasurements {
  const { image, panel, mask, nuclei, regions } = sample;
  const channels = selectChannelsToMeasure(image, panel, [mask]);
  assertSameSize({ mask, "mask of nuclei": nuclei });
  const masks = createCompartmentMasks(mask, nuclei, membraneWidth);
  const channelIndices = channels.map(({ index }) => index);
  const [cellMeasurements, ...compartmentMeasurements] = measureCells(
    image,
    channelIndices,
    [mask, ...masks],
    "median",
    parallel,
  );
  const wholeCells = createCellTable(mask, channels, cellMeasurements);
  const [meanMeasurements] = measureCells(image, channelIndices, [mask], "mean", parallel);
  const wholeCellMeans = createCellTable(mask, channels, meanMeasurements);
  const region = regions && joinRegionColumn(wholeCells, regions);
  // A stromal cell is its nucleus dilated by a fixed distance, so its compartment measurements are set to NaN.
  const isStromal = (row: number) => region?.levels[region.codes[row]] === "stroma";
  const compartments = compartmentMeasurements.map(
    ({ geometry: [area], intensities }, compartment): CompartmentColumns => {
      const subsetIndices = findSubsetIndices(masks[compartment].labels, mask.labels);
      const alignToRows = (values: Float64Array, emptyValue: number) =>
        subsetIndices.map((index, row) => (isStromal(row) ? Number.NaN : index < 0 ? emptyValue : values[index]));
      return { area: alignToRows(area, 0), medians: intensities.map((values) => alignToRows(values, Number.NaN)) };
    },
  );
  return { channels, wholeCells, wholeCellMeans, compartments, region };
}

/**
 * Returns the index in `subset` of each element of `labels`, or -1 for an element that `subset` lacks. Both arrays must
 * be in ascending order.
 */
function findSubsetIndices(subset: Uint32Array, labels: Uint32Array): Float64Array {
  let nextIndex = 0;
  return Float64Array.from(labels, (label) => (subset[nextIndex] === label ? nextIndex++ : -1));
}

function joinRegionColumn(cells: Table, regions: Table): TextColumn {
  const { right } = matchRows(cells, regions);
  if (right.length < cells.rows) {
    throw new InputError(
      `The table of regions has rows for ${right.length} of the mask's ${cells.rows} cells. ` +
        "Use the table that combine-masks produced with this mask.",
    );
  }
  return { ...asText(columnNamed(takeRows(regions, right), "region")), role: "value" };
}
