import { formatList, formatRoundedCount } from "../../../engine/common/format.ts";
import type { GroupClaim } from "../../data/claims.ts";
import { type ClaimEvidence, formatExclusionNotes, formatUnitShortage, sortUnits } from "./claim-evidence.ts";
import type { Cohort } from "./cohort.ts";
import { describeMeasure, formatAxisLabel } from "./format.ts";
import { MIN_UNITS_PER_TEST } from "./inference.ts";
import { buildOrthonormalBasis, computeDotProduct, isInSpan, type Vector } from "./linear-model.ts";
import { describeMissingValue, formatMeasureValue, getMeasureUnit, measureUnits } from "./measures.ts";
import { type Covariate, hasAllCovariates, readCovariates } from "./sheet-columns.ts";
import type { StudyDesign, StudySample } from "./study-design.ts";
import {
  type Measurement,
  subtractMeasurements,
  testAdjustedEffect,
  testMean,
  testMeanDifference,
  type WeightedTest,
} from "./weighted-tests.ts";

/** The samples of one unit in one group. */
interface GroupMember {
  /** The index in the measurements and in the covariates' columns. */
  readonly index: number;
  readonly unit: string;
  readonly group: string;
}

export const listClaimGroups = ({ group, than }: Pick<GroupClaim, "group" | "than">, design: StudyDesign) => [
  group,
  than ?? design.getOtherGroup(group),
];

const countDistinctUnits = (members: readonly GroupMember[]) => new Set(members.map(({ unit }) => unit)).size;

/**
 * Selects either a paired design, which keeps only the units that are in both groups, or an independent design, which
 * excludes those units. A unit that is in both groups cannot count as two independent observations.
 */
function selectPairedOrIndependent([first, second]: GroupMember[][]): { isPaired: boolean; sides: GroupMember[][] } {
  const secondByUnit = new Map(second.map((member) => [member.unit, member]));
  const paired = first.filter(({ unit }) => secondByUnit.has(unit));
  const pairedUnits = new Set(paired.map(({ unit }) => unit));
  const independent = [first, second].map((side) => side.filter(({ unit }) => !pairedUnits.has(unit)));
  const isPaired = paired.length > 0 && paired.length >= Math.min(independent[0].length, independent[1].length);
  return {
    isPaired,
    sides: isPaired ? [paired, paired.map(({ unit }) => secondByUnit.get(unit) as GroupMember)] : independent,
  };
}

/** Explains that `covariates` determine `effect`, or returns undefined if they do not. */
export function describeConfounding(covariates: readonly Covariate[], intercept: Vector[], effect: Vector) {
  const determinesEffect = (subset: readonly Covariate[]) =>
    isInSpan(effect, buildOrthonormalBasis([...intercept, ...subset.flatMap(({ columns }) => columns)]));
  if (determinesEffect([]) || !determinesEffect(covariates)) return undefined;
  const name = covariates.find((covariate) => determinesEffect([covariate]))?.name;
  const subject = name ?? `the combination of ${formatList(covariates.map((covariate) => covariate.name))}`;
  return `${subject} coincides with the groups, so their effects cannot be separated`;
}

/** Tests the difference between `sides`. The covariates that are constant in the design are omitted. */
function testSides(
  measurements: readonly Measurement[],
  covariates: readonly Covariate[],
  { isPaired, sides }: { isPaired: boolean; sides: GroupMember[][] },
): { test: WeightedTest; covariateNames: string[]; confounding?: string } {
  const [first, second] = sides.map((side) => side.map(({ index }) => measurements[index]));
  const responses = isPaired
    ? first.map((value, pair) => subtractMeasurements(value, second[pair]))
    : [...first, ...second];
  const selectRows = (column: Vector) =>
    isPaired
      ? sides[0].map(({ index }, pair) => column[index] - column[sides[1][pair].index])
      : sides.flat().map(({ index }) => column[index]);
  const isVarying = (column: Vector) => column.some((value) => value !== (isPaired ? 0 : column[0]));
  const adjustments = covariates
    .map(({ name, columns }) => ({ name, columns: columns.map(selectRows).filter(isVarying) }))
    .filter(({ columns }) => columns.length > 0);
  if (adjustments.length === 0 || Math.min(first.length, second.length) < MIN_UNITS_PER_TEST)
    return {
      test: isPaired ? testMean(responses, "paired t-test") : testMeanDifference(first, second),
      covariateNames: [],
    };
  const effect = responses.map((_, row) => Number(row < first.length));
  const intercept = isPaired ? [] : [responses.map(() => 1)];
  const confounding = describeConfounding(adjustments, intercept, effect);
  if (confounding) {
    const { test } = testSides(measurements, [], { isPaired, sides });
    return { test: { ...test, standardError: Number.NaN }, covariateNames: [], confounding };
  }
  const test = testAdjustedEffect(responses, effect, [...intercept, ...adjustments.flatMap(({ columns }) => columns)]);
  return { test, covariateNames: adjustments.map(({ name }) => name) };
}

