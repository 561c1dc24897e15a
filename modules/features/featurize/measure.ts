import { defineJob, type Parallel, serial } from "../../../engine/module/index.ts";
import type { Image } from "../../data/image.ts";
import type { Mask } from "../../data/mask.ts";
import { openImage } from "../../io/open-image.ts";
import { GEOMETRY_COLUMNS, measureGeometry } from "./geometry.ts";
import { MeanCalculator } from "./means.ts";
import { measureMedians } from "./medians.ts";
import {
  allocateFeaturizeWorkspace,
  CHANNEL_LANE_COUNT,
  type FeaturizeWorkspace,
  groupMasksIntoPasses,
  type WorkspaceMask,
} from "./workspace.ts";

export type IntensityStatistic = "mean" | "median";
export type CellMeasurements = Pick<WorkspaceMask, "geometry" | "intensities">;

interface MeasurementPass {
  /** The image's path, or the image itself if it exists only on the calling thread. */
  readonly source: string | Image;
  readonly channels: readonly number[];
  readonly channelsPerChunk: number;
  readonly statistic: IntensityStatistic;
  readonly workspace: FeaturizeWorkspace;
}

// The geometry stage runs first, because the intensity stage needs the cell areas.
const [GEOMETRY, INTENSITIES] = [0, 1];

const job = defineJob<MeasurementPass>(
  "featurize",
  ({ source, channels, channelsPerChunk, statistic, workspace }, slot) => {
    const image = typeof source === "string" ? openImage(source) : source;
    const { masks, scratch } = workspace;
    const means = new MeanCalculator(image, workspace, scratch[slot]);
    return (chunk, stage) => {
      const firstChannel = chunk * channelsPerChunk;
      if (stage === GEOMETRY) {
        if (chunk < masks.length) measureGeometry(masks[chunk], masks[chunk].geometry);
      } else if (statistic === "median") measureMedians(image, channels[firstChannel], masks, firstChannel);
      else means.measureChannels(channels.slice(firstChannel, firstChannel + channelsPerChunk), firstChannel);
    };
  },
);

/** Throws if a cell whose intensity is 0 in the first of `channels` lies in a part of `image` that was lost. */
function assertBlankCellsStored(
  image: Image,
  channels: readonly number[],
  { geometry, intensities }: CellMeasurements,
): void {
  if (!image.assertCellStored || channels.length === 0) return;
  const [xs, ys] = (["centroid_x", "centroid_y"] as const).map((name) => geometry[GEOMETRY_COLUMNS.indexOf(name)]);
  for (let cell = 0; cell < xs.length; cell++) {
    if (intensities[0][cell] === 0) image.assertCellStored(channels[0], Math.round(xs[cell]), Math.round(ys[cell]));
  }
}

/** Measures the cells of `masks`, which have the size of `image`, in as few passes over the image as memory allows. */
export function measureCells(
  image: Image,
  channels: readonly number[],
  masks: readonly Mask[],
  statistic: IntensityStatistic,
  parallel: Parallel,
): CellMeasurements[] {
  const threads = image.path === undefined ? serial : parallel;
  // Channels are independent, so the chunk size can depend on the thread count without changing the results.
  const channelsPerChunk =
    statistic === "median" ? 1 : Math.min(CHANNEL_LANE_COUNT, Math.ceil(channels.length / threads.slots) || 1);
  return groupMasksIntoPasses(masks, threads.slots).flatMap((maskGroup) => {
    const workspace = allocateFeaturizeWorkspace(maskGroup, GEOMETRY_COLUMNS.length, channels.length, threads.slots);
    threads.team(job, { source: image.path ?? image, channels, channelsPerChunk, statistic, workspace }, (run) => {
      // The extra chunks are no-ops that make idle worker threads join the job before the longer intensity stage
      // starts.
      run(Math.max(maskGroup.length, threads.slots), GEOMETRY);
      run(Math.ceil(channels.length / channelsPerChunk), INTENSITIES);
    });
    for (const measurements of workspace.masks) assertBlankCellsStored(image, channels, measurements);
    return workspace.masks.map(({ geometry, intensities }) => ({ geometry, intensities }));
  });
}
