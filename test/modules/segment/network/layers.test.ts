import { expect, test } from "vitest";
import { countParameters, KERNEL_SIDE, LAYERS, type Layer, PARAMETER_COUNT } from "../../../../modules/data/network.ts";
import { allocateHeap } from "../../../../modules/numerics/memory.ts";
import { Random } from "../../../../modules/numerics/random.ts";
import { compressIntensity, computeFlowTargets } from "../../../../modules/segment/network/example.ts";
import {
  FORWARD_LAYOUT,
  LayerRunner,
  packAdjointWeights,
  packWeights,
} from "../../../../modules/segment/network/layers.ts";
import { writeLossGradient } from "../../../../modules/segment/network/loss.ts";
import multiplyKernel from "../../../../modules/segment/network/multiply.wasm.ts";
import { countScratchValues, orthogonalize } from "../../../../modules/segment/network/orthogonalize.ts";
import { countActivations, createTensors, TRAINING_STORAGE } from "../../../../modules/segment/network/tensor.ts";
import { initializeParameters } from "../../../../modules/segment/network/trainer.ts";
import { simulateExample } from "../../../../modules/simulate/training/simulate-example.ts";

const SIDE = 32;
const example = simulateExample("layers", SIDE);
example.known.fill(0, 0, 3 * SIDE);
const random = new Random("biases");
const parameters = initializeParameters(1).map((weight) => weight || 0.1 * random.normal());

/** Applies one layer to a tensor without a border, by the definition, in double precision. */
function applyLayerNaively(layer: Layer, weights: ArrayLike<number>, tensors: Float64Array[]): Float64Array {
  const { kind, input, output, offset, rowCount, columnCount } = layer;
  const [inputSide, side, kernelSide] = [SIDE >> input.level, SIDE >> output.level, KERNEL_SIDE[kind]];
  const padding = kind === "stem" || kind === "convolution" ? 1 : 0;
  const source = tensors[layer.index];
  return new Float64Array(side * side * output.channelCount).map((_, index) => {
    const pixel = Math.floor(index / output.channelCount);
    const [x, y] = [pixel % side, Math.floor(pixel / side)];
    const column = (index % output.channelCount) + (kind === "up" ? (2 * (y % 2) + (x % 2)) * output.channelCount : 0);
    let sum = weights[offset + rowCount * columnCount + column] + (layer.addend ? tensors[layer.addend][index] : 0);
    for (let tap = 0; tap < kernelSide ** 2; tap++) {
      const u = Math.floor((x * inputSide) / side) + (tap % kernelSide) - padding;
      const v = Math.floor((y * inputSide) / side) + Math.floor(tap / kernelSide) - padding;
      if (u < 0 || v < 0 || u >= inputSide || v >= inputSide) continue;
      for (let channel = 0; channel < input.channelCount; channel++) {
        const weight = weights[offset + (tap * input.channelCount + channel) * columnCount + column];
        sum += weight * source[(v * inputSide + u) * input.channelCount + channel];
      }
    }
    return layer.hasRelu ? Math.max(sum, 0) : sum;
  });
}

function runNaively(weights: ArrayLike<number>): Float64Array {
  const tensors: Float64Array[] = [
    new Float64Array(2 * SIDE * SIDE).map((_, index) => compressIntensity(example.stains[index % 2][index >> 1])),
  ];
  for (const layer of LAYERS) tensors.push(applyLayerNaively(layer, weights, tensors));
  return tensors[LAYERS.length];
}

function computeNaiveLoss(weights: ArrayLike<number>): number {
  const [outputs, flows] = [runNaively(weights), computeFlowTargets(example)];
  const computeCrossEntropy = (logit: number, target: number) => Math.log1p(Math.exp(logit)) - target * logit;
  let loss = 0;
  for (const [pixel, isKnown] of example.known.entries()) {
    const [cell, nucleus, flowX, flowY] = outputs.subarray(4 * pixel);
    const [targetX, targetY, weight] = flows.subarray(3 * pixel);
    if (!isKnown) continue;
    loss +=
      computeCrossEntropy(cell, Number(example.cells[pixel] > 0)) +
      computeCrossEntropy(nucleus, example.nuclei[pixel]) / 2;
    loss += 2 * weight * ((flowX - targetX) ** 2 + (flowY - targetY) ** 2);
  }
  return loss / SIDE ** 2;
}