/** Compares the two groups of `claim`. `measure` returns one measurement for each of the sets of samples. */
export function compareGroups(
  claim: GroupClaim,
  design: StudyDesign,
  measure: (units: readonly StudySample[][]) => Measurement[],
) {
  const groups = listClaimGroups(claim, design);
  const units = groups.flatMap((group) => sortUnits(design.groupSamplesByUnit(group)));
  const members = units.map(([{ unit, group }], index): GroupMember => ({ index, unit, group }));
  const measurements = measure(units);
  const covariates = readCovariates(design, claim.covariates, units);
  const measured = members.filter(({ index }) => !Number.isNaN(measurements[index].value));
  const complete = measured.filter(({ index }) => hasAllCovariates(covariates, index));
  const selection = selectPairedOrIndependent(groups.map((name) => complete.filter(({ group }) => group === name)));
  const counts = [members, measured, complete, selection.sides.flat()].map(countDistinctUnits);
  const exclusionReasons = [
    describeMissingValue(claim.measure),
    `with no value of ${covariates.map(({ name }) => name).join(" or ")}`,
    selection.isPaired ? "in only one group" : "in both groups",
  ];
  return {
    ...selection,
    ...testSides(measurements, covariates, selection),
    groups,
    measurements,
    unitCount: counts[3],
    notes: exclusionReasons.flatMap((reason, step) =>
      formatExclusionNotes(counts[step] - counts[step + 1], design.unit, reason),
    ),
  };
}

export function computeGroupEvidence(claim: GroupClaim, cohort: Cohort): ClaimEvidence {
  const { measure } = claim;
  const { unit } = cohort.design;
  const comparison = compareGroups(claim, cohort.design, (units) => measureUnits(measure, cohort, units));
  const { test, groups, sides, isPaired, measurements, covariateNames, confounding, unitCount, notes } = comparison;
  const points = sides.map((members, side) =>
    members.map((member, row) => ({
      unit: member.unit,
      set: member.group,
      value: measurements[member.index].value,
      cells: measurements[member.index].cellCount,
      weight: test.weights[row + (isPaired ? 0 : side * sides[0].length)],
    })),
  );
  const [firstDescription, secondDescription] = points.map((sidePoints, side) => {
    const [weights, values] = [sidePoints.map(({ weight }) => weight), sidePoints.map(({ value }) => value)];
    const typicalValue = formatMeasureValue(
      measure,
      cohort,
      values.length > 0 ? computeDotProduct(weights, values) : Number.NaN,
    );
    return `${typicalValue} in ${groups[side]} (${formatRoundedCount(values.length, unit)})`;
  });
  const scale = getMeasureUnit(measure, cohort);
  const adjustment = covariateNames.length > 0 ? `adjusted for ${formatList(covariateNames)}` : "";
  const sizes = sides.map((side) => side.length);
  return {
    ...test,
    test: [test.test, adjustment].filter(Boolean).join(", "),
    boundary: 0,
    scale: scale === "%" ? "percentage points" : scale,
    unitScale: formatAxisLabel(measure, scale),
    points: points.flat(),
    unitCount,
    finding: `The ${describeMeasure(measure)} is ${firstDescription} and ${secondDescription}${isPaired ? ", compared within each patient" : ""}${adjustment && `. The difference is ${adjustment}`}`,
    untestedReason:
      confounding ??
      (adjustment
        ? `${unitCount} ${unit}s are too few for a test that is ${adjustment}`
        : formatUnitShortage(sizes, unit)),
    notes,
  };
}
