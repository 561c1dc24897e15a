import { formatList, formatPercent } from "../../../engine/common/format.ts";
import { InputError } from "../../../engine/module/index.ts";
import { type Claim, type Claims, getClaimMeasure, listClaimTypes } from "../../data/claims.ts";
import type { Gates } from "../../data/gates.ts";
import { numberColumn, type Table, tableFromRecords, textColumn } from "../../data/table.ts";
import type { TableSketch } from "../../ports/table-sketch.ts";
import type { ClaimEvidence, UnitValue } from "./claim-evidence.ts";
import { assertConsistentSpelling, describeDisjointShare, excludeUnmeasuredSamples } from "./claim-types.ts";
import { Cohort, type CohortTables } from "./cohort.ts";
import { computeEvidence } from "./evidence.ts";
import { findGateStatus } from "./gate-status.ts";
import { listClaimGroups } from "./group-evidence.ts";
import { testImages } from "./image-permutations.ts";
import { applyHolmCorrection, runTTest } from "./inference.ts";
import { MIN_NAMING_FRACTION } from "./neighborhoods.ts";
import { assessSpillover, UNCHECKED_SPILLOVER } from "./spillover.ts";
import { assessStaining, createGainLookup, type GainLookup } from "./staining.ts";
import { listSurvivalGroups } from "./survival-evidence.ts";

/** A row of the `results` table. `tested`, `agrees`, `significant`, `holds` and the staining flags are 1 or 0. */
export type ClaimResult = Record<(typeof TEXT_COLUMNS)[number], string> &
  Record<(typeof NUMBER_COLUMNS)[number], number>;

/** A row of the `units` table. */
export type ClaimUnitRow = UnitValue & { readonly claim: string };

const TEXT_COLUMNS = [
  "claim",
  "kind",
  "measure",
  "scale",
  "unit_scale",
  "test",
  "plain_test",
  "correction",
  "neighbors",
  "weak_gates",
  "finding",
  "shortage",
  "note",
  "staining_note",
  "spillover",
  "spillover_note",
] as const;
const NUMBER_COLUMNS = [
  "estimate",
  "low",
  "high",
  "standard_error",
  "boundary",
  "direction",
  "units",
  "alpha",
  "p",
  "p_adjusted",
  "p_plain",
  "leak_needed",
  "without_spillover",
  "tested",
  "agrees",
  "significant",
  "holds",
  "staining_ratio",
  "staining_differs",
  "staining_explains",
] as const;
const COLUMNS = [...TEXT_COLUMNS.slice(0, 2), ...NUMBER_COLUMNS, ...TEXT_COLUMNS.slice(2)];
const UNIT_DEFAULTS = { cells: Number.NaN, weight: Number.NaN, time: Number.NaN, event: Number.NaN };
const UNIT_COLUMNS = ["claim", "set", "unit", "value", ...Object.keys(UNIT_DEFAULTS)];

interface ClaimTestOptions extends CohortTables {
  readonly types?: Table;
  readonly staining?: Table;
  readonly alpha: number;
  readonly correction: "holm" | "none";
  readonly permutations: number;
  readonly spillover: boolean;
}

/** Returns a note on the samples that are outside the groups that `claim` names. A cutoff concerns only one patient. */
function listGroupNotes(claim: Claim, { design }: Cohort): string[] {
  if (claim.kind === "groups") return design.describeExcludedSamples(listClaimGroups(claim, design));
  if (claim.inGroup === undefined) return [];
  const groups = claim.kind === "survival" ? listSurvivalGroups(claim, design) : [claim.inGroup];
  const notes = design.describeExcludedSamples(groups);
  return claim.kind === "cutoff" ? [] : notes;
}

function listTypeNotes(claim: Claim, cohort: Cohort): string[] {
  const types = [...new Set(listClaimTypes(claim))];
  return types.filter((type) => !cohort.selectMembers(type).includes(1)).map((type) => `No cell is ${type}.`);
}

