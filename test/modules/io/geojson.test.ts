import { join } from "node:path";
import * as fc from "fast-check";
import { expect, it } from "vitest";
import { apply } from "../../../engine/run/apply.ts";
import { assertSameSize } from "../../../modules/data/dimension-checks.ts";
import { imageFromPlanes } from "../../../modules/data/image.ts";
import { cellAreas, labelsInWindow } from "../../../modules/data/mask.ts";
import { maskFromLabels } from "../../../modules/data/mask-builder.ts";
import { clipOutlinesToImage } from "../../../modules/data/mask-clip.ts";
import featurize from "../../../modules/features/featurize.module.ts";
import { writeGeoJson } from "../../../modules/io/geojson/write-outlines.ts";
import checkMask from "../../../modules/masks/check-mask.module.ts";
import { resolveOutlineSizes } from "../../../modules/perturb/errors/fit/align-masks.ts";
import { mask as maskType } from "../../../modules/ports/mask.type.ts";
import { clipOutlineSketch, sketchMask } from "../../../modules/ports/mask-sketch.ts";
import { createTempDirectory } from "../../support/directories.ts";
import { toColumnArrays, writeTempFile } from "../../support/tables.ts";

const createBox = (x, y, right, bottom, properties = {}) => ({
  type: "Feature",
  geometry: {
    type: "Polygon",
    coordinates: [
      [
        [x, y],
        [right, y],
        [right, bottom],
        [x, bottom],
        [x, y],
      ],
    ],
  },
  properties: { objectType: "cell", ...properties },
});
const readMask = (json, fragment = "") =>
  maskType.read(writeTempFile(typeof json === "string" ? json : JSON.stringify(json), "c.geojson") + fragment);
const getLabels = (mask, width = 4, height = 2) => [
  ...labelsInWindow(clipOutlinesToImage(mask, { width, height }), { x: 0, y: 0, width, height }),
];

it("reads back any mask that it wrote, with its labels", async () => {
  const path = join(createTempDirectory(), "cells.geojson");
  const labels = fc.array(fc.constantFrom(0, 7, 7, 2 ** 32 - 1), { minLength: 42, maxLength: 42 });
  const roundTripProperty = fc.asyncProperty(labels, async (values) => {
    fc.pre(values.some(Boolean));
    await writeGeoJson({ mask: maskFromLabels(values, 7), measurements: [] }, path);
    expect(getLabels(maskType.read(path), 7, 6)).toEqual(values);
  });
  await fc.assert(roundTripProperty, { seed: 1, numRuns: 50 });
});

const twoCells = [createBox(0.4, 0, 1.6, 1, { name: 'a "]} \\' }), createBox(2, 0.6, 3, 2)];

it.each([
  ["a collection", { type: "FeatureCollection", bbox: [0, 0, 3, 2], features: twoCells }],
  ["a list", twoCells],
  [
    "indented text with a byte order mark",
    `\ufeff${JSON.stringify({ features: twoCells }, null, 2).replaceAll("\n", "\r\n")}`,
  ],
  ["cells inside a region", [createBox(0, 0, 9000, 9000, { objectType: "annotation" }), ...twoCells]],
  ["cells drawn as annotations", twoCells.map((feature) => ({ ...feature, properties: { objectType: "annotation" } }))],
  ["a GeometryCollection", { type: "GeometryCollection", geometries: twoCells.map(({ geometry }) => geometry) }],
  ["a MultiPolygon", { type: "MultiPolygon", coordinates: twoCells.map(({ geometry }) => geometry.coordinates) }],
  ["a list of geometries", twoCells.map(({ geometry }) => geometry)],
  ["a list with a trailing comma", `${JSON.stringify(twoCells).slice(0, -1)},\n]`],
  ["non-finite measurements", JSON.stringify(twoCells).replaceAll('"objectType"', '"m":[NaN,-Infinity],"objectType"')],
  [
    "a region typed by object_type",
    [
      ...twoCells.map(({ geometry }) => ({ geometry })),
      { ...createBox(0, 0, 9, 9), properties: { object_type: "annotation" } },
    ],
  ],
  [
    "a region typed by id",
    [
      ...twoCells.map(({ geometry }) => ({ geometry })),
      { ...createBox(0, 0, 9, 9), id: "PathAnnotationObject", properties: {} },
    ],
  ],
  ["text longer than a block", [{ ...twoCells[0], id: "x".repeat(1 << 20) }, twoCells[1]]],
])("assigns the pixels whose centers are inside each outline, from %s", (_, json) => {
  expect(getLabels(readMask(json))).toEqual([1, 1, 0, 0, 0, 0, 2, 0]);
});

