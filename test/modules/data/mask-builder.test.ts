import * as fc from "fast-check";
import { expect, test } from "vitest";
import { cellAreas, labelsInWindow } from "../../../modules/data/mask.ts";
import { maskFromLabels } from "../../../modules/data/mask-builder.ts";

test("stores runs by row, and labels in ascending order", () => {
  const mask = maskFromLabels([9, 9, 4, 0, 0, 0, 0, 4, 4], 3);
  const { labels, firstRun, runStart, runEnd, runCell } = mask;
  expect([labels, firstRun, runStart, runEnd, runCell, cellAreas(mask)].map((values) => values.join(""))).toEqual([
    ...["49", "0223", "021", "233", "100", "32"],
  ]);
  expect([...labelsInWindow(mask, { x: 1, y: 0, width: 2, height: 3 })]).toEqual([9, 4, 0, 0, 4, 4]);
});

test("round-trips any 32-bit labels", () => {
  const property = fc.property(fc.uint32Array({ minLength: 1500, maxLength: 1500 }), (pixels) => {
    const mask = maskFromLabels(pixels, 50);
    expect(labelsInWindow(mask, { x: 0, y: 0, width: 50, height: 30 })).toEqual(pixels);
    expect(mask.labels).toEqual(Uint32Array.from(new Set(pixels.filter(Boolean))).sort());
  });
  fc.assert(property, { seed: 1, numRuns: 10 });
});

test("only masks of the same pixels share an origin", () => {
  const [origin, sameOrigin, otherOrigin] = [1, 1, 2].map((label) => maskFromLabels([0, label], 2).origin);
  expect([origin === sameOrigin, origin === otherOrigin]).toEqual([true, false]);
});
