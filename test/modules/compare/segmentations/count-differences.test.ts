import { expect, test } from "vitest";
import { countDifferences } from "../../../../modules/compare/segmentations/count-differences.ts";
import { tableRecords } from "../../../../modules/data/table.ts";
import { createTissueMask, mapLabels, parseMask } from "../../masks/fixtures.ts";

test("differences are counted for each cell of the reference", () => {
  const masks = [{ name: "a", mask: parseMask(["444444.1122....33.55"]) }];
  const { curve, counts } = countDifferences(parseMask(["112233.4444.55....66"]), masks, "all");
  expect(tableRecords(counts)[0]).toMatchObject({ merged: 2 / 6, split: 1 / 6, missed: 1 / 6, invented: 1 / 6 });
  expect(tableRecords(curve).map(({ f1 }) => f1)).toEqual([2, 1, 1, 1, 1].map((matchCount) => (200 * matchCount) / 11));
});

test("spurious cells in only one mask do not mark the reference as partly annotated", () => {
  const fullMask = createTissueMask(30, () => 8);
  const halfMask = mapLabels(fullMask, (label) => (label < fullMask.labels[450] ? label : 0));
  const computeSpuriousRates = (...masks) =>
    tableRecords(
      countDifferences(
        halfMask,
        masks.map((mask) => ({ name: "a", mask })),
        "auto",
      ).counts,
    ).map((row) => row.invented);
  expect(computeSpuriousRates(fullMask, halfMask)).toEqual([1, 0]);
  expect(computeSpuriousRates(fullMask, fullMask)).toEqual([0, 0]);
});