it("clips outlines to the image, and assigns a shared pixel to one cell", () => {
  expect(getLabels(readMask([createBox(1, 0, 6, 1), createBox(-2, -2, 2, 5)]))).toEqual([2, 2, 1, 1, 2, 2, 0, 0]);
  expect(getLabels(readMask(createBox(1, 1, 2, 2, { name: "9" })))).toEqual([0, 0, 0, 0, 0, 9, 0, 0]);
});

it("keeps the labels when a cell has been added", () => {
  const cells = [createBox(0, 0, 1, 1, { name: "7" }), createBox(1, 0, 2, 1), createBox(2, 0, 3, 1, { name: "2" })];
  expect(getLabels(readMask(cells), 3, 1)).toEqual([7, 8, 2]);
});

it("assigns no neighboring pixel to a polygon that contains no pixel center", () => {
  const parts = [createBox(0, 0, 1, 1), createBox(1.6, 0, 1.9, 0.9)].map(({ geometry }) => geometry.coordinates);
  const cellWithThinPolygon = { ...createBox(0, 0, 1, 1), geometry: { type: "MultiPolygon", coordinates: parts } };
  expect(getLabels(readMask([cellWithThinPolygon, createBox(1, 0, 3, 1)]), 3, 1)).toEqual([1, 2, 2]);
});

it("can be passed to featurize with its image", async () => {
  const image = imageFromPlanes({ width: 20, height: 20, channels: ["CD3"] }, [
    new Uint16Array(400).map((_, index) => index),
  ]);
  const { cells } = await apply(featurize, { image, mask: readMask(twoCells) });
  expect(toColumnArrays(cells)).toMatchObject({ cell: [1, 2], CD3: [0.5, 22] });
  expect(() => assertSameSize({ mask: readMask(twoCells), image })).toThrow(/check-mask/);
});

