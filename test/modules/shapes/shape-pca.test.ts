import { expect, test } from "vitest";
import { serial } from "../../../engine/module/index.ts";
import { decodeShape } from "../../../modules/data/shapes.ts";
import { computeEigendecomposition, createSymmetricMatrix, dot } from "../../../modules/numerics/eigen.ts";
import { Random } from "../../../modules/numerics/random.ts";
import { computeMeanShape, computeSquaredErrors, fitShapePca } from "../../../modules/shapes/autoencoder/shape-pca.ts";
import { generateShapes } from "./fixtures.ts";

const shapes = generateShapes(61);
const trainingRows = new Uint32Array(60).map((_, row) => row);
const testRows = Uint32Array.of(60);
const pixels = Array.from({ length: 61 }, (_, row) => new Float64Array(decodeShape(shapes, row)));
const meanPixels = pixels[0].map((_, index) => trainingRows.reduce((sum, row) => sum + pixels[row][index], 0) / 60);
const centered = pixels.map((image) => image.map((value, index) => value - meanPixels[index]));

test("the mean shape and its squared error match a pixelwise computation", () => {
  expect(computeMeanShape(shapes, trainingRows)).toEqual(meanPixels);
  expect(computeSquaredErrors(meanPixels, shapes, testRows)[0]).toBeCloseTo(dot(centered[60], centered[60]), 6);
});

test("components computed from runs match an exact decomposition of the pixels", () => {
  const { values, vectors } = computeEigendecomposition(
    createSymmetricMatrix(60, (a, b) => dot(centered[a], centered[b])),
  );
  const overlaps = Float64Array.from(trainingRows, (row) => dot(centered[row], centered[60]));
  const components = fitShapePca(shapes, trainingRows, 8, new Random(0), serial);
  const scores = components.computeScores(testRows);
  expect(components.count).toBe(8);
  components.deviations.forEach((deviation, axis) => {
    expect(deviation / Math.sqrt(values[axis] / 60)).toBeCloseTo(1, 3);
    expect(Math.abs(scores[axis])).toBeCloseTo(Math.abs(dot(overlaps, vectors[axis])) / Math.sqrt(values[axis]), 1);
  });
});

test("five shapes, some repeated, have four components", () => {
  const rows = Uint32Array.of(0, 1, 2, 3, 4, 0, 1, 1);
  expect(fitShapePca(shapes, rows, 256, new Random(0), serial).count).toBe(4);
});
