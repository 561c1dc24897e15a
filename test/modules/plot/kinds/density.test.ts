import * as fc from "fast-check";
import { expect, test } from "vitest";
import { computeSilvermanBandwidth, estimateDensity } from "../../../../modules/plot/kinds/density.ts";

test("the bandwidth is 0.9 min(sd, IQR / 1.34) n^-0.2, and uses only sd if the IQR is 0", () => {
  expect(computeSilvermanBandwidth(Float64Array.of(1, 2, 3, 4, 100))).toBeCloseTo(0.9 * (2 / 1.34) * 5 ** -0.2);
  expect(computeSilvermanBandwidth(Float64Array.of(0, 0, 0, 0, 5))).toBeCloseTo(0.9 * Math.sqrt(5) * 5 ** -0.2);
});

test("a density agrees with the sum of its kernels", () => {
  const samples = fc.array(fc.integer({ min: -100, max: 100 }), { minLength: 1, maxLength: 50 });
  const property = fc.property(samples, fc.integer({ min: 8, max: 80 }), (values, width) => {
    const peak = 1 / (width * Math.sqrt(2 * Math.PI));
    const sumKernels = (x: number) =>
      values.reduce((sum, value) => sum + Math.exp(-0.5 * ((x - value) / width) ** 2), 0);
    return estimateDensity(Float64Array.from(values), width).every(
      ({ x, y }) => Math.abs(y / peak - sumKernels(x) / values.length) < 0.005,
    );
  });
  fc.assert(property, { seed: 1, numRuns: 40 });
});

test("one outlier does not stretch a density's axis", () => {
  const values = Float64Array.from({ length: 2000 }, (_, index) => (index === 0 ? 1e9 : index % 10));
  expect(estimateDensity(values, 1).at(-1)?.x).toBeCloseTo(12);
});
