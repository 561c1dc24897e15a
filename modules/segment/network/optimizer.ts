import { countParameters, LAYERS, type Layer, PARAMETER_COUNT } from "../../data/network.ts";
import { computePower } from "../../numerics/power.ts";
import type { Exports } from "./multiply.wasm.ts";
import { countScratchValues, orthogonalize } from "./orthogonalize.ts";

const [MOMENTUM, SQUARE_MOMENTUM] = [0.9, 0.99];
/** Adam's learning rate, relative to Muon's. */
const ADAM_RATE_RATIO = 0.15;
const WEIGHT_DECAY = 0.02;

export const OPTIMIZER_LAYOUT = {
  /** Moving averages of the gradient, and of its square. */
  firstMoments: [Float32Array, PARAMETER_COUNT],
  secondMoments: [Float32Array, PARAMETER_COUNT],
} as const;

export const OPTIMIZER_SCRATCH_LENGTH = Math.max(
  ...LAYERS.map(({ rowCount, columnCount }) => countScratchValues(rowCount, columnCount)),
);

type OptimizerArrays = Readonly<Record<keyof typeof OPTIMIZER_LAYOUT | "parameters" | "scratch", Float32Array>>;

/**
 * Updates the parameters of `layer` from `gradients`, which it overwrites. Hidden layers' weights use Muon, which
 * orthogonalizes the momentum. Biases, and the first and last layers, use Adam. `step` counts from 0.
 */
export function updateLayer(
  kernel: Exports,
  layer: Layer,
  { parameters, firstMoments, secondMoments, scratch }: OptimizerArrays,
  gradients: Float32Array,
  step: number,
  learningRate: number,
): void {
  const { index: layerIndex, offset, rowCount, columnCount } = layer;
  const isHidden = layerIndex > 0 && layerIndex < LAYERS.length - 1;
  const muonEnd = offset + (isHidden ? rowCount * columnCount : 0);
  for (let index = offset; index < muonEnd; index++) {
    firstMoments[index] = MOMENTUM * firstMoments[index] + (1 - MOMENTUM) * gradients[index];
    gradients[index] = MOMENTUM * firstMoments[index] + (1 - MOMENTUM) * gradients[index];
  }
  if (isHidden) orthogonalize(kernel, gradients.subarray(offset, muonEnd), rowCount, scratch);
  for (let index = offset; index < muonEnd; index++)
    parameters[index] -= learningRate * (gradients[index] + WEIGHT_DECAY * parameters[index]);

  const biasCorrection =
    Math.sqrt(1 - computePower(SQUARE_MOMENTUM, step + 1)) / (1 - computePower(MOMENTUM, step + 1));
  const adamRate = learningRate * ADAM_RATE_RATIO * biasCorrection;
  for (let index = muonEnd; index < offset + countParameters(layer); index++) {
    firstMoments[index] = MOMENTUM * firstMoments[index] + (1 - MOMENTUM) * gradients[index];
    secondMoments[index] = SQUARE_MOMENTUM * secondMoments[index] + (1 - SQUARE_MOMENTUM) * gradients[index] ** 2;
    parameters[index] -= (adamRate * firstMoments[index]) / (Math.sqrt(secondMoments[index]) + 1e-9);
  }
}
