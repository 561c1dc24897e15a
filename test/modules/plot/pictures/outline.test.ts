import * as fc from "fast-check";
import { expect, it } from "vitest";
import { traceLabelBorders } from "../../../../modules/plot/pictures/outline.ts";
import { listPathEdges } from "../../../support/image-fixtures.ts";

it("traces a cell's outline as one subpath", () => {
  expect(traceLabelBorders([0, 0, 0, 0, 0, 7, 7, 0, 0, 0, 0, 0], 4, 3)).toBe("M1 1v1h2v-1h-2");
});

it("draws each edge between two labels once, and no other", () => {
  const side = fc.integer({ min: 1, max: 7 });
  const labels = fc.array(fc.nat(2), { minLength: 49, maxLength: 49 });
  fc.assert(
    fc.property(side, side, labels, (width, height, pixels) => {
      const expected = pixels.slice(0, width * height).flatMap((label, index) => {
        const [x, y] = [index % width, Math.floor(index / width)];
        return [
          y > 0 && label !== pixels[index - width] && `h ${x} ${y}`,
          x > 0 && label !== pixels[index - 1] && `v ${x} ${y}`,
        ];
      });
      expect(listPathEdges(traceLabelBorders(pixels, width, height))).toEqual(expected.filter(Boolean).sort());
    }),
    { seed: 1 },
  );
});
