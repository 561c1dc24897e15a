import { formatPercent } from "../../../engine/common/format.ts";
import { InputError } from "../../../engine/module/index.ts";
import { type Claim, getClaimMeasure, listClaimTypes } from "../../data/claims.ts";
import { type GateCondition, groupIntoClauses } from "../../data/gates.ts";
import { mean, quantile, sum } from "../../numerics/statistics.ts";
import { ALL_CELLS_TYPE_NAME, type MembershipMask } from "../../phenotype/cell-types.ts";
import {
  computeExposureScore,
  computeRequiredLeak,
  type MarkerField,
  selectUnexposedCells,
} from "./bright-neighbors.ts";
import type { ClaimEvidence, UnitValue } from "./claim-evidence.ts";
import { type Cohort, intersectMemberships } from "./cohort.ts";
import type { ContactGraph } from "./contact-graph.ts";
import { computeEvidence } from "./evidence.ts";
import { formatSignificantDigits, formatWithUnit } from "./format.ts";

// Added errors only increase spillover, so replicates cannot reveal the spillover that a mask already has. This file
// tests for it directly: it repeats a claim's estimate in the cells that have no bright neighbor.

/** The outcomes of a check, in ascending order of severity. */
const STATUSES = ["unchecked", "absent", "possible", "present"] as const;

export interface SpilloverAssessment {
  readonly status: (typeof STATUSES)[number];
  /** The claim's estimate in the cells with no bright neighbor. */
  readonly estimate: number;
  /** See `computeRequiredLeak`. */
  readonly requiredLeak: number;
  /** The units' values in the cells with no bright neighbor, if spillover is possible or present. */
  readonly points: readonly UnitValue[];
  readonly note: string;
}

export const UNCHECKED_SPILLOVER: SpilloverAssessment = {
  status: "unchecked",
  estimate: Number.NaN,
  requiredLeak: Number.NaN,
  points: [],
  note: "",
};

/** The name of a set of `points` ends with this. */
export const UNEXPOSED_SET_SUFFIX = ", no bright neighbor";

/**
 * Cells that are this many times as bright as their neighbors own their signal. The value exceeds 1 because a real
 * mask also misses cells, and cells above or below the section, whose signal is in no neighbor's measurement.
 */
export const MAX_LEAK = 1.5;
/** Spillover explains an effect if less than this fraction of it remains in unexposed cells. */
const MAX_REMAINING_EFFECT = 0.5;
/** A type is spillover, or may be, if its frequency among unexposed cells is under this fraction of the usual one. */
const MAX_RELATIVE_FREQUENCY = { present: 1 / 3, possible: 0.55 };
/** The z-score at which a difference between exposed and unexposed cells is not noise. */
const MIN_EXPOSURE_SCORE = 3;
/** Without evidence, spillover is still possible if less than this fraction of a type's cells is unexposed. */
const MIN_UNEXPOSED_FRACTION = 0.1;
/** A difference under this fraction of the marker's bright level can come from a few merged or mistyped cells. */
const MAX_FAINT_FRACTION = 0.05;
const BRIGHT_QUANTILE = 0.995;
/** A neighbor can make a cell positive if it is above the lower quartile of the type, in normal deviations. */
const QUARTILE_DEVIATION_COUNT = 0.67;

interface SpilloverContext {
  readonly claim: Claim;
  readonly evidence: ClaimEvidence;
  readonly cohort: Cohort;
  /** Returns the graph of adjacent cells, which is built only if a check needs it. */
  readonly getGraph: () => ContactGraph | undefined;
}

function createMarkerField({ cohort, getGraph }: SpilloverContext, marker: string): MarkerField {
  const graph = getGraph();
  if (!graph) throw new InputError("The cells have neither contacts nor centroids.");
  return {
    intensities: cohort.getIntensities(marker),
    logIntensities: cohort.getLogIntensities(marker),
    sampleIndices: cohort.cellSampleIndices,
    sampleCount: cohort.design.samples.length,
    endpoints: graph.endpoints,
    borderLengths: graph.borderLengths,
  };
}

/** Repeats the claim's estimate on `restricted`, a cohort without some exposed cells. */
function repeatEstimate({ claim, evidence }: SpilloverContext, restricted: Cohort) {
  const { estimate, points } = computeEvidence(claim, restricted);
  return {
    estimate,
    remainingEffect: (estimate - evidence.boundary) / (evidence.estimate - evidence.boundary),
    points: points.map((point) => ({ ...point, set: `${point.set}${UNEXPOSED_SET_SUFFIX}` })),
  };
}

