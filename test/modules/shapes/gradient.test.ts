import { expect, test } from "vitest";
import { serial } from "../../../engine/module/index.ts";
import { decodeShape } from "../../../modules/data/shapes.ts";
import { Random } from "../../../modules/numerics/random.ts";
import {
  allocateNetwork,
  BATCH_SIZE,
  KNOTS_PER_SIDE,
  PADDED_KNOT_COUNT,
} from "../../../modules/shapes/autoencoder/network.ts";
import { withNetworkRunner } from "../../../modules/shapes/autoencoder/network-runner.ts";
import { generateShapes } from "./fixtures.ts";

const [COMPONENT_COUNT, UNIT_COUNT, CELL_COUNT] = [3, 8, 4];
const PENALTIES = { l2: 0.4, sparsityWeight: 40, sparsityTarget: 0.15 };

const random = new Random("gradient");
const shapes = generateShapes(CELL_COUNT);
const targets = Array.from({ length: CELL_COUNT }, (_, cell) => decodeShape(shapes, cell));
const inputs = new Float32Array(CELL_COUNT * COMPONENT_COUNT).map(() => random.normal());
const examples = { shapes, rows: new Uint32Array(CELL_COUNT).map((_, cell) => cell), inputs };
const network = allocateNetwork(COMPONENT_COUNT, UNIT_COUNT, PENALTIES, 1);
network.weights.set(network.weights.map(() => random.normal()));
const { firstWeight } = network.decoder;

const sigmoid = (x: number) => 1 / (1 + Math.exp(-x));
const sumTerms = (count: number, getTerm: (index: number) => number) =>
  Array.from({ length: count }, (_, index) => getTerm(index)).reduce((sum, value) => sum + value);

function computeSquaredError(knots: Float64Array, target: Uint8Array): number {
  let sum = 0;
  for (let pixel = 0; pixel < target.length; pixel++) {
    const x = ((pixel % 128) + 0.5) / 4;
    const y = ((pixel >> 7) + 0.5) / 4;
    const knot = Math.floor(y) * KNOTS_PER_SIDE + Math.floor(x);
    const [top, bottom] = [knot, knot + KNOTS_PER_SIDE].map(
      (index) => knots[index] + (x % 1) * (knots[index + 1] - knots[index]),
    );
    sum += (sigmoid(top + (y % 1) * (bottom - top)) - target[pixel]) ** 2;
  }
  return sum;
}

/** Computes the objective with a direct double-precision reference implementation. */
function computeObjective(weights: Float64Array): number {
  const { l2, sparsityWeight, sparsityTarget: target } = PENALTIES;
  const applyLayer = (values: number[], first: number, columns: number) =>
    new Float64Array(columns).map((_, column) =>
      [...values, 1].reduce((sum, value, row) => sum + value * weights[first + row * columns + column], 0),
    );
  const hidden = targets.map((_, cell) =>
    [...applyLayer([...inputs.subarray(cell * COMPONENT_COUNT, (cell + 1) * COMPONENT_COUNT)], 0, UNIT_COUNT)].map(
      sigmoid,
    ),
  );
  const knots = hidden.map((code) =>
    applyLayer(
      code.map((unit) => unit - target),
      firstWeight,
      PADDED_KNOT_COUNT,
    ),
  );
  const error = sumTerms(CELL_COUNT, (cell) => computeSquaredError(knots[cell], targets[cell])) / CELL_COUNT;
  const divergence = sumTerms(UNIT_COUNT, (unit) => {
    const meanActivation = sumTerms(CELL_COUNT, (cell) => hidden[cell][unit]) / CELL_COUNT;
    return target * Math.log(target / meanActivation) + (1 - target) * Math.log((1 - target) / (1 - meanActivation));
  });
  const squares =
    sumTerms(COMPONENT_COUNT * UNIT_COUNT, (index) => weights[index] ** 2) +
    16 * sumTerms(UNIT_COUNT * PADDED_KNOT_COUNT, (index) => weights[firstWeight + index] ** 2);
  return error + sparsityWeight * divergence + (l2 / 2) * squares;
}

test("the kernels' objective matches the reference implementation", () => {
  const measured = withNetworkRunner(network, serial, (runner) => runner.evaluateLoss(examples));
  expect(measured.objective / computeObjective(new Float64Array(network.weights))).toBeCloseTo(1, 6);
});

test.each([
  ["an encoder weight", 0],
  ["another encoder weight", 2 * UNIT_COUNT + 5],
  ["an encoder bias", COMPONENT_COUNT * UNIT_COUNT + 3],
  ["a decoder weight at a corner", firstWeight],
  ["a decoder weight in the middle", firstWeight + 7 * PADDED_KNOT_COUNT + 12 * KNOTS_PER_SIDE + 17],
  ["a decoder bias", firstWeight + UNIT_COUNT * PADDED_KNOT_COUNT + 20 * KNOTS_PER_SIDE + 9],
  ["the last decoder bias", firstWeight + UNIT_COUNT * PADDED_KNOT_COUNT + KNOTS_PER_SIDE ** 2 - 1],
])("the gradient for %s matches finite differences", (_, weight) => {
  expect(BATCH_SIZE % CELL_COUNT).toBe(0);
  withNetworkRunner(network, serial, (runner) =>
    runner.trainBatch(examples, (batchIndex) => batchIndex % CELL_COUNT, 0),
  );
  const [above, below] = [1e-4, -1e-4].map((shift) =>
    computeObjective(
      new Float64Array(network.weights).map((value, index) => (index === weight ? value + shift : value)),
    ),
  );
  expect(network.gradient[weight] / ((above - below) / 2e-4)).toBeCloseTo(1, 3);
});
