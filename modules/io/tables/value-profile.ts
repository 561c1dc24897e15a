import type { TextColumn } from "../../data/table.ts";

/** Maximum number of rows that are sampled from a column, so that profiling takes no longer for a large table. */
const SAMPLE_SIZE = 4096;
const GOLDEN_RATIO_FRACTION = (Math.sqrt(5) - 1) / 2;

/** Statistics of a numeric column's non-missing values, which distinguish intensities from codes and flags. */
export interface ValueProfile {
  /** The number of distinct values in the sample. */
  readonly levelCount: number;
  readonly sampleSize: number;
  readonly minimum: number;
  /** Whether over half of the values equal the minimum, as in a marker that few cells express. */
  readonly isSparse: boolean;
  readonly isInteger: boolean;
  /** Whether some value is not a multiple of 0.5, which excludes counts and their medians. */
  readonly isFractional: boolean;
  /** The number of ones in the whole column, if it has no values other than 0 and 1. */
  readonly oneCount?: number;
}

function countOnes(values: Float64Array): number | undefined {
  let oneCount = 0;
  for (let row = 0; row < values.length; row++) {
    if (values[row] === 1) oneCount++;
    else if (values[row] !== 0 && !Number.isNaN(values[row])) return undefined;
  }
  return oneCount;
}

/** Copies the finite values among `sample.length` rows to `sample`, and returns their number. */
function sampleFiniteValues(values: Float64Array, sample: Float64Array): number {
  let sampleSize = 0;
  for (let index = 0; index < sample.length; index++) {
    // A low-discrepancy sequence covers the table evenly, and unlike a fixed stride cannot alias with periodic rows.
    const position = index * GOLDEN_RATIO_FRACTION;
    const row = values.length > SAMPLE_SIZE ? Math.floor((position - Math.floor(position)) * values.length) : index;
    if (Number.isFinite(values[row])) sample[sampleSize++] = values[row];
  }
  return sampleSize;
}

function countSortedLevels(sample: Float64Array): number {
  let levelCount = Math.min(sample.length, 1);
  for (let index = 1; index < sample.length; index++) if (sample[index] !== sample[index - 1]) levelCount++;
  return levelCount;
}

export function profileValues(values: Float64Array): ValueProfile {
  const buffer = new Float64Array(Math.min(values.length, SAMPLE_SIZE));
  const sample = buffer.subarray(0, sampleFiniteValues(values, buffer)).sort();
  const minimum = sample.at(0) ?? Number.POSITIVE_INFINITY;
  return {
    levelCount: countSortedLevels(sample),
    sampleSize: sample.length,
    minimum,
    isSparse: sample[sample.length >> 1] === minimum,
    isInteger: sample.every(Number.isInteger),
    isFractional: sample.some((value) => !Number.isInteger(2 * value)),
    oneCount: countOnes(values),
  };
}

/** Returns whether nearly all leading values are 1 more than their predecessor, as row numbers and ids are. */
export function isRowCounter(values: Float64Array): boolean {
  const stepCount = Math.min(values.length, SAMPLE_SIZE) - 1;
  let incrementCount = 0;
  for (let row = 0; row < stepCount; row++) if (values[row + 1] === values[row] + 1) incrementCount++;
  return incrementCount > 0.8 * stepCount;
}

/** Returns whether `values` is constant within each sample but differs between samples, as a patient's age does. */
export function isConstantPerSample(values: Float64Array, { levels, codes }: TextColumn): boolean {
  const valueByCode = new Map<number, number>();
  for (let row = 0; row < values.length; row++) {
    if (Number.isNaN(values[row])) continue;
    const expected = valueByCode.get(codes[row]);
    if (expected === undefined) valueByCode.set(codes[row], values[row]);
    else if (expected !== values[row]) return false;
  }
  return values.length >= 5 * levels.length && new Set(valueByCode.values()).size > 1;
}
