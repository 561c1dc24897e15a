import { Random, type Seed } from "../../../modules/numerics/random.ts";

/** A function that samples one log1p value. */
export type Sampler = (random: Random) => number;

export const createNormalSampler =
  (mean: number, sd: number): Sampler =>
  (random) =>
    Math.max(0, mean + sd * random.normal());

/** Samples `cellCount` values from each of `populations`, and concatenates them in order. */
export function sampleMixture(seed: Seed, ...populations: [cellCount: number, sampler: Sampler][]): Float64Array {
  const random = new Random(seed);
  return Float64Array.from(
    populations.flatMap(([cellCount, sampler]) => Array.from({ length: cellCount }, () => sampler(random))),
  );
}
