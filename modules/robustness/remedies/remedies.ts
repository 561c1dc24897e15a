import { InputError, type Parallel } from "../../../engine/module/index.ts";
import { assertSameSize } from "../../data/dimension-checks.ts";
import type { Image } from "../../data/image.ts";
import type { Mask } from "../../data/mask.ts";
import type { Panel } from "../../data/panel.ts";
import { matchPanel, type PanelChannel } from "../../data/panel-match.ts";
import { type Table, takeRows } from "../../data/table.ts";
import { createCellTable, selectChannelsToMeasure } from "../../features/featurize/cell-tables.ts";
import { type CellMeasurements, measureCells } from "../../features/featurize/measure.ts";
import { erodeCells, findParentCells, intersectCells } from "../../masks/cell-parts.ts";
import { scatterFloat64 } from "../../numerics/gather.ts";
import { segmentNucleiByStain } from "./stained-nuclei.ts";

export const REMEDIES = ["none", "erode", "median", "nucleus"] as const;
export type Remedy = (typeof REMEDIES)[number];

interface RemedySettings {
  readonly image: Image;
  readonly panel?: Panel;
  readonly nuclei?: Mask;
  /** Depth of the erosion, in pixels. */
  readonly depth: number;
}

/** Returns false if the remedy is "nucleus" and there is neither a nuclear mask nor a nuclear channel. */
export function canApplyRemedy(remedy: Remedy, { image, panel, nuclei }: RemedySettings): boolean {
  return remedy !== "nucleus" || Boolean(nuclei) || matchPanel(image, panel).some(({ role }) => role === "nuclear");
}

/** One mask to measure with one remedy. */
interface RemedyRequest {
  readonly mask: Mask;
  readonly remedy: Remedy;
}

function buildNuclearMasks(
  { image, nuclei }: RemedySettings,
  channels: PanelChannel[],
  masks: readonly Mask[],
  parallel: Parallel,
): Mask[] {
  assertSameSize({ image, "nuclear mask": nuclei });
  if (nuclei) return masks.map((mask) => intersectCells(mask, nuclei));
  const stains = channels.filter(({ role }) => role === "nuclear").map(({ index }) => index);
  if (stains.length > 0) return segmentNucleiByStain(image, stains, masks, parallel);
  throw new InputError(
    'The remedy "nucleus" requires the locations of the nuclei. Assign a channel the role "nuclear" in a panel, ' +
      'or provide a nuclear mask as "nuclei".',
  );
}

/**
 * Builds a cell table whose markers are measured with `remedy`. Geometry and nuclear stains are those of the whole
 * cell, so that quality control removes the same cells.
 */
function buildRemedyTable(
  remedy: Remedy,
  channels: PanelChannel[],
  mask: Mask,
  wholeCell: CellMeasurements,
  part: CellMeasurements,
  partCells: Uint32Array,
): Table {
  const scatterPart = (values: Float64Array) => scatterFloat64(values, partCells, mask.labels.length);
  const intensities = wholeCell.intensities.map((means, column) =>
    channels[column].role === "nuclear" ? means : scatterPart(part.intensities[column]),
  );
  const table = createCellTable(mask, channels, { geometry: wholeCell.geometry, intensities });
  if (partCells.length > 0) return takeRows(table, partCells);
  const hint = remedy === "erode" ? 'Lower "depth".' : "Check that the nuclei lie inside the cells.";
  throw new InputError(`The remedy "${remedy}" leaves none of the mask's ${mask.labels.length} cells. ${hint}`);
}

/**
 * Measures the cells of each request's mask with its remedy, and returns tables with the same columns as `featurize`.
 * All means are measured in one pass over the image, and each mask, or part of one, is measured once.
 */
export function measureWithRemedies(
  settings: RemedySettings,
  requests: readonly RemedyRequest[],
  parallel: Parallel,
): Table[] {
  const { image, panel, depth } = settings;
  /** Calls `computeAll` on the distinct masks that have one of `remedies`, and returns its results by mask. */
  const mapMasks = <Result>(remedies: readonly Remedy[], computeAll: (masks: Mask[]) => Result[]) => {
    const masks = [...new Set(requests.flatMap(({ mask, remedy }) => (remedies.includes(remedy) ? mask : [])))];
    return new Map(masks.length > 0 ? computeAll(masks).map((result, index) => [masks[index], result]) : []);
  };
  const wholeMasks = [...new Set(requests.map(({ mask }) => mask))];
  const channels = selectChannelsToMeasure(image, panel, wholeMasks);
  const cores = mapMasks(["erode"], (masks) => masks.map((mask) => erodeCells(mask, depth)));
  const nuclei = mapMasks(["nucleus"], (masks) => buildNuclearMasks(settings, channels, masks, parallel));
  const measuredMasks = [...wholeMasks, ...cores.values(), ...nuclei.values()];
  const means = measureCells(
    image,
    channels.map(({ index }) => index),
    measuredMasks,
    "mean",
    parallel,
  );
  const getMeans = (mask: Mask) => means[measuredMasks.indexOf(mask)];
  // Nuclear stains keep their means, because with medians quality control would remove the cells that consist mostly of
  // nucleus.
  const markers = channels.filter(({ role }) => role !== "nuclear");
  const medians = mapMasks(["median"], (masks) =>
    measureCells(
      image,
      markers.map(({ index }) => index),
      masks,
      "median",
      parallel,
    ),
  );
  return requests.map(({ mask, remedy }) => {
    const wholeCell = getMeans(mask);
    if (remedy === "none") return createCellTable(mask, channels, wholeCell);
    if (remedy === "median") {
      const intensities = channels.map(
        (channel, column) => medians.get(mask)?.intensities[markers.indexOf(channel)] ?? wholeCell.intensities[column],
      );
      return createCellTable(mask, channels, { geometry: wholeCell.geometry, intensities });
    }
    const part = (remedy === "nucleus" ? nuclei : cores).get(mask) as Mask;
    return buildRemedyTable(remedy, channels, mask, wholeCell, getMeans(part), findParentCells(part, mask));
  });
}
