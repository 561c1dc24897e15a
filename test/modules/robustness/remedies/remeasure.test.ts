import { expect, test } from "vitest";
import { serial } from "../../../../engine/module/index.ts";
import { imageFromPlanes } from "../../../../modules/data/image.ts";
import remeasure from "../../../../modules/robustness/remedies/remeasure.module.ts";
import { REMEDIES } from "../../../../modules/robustness/remedies/remedies.ts";
import { toColumnArrays } from "../../../support/tables.ts";
import { parseMask } from "../../masks/fixtures.ts";

/**
 * The image has one row. The first cell's CD3 signal extends one pixel into the second cell, and the third cell has an
 * area of one pixel.
 */
const CD3 = [10, 10, 10, 10, 10, 0, 0, 0, 4];
const DNA = [0, 9, 0, 0, 0, 0, 0, 9, 0];
const image = imageFromPlanes({ width: 9, height: 1, channels: ["CD3", "DNA"] }, [
  Float32Array.from(CD3),
  Float32Array.from(DNA),
]);
const panel = {
  rows: ["CD3", "DNA"].map((name) => ({ channel: name, name, role: name === "DNA" ? "nuclear" : "marker" })),
};
const mask = { ...parseMask(["111122223"]), checked: true };

const runRemeasure = (remedy, overrides = {}) =>
  remeasure.run({ image, mask, panel, remedy, required: true, ...overrides }, { parallel: serial });
const measureColumns = async (remedy, overrides = {}) => toColumnArrays((await runRemeasure(remedy, overrides)).cells);

test.each([
  ["none", {}, [1, 2, 3], [10, 2.5, 4]],
  ["median", {}, [1, 2, 3], [10, 0, 4]],
  ["erode", {}, [1, 2], [10, 0]],
  ["erode", { pixel_size: 0.5 }, [1], [10]],
  ["nucleus", {}, [1, 2], [10, 0]],
  ["nucleus", { nuclei: parseMask(["....55..6"]) }, [2, 3], [5, 4]],
])("%s %o changes only the marker columns", async (remedy, overrides, cell, CD3) => {
  const selectByCell = (values: number[]) => cell.map((label) => values[label - 1]);
  expect(await measureColumns(remedy, overrides)).toMatchObject({
    cell,
    CD3,
    area: selectByCell([4, 4, 1]),
    DNA: selectByCell([2.25, 2.25, 0]),
  });
});

test("with no nuclei, the remedy is rejected or reported as not applied", async () => {
  await expect(runRemeasure("nucleus", { panel: undefined })).rejects.toThrow("requires the locations of the nuclei");
  const { settings } = await runRemeasure("nucleus", { panel: undefined, required: false });
  expect(toColumnArrays(settings).applied).toEqual([0]);
});

test("erosion that leaves no cell is rejected", async () => {
  await expect(runRemeasure("erode", { depth: 5 })).rejects.toThrow('Lower "depth"');
});

test("a batch of several masks and remedies equals its tasks run alone", async () => {
  const masks = [mask, { ...parseMask(["111.22222"]), checked: true }];
  const batch = REMEDIES.flatMap((remedy) => masks.map((mask) => ({ image, mask, panel, remedy, required: true })));
  const expected = await Array.fromAsync(batch, ({ remedy, mask }) => runRemeasure(remedy, { mask }));
  expect(await remeasure.runBatch(batch, { parallel: serial })).toEqual(expected);
});
