import { addProduct, multiplyByTransposedMatrix, multiplyMatrices } from "./multiply.as";
import { computeShapeErrorAndGradient, sigmoid, sigmoidDerivative } from "./reconstruction.as";

/** Decay rates of Adam's first and second moments. They must match network-runner.ts. */
const ADAM_BETA_1: f32 = 0.9;
const ADAM_BETA_2: f32 = 0.99;
/** Term added to each squared gradient, so that the second moment is never 0 or subnormal. */
const ADAM_EPSILON: f32 = 1e-12;

/** Computes `output` = inputs·weights + bias. The bias is the last row of `weights`, and each input row ends with 1. */
export function propagateForward(
  output: usize,
  inputs: usize,
  width: usize,
  weights: usize,
  rowCount: usize,
  size: usize,
  columnCount: usize,
): void {
  multiplyMatrices(output, inputs, 4 * width, 4, weights, rowCount, size + 1, columnCount);
}

/** Computes the gradient of `rowCount` rows of a layer's weights, summed over the batch. */
export function computeWeightGradient(
  output: usize,
  inputs: usize,
  width: usize,
  errors: usize,
  rowCount: usize,
  batchSize: usize,
  columnCount: usize,
): void {
  multiplyMatrices(output, inputs, 4, 4 * width, errors, rowCount, batchSize, columnCount);
}

export function propagateBackward(
  output: usize,
  errors: usize,
  weights: usize,
  rowCount: usize,
  columnCount: usize,
  size: usize,
): void {
  multiplyByTransposedMatrix(output, errors, weights, rowCount, columnCount, size);
}

export function computeReconstructionError(knots: usize, runs: usize, end: usize, pixels: usize, gradient: usize): f64 {
  return computeShapeErrorAndGradient(knots, runs, end, pixels, gradient);
}

/**
 * Applies the sigmoid to one example's `hidden` values in place, and writes the results minus `offset` to `centered`.
 */
export function applySigmoid(hidden: usize, centered: usize, units: usize, offset: f32): void {
  for (let byteOffset: usize = 0; byteOffset < 4 * units; byteOffset += 16) {
    const activation = sigmoid(v128.load(hidden + byteOffset));
    v128.store(hidden + byteOffset, activation);
    v128.store(centered + byteOffset, f32x4.sub(activation, f32x4.splat(offset)));
  }
}

/** Adds the sparsity penalty's gradient to one example's `errors`, and multiplies them by the sigmoid's derivative. */
export function backpropagateSigmoid(errors: usize, hidden: usize, sparsity: usize, units: usize): void {
  for (let byteOffset: usize = 0; byteOffset < 4 * units; byteOffset += 16) {
    const error = f32x4.add(v128.load(errors + byteOffset), v128.load(sparsity + byteOffset));
    v128.store(errors + byteOffset, f32x4.mul(error, sigmoidDerivative(v128.load(hidden + byteOffset))));
  }
}

/** Multiplies a row's summed gradient by `scale`, and adds the gradient of the weight decay. */
export function finishGradient(gradient: usize, weights: usize, columnCount: usize, scale: f32, decay: f32): void {
  for (let byteOffset: usize = 0; byteOffset < 4 * columnCount; byteOffset += 16) {
    const scaled = f32x4.mul(v128.load(gradient + byteOffset), f32x4.splat(scale));
    v128.store(gradient + byteOffset, addProduct(scaled, f32x4.splat(decay), v128.load(weights + byteOffset)));
  }
}

function updateMovingAverage(address: usize, value: v128, beta: f32): v128 {
  const average = addProduct(value, f32x4.splat(beta), f32x4.sub(v128.load(address), value));
  v128.store(address, average);
  return average;
}

/** Applies one Adam step (Kingma and Ba) to a row of weights. */
export function applyAdamStep(
  weights: usize,
  gradient: usize,
  means: usize,
  squares: usize,
  columnCount: usize,
  rate: f32,
): void {
  for (let byteOffset: usize = 0; byteOffset < 4 * columnCount; byteOffset += 16) {
    const gradientVector = v128.load(gradient + byteOffset);
    const mean = inline.always(updateMovingAverage(means + byteOffset, gradientVector, ADAM_BETA_1));
    const square = inline.always(
      updateMovingAverage(
        squares + byteOffset,
        addProduct(f32x4.splat(ADAM_EPSILON), gradientVector, gradientVector),
        ADAM_BETA_2,
      ),
    );
    const step = f32x4.div(mean, f32x4.sqrt(square));
    v128.store(weights + byteOffset, addProduct(v128.load(weights + byteOffset), f32x4.splat(-rate), step));
  }
}
