import { type Parallel, serial } from "../../../../engine/module/index.ts";
import type { TrainingPixels } from "../../../../modules/data/classifier.ts";
import { type Image, imageFromPlanes } from "../../../../modules/data/image.ts";
import type { ChannelRole, Panel } from "../../../../modules/data/panel.ts";
import { Random } from "../../../../modules/numerics/random.ts";
import trainPixels from "../../../../modules/segment/pixels/train-pixels.module.ts";

export type PixelFunction = (x: number, y: number) => number;

export const task = { parallel: serial };

/** A `Parallel` with three slots that runs the chunks in reverse order. */
export const reverseOrderParallel: Parallel = {
  slots: 3,
  team: (job, args, lead) =>
    lead((chunks, stage = 0) => {
      for (let chunk = chunks - 1; chunk >= 0; chunk--) job.start(args, chunk % 3)(chunk, stage);
    }),
};

export function createFloatImage(
  width: number,
  height: number,
  channelFunctions: Record<string, PixelFunction>,
  pixelSize?: number,
): Image {
  const planes = Object.values(channelFunctions).map((getValue) =>
    new Float32Array(width * height).map((_, pixel) => getValue(pixel % width, Math.floor(pixel / width))),
  );
  return imageFromPlanes({ width, height, channels: Object.keys(channelFunctions), pixelSize }, planes);
}

export const readPlanes = (image: Image) =>
  image.channels.map((_, channel) => image.read(channel, { x: 0, y: 0, width: image.width, height: image.height }));

export const createPanel = (roles: Record<string, ChannelRole>): Panel => ({
  rows: Object.entries(roles).map(([name, role]) => ({ channel: name, name, role })),
});

/**
 * Side length, in pixels, of the grid image's square cells. Each cell has a round nucleus and a stained outline. The
 * image is background to the right of the cells.
 */
export const CELL_SIZE = 24;
export const TISSUE_WIDTH = 4 * CELL_SIZE;
export const computeCenterDistance: PixelFunction = (x, y) =>
  Math.hypot((x % CELL_SIZE) - 11.5, (y % CELL_SIZE) - 11.5);
export const computeBorderDistance: PixelFunction = (x, y) =>
  11.5 - Math.max(Math.abs((x % CELL_SIZE) - 11.5), Math.abs((y % CELL_SIZE) - 11.5));
export const GRID_PANEL = createPanel({ DAPI: "nuclear", CD45: "membrane", noise: "marker" });

export function createGridImage(brightness = 1, offset = 0): Image {
  const random = new Random("grid");
  const addNoise = (intensity: number) => offset + brightness * (intensity + random.uniform(0, 4));
  const channelFunctions: Record<string, PixelFunction> = {
    DAPI: (x, y) => addNoise(x < TISSUE_WIDTH && computeCenterDistance(x, y) < 6 ? 100 : 0),
    CD45: (x, y) => addNoise(x > TISSUE_WIDTH ? 0 : computeBorderDistance(x, y) < 1 ? 100 : 10),
    noise: () => addNoise(0),
  };
  return createFloatImage(6 * CELL_SIZE, 4 * CELL_SIZE, channelFunctions, 0.5);
}

export async function trainClassifier(samples: TrainingPixels[], settings = {}, parallel = serial) {
  const training = samples.map((sample, index) => ({
    at: [["sample", `s${index + 1}`]] as const,
    load: async () => sample,
  }));
  const defaults = { without: [], trees: 8, favour_useful: true, pixels: 2000, seed: 0 };
  return (await trainPixels.run({ training, ...defaults, ...settings }, { parallel })).classifier;
}
