import { expect, test } from "vitest";
import { serial } from "../../../engine/module/index.ts";
import type { Shapes } from "../../../modules/data/shapes.ts";
import { markerMatrix, numbersNamed, tableRecords } from "../../../modules/data/table.ts";
import { mean } from "../../../modules/numerics/statistics.ts";
import { extractCellShapes } from "../../../modules/shapes/cell-shapes.ts";
import autoencoder from "../../../modules/shapes/shape-autoencoder.module.ts";
import { listColumnRoles } from "../../support/tables.ts";
import { shuffledParallel } from "../cluster/fixtures.ts";
import { createSquareGridMask } from "../masks/fixtures.ts";
import { generateShapes, measureNeighborOverlap } from "./fixtures.ts";

const SETTINGS = {
  units: 32,
  share: 0.2,
  most_trained: 50_000,
  epochs: 400,
  l2: 0.004,
  sparsity_weight: 4,
  sparsity_target: 0.15,
  seed: 0,
};
const runAutoencoder = async (shapes: Shapes, overrides: Partial<typeof SETTINGS> = {}, parallel = serial) =>
  autoencoder.run({ shapes, ...SETTINGS, ...overrides }, { parallel });

test("a shape's nearest neighbors by code overlap it, and held-out shapes are reconstructed", async () => {
  const shapes = generateShapes(500);
  const { codes, scores } = await runAutoencoder(shapes);
  const { nearest, random } = measureNeighborOverlap(shapes, markerMatrix(codes), 40);
  expect(nearest).toBeGreaterThan(0.85);
  expect(random).toBeLessThan(0.7);
  const [network, pca, average] = tableRecords(scores);
  expect(network).toMatchObject({ method: "autoencoder", components: 32, trained_cells: 100, unseen_cells: 400 });
  expect(network.explained).toBeGreaterThan(0.65);
  expect(network.epochs).toBeLessThan(400);
  expect(pca).toMatchObject({ method: "PCA", components: 32 });
  expect(average).toMatchObject({ method: "mean shape", explained: 0 });
  expect(mean(numbersNamed(codes, "trained"))).toBe(0.2);
});

test("the codes are markers, and the flag is not", async () => {
  const { codes } = await runAutoencoder(generateShapes(10), { units: 8, epochs: 1 });
  const units = [1, 2, 3, 4, 5, 6, 7, 8].map((unit) => `shape_${unit}:marker`);
  expect(listColumnRoles(codes)).toEqual(["cell:key", ...units, "trained:value"]);
});

test("results depend on the seed, and not on the threads", async () => {
  const shapes = generateShapes(150);
  const serialResult = await runAutoencoder(shapes, { epochs: 8 });
  expect(await runAutoencoder(shapes, { epochs: 8 }, shuffledParallel)).toEqual(serialResult);
  const reseeded = await runAutoencoder(shapes, { epochs: 8, seed: 1 });
  expect(numbersNamed(reseeded.codes, "trained")).not.toEqual(numbersNamed(serialResult.codes, "trained"));
});

test("accepts three cells, and rejects two", async () => {
  const { codes, scores } = await runAutoencoder(generateShapes(3), { epochs: 20 });
  expect(markerMatrix(codes).rows).toBe(3);
  expect(tableRecords(scores)[1]).toMatchObject({ components: 1, trained_cells: 2, unseen_cells: 1 });
  await expect(runAutoencoder(generateShapes(2))).rejects.toThrow(
    "have 2 cells, and the shape autoencoder needs at least 3",
  );
});

test("identical cells get identical codes", async () => {
  const { codes, scores } = await runAutoencoder(extractCellShapes(createSquareGridMask(5)), { epochs: 20 });
  const { values, columns } = markerMatrix(codes);
  expect(values).toEqual(values.map((_, index) => values[index % columns]));
  expect(tableRecords(scores)[1]).toMatchObject({ components: 0, mean_squared_error: 0, explained: Number.NaN });
});
