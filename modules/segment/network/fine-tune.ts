import { InputError, type Parallel } from "../../../engine/module/index.ts";
import { createNetwork, type Network } from "../../data/network.ts";
import type { TrainingPatch } from "../../data/training-patches.ts";
import { toSharedArray } from "../../numerics/memory.ts";
import { Random, type Seed } from "../../numerics/random.ts";
import { defineTrainer } from "./trainer.ts";

/** The largest change of scale, and of a stain's brightness, as natural logarithms. */
const [MAX_LOG_SCALE, MAX_LOG_GAIN] = [0.25, 0.5];
const LEARNING_RATE = 0.003;
/**
 * The share of the change in the weights that is kept. Averaging with the initial weights preserves what the network
 * knows of tissue that the training masks do not show (Wortsman et al., 2022).
 */
const RETAINED_FRACTION = 0.6;

interface PatchSet {
  readonly patches: readonly TrainingPatch[];
  /** The index of the patch and of a pixel for each cell. Crops are centered near these. */
  readonly anchors: Uint32Array;
}

function listAnchors(patches: readonly TrainingPatch[]): Uint32Array {
  const anchors = patches.flatMap(({ cells }, patch) => {
    const pixelsByLabel = new Map<number, number>();
    for (let pixel = 0; pixel < cells.length; pixel++) if (cells[pixel] !== 0) pixelsByLabel.set(cells[pixel], pixel);
    return Array.from(pixelsByLabel.values(), (pixel) => [patch, pixel]).flat();
  });
  return Uint32Array.from(anchors);
}

/** Returns a crop near a random cell, with a random rotation, scale and brightness. It is unknown outside its patch. */
function drawCrop({ patches, anchors }: PatchSet, seed: Seed, side: number): TrainingPatch {
  const random = new Random(seed);
  const anchor = 2 * random.below(anchors.length / 2);
  const patch = patches[anchors[anchor]];
  const { width } = patch;
  const height = patch.cells.length / width;
  const centerX = (anchors[anchor + 1] % width) + side * random.uniform(-0.3, 0.3);
  const centerY = Math.floor(anchors[anchor + 1] / width) + side * random.uniform(-0.3, 0.3);
  const angle = random.uniform(0, 2 * Math.PI);
  const scale = Math.exp(random.uniform(-MAX_LOG_SCALE, MAX_LOG_SCALE));
  const [cos, sin] = [scale * Math.cos(angle), scale * Math.sin(angle)];
  const gains = patch.stains.map(() => Math.exp(random.uniform(-MAX_LOG_GAIN, MAX_LOG_GAIN)));
  const createPlane = () => new Float32Array(side * side);
  const stains = [createPlane(), createPlane()] as const;
  const crop = {
    width: side,
    stains,
    cells: new Uint32Array(side * side),
    nuclei: createPlane(),
    known: new Uint8Array(side * side),
  };
  for (let pixel = 0; pixel < side * side; pixel++) {
    const u = (pixel % side) - side / 2;
    const v = Math.floor(pixel / side) - side / 2;
    const x = centerX + u * cos - v * sin;
    const y = centerY + u * sin + v * cos;
    if (x < 0 || y < 0 || x >= width - 1 || y >= height - 1) continue;
    const nearest = Math.round(y) * width + Math.round(x);
    crop.cells[pixel] = patch.cells[nearest];
    crop.known[pixel] = patch.known[nearest];
    crop.nuclei[pixel] = interpolatePlane(patch.nuclei, width, x, y);
    for (let channel = 0; channel < stains.length; channel++)
      stains[channel][pixel] = gains[channel] * interpolatePlane(patch.stains[channel], width, x, y);
  }
  return crop;
}

function interpolatePlane(plane: Float32Array, width: number, x: number, y: number): number {
  const pixel = Math.floor(y) * width + Math.floor(x);
  const upper = plane[pixel] + (x % 1) * (plane[pixel + 1] - plane[pixel]);
  const lower = plane[pixel + width] + (x % 1) * (plane[pixel + width + 1] - plane[pixel + width]);
  return upper + (y % 1) * (lower - upper);
}

const trainOnCrops = defineTrainer("network-fine-tuning", drawCrop);

/** Continues the training of `network` on random crops of `patches`, for `stepCount` steps. */
export function fineTuneNetwork(
  network: Network,
  patches: readonly TrainingPatch[],
  { stepCount, seed }: { stepCount: number; seed: Seed },
  parallel: Parallel,
): Network {
  const sharedPatches = patches.map(({ width, stains, cells, nuclei, known }) => ({
    width,
    stains: [toSharedArray(stains[0]), toSharedArray(stains[1])] as const,
    cells: toSharedArray(cells),
    nuclei: toSharedArray(nuclei),
    known: toSharedArray(known),
  }));
  const source = { patches: sharedPatches, anchors: toSharedArray(listAnchors(patches)) };
  if (source.anchors.length === 0)
    throw new InputError("The training masks have no cell that is large enough to learn from.");
  const settings = { stepCount, seed, batchSize: 8, side: 64, learningRate: LEARNING_RATE, repeatCount: 1 };
  const trained = trainOnCrops(network.parameters, source, settings, parallel);
  return createNetwork(
    network.parameters.map((initial, index) => initial + RETAINED_FRACTION * (trained[index] - initial)),
  );
}
