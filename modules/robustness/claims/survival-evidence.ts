import { formatList, formatRoundedCount } from "../../../engine/common/format.ts";
import type { SurvivalClaim } from "../../data/claims.ts";
import { computeStandardDeviation, sum } from "../../numerics/statistics.ts";
import { type ClaimEvidence, formatExclusionNotes, formatUnitShortage, sortUnits } from "./claim-evidence.ts";
import type { Cohort } from "./cohort.ts";
import { computeLogRankStatistic, fitCoxModel } from "./cox-model.ts";
import { describeMeasure, formatAxisLabel, formatSignificantDigits, formatWithUnit } from "./format.ts";
import { describeConfounding, listClaimGroups } from "./group-evidence.ts";
import {
  computeNormalPValue,
  computePermutationPValue,
  computeTwoSidedPValue,
  MIN_UNITS_PER_TEST,
} from "./inference.ts";
import { buildOrthonormalBasis, computeDotProduct, computeResidual, isInSpan, type Vector } from "./linear-model.ts";
import { createExactMeasurement, describeMissingValue, getMeasureUnit, measureUnits } from "./measures.ts";
import { hasAllCovariates, readCovariates, readSurvivalOutcomes, type SurvivalOutcome } from "./sheet-columns.ts";
import type { StudyDesign, StudySample } from "./study-design.ts";
import type { Measurement } from "./weighted-tests.ts";

type UnitMeasurer = (units: readonly StudySample[][]) => Measurement[];

/** Minimum number of events, to which each covariate adds one. */
const MIN_EVENTS = 3;
/** Minimum size of both groups at which the log-rank test's normal approximation is used alone. */
const MIN_GROUP_SIZE_FOR_LOG_RANK = 15;

/** Returns the groups that `claim` is restricted to or compares, or an empty list if it is about all units. */
export function listSurvivalGroups({ measure, inGroup, than }: SurvivalClaim, design: StudyDesign): string[] {
  if (inGroup === undefined) return [];
  return measure ? [inGroup] : listClaimGroups({ group: inGroup, than }, design);
}

/** Returns the permutation p-value of the score statistic, which is the dot product of `effect` and `residuals`. */
function computeScorePermutationPValue(effect: Vector, residuals: Vector): number {
  const threshold = (1 - 1e-9) * Math.abs(computeDotProduct(effect, residuals));
  return computePermutationPValue(effect.length, (order) => {
    let score = 0;
    for (let unit = 0; unit < order.length; unit++) score += effect[order[unit]] * residuals[unit];
    return Math.abs(score) >= threshold;
  });
}

/**
 * Tests whether the hazard depends on `effect`. `basis` is an orthonormal basis of the intercept and the covariates.
 * Asymptotic tests reject too often with few events or skewed values, so a larger permutation p-value replaces theirs.
 */
function testHazard(outcomes: readonly SurvivalOutcome[], effect: Vector, basis: readonly Vector[], isGroup: boolean) {
  const adjustedEffect = computeResidual(effect, basis);
  const fit = fitCoxModel(outcomes, adjustedEffect, basis.slice(1));
  const isLogRank = isGroup && basis.length === 1;
  const asymptoticTest = isLogRank ? "log-rank test" : "Cox likelihood-ratio test";
  // With covariates the permutation test is inexact, so the statistic is referred to Student's t-distribution.
  const degreesOfFreedom = basis.length > 1 ? Math.max(effect.length - basis.length - 1, 1) : Number.POSITIVE_INFINITY;
  const statistic = isLogRank ? computeLogRankStatistic(outcomes, effect) : Math.sqrt(fit.deviance);
  const asymptoticP = computeTwoSidedPValue(statistic, degreesOfFreedom);
  const isLarge = isLogRank && Math.min(sum(effect), effect.length - sum(effect)) >= MIN_GROUP_SIZE_FOR_LOG_RANK;
  const permutationP = isLarge ? 0 : computeScorePermutationPValue(adjustedEffect, fit.nullResiduals);
  const waldP = fit.hasMaximum ? computeNormalPValue(fit.coefficient / fit.standardError) : Number.NaN;
  return {
    estimate: fit.coefficient / Math.LN2,
    standardError: fit.standardError / Math.LN2,
    p: Number.isNaN(fit.standardError) ? Number.NaN : Math.max(asymptoticP, permutationP),
    test: permutationP > asymptoticP ? `${asymptoticTest}, with p from permuted outcomes` : asymptoticTest,
    plainTest: isLogRank ? asymptoticTest : "Cox Wald test",
    plainP: isLogRank ? asymptoticP : waldP,
    notes: fit.hasMaximum
      ? []
      : ["The Cox estimate is infinite, so the hazard ratio is a one-step estimate, which is nearer to 1."],
  };
}

const UNTESTED_HAZARD = {
  estimate: Number.NaN,
  standardError: Number.NaN,
  p: Number.NaN,
  test: "",
  plainTest: "",
  plainP: Number.NaN,
  notes: [],
};

