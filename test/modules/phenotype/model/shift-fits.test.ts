import { expect, test } from "vitest";
import { Random } from "../../../../modules/numerics/random.ts";
import { sum } from "../../../../modules/numerics/statistics.ts";
import {
  BIN_COUNT,
  fitShiftedTemplates,
  MAX_SHIFT,
  SHIFT_COUNT,
} from "../../../../modules/phenotype/model/shift-fits.ts";

test.each([0, 40])(
  "the fits of a histogram with %d zeros equal those of a naive version in double precision",
  (zeroCount) => {
    const random = new Random(zeroCount);
    const createDensity = (center: number) =>
      Float64Array.from({ length: BIN_COUNT }, (_, bin) => 1e-4 + 0.08 * Math.exp(-(((bin - center) / 7) ** 2)));
    const [negativeDensity, positiveDensity] = [createDensity(60), createDensity(95)];
    const [zeroProbability, positiveFraction, expectedFraction] = [0.3, 0.2, 0.7];
    const bins = [MAX_SHIFT, 55, 56, 70, 98, BIN_COUNT - 1 - MAX_SHIFT];
    const counts = bins.map(() => random.uniform(0.1, 30));
    const expected = Array.from({ length: SHIFT_COUNT }, (_, index) => {
      let fraction = positiveFraction;
      const getPositive = (bin: number) => fraction * positiveDensity[bin - index + MAX_SHIFT];
      const getDensity = (bin: number) => getPositive(bin) + (1 - fraction) * negativeDensity[bin - index + MAX_SHIFT];
      const sumOverCells = (getTerm: (bin: number) => number) => sum(bins.map((bin, i) => counts[i] * getTerm(bin)));
      for (let step = 0; step < 3; step++)
        fraction =
          (positiveFraction + sumOverCells((bin) => getPositive(bin) / getDensity(bin))) /
          (sum(counts) + zeroCount + 1);
      return [
        zeroCount * Math.log((1 - fraction) * zeroProbability) + sumOverCells((bin) => Math.log(getDensity(bin))),
        Math.log(fraction * expectedFraction + (1 - fraction) * (1 - expectedFraction)),
      ].map((value) => expect.closeTo(value, 3));
    });
    let actual: number[][] = [];
    fitShiftedTemplates(
      { negativeDensity, positiveDensity, zeroProbability, positiveFraction, threshold: 80 },
      [{ bins, counts, zeroCount, nonzeroCount: sum(counts), weight: 1 }],
      Float64Array.of(expectedFraction),
      (_, { logLikelihoods, logPriors }) => {
        actual = expected.map((_, index) => [logLikelihoods[index], logPriors[index]]);
      },
    );
    expect(actual).toEqual(expected);
  },
);
