import { join } from "node:path";
import * as fc from "fast-check";
import { expect, test } from "vitest";
import { serial } from "../../../engine/module/index.ts";
import { imageFromPlanes } from "../../../modules/data/image.ts";
import { numberColumn, numbersNamed, tableRecords, textColumn } from "../../../modules/data/table.ts";
import {
  computeCompartmentsInWindow,
  createCompartmentMasks,
} from "../../../modules/features/compartments/compartment-masks.ts";
import compartments from "../../../modules/features/compartments/compartments.module.ts";
import { writeCsv } from "../../../modules/io/tables/write-delimited.ts";
import { readTable } from "../../../modules/ports/table.type.ts";
import { createTempDirectory } from "../../support/directories.ts";
import { createDiskMaskArbitrary, decodeMask, parseMask } from "../masks/fixtures.ts";

const values = Uint16Array.from([9, 0, 3, 7, 1, 2, 4, 6, 8, 9]);
const image = imageFromPlanes({ width: 10, height: 1, channels: ["DAPI", "CD3"], pixelSize: 1 }, [
  values,
  values.map((value) => 10 * value),
]);
const createPanel = (name: string) => ({
  rows: [
    { channel: "DAPI", name: "DAPI", role: "nuclear" as const },
    { channel: "CD3", name, role: "marker" as const },
  ],
});
const sample = { image, panel: createPanel("CD3"), mask: parseMask([".11111155."]), nuclei: parseMask(["...2......"]) };
const runCompartments = async (overrides: object = {}) =>
  compartments.run(
    { ...sample, regions: undefined, membrane_width: 1, position: 7, ...overrides },
    { parallel: serial },
  );
const createRegionTable = (cells: number[], regions: string[]) => ({
  rows: cells.length,
  columns: [numberColumn("cell", cells, "key"), textColumn("region", regions)],
});

test("MIRIAM's table has its columns in order, counts zeros, and leaves empty compartments blank", async () => {
  const { miriam } = await runCompartments();
  expect(miriam.columns.map(({ name }) => name).join()).toBe(
    "ID,Pos,Cell_Centroid_X,Cell_Centroid_Y,Cell_Area,Nuc_Area,Mem_Area,Cyt_Area," +
      "Median_Cell_DAPI,Median_Nuc_DAPI,Median_Mem_DAPI,Median_Cyt_DAPI," +
      "Median_Cell_CD3,Median_Nuc_CD3,Median_Mem_CD3,Median_Cyt_CD3",
  );
  expect(tableRecords(miriam).map(Object.values)).toEqual([
    [1, 7, 4.5, 1, 6, 1, 2, 3, 2.5, 7, 2, 2, 25, 70, 20, 20],
    [5, 7, 8.5, 1, 2, 0, 2, 0, 7, NaN, 7, NaN, 70, NaN, 70, NaN],
  ]);
});

test("only whole-cell medians are markers in the cell table", async () => {
  const { cells } = await runCompartments();
  expect(cells.columns.filter(({ role }) => role === "marker").map(({ name }) => name)).toEqual(["CD3"]);
  expect(tableRecords(cells)[0]).toMatchObject({
    cell: 1,
    CD3: 25,
    centroid_x: 3.5,
    cytoplasm_area: 3,
    CD3_nucleus: 70,
  });
});

test("a sparse marker has a median of 0 and a positive mean, which is the marker in the table of means", async () => {
  const counts = Uint16Array.of(0, 0, 0, 9, 0, 0, 3, 0, 0, 0);
  const { cells, means } = await runCompartments({
    image: imageFromPlanes(image, [values, counts]),
    regions: createRegionTable([1, 5], ["epithelium", "stroma"]),
  });
  expect(tableRecords(cells)[0]).toMatchObject({ CD3: 0, CD3_mean: 2 });
  expect(tableRecords(means)[0]).toMatchObject({ cell: 1, CD3: 2, area: 6, region: "epithelium" });
  const path = join(createTempDirectory(), "cells.csv");
  await writeCsv(cells, path);
  const markers = (await readTable(path)).columns.filter(({ role }) => role === "marker");
  expect(markers.map(({ name }) => name)).toEqual(["DAPI", "CD3"]);
});

test("regions are joined by label, and stromal cells have no compartment measurements", async () => {
  const { cells } = await runCompartments({ regions: createRegionTable([5, 1], ["stroma", "epithelium"]) });
  expect(tableRecords(cells)).toMatchObject([
    { region: "epithelium", CD3_membrane: 20 },
    { region: "stroma", CD3: 70, area: 2, CD3_membrane: NaN, membrane_area: NaN },
  ]);
});

test("accepts cells without nuclei", async () => {
  const { cells } = await runCompartments({ nuclei: parseMask([".........."]) });
  expect([...numbersNamed(cells, "nucleus_area")]).toEqual([0, 0]);
});

test.each([
  [{ nuclei: parseMask(["1."]) }, /10 by 1.*2 by 1/],
  [{ regions: createRegionTable([1], ["stroma"]) }, "1 of the mask's 2 cells"],
  [{ image: { ...image, pixelSize: undefined } }, "pixel_size"],
  [{ panel: createPanel("DAPI_nucleus") }, "Rename it"],
])("rejects invalid input: %#", async (overrides, message) => {
  await expect(runCompartments(overrides)).rejects.toThrow(message);
});

test("the membrane is the pixels within its width of another label, in any window or band", () => {
  fc.assert(
    fc.property(
      createDiskMaskArbitrary(24, 80, 14),
      createDiskMaskArbitrary(24, 80, 3),
      fc.constantFrom(1, 1.5, 3.25, 5),
      (mask, nuclei, width) => {
        const [labels, nucleusLabels] = [mask, nuclei].map(decodeMask);
        const isNearEdge = (pixel: number) => {
          for (
            let otherPixel = Math.max(pixel - 6 * 24, 0);
            otherPixel < Math.min(pixel + 6 * 24, labels.length);
            otherPixel++
          ) {
            if (labels[otherPixel] === labels[pixel]) continue;
            if (
              ((pixel % 24) - (otherPixel % 24)) ** 2 + (Math.floor(pixel / 24) - Math.floor(otherPixel / 24)) ** 2 <=
              width ** 2
            )
              return true;
          }
          return false;
        };
        const expected = labels.map((label, pixel) => label && (nucleusLabels[pixel] ? 1 : isNearEdge(pixel) ? 2 : 3));
        const expectedMasks = [1, 2, 3].map((compartment) =>
          labels.map((label, pixel) => (expected[pixel] === compartment ? label : 0)),
        );
        expect(createCompartmentMasks(mask, nuclei, width).map(decodeMask)).toEqual(expectedMasks);
        const window = { x: 7, y: 20, width: 9, height: 30 };
        const expectedImage = imageFromPlanes({ width: 24, height: 80, channels: [""] }, [new Uint8Array(expected)]);
        expect(computeCompartmentsInWindow(mask, nuclei, width, window)).toEqual(expectedImage.read(0, window));
      },
    ),
    { seed: 1, numRuns: 25 },
  );
});
