import { expect, test } from "vitest";
import { serial } from "../../../engine/module/index.ts";
import { nearestNeighbors } from "../../../modules/cluster/knn/knn.ts";
import { computeConditionalProbabilities, computeJointAffinities } from "../../../modules/embed/tsne/affinities.ts";
import { allocateTsneWorkspace, computeForces, forcesJob } from "../../../modules/embed/tsne/gradient-descent.ts";
import { Random } from "../../../modules/numerics/random.ts";
import { simulateCytometry } from "../../bench/cytometry.ts";

const CELL_COUNT = 700;
const affinities = computeJointAffinities(nearestNeighbors(simulateCytometry(CELL_COUNT, 8), 31), 31, 10, serial);
const joint = new Float64Array(CELL_COUNT * CELL_COUNT);
for (let row = 0; row < CELL_COUNT; row++) {
  for (let edge = affinities.firstEdge[row]; edge < affinities.firstEdge[row + 1]; edge++) {
    joint[row * CELL_COUNT + affinities.targets[edge]] += affinities.weights[edge];
  }
}

function computeFittedPerplexity(distances: number[], targetPerplexity: number): number {
  const probabilities = new Float32Array(distances.length);
  computeConditionalProbabilities(Float32Array.from(distances), targetPerplexity, probabilities);
  return Math.exp(
    -probabilities.reduce((sum, probability) => sum + (probability > 0 ? probability * Math.log(probability) : 0), 0),
  );
}

test("each cell's conditional probabilities have the target perplexity, at any scale", () => {
  for (const scale of [1e-9, 1, 1e12]) {
    expect(
      computeFittedPerplexity(
        [1, 2, 3, 4, 5, 6, 7].map((distance) => distance * scale),
        2.5,
      ),
    ).toBeCloseTo(2.5, 3);
  }
  expect(computeFittedPerplexity([1, 1.1, 1.2, 1.3, 1e9, 1e9], 2)).toBeCloseTo(2, 3);
});

test("neighbors that tie for nearest have equal probabilities", () => {
  expect(computeFittedPerplexity([0, 0, 0, 0, 3, 4], 2)).toBeCloseTo(4, 3);
  expect(computeFittedPerplexity([5, 5, 5], 2)).toBeCloseTo(3, 3);
});

test("affinities are symmetric, and sum to 1", () => {
  expect(joint.reduce((sum, weight) => sum + weight)).toBeCloseTo(1, 5);
  expect(
    joint.every(
      (weight, index) =>
        Math.abs(weight - joint[(index % CELL_COUNT) * CELL_COUNT + Math.floor(index / CELL_COUNT)]) <= 1e-6 * weight,
    ),
  ).toBe(true);
});

test.each([1e-4, 1, 30])(
  "forces on an embedding with standard deviation %d approximate the exact sums over all pairs",
  (spread) => {
    const random = new Random(spread);
    // The first 100 points coincide.
    const points = new Float32Array(2 * CELL_COUNT).map((_, index) => (index < 200 ? 0 : spread * random.normal()));
    const [attractions, repulsions] = [new Float64Array(2 * CELL_COUNT), new Float64Array(2 * CELL_COUNT)];
    let total = -CELL_COUNT;
    for (let a = 0; a < CELL_COUNT; a++) {
      for (let b = 0; b < CELL_COUNT; b++) {
        const kernel = 1 / (1 + (points[2 * a] - points[2 * b]) ** 2 + (points[2 * a + 1] - points[2 * b + 1]) ** 2);
        total += kernel;
        for (let axis = 0; axis < 2; axis++) {
          const difference = points[2 * a + axis] - points[2 * b + axis];
          attractions[2 * a + axis] -= joint[a * CELL_COUNT + b] * kernel * difference;
          repulsions[2 * a + axis] += kernel * kernel * difference;
        }
      }
    }
    const workspace = allocateTsneWorkspace(affinities, points, 1);
    const computeRelativeError = (actual: Float32Array, exact: Float64Array) =>
      Math.hypot(...exact.map((value, index) => value - actual[index])) / Math.hypot(...exact);
    expect(
      Math.abs(serial.team(forcesJob, workspace, (run) => computeForces(workspace, run)) / total - 1),
    ).toBeLessThan(0.01);
    expect(computeRelativeError(workspace.attractions, attractions)).toBeLessThan(1e-5);
    expect(computeRelativeError(workspace.repulsions, repulsions)).toBeLessThan(0.02);
  },
);