const selectValues = (values: Float64Array, members: MembershipMask, flag = 1) =>
  values.filter((value, row) => members[row] === flag && !Number.isNaN(value));

function isFaintDifference({ intensities }: MarkerField, brighter: MembershipMask, dimmer: MembershipMask): boolean {
  const baseline = mean(selectValues(intensities, dimmer));
  const brightLevel = quantile(selectValues(intensities, brighter, 0), BRIGHT_QUANTILE);
  return mean(selectValues(intensities, brighter)) - baseline < MAX_FAINT_FRACTION * (brightLevel - baseline);
}

/** Returns the sets of cells in which the claim measures a marker of the type `name`, with the brighter set first. */
function listMeasuredSets({ claim, evidence, cohort }: SpilloverContext, name: string) {
  const members = cohort.selectMembers(name);
  if (claim.kind !== "marker") return [{ name, members }];
  const others = cohort.selectMembers(claim.than ?? ALL_CELLS_TYPE_NAME).map((flag, row) => flag & ~members[row]);
  const sets = [
    { name, members },
    { name: claim.than ?? "the other cells", members: others },
  ];
  return evidence.estimate < 0 ? sets.toReversed() : sets;
}

/** Checks whether the `marker` that a claim measures in `type` comes from neighbors of another type. */
function checkMeasuredMarker(context: SpilloverContext, marker: string, type: string): SpilloverAssessment[] {
  const [{ name, members }, dimmer] = listMeasuredSets(context, type);
  const field = createMarkerField(context, marker);
  const requiredLeak = computeRequiredLeak(field, members);
  const unexposed = selectUnexposedCells(field, members, 0);
  const { estimate, remainingEffect, points } = repeatEstimate(context, context.cohort.restrict(unexposed));
  const createAssessment = (status: SpilloverAssessment["status"], note: string) => [
    { status, estimate, requiredLeak, points: status === "absent" ? [] : points, note },
  ];
  const { scale, estimate: fullEstimate } = context.evidence;
  const comparison = `In cells with no neighbor bright for ${marker}, the estimate is ${formatWithUnit(estimate, scale)}, against ${formatSignificantDigits(fullEstimate)} in all.`;
  const absent = createAssessment("absent", remainingEffect >= MAX_REMAINING_EFFECT ? comparison : "");
  if (!(requiredLeak < MAX_LEAK)) return absent;
  if (remainingEffect < MAX_REMAINING_EFFECT && computeExposureScore(field, members, unexposed) >= MIN_EXPOSURE_SCORE)
    return createAssessment("present", comparison);
  if (requiredLeak >= 1) return absent;
  if (sum(intersectMemberships(members, unexposed)) < MIN_UNEXPOSED_FRACTION * sum(members))
    return createAssessment("possible", `Nearly every cell of ${name} has a neighbor that is brighter for ${marker}.`);
  if (!dimmer || !isFaintDifference(field, members, dimmer.members)) return absent;
  return createAssessment(
    "possible",
    `${marker} is brighter next to ${name} than in it, and the difference is under ${formatPercent(MAX_FAINT_FRACTION)} of its level in the brightest cells, so a few merged or missed cells could give it.`,
  );
}

/** Returns the cells that satisfy at least one condition of each of `clauses`. */
function selectMatchingCells(
  cohort: Cohort,
  clauses: readonly (readonly GateCondition[])[],
  candidates: MembershipMask,
) {
  return clauses.reduce((matches, clause) => {
    const positives = clause.map(({ marker }) => cohort.selectMembers(`${marker}+`));
    return matches.map(
      (flag, row) => flag & Number(clause.some(({ positive }, index) => positives[index][row] === Number(positive))),
    );
  }, candidates);
}

/**
 * Checks whether the cells of `type` are positive for one of its markers only through their neighbors, as CD3+ CD20+
 * cells usually are. The type is then rare among the unexposed hosts, which are the cells that meet its other conditions.
 */