it.each([
  [JSON.stringify(twoCells).slice(0, -9), /truncated/],
  [JSON.stringify(twoCells).replace("},{", "}{"), /not valid JSON/],
  ["[".repeat(100), /nested over 32/],
  [[], /no polygons/],
  [[createBox(0, 0, 5000, 9)], /feature 1 is 5000 pixels across/],
  [[twoCells[0], createBox(0, 0, 1e9, 9)], /feature 2 .*outside the image/],
  [[createBox(-9, -9, -5, -5)], /feature 1 covers no pixel/],
  [[createBox(0, 0, 4, 2), createBox(1, 0, 2, 1)], /inside others: 1 of 2/],
  [[0, 10].flatMap((x) => [createBox(x, 1, x + 2, 3), createBox(x, 0, x + 6, 6)]), /inside others: 2 of 4/],
  [[createBox(0, 0, 0.1, 0.1)], /enclose no pixel: 1 of 1.*#pixel_size=/],
  [JSON.stringify(twoCells).replace("0.4", "NaN"), /feature 1 has a position that is not two numbers/],
  [[twoCells[0], createBox(10, 10, 12, 12)], /1 of the 2 outlines lie outside the image/],
])("rejects invalid outlines (%#)", (json, message) => {
  expect(() => getLabels(readMask(json))).toThrow(message);
});

const createPolygon = (...coordinates: number[]) => ({
  type: "Polygon",
  coordinates: [Array.from({ length: coordinates.length / 2 }, (_, i) => coordinates.slice(2 * i, 2 * i + 2))],
});

it("drops empty and duplicate outlines, fills self-intersecting ones, and counts each kind", () => {
  const mask = readMask([
    createPolygon(30, 30, 40, 30, 30, 30),
    createPolygon(0, 0, 4, 0, 4, 8, 8, 8, 8, 4, 0, 4),
    createPolygon(2, 20, 14, 20, 14, 30, 6, 30, 6, 16, 10, 16, 10, 26, 2, 26),
    ...[0, 1].map(() => createBox(20, 0, 23, 3).geometry),
  ]);
  expect([...mask.labels]).toEqual([2, 3, 4]);
  expect([...cellAreas(mask)]).toEqual([32, 120, 9]);
  expect(maskType.listNotes(mask).join(" ")).toMatch(/1 outline with no area.*1 duplicate.*Repaired 2 self-inter/);
});

it.each([
  ["Nuclei", "Cells"],
  [{ name: "Nucleus" }, { name: "Cell" }],
])("separates the class %j from the class %j", (nucleusClass, cellClass) => {
  const features = [
    createBox(0, 0, 1, 1, { classification: nucleusClass }),
    createBox(0, 0, 2, 2, { classification: cellClass }),
  ];
  expect(getLabels(readMask(features), 2, 2)).toEqual([1, 1, 1, 1]);
  expect(readMask(features).notes).toEqual([expect.stringMatching(/skipped 1 outline of nuclei.*#objects=nuclei/)]);
  expect(getLabels(readMask(features, "#objects=nuclei"), 2, 2)).toEqual([1, 0, 0, 0]);
  expect(getLabels(readMask(features.slice(0, 1)), 2, 2)).toEqual([1, 0, 0, 0]);
});

it("reads QuPath's nuclei on request", () => {
  const cell = createBox(0, 0, 2, 2);
  const cellWithNucleus = { ...cell, nucleusGeometry: createBox(1, 1, 2, 2).geometry };
  expect(getLabels(readMask([cellWithNucleus], "#objects=nuclei"), 2, 2)).toEqual([0, 0, 0, 1]);
  expect(() => readMask([cell], "#objects=nuclei")).toThrow("has no nuclei");
});

const createBoxGrid = (countPerSide: number, side: number) =>
  Array.from({ length: countPerSide * countPerSide }, (_, index) => {
    const [x, y] = [index % countPerSide, Math.floor(index / countPerSide)].map((i) => i * (side + 2) + 1);
    return createBox(x, y, x + side, y + side);
  });

it("drops a rare outline that another covers, with a note", () => {
  const mask = readMask([...createBoxGrid(8, 6), createBox(2, 2, 4, 4)]);
  expect([mask.labels.length, mask.notes]).toEqual([64, ["Dropped 1 outline that others cover completely."]]);
});

it.each([
  ["match the image's size in µm", 192],
  ["cover part of the image with cells that are too small", 400],
])("rejects outlines that %s, unless their path states the unit", async (_, side) => {
  const grid = { width: side, height: side, pixelSize: 0.25 };
  const outlines = createBoxGrid(6, 6);
  const errorPattern = /appear to be in µm.*#pixel_size=0.25.*#pixel_size=1/;
  expect(() => clipOutlinesToImage(readMask(outlines), grid)).toThrow(errorPattern);
  expect(() => clipOutlineSketch(sketchMask(readMask(outlines)), grid)).toThrow(errorPattern);
  const image = imageFromPlanes({ width: side, height: side, channels: ["CD3"] }, [new Uint8Array(side * side)]);
  await expect(apply(checkMask, { mask: readMask(outlines), image, pixel_size: 0.25 })).rejects.toThrow(errorPattern);
  const listAreas = (fragment: string) => [...cellAreas(clipOutlinesToImage(readMask(outlines, fragment), grid))];
  expect(listAreas("#pixel_size=0.25")).toEqual(new Array(36).fill(576));
  expect(listAreas("#pixel_size=1")).toEqual(new Array(36).fill(36));
  expect(() => listAreas("#pixel_size=0,25")).toThrow("positive number");
});

it.each([
  ["one corner", 1000, 0.25],
  ["the whole image", 160, 0.25],
  ["an image with no pixel size", 624, undefined],
])("accepts outlines in pixels that cover %s", (_, side, pixelSize) => {
  const mask = clipOutlinesToImage(readMask(createBoxGrid(6, 24)), { width: side, height: side, pixelSize });
  expect([mask.width, mask.labels.length]).toEqual([side, 36]);
});

it("sizes outlines from the mask that they are aligned with", () => {
  const [outlines, raster] = [readMask(twoCells), maskFromLabels(new Uint8Array(20).fill(1), 5)];
  const listSizes = (masks) => Object.values(masks).map(({ width, height }) => `${width}x${height}`);
  expect(listSizes(resolveOutlineSizes(outlines, raster))).toEqual(["5x4", "5x4"]);
  expect(listSizes(resolveOutlineSizes(raster, outlines))).toEqual(["5x4", "5x4"]);
  expect(listSizes(resolveOutlineSizes(outlines, raster, 1, 1))).toEqual(["3x2", "5x4"]);
  expect(listSizes(resolveOutlineSizes(raster, outlines, 1, 1))).toEqual(["5x4", "6x5"]);
});
