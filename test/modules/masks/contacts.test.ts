import * as fc from "fast-check";
import { expect, test } from "vitest";
import { serial } from "../../../engine/module/index.ts";
import { maskFromLabels } from "../../../modules/data/mask-builder.ts";
import cellContacts from "../../../modules/masks/cell-contacts.module.ts";
import { findCellContacts } from "../../../modules/masks/contacts.ts";
import { toColumnArrays } from "../../support/tables.ts";

function countBordersByPixel(pixels: number[], width: number, gap: number): Record<string, number> {
  const borders: Record<string, number> = {};
  const getLabel = (x: number, y: number) => (x < width ? (pixels[y * width + x] ?? 0) : 0);
  for (const [index, label] of pixels.entries()) {
    const [x, y] = [index % width, Math.floor(index / width)];
    for (const [dx, dy] of [
      [1, 0],
      [0, 1],
    ]) {
      const nextLabels = Array.from({ length: gap + 1 }, (_, step) =>
        getLabel(x + dx * (step + 1), y + dy * (step + 1)),
      );
      const otherLabel = nextLabels.find((nextLabel) => nextLabel > 0);
      if (!label || !otherLabel || otherLabel === label) continue;
      const pair = `${Math.min(label, otherLabel)} ${Math.max(label, otherLabel)}`;
      borders[pair] = (borders[pair] ?? 0) + 1;
    }
  }
  return borders;
}

test("cells touch along sides and across gaps, but not at corners", async () => {
  const mask = maskFromLabels(
    [
      [5, 5, 7, 0],
      [5, 5, 7, 0],
      [0, 0, 0, 8],
      [9, 0, 0, 8],
    ].flat(),
    4,
  );
  const listContacts = async (gap: number) =>
    toColumnArrays((await cellContacts.run({ mask, gap }, { parallel: serial })).contacts);
  expect(await listContacts(0)).toEqual({ cell: [5], neighbor: [7], border: [2] });
  expect(await listContacts(1)).toEqual({ cell: [5, 5], neighbor: [7, 9], border: [2, 1] });
  expect(await listContacts(2)).toEqual({ cell: [5, 8, 5], neighbor: [7, 9, 9], border: [2, 1, 1] });
});

test("borders equal a count over pixels", () => {
  const labels = fc.array(fc.constantFrom(0, 0, 0, 1, 1, 2, 3, 9), { minLength: 42, maxLength: 42 });
  const property = fc.property(labels, fc.constantFrom(1, 6, 7, 42), fc.nat(4), (pixels, width, gap) => {
    const mask = maskFromLabels(pixels, width);
    const { first, second, border } = findCellContacts(mask, gap);
    const actual = Array.from(border, (length, pair) => [
      `${mask.labels[first[pair]]} ${mask.labels[second[pair]]}`,
      length,
    ]);
    expect(Object.fromEntries(actual)).toEqual(countBordersByPixel(pixels, width, gap));
  });
  fc.assert(property, { seed: 1, numRuns: 300 });
});
