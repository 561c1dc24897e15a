import { formatRoundedCount } from "../../../engine/common/format.ts";
import { MIN_UNITS_PER_TEST, type PointEstimate } from "./inference.ts";

/** The value of one experimental unit in one of the sets that a claim compares. */
export type UnitValue = {
  readonly unit: string;
  readonly set: string;
  readonly value: number;
  /** The number of cells, or of expected contacts, that `value` is computed from. */
  readonly cells?: number;
  /** The unit's weight, as a fraction of its set's total. */
  readonly weight?: number;
  readonly time?: number;
  readonly event?: number;
};

/** The estimate for one claim on one segmentation, with the data and the text that support it. */
export interface ClaimEvidence extends PointEstimate {
  /** Value of the estimate at which the claim changes between true and false. */
  readonly boundary: number;
  /** The p-value, if it is not that of a t-test on the estimate. */
  readonly p?: number;
  /** The name of the test. */
  readonly test: string;
  /** The name and the p-value of the unweighted textbook test of the same values. */
  readonly plainTest: string;
  readonly plainP: number;
  /** The estimate's unit of measurement. */
  readonly scale: string;
  /** Axis label for the values of `points`. */
  readonly unitScale: string;
  readonly points: readonly UnitValue[];
  readonly unitCount: number;
  readonly finding: string;
  /** Explanation that is reported if the claim cannot be tested. */
  readonly untestedReason: string;
  readonly notes: readonly string[];
}

export const formatExclusionNotes = (count: number, unit: string, reason: string) =>
  count > 0 ? [`Left out: ${formatRoundedCount(count, unit)} ${reason}.`] : [];

/** Explains that the sets of a claim, whose sizes are `counts`, have too few units. */
export const formatUnitShortage = (counts: readonly number[], unit: string) =>
  `a test needs ${MIN_UNITS_PER_TEST} ${unit}s${counts.length > 1 ? " in each group" : ""}, and this has ${counts.join(" and ")}`;

/** Returns the units of `samplesByUnit` in order of name, so that no result depends on the sheet's row order. */
export const sortUnits = <Samples>(samplesByUnit: ReadonlyMap<string, Samples>) =>
  [...samplesByUnit.keys()].sort(compareUnitNames).map((unit) => samplesByUnit.get(unit) as Samples);

const padNumbers = (name: string) => name.replace(/\d+/g, (digits) => digits.padStart(12, "0"));

/** Compares names by code unit, with the numbers in them compared by value. */
function compareUnitNames(first: string, second: string): number {
  return `${padNumbers(first)}\0${first}` < `${padNumbers(second)}\0${second}` ? -1 : 1;
}