function checkDefiningMarkers(context: SpilloverContext, type: string): SpilloverAssessment[] {
  const { claim, cohort } = context;
  const measure = getClaimMeasure(claim);
  const population = measure?.kind === "share" && measure.type === type ? measure.of : undefined;
  const candidates = cohort.selectMembers(population ?? ALL_CELLS_TYPE_NAME);
  const members = intersectMemberships(cohort.selectMembers(type), candidates);
  const clauses = groupIntoClauses(cohort.getConditions(type));
  // A clause with alternatives is skipped, because a cell needs to satisfy only one of them.
  const positiveClauses = clauses.filter((clause) => clause.length === 1 && clause[0].positive);
  return positiveClauses.map((clause): SpilloverAssessment => {
    const [{ marker }] = clause;
    const field = createMarkerField(context, marker);
    const requiredLeak = computeRequiredLeak(field, members);
    const absent = { ...UNCHECKED_SPILLOVER, status: "absent", requiredLeak } as const;
    if (!(requiredLeak < MAX_LEAK)) return absent;
    const otherClauses = clauses.filter((other) => other !== clause);
    const hosts = selectMatchingCells(cohort, otherClauses, candidates).map((flag, row) => flag | members[row]);
    const unexposed = selectUnexposedCells(field, members, QUARTILE_DEVIATION_COUNT);
    const [memberCounts, hostCounts] = [members, hosts].map((cells) => cohort.sumBySample(cells));
    const expected = sum(
      cohort
        .sumBySample(intersectMemberships(hosts, unexposed))
        .map((count, sample) => count && (count * memberCounts[sample]) / hostCounts[sample]),
    );
    const observed = sum(intersectMemberships(members, unexposed));
    const frequency = observed / expected;
    if (frequency >= MAX_RELATIVE_FREQUENCY.possible) return absent;
    const hasEvidence = expected - observed > MIN_EXPOSURE_SCORE * Math.sqrt(expected);
    if (!hasEvidence && observed >= MIN_UNEXPOSED_FRACTION * sum(members)) return absent;
    const restricted = cohort.replaceMembers(type, intersectMemberships(cohort.selectMembers(type), unexposed));
    const { estimate, remainingEffect, points } = repeatEstimate(context, restricted);
    const isArtifact = hasEvidence && frequency < MAX_RELATIVE_FREQUENCY.present;
    // False positives cannot have made a claim that a share is under a cutoff.
    const isAffected = isArtifact
      ? !(claim.kind === "cutoff" && remainingEffect >= 1)
      : !(remainingEffect >= MAX_REMAINING_EFFECT);
    if (!isAffected) return { ...absent, estimate };
    const note = hasEvidence
      ? `${type} is only ${formatPercent(frequency)} as common among cells with no neighbor bright for ${marker}, so its ${marker} ${isArtifact ? "mostly comes" : "may come"} from other cells.`
      : `Nearly every cell of ${type} has a neighbor that is bright for ${marker}.`;
    return { status: isArtifact ? "present" : "possible", estimate, requiredLeak, points, note };
  });
}

/** Runs `check`. A table that lacks what it needs, such as a marker of the gating tree, leaves spillover unchecked. */
function attemptCheck(check: () => SpilloverAssessment[]): SpilloverAssessment[] {
  try {
    return check();
  } catch (error) {
    if (!(error instanceof InputError)) throw error;
    return [{ ...UNCHECKED_SPILLOVER, note: `Spillover could not be checked. ${error.message}` }];
  }
}

/** Checks whether spillover explains the evidence for a claim, and returns the most severe outcome. */
export function assessSpillover(context: SpilloverContext): SpilloverAssessment {
  const typeNames = [...new Set(listClaimTypes(context.claim))];
  if (Number.isNaN(context.evidence.estimate) || typeNames.length === 0) return UNCHECKED_SPILLOVER;
  const measure = getClaimMeasure(context.claim);
  const checks = [
    ...(measure?.kind === "marker" ? attemptCheck(() => checkMeasuredMarker(context, measure.marker, measure.of)) : []),
    ...typeNames.flatMap((type) => attemptCheck(() => checkDefiningMarkers(context, type))),
  ];
  const [worst] = checks.toSorted((a, b) => STATUSES.indexOf(b.status) - STATUSES.indexOf(a.status));
  if (!worst)
    return {
      ...UNCHECKED_SPILLOVER,
      note: "Spillover was not checked, since no one marker is known to define these types.",
    };
  return { ...worst, note: worst.note || "The check for spillover found none." };
}
