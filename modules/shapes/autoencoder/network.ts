import { SHAPE_PIXEL_COUNT, SHAPE_SIDE_LENGTH } from "../../data/shapes.ts";
import { roundUp } from "../../numerics/distances.ts";
import { allocateHeap } from "../../numerics/memory.ts";
import type { Random } from "../../numerics/random.ts";
import { MAX_SHAPE_BYTES } from "../rasterize.ts";

export interface RegularizationSettings {
  readonly l2: number;
  readonly sparsityWeight: number;
  readonly sparsityTarget: number;
}

export const BATCH_SIZE = 32;
/** Number of examples, or of weight rows, per chunk. */
export const CHUNK_SIZE = 8;
const KNOT_SPACING = 4;
export const KNOTS_PER_SIDE = SHAPE_SIDE_LENGTH / KNOT_SPACING + 1;
export const PADDED_KNOT_COUNT = roundUp(KNOTS_PER_SIDE ** 2, 8);
/** Size of the buffer for one rasterized shape, including padding. */
export const RASTER_BYTES = SHAPE_PIXEL_COUNT + 64;

/** Initial standard deviation of a hidden unit's pre-activation. */
const INITIAL_DEVIATION = 1.5;
/** Minimum distance of the initial output from 0 and 1, so that the sigmoid is not saturated. */
const INITIAL_OUTPUT_MARGIN = 0.003;
const ENCODER_RATE = 0.3;
const DECODER_RATE = 0.015;
const BIAS_RATE = 0.05;

/**
 * Allocates an autoencoder with one hidden layer, and the buffers for one batch. The encoder's weights are coefficients
 * of the principal components, and the decoder's are values at knots. A layer's last weight row contains its biases.
 */
export function allocateNetwork(
  componentCount: number,
  units: number,
  penalties: RegularizationSettings,
  slotCount: number,
) {
  const { l2, sparsityWeight, sparsityTarget } = penalties;
  const inputWidth = roundUp(componentCount + 1, CHUNK_SIZE);
  const centeredWidth = units + CHUNK_SIZE;
  const weights = [Float32Array, inputWidth * units + centeredWidth * PADDED_KNOT_COUNT] as const;
  const heap = allocateHeap({
    weights,
    gradient: weights,
    gradientMeans: weights,
    gradientSquares: weights,
    /** Learning rate of each weight row: the encoder's rows, then the decoder's. */
    rates: [Float32Array, inputWidth + centeredWidth],
    /** Factor applied to all learning rates in the current step. */
    rateScale: [Float64Array, 1],
    inputs: [Float32Array, BATCH_SIZE * inputWidth],
    hidden: [Float32Array, BATCH_SIZE * units],
    centered: [Float32Array, BATCH_SIZE * centeredWidth],
    knots: [Float32Array, BATCH_SIZE * PADDED_KNOT_COUNT],
    knotErrors: [Float32Array, BATCH_SIZE * PADDED_KNOT_COUNT],
    hiddenErrors: [Float32Array, BATCH_SIZE * units],
    sparsitySlopes: [Float32Array, units],
    runs: [Uint8Array, BATCH_SIZE * MAX_SHAPE_BYTES],
    firstByte: [Uint32Array, BATCH_SIZE + 1],
    errors: [Float64Array, BATCH_SIZE],
    rasters: [Uint8Array, slotCount * RASTER_BYTES],
  });
  for (let example = 0; example < BATCH_SIZE; example++) {
    heap.inputs[example * inputWidth + componentCount] = 1;
    heap.centered[example * centeredWidth + units] = 1;
  }
  const encoder = { firstRow: 0, firstWeight: 0, size: componentCount, width: inputWidth, columns: units, decay: l2 };
  const decoder = {
    firstRow: inputWidth,
    firstWeight: inputWidth * units,
    size: units,
    width: centeredWidth,
    columns: PADDED_KNOT_COUNT,
    // One knot represents the weights of KNOT_SPACING² pixels.
    decay: l2 * KNOT_SPACING ** 2,
  };
  return { ...heap, units, encoder, decoder, sparsityWeight, sparsityTarget };
}
export type AutoencoderNetwork = ReturnType<typeof allocateNetwork>;
export type NetworkLayer = AutoencoderNetwork["encoder"];

const logit = (probability: number) => Math.log(probability / (1 - probability));

/**
 * Initializes each hidden unit as a random combination of the principal components, with a mean activation near the
 * sparsity target. Initializes the decoder so that it outputs `meanShape`.
 */
export function initializeWeights(
  network: AutoencoderNetwork,
  deviations: readonly number[],
  meanShape: Float64Array,
  random: Random,
) {
  const { weights, rates, units, encoder, decoder } = network;
  const totalDeviation = Math.hypot(...deviations);
  for (let index = 0; index < encoder.size * units; index++)
    weights[index] = (INITIAL_DEVIATION / totalDeviation) * random.normal();
  rates.fill(ENCODER_RATE / totalDeviation, 0, encoder.size);
  // Input noise with standard deviation s reduces a sigmoid's slope by a factor of about √(1 + πs²/8).
  const bias = logit(network.sparsityTarget) * Math.sqrt(1 + (Math.PI * INITIAL_DEVIATION ** 2) / 8);
  weights.fill(bias, encoder.size * units, (encoder.size + 1) * units);
  rates.fill(DECODER_RATE, decoder.firstRow, decoder.firstRow + units);
  rates[encoder.size] = rates[decoder.firstRow + units] = BIAS_RATE;
  const getKnotPixel = (knot: number) => Math.min(knot * KNOT_SPACING, SHAPE_SIDE_LENGTH - 1);
  for (let knot = 0; knot < KNOTS_PER_SIDE ** 2; knot++) {
    const probability =
      meanShape[
        getKnotPixel(Math.floor(knot / KNOTS_PER_SIDE)) * SHAPE_SIDE_LENGTH + getKnotPixel(knot % KNOTS_PER_SIDE)
      ];
    weights[decoder.firstWeight + units * PADDED_KNOT_COUNT + knot] = logit(
      INITIAL_OUTPUT_MARGIN + (1 - 2 * INITIAL_OUTPUT_MARGIN) * probability,
    );
  }
}
