import { expect, test } from "vitest";
import { applyDiameterPrior } from "../../../../modules/segment/network/estimate-zoom.ts";

test("with a pixel size, a diameter moves toward 7.3 µm by at most a factor of exp(0.25)", () => {
  expect(applyDiameterPrior(7.3, 1)).toBeCloseTo(7.3, 10);
  expect(applyDiameterPrior(8, 1)).toBeCloseTo(8 ** 0.4 * 7.3 ** 0.6, 10);
  expect(applyDiameterPrior(30, 1)).toBeCloseTo(30 * Math.exp(-0.25), 10);
});

test("without a pixel size, a diameter near 14.6 pixels moves toward it, and a distant one stays", () => {
  expect(applyDiameterPrior(18, undefined)).toBeLessThan(16.5);
  expect(applyDiameterPrior(12, undefined)).toBeGreaterThan(13);
  for (const diameter of [6, 7.3, 28, 50]) expect(applyDiameterPrior(diameter, undefined) / diameter).toBeCloseTo(1, 2);
});

test("a larger measurement never gives a smaller diameter", () => {
  for (const pixelSize of [undefined, 0.3, 1]) {
    const diameters = Array.from({ length: 500 }, (_, index) => applyDiameterPrior(4 + index / 10, pixelSize));
    expect(diameters).toEqual(diameters.toSorted((a, b) => a - b));
  }
});