/** Returns the units that have every value that `claim` needs, with notes on the others. */
function selectSurvivalUnits(
  claim: SurvivalClaim,
  cohort: Cohort,
  groups: readonly string[],
  measureInstead?: UnitMeasurer,
) {
  const { measure } = claim;
  const { design } = cohort;
  const units = sortUnits(design.groupSamplesByUnit())
    .map((samples) => samples.filter(({ group }) => groups.length === 0 || groups.includes(group)))
    .filter((samples) => samples.length > 0);
  const measurements = measure
    ? (measureInstead?.(units) ?? measureUnits(measure, cohort, units))
    : units.map(([{ group }, ...others]) =>
        createExactMeasurement(
          others.every((other) => other.group === group) ? Number(group === groups[0]) : Number.NaN,
        ),
      );
  const outcomes = readSurvivalOutcomes(design, claim, units);
  // A staining batch can affect a measure of the cells, but neither a patient's group nor a column of the sheet.
  const covariates = readCovariates(
    design,
    claim.covariates ?? (measure && measure.kind !== "column" ? undefined : []),
    units,
  );
  const measured = [...units.keys()].filter((index) => !Number.isNaN(measurements[index].value));
  const followed = measured.filter((index) => !Number.isNaN(outcomes[index].time + outcomes[index].event));
  const indices = followed.filter((index) => hasAllCovariates(covariates, index));
  const counts = [units, measured, followed, indices].map(({ length }) => length);
  const exclusionReasons = [
    measure ? describeMissingValue(measure) : "in both groups",
    "with no survival time or event",
    `with no value of ${covariates.map(({ name }) => name).join(" or ")}`,
  ];
  return {
    units: indices.map((index) => ({ unit: units[index][0].unit, ...measurements[index], ...outcomes[index] })),
    covariates: covariates.map(({ name, columns }) => ({
      name,
      columns: columns.map((column) => indices.map((index) => column[index])),
    })),
    notes: exclusionReasons.flatMap((reason, step) =>
      formatExclusionNotes(counts[step] - counts[step + 1], design.unit, reason),
    ),
  };
}

/**
 * Estimates the log2 hazard ratio between two groups, or for an increase of one standard deviation in a measure.
 * `measureInstead` replaces the values of the claim's measure.
 */
export function computeSurvivalEvidence(
  claim: SurvivalClaim,
  cohort: Cohort,
  measureInstead?: UnitMeasurer,
): ClaimEvidence {
  const { measure } = claim;
  const { design } = cohort;
  const groups = listSurvivalGroups(claim, design);
  for (const group of groups) design.groupSamplesByUnit(group);
  const { units, covariates, notes } = selectSurvivalUnits(claim, cohort, groups, measureInstead);
  const values = units.map(({ value }) => value);
  const standardDeviation = measure ? computeStandardDeviation(values) : 1;
  const intercept = values.map(() => 1);
  const basis = buildOrthonormalBasis([intercept, ...covariates.flatMap(({ columns }) => columns)]);
  const sets = measure ? [units] : [1, 0].map((side) => units.filter(({ value }) => value === side));
  const eventCounts = sets.map((set) => sum(set.map(({ event }) => event)));
  const minEventCount = MIN_EVENTS + basis.length - 1;
  const findUntestedReason = () => {
    const sizes = sets.map(({ length }) => length);
    if (Math.min(...sizes) < MIN_UNITS_PER_TEST) return formatUnitShortage(sizes, design.unit);
    if (isInSpan(values, basis)) {
      if (!measure) return describeConfounding(covariates, [intercept], values);
      return `the ${describeMeasure(measure)} does not vary${covariates.length > 0 ? " apart from the covariates" : ""}`;
    }
    if (sum(eventCounts) < minEventCount)
      return `a test needs ${minEventCount} events, and this has ${sum(eventCounts)}`;
  };
  const untestedReason = findUntestedReason();
  const effect = values.map((value) => value / standardDeviation);
  const hazard = untestedReason ? UNTESTED_HAZARD : testHazard(units, effect, basis, !measure);
  const setDescriptions = sets.map(
    (set, side) =>
      `${formatRoundedCount(eventCounts[side], "event")} in ${formatRoundedCount(set.length, design.unit)}`,
  );
  const measureUnit = measure ? getMeasureUnit(measure, cohort) : "";
  const comparison = measure
    ? `for each standard deviation (${formatWithUnit(standardDeviation, measureUnit)}) of the ${describeMeasure(measure)}, from ${setDescriptions[0]}`
    : `for ${groups[0]} (${setDescriptions[0]}) against ${groups[1]} (${setDescriptions[1]})`;
  const adjustment = basis.length > 1 ? `, adjusted for ${formatList(covariates.map(({ name }) => name))}` : "";
  return {
    ...hazard,
    degreesOfFreedom: Number.POSITIVE_INFINITY,
    test: hazard.test + adjustment,
    boundary: 0,
    scale: "log2 hazard ratio",
    unitScale: measure ? formatAxisLabel(measure, measureUnit) : "follow-up time",
    points: sets.flatMap((set, side) =>
      set.map(({ unit, value, cellCount, time, event }) => ({
        unit,
        set: measure ? (event ? "event" : "censored") : groups[side],
        value: measure ? value : time,
        cells: cellCount,
        time,
        event,
      })),
    ),
    unitCount: units.length,
    finding: `The hazard ratio is ${formatSignificantDigits(Math.exp(hazard.estimate * Math.LN2))} ${comparison}${adjustment}`,
    untestedReason: untestedReason ?? `the ${design.unit}s at risk do not differ at any event`,
    notes: [...notes, ...hazard.notes],
  };
}
