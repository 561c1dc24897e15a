import * as fc from "fast-check";
import { describe, expect, it } from "vitest";
import type { Random } from "../../../modules/numerics/random.ts";
import { fitGate } from "../../../modules/phenotype/fit-gate.ts";
import { splitBetweenComponents } from "../../../modules/phenotype/split.ts";
import { createNormalSampler, type Sampler, sampleMixture } from "./samplers.ts";

const SEEDS = [1, 2, 3, 4, 5];
const sampleZero: Sampler = () => 0;
const sampleExponential = (random: Random) => -Math.log(1 - random.uniform());
const sampleGamma: Sampler = (random) => Math.log1p(0.2 * (sampleExponential(random) + sampleExponential(random)));
const sampleLogNormal: Sampler = (random) => Math.log1p(Math.exp(0.6 * random.normal()));
const createPoissonSampler =
  (mean: number): Sampler =>
  (random) => {
    let count = 0;
    for (let time = sampleExponential(random); time < mean; time += sampleExponential(random)) count++;
    return Math.log1p(count);
  };

type Populations = [cellCount: number, sampler: Sampler][];

describe("fitGate", () => {
  const createClippedSampler =
    (floor: number, sd: number): Sampler =>
    (random) =>
      Math.log1p(Math.max(floor, sd * random.normal()));

  it.each([
    [1, 3],
    [1, 100],
    [50, 100],
  ])("does not separate a floor of %d from noise with sd %d", (floor, sd) => {
    for (const seed of SEEDS) {
      const noise: Populations[0] = [4000, createClippedSampler(floor, sd)];
      expect(fitGate(sampleMixture(seed, noise)).split).toBeUndefined();
      const values = sampleMixture(seed, noise, [400, createNormalSampler(Math.log(30 * sd), 0.3)]);
      const threshold = fitGate(values).split?.threshold as number;
      expect(values.filter((value) => value > threshold).length / 400).toBeCloseTo(1, 1);
    }
  });

  it("recovers the three components from which the values were sampled", () => {
    const values = sampleMixture(
      0,
      [10_000, createNormalSampler(1, 0.2)],
      [6000, createNormalSampler(2, 0.3)],
      [4000, createNormalSampler(3.2, 0.5)],
    );
    const actual = fitGate(values).components.map(({ count, mean, variance }) => [
      count / 20_000,
      mean,
      Math.sqrt(variance),
    ]);
    const expectCloseTo = (value: number) => expect.closeTo(value, 1);
    expect(actual).toEqual(
      [
        [0.5, 1, 0.2],
        [0.3, 2, 0.3],
        [0.2, 3.2, 0.5],
      ].map((row) => row.map(expectCloseTo)),
    );
  });

  it.each<[string, Populations, Populations, number]>([
    [
      "the top of three peaks",
      [
        [1500, createNormalSampler(0.5, 0.15)],
        [900, createNormalSampler(2, 0.3)],
      ],
      [[600, createNormalSampler(4, 0.3)]],
      0.003,
    ],
    ["the whole upper of two peaks", [[200, createNormalSampler(1, 0.3)]], [[100, createNormalSampler(4, 0.4)]], 0],
    [
      "a peak with a bright tail",
      [[1500, createNormalSampler(0.5, 0.15)]],
      [
        [1000, createNormalSampler(3, 0.3)],
        [500, createNormalSampler(3.6, 0.5)],
      ],
      0,
    ],
    [
      "a peak with a dim tail",
      [[1500, createNormalSampler(0.5, 0.15)]],
      [
        [1000, createNormalSampler(3.5, 0.25)],
        [500, createNormalSampler(2.9, 0.45)],
      ],
      0,
    ],
    ["a shoulder", [[2400, createNormalSampler(1, 0.2)]], [[600, createNormalSampler(1.7, 0.45)]], 0.09],
    ["a rare population", [[10_000, sampleLogNormal]], [[20, createNormalSampler(5, 0.3)]], 0],
    ["nearly all the cells", [[40, createNormalSampler(0.5, 0.2)]], [[2960, createNormalSampler(4, 0.4)]], 0],
    [
      "cells above zeros and noise",
      [
        [1800, sampleZero],
        [900, sampleGamma],
      ],
      [[300, createNormalSampler(3, 0.4)]],
      0.001,
    ],
    ["cells above an all-zero background", [[2400, sampleZero]], [[600, createNormalSampler(3, 0.4)]], 0],
    ["high counts above low counts", [[2400, createPoissonSampler(0.7)]], [[600, createPoissonSampler(20)]], 0.005],
    ["the higher of two values", [[70, () => 1]], [[30, () => 4]], 0],
    [
      "a peak despite hot pixels",
      [[7000, createNormalSampler(1, 0.3)]],
      [
        [3000, createNormalSampler(2.6, 0.3)],
        [3, createNormalSampler(9, 0.5)],
      ],
      0.01,
    ],
    [
      "a shoulder despite tissue loss",
      [
        [60, createNormalSampler(1, 0.8)],
        [2500, createNormalSampler(6, 0.15)],
      ],
      [[440, createNormalSampler(6.8, 0.4)]],
      0.04,
    ],
  ])("classifies %s as positive", (_, negative, positive, maxErrorRate) => {
    const negativeCount = negative.reduce((sum, [cellCount]) => sum + cellCount, 0);
    for (const seed of SEEDS) {
      const values = sampleMixture(seed, ...negative, ...positive);
      const threshold = fitGate(values).split?.threshold ?? Number.POSITIVE_INFINITY;
      const misclassified = values.filter((value, cell) => value > threshold !== cell >= negativeCount);
      expect(misclassified.length / values.length).toBeLessThanOrEqual(maxErrorRate);
    }
  });

  it.each<[string, Populations]>([
    ["Gaussian", [[3000, createNormalSampler(2, 0.3)]]],
    ["clipped", [[3000, createNormalSampler(0.2, 0.3)]]],
    ["subtracted", [[30_000, (random) => Math.log1p(Math.max(0, 30 + 25 * random.normal()))]]],
    ["log-normal", [[30_000, sampleLogNormal]]],
    [
      "zero-inflated",
      [
        [1800, sampleZero],
        [1200, sampleGamma],
      ],
    ],
    ["Poisson", [[3000, createPoissonSampler(0.5)]]],
    [
      "heavy-tailed",
      [
        [2700, createNormalSampler(3, 0.2)],
        [300, createNormalSampler(3, 0.6)],
      ],
    ],
    ["constant", [[100, () => 2]]],
    ["all-zero", [[100, sampleZero]]],
  ])("finds no positive cells in %s background", (_, populations) => {
    for (const seed of SEEDS) expect(fitGate(sampleMixture(seed, ...populations)).split).toBeUndefined();
  });

  it("gates a unimodal density whose dynamic range is too wide for background", () => {
    const values = sampleMixture(1, [3000, (random) => Math.log1p(Math.exp(1.5 * random.normal()))]);
    expect(fitGate(values).split).toBeDefined();
  });

  it("returns finite parameters and non-decreasing log-odds for any values", () => {
    const level = fc.oneof(
      fc.constant(0),
      fc.double({ min: 0, max: 700, noNaN: true }),
      fc.integer({ min: 0, max: 5 }),
    );
    const tiedGroups = fc.array(fc.tuple(fc.integer({ min: 1, max: 40 }), level), { maxLength: 30 });
    const checkInvariants = (parts: [number, number][]) => {
      const values = Float64Array.from(parts.flatMap(([cellCount, value]) => Array(cellCount).fill(value))).sort();
      const { split, components } = fitGate(values);
      expect(components.flatMap(Object.values).every(Number.isFinite)).toBe(true);
      if (!split) return;
      expect(split.threshold).toBeGreaterThanOrEqual(0);
      const odds = Array.from(values, split.computeLogOdds);
      expect(
        odds.every((logOdds, index) => Number.isFinite(logOdds) && (index === 0 || logOdds >= odds[index - 1])),
      ).toBe(true);
    };
    fc.assert(fc.property(tiedGroups, checkInvariants), { seed: 1, numRuns: 300 });
  });
});

describe("splitBetweenComponents", () => {
  const createComponent = (mean: number, sd: number) => ({ count: 100, mean, variance: sd * sd });

  it("splits at the midpoint of two components with equal weight and variance", () => {
    expect(splitBetweenComponents([createComponent(1, 0.5)], [createComponent(3, 0.5)], 5)?.threshold).toBeCloseTo(
      2,
      9,
    );
  });

  it("keeps the dimmest cells negative for a broad upper component, and the brightest positive for a narrow one", () => {
    const broad = splitBetweenComponents([createComponent(2, 0.1)], [createComponent(3, 2)], 9);
    expect(broad?.threshold).toBeGreaterThan(2);
    expect(broad?.computeLogOdds(0)).toBeLessThan(0);
    expect(
      splitBetweenComponents([createComponent(2, 2)], [createComponent(3, 0.1)], 9)?.computeLogOdds(9),
    ).toBeGreaterThan(0);
  });
});