/** Describes the cells that count as neighbors in `claim`, or explains that its neighborhood does not exist. */
function describeNeighbors(claim: Claim, cohort: Cohort): { neighbors: string; note?: string; failure?: string } {
  const measure = getClaimMeasure(claim);
  if (measure?.kind === "contact") return { neighbors: cohort.describeContacts() };
  if (measure?.kind !== "neighborhood") return { neighbors: "" };
  const neighbors = `the ${cohort.neighborhoodSettings.neighbors} nearest cells`;
  const neighborhood = cohort.findNeighborhood(measure.types);
  if (neighborhood !== undefined)
    return { neighbors, note: `This is ${cohort.getNeighborhoods().describe(neighborhood)}.` };
  const fractions = measure.types.map((type) => `${formatPercent(MIN_NAMING_FRACTION)} ${type}`);
  return { neighbors, failure: `no neighborhood has at least ${formatList(fractions)}` };
}

/** Removes the values from `evidence`, for a claim whose cells could not be identified. */
const discardValues = (evidence: ClaimEvidence, untestedReason: string): ClaimEvidence => ({
  ...evidence,
  estimate: Number.NaN,
  standardError: Number.NaN,
  p: Number.NaN,
  points: [],
  unitCount: 0,
  finding: "Nothing was measured",
  untestedReason,
  notes: [],
});

/** Tests one claim. Its result depends on no other claim, so it lacks the columns that follow from the adjustment. */
function testClaim(
  claim: Claim,
  fullCohort: Cohort,
  getGains: GainLookup,
  { types, alpha }: ClaimTestOptions,
  spilloverCohort?: Cohort,
) {
  assertConsistentSpelling(claim, fullCohort);
  const { cohort, notes: markerNotes } = excludeUnmeasuredSamples(claim, fullCohort, types !== undefined);
  const measuredEvidence = computeEvidence(claim, cohort);
  const gateStatus = findGateStatus(claim, cohort, types);
  const { neighbors, note, failure: neighborhoodFailure } = describeNeighbors(claim, cohort);
  const failure = gateStatus.failure ?? neighborhoodFailure ?? describeDisjointShare(claim, cohort);
  const evidence = failure ? discardValues(measuredEvidence, failure) : measuredEvidence;
  const spillover = spilloverCohort
    ? assessSpillover({ claim, evidence, cohort, getGraph: () => spilloverCohort.graph })
    : UNCHECKED_SPILLOVER;
  const { estimate, boundary } = evidence;
  const { low, high, p: tTestP } = runTTest(evidence, boundary, alpha);
  const p = evidence.p ?? tTestP;
  const isTested = !Number.isNaN(claim.kind === "cutoff" ? estimate : p);
  const agrees = claim.direction * (estimate - boundary) > 0;
  const staining = assessStaining(claim, evidence, cohort, getGains, alpha);
  const notes = [
    ...(failure ? [] : [...listTypeNotes(claim, cohort), note ?? []].flat()),
    ...markerNotes,
    ...evidence.notes,
    ...listGroupNotes(claim, cohort),
  ];
  const result: Omit<ClaimResult, "p_adjusted" | "correction" | "holds"> = {
    claim: claim.name,
    kind: claim.kind,
    measure: getClaimMeasure(claim)?.kind ?? "",
    estimate,
    low,
    high,
    standard_error: evidence.standardError,
    boundary,
    direction: claim.direction,
    units: evidence.unitCount,
    alpha,
    p,
    p_plain: isTested ? evidence.plainP : Number.NaN,
    leak_needed: spillover.requiredLeak,
    without_spillover: spillover.estimate,
    spillover: spillover.status,
    spillover_note: spillover.note,
    tested: Number(isTested),
    agrees: Number(agrees),
    significant: Number(agrees && !staining.explains && (claim.kind === "cutoff" || p < alpha)),
    staining_ratio: staining.ratio,
    staining_differs: Number(staining.differs),
    staining_explains: Number(staining.explains),
    scale: evidence.scale,
    unit_scale: evidence.unitScale,
    test: isTested ? evidence.test : "",
    plain_test: isTested ? evidence.plainTest : "",
    neighbors,
    weak_gates: gateStatus.weakMarkers.join(", "),
    finding: evidence.finding,
    shortage: isTested ? "" : evidence.untestedReason,
    note: notes.join(" "),
    staining_note: staining.note,
  };
  const points = [...evidence.points, ...spillover.points];
  return { result, points: points.map((point) => ({ claim: claim.name, ...UNIT_DEFAULTS, ...point })) };
}