function runKernels() {
  const size = { width: SIDE, height: SIDE };
  const activations = [Float32Array, countActivations(size, TRAINING_STORAGE)] as const;
  const perParameter = [Float32Array, PARAMETER_COUNT] as const;
  const heap = allocateHeap({
    ...FORWARD_LAYOUT,
    activations,
    derivatives: activations,
    adjoint: perParameter,
    gradients: perParameter,
  });
  heap.parameters.set(parameters);
  for (const layer of LAYERS) packWeights(layer, parameters, heap.panels);
  for (const layer of LAYERS.slice(1)) packAdjointWeights(layer, parameters, heap.adjoint);
  const [tensors, derivatives] = [heap.activations, heap.derivatives].map((buffer) =>
    createTensors(buffer, size, TRAINING_STORAGE),
  );
  const runner = new LayerRunner(heap);
  tensors[0].setStains(example.stains);
  for (const layer of LAYERS) runner.runForward(layer, tensors);
  writeLossGradient(example, tensors[LAYERS.length], derivatives[LAYERS.length]);
  for (const layer of LAYERS.toReversed())
    runner.runBackward(layer, tensors, derivatives, heap.adjoint, heap.gradients);
  return { output: tensors[LAYERS.length], gradients: heap.gradients };
}

test("the forward pass equals a naive convolution", () => {
  const { output } = runKernels();
  const errors = runNaively(parameters).map((expected, index) =>
    Math.abs(
      expected - output.values[output.getIndex((index >> 2) % SIDE, Math.floor(index / 4 / SIDE)) + (index % 4)],
    ),
  );
  expect(Math.max(...errors)).toBeLessThan(1e-4);
});

test("the gradient of each layer's weights and biases equals a finite difference of the loss", () => {
  expect(new Set(example.cells).size).toBeGreaterThan(2);
  const { gradients } = runKernels();
  const baseline = computeNaiveLoss(parameters);
  const step = 1e-7;
  for (const layer of LAYERS) {
    const moved = Float64Array.from(parameters);
    let [derivative, squareSum] = [0, 0];
    for (let index = layer.offset; index < layer.offset + countParameters(layer); index++) {
      const direction = random.normal();
      moved[index] += step * direction;
      derivative += direction * gradients[index];
      squareSum += gradients[index] ** 2;
    }
    const expected = (computeNaiveLoss(moved) - baseline) / step;
    expect(Math.abs(derivative - expected), `layer ${layer.index}`).toBeLessThan(0.01 * Math.sqrt(squareSum));
  }
});

test.for([
  [24, 8],
  [8, 24],
])(
  "orthogonalizing a %i by %i matrix applies the Newton-Schulz polynomial to its singular values",
  ([rowCount, columnCount]) => {
    const heap = allocateHeap({
      matrix: [Float32Array, rowCount * columnCount],
      scratch: [Float32Array, countScratchValues(rowCount, columnCount)],
    });
    // A matrix with one entry in each of 8 rows and columns has those entries as its singular values.
    const singularValues = [1, 2, 3, 5, 8, 13, 21, 34];
    const getIndex = (rank: number) => rank * columnCount + ((3 * rank + 1) % columnCount);
    for (const [rank, value] of singularValues.entries()) heap.matrix[getIndex(rank)] = value;
    orthogonalize(multiplyKernel(heap.memory), heap.matrix, rowCount, heap.scratch);
    for (const [rank, value] of singularValues.entries()) {
      let expected = value / Math.hypot(...singularValues);
      for (let iteration = 0; iteration < 5; iteration++)
        expected = 3.4445 * expected - 4.775 * expected ** 3 + 2.0315 * expected ** 5;
      expect(heap.matrix[getIndex(rank)]).toBeCloseTo(expected, 3);
    }
    expect(heap.matrix.filter(Boolean)).toHaveLength(8);
  },
);
