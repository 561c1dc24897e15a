import { expect, test } from "vitest";
import { apply } from "../../../../engine/run/apply.ts";
import { containsCentroid } from "../../../../modules/data/regions.ts";
import { Random } from "../../../../modules/numerics/random.ts";
import { regions } from "../../../../modules/ports/regions.type.ts";
import excludeCells from "../../../../modules/robustness/cohort/exclude-cells.module.ts";
import { createSampleRecord } from "../../../../modules/robustness/cohort/sample-record.ts";
import { createTable, toColumnArrays, writeTempFile } from "../../../support/tables.ts";

const createRing = (left, top, right, bottom) => [
  [left, top],
  [right, top],
  [right, bottom],
  [left, bottom],
  [left, top],
];
const createPolygon = (...coordinates) => ({ type: "Feature", geometry: { type: "Polygon", coordinates } });
const readFeatures = async (...features) =>
  regions.read(writeTempFile(JSON.stringify({ type: "FeatureCollection", features }), "folds.geojson"));
const image = { width: 100, height: 50, pixelSize: 10 };

test("drops the cells and the area of overlapping regions once, except in holes and outside the image", async () => {
  const exclude = await readFeatures(
    createPolygon(createRing(-5, -5, 20, 20), createRing(5, 5, 10, 10)),
    createPolygon(createRing(10, 10, 30, 20)),
    { ...createPolygon(createRing(40, 40, 45, 45)), properties: { objectType: "cell" } },
  );
  const cells = createTable({
    cell: [1, 2, 3, 4, 5],
    centroid_x: [0, 7, 29.4, 29.6, 42],
    centroid_y: [0, 7, 15, 15, 42],
  });
  expect(toColumnArrays((await apply(excludeCells, { cells, regions: exclude })).cells).cell).toEqual([2, 4, 5]);
  const excludedPixels = 400 - 25 + 100;
  expect(createSampleRecord({ image, exclude }).area_mm2).toBeCloseTo((5000 - excludedPixels) / 1e4, 12);
  expect(createSampleRecord({ image, exclude, statedArea: 0.2 }).area_mm2).toBeCloseTo(0.2 - excludedPixels / 1e4, 12);
});

test("agrees with a direct test on random rectangles", async () => {
  const random = new Random(3);
  const draw = (limit: number) => Math.floor(limit * random.uniform());
  const boxes = Array.from({ length: 8 }, () => [draw(30), draw(30)]).map(([x, y]) => [
    x,
    y,
    x + 1 + draw(9),
    y + 1 + draw(9),
  ]);
  const exclude = await readFeatures(...boxes.map((box) => createPolygon(createRing(...box))));
  const pixels = Array.from({ length: 1600 }, (_, index) => [index % 40, Math.floor(index / 40)]);
  expect(pixels.map(([x, y]) => containsCentroid(exclude, x, y))).toEqual(
    pixels.map(([x, y]) =>
      boxes.some(([left, top, right, bottom]) => x >= left && x < right && y >= top && y < bottom),
    ),
  );
});

test("accepts an empty file, and rejects lines, excessive outlines and regions that miss or cover the image", async () => {
  expect(createSampleRecord({ image, exclude: await readFeatures() }).area_mm2).toBe(0.5);
  await expect(readFeatures({ geometry: { type: "Point", coordinates: [1, 1] } })).rejects.toThrow(
    /folds.geojson: feature 1 is a point/,
  );
  const zigzag = Array.from({ length: 400 }, (_, index) => [index, index % 2 ? 50_000 : 0]);
  await expect(readFeatures(createPolygon(zigzag))).rejects.toThrow("limit of 10 million");
  for (const [ring, message] of [
    [createRing(200, 0, 210, 10), "outside the sample"],
    [createRing(0, 0, 100, 50), "cover the whole area"],
  ]) {
    const exclude = await readFeatures(createPolygon(ring));
    expect(() => createSampleRecord({ image, exclude })).toThrow(message);
  }
});