/**
 * Tests the claims on one segmentation. Returns `results`, with one row per claim; `units`, with the per-unit values
 * from which each result is computed; and `images`, with each contact claim's result in each sample. The errors of all
 * claims are reported together in one `InputError`.
 */
export function testClaims(
  { claims, ...definitions }: Claims,
  options: ClaimTestOptions,
): Record<"results" | "units" | "images", Table> {
  const cohort = new Cohort(options, definitions);
  // Spillover comes from adjacent cells, whatever radius the claims give to contacts.
  const spilloverCohort = definitions.radius && options.spillover ? new Cohort(options) : cohort;
  const getGains = createGainLookup(options, cohort);
  const errorMessages: string[] = [];
  const tests = claims.flatMap((claim) => {
    try {
      return testClaim(claim, cohort, getGains, options, options.spillover ? spilloverCohort : undefined);
    } catch (error) {
      if (!(error instanceof InputError)) throw error;
      errorMessages.push(`Claim "${claim.name}"${claim.line ? `, on line ${claim.line}` : ""}: ${error.message}`);
      return [];
    }
  });
  if (errorMessages.length > 0) throw new InputError(errorMessages.join("\n"));
  const { alpha, correction } = options;
  const pValues = tests.map(({ result }) => result.p);
  const adjusted = correction === "holm" ? applyHolmCorrection(pValues) : pValues;
  const results = tests.map(
    ({ result }, index): ClaimResult => ({
      ...result,
      correction,
      p_adjusted: adjusted[index],
      holds: result.kind === "cutoff" || adjusted[index] < alpha ? result.significant : 0,
    }),
  );
  return {
    results: tableFromRecords(results, COLUMNS),
    units: tableFromRecords(
      tests.flatMap(({ points }) => points),
      UNIT_COLUMNS,
    ),
    images: testImages(claims, cohort, options.cells, options.permutations),
  };
}

/** Sketches of the inputs. A sketch is null if it is unknown, and undefined if its input is not connected. */
type ClaimInputSketches = { claims: Claims | null; gates?: Gates | null } & Partial<
  Record<"cells" | "labels" | "samples" | "contacts", TableSketch | null>
>;

/** Tests `claims` on an empty cohort, so that every unknown name is reported before any image is read. */
export function validateClaims({ claims, gates, cells, labels, samples, contacts }: ClaimInputSketches): void {
  if (!claims || !cells?.columns || !samples?.records || gates === null) return;
  if (labels !== undefined && !labels?.labels) return;
  const keys = [textColumn("sample", [], "key"), numberColumn("cell", [], "key")];
  const createEmptyTable = (columns: Table["columns"]): Table => ({ rows: 0, columns: [...keys, ...columns] });
  const headers = cells.columns.filter(({ role }) => role !== "key");
  testClaims(claims, {
    cells: createEmptyTable(headers.map((header) => ({ ...header, values: new Float64Array() }))),
    labels: labels?.labels && createEmptyTable([{ ...textColumn("label", []), levels: labels.labels }]),
    contacts:
      contacts === undefined ? undefined : createEmptyTable([numberColumn("neighbor", []), numberColumn("border", [])]),
    samples: tableFromRecords(samples.records),
    gates,
    alpha: 0.05,
    correction: "none",
    permutations: 0,
    spillover: false,
  });
}
