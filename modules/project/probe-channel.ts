import type { Image } from "../data/image.ts";

const PROBE_SIDE = 512;
/** Maximum number of runs per nonzero pixel in a label image. Nearly every pixel of an intensity image starts a run. */
const MAX_RUNS_PER_PIXEL = 0.4;
/** Minimum fraction of a label image's runs whose value has not occurred earlier in the same row. */
const MIN_FIRST_RUN_FRACTION = 0.7;

/** The kind of values in a channel: one integer per cell, one nonzero value, a few classes, or intensities. */
export type ChannelContent = "labels" | "binary" | "classes" | "intensities";

/** Classifies one channel of `image` from its central window. Returns undefined if the window is all zeros. */
export function probeChannel(image: Image, channel = 0): ChannelContent | undefined {
  const [width, height] = [image.width, image.height].map((side) => Math.min(side, PROBE_SIDE));
  const window = { x: (image.width - width) >> 1, y: (image.height - height) >> 1, width, height };
  const pixels = image.read(channel, window);
  const lastRowByValue = new Map<number, number>();
  let [nonzeroCount, runCount, firstRunCount] = [0, 0, 0];
  for (let index = 0; index < width * height; index++) {
    const [value, row] = [pixels[index], Math.floor(index / width)];
    if (value === 0) continue;
    nonzeroCount++;
    if (index % width > 0 && value === pixels[index - 1]) continue;
    runCount++;
    if (!Number.isInteger(value) || lastRowByValue.get(value) === row) continue;
    firstRunCount++;
    lastRowByValue.set(value, row);
  }
  if (nonzeroCount === 0) return undefined;
  if (runCount >= MAX_RUNS_PER_PIXEL * nonzeroCount) return "intensities";
  if (lastRowByValue.size === 1) return "binary";
  return firstRunCount > MIN_FIRST_RUN_FRACTION * runCount ? "labels" : "classes";
}
