import { type Claim, type GroupClaim, listClaimTypes, type SurvivalClaim } from "../../data/claims.ts";
import { groupIntoClauses } from "../../data/gates.ts";
import { type Table, tableRecords } from "../../data/table.ts";
import { mean, median, quantile } from "../../numerics/statistics.ts";
import { computeSignedExpm1, computeSignedLog1p } from "../../phenotype/marker-values.ts";
import { buildStainingTable } from "../../phenotype/model/model-tables.ts";
import type { ClaimEvidence } from "./claim-evidence.ts";
import type { Cohort, CohortTables } from "./cohort.ts";
import { computeEvidence } from "./evidence.ts";
import { formatSignificantDigits } from "./format.ts";
import { compareGroups, listClaimGroups } from "./group-evidence.ts";
import { computePValue } from "./inference.ts";
import { createExactMeasurement } from "./measures.ts";
import type { StudyDesign, StudySample } from "./study-design.ts";
import { computeSurvivalEvidence } from "./survival-evidence.ts";

/** Smallest ratio of brightness between groups, and largest p-value, at which a difference is reported. */
const [MIN_BRIGHTNESS_RATIO, MAX_BRIGHTNESS_P] = [1.1, 0.1];
/** Fraction of a group difference in log gain that the gain correction may have missed. */
const GAIN_ERROR_FRACTION = 0.25;
/** Fraction of an effect above which its loss of significance is attributed to chance, and not to brightness. */
const MAX_EXPLAINED_REMAINDER = 0.85;
/** Quantile of a type's intensities that represents its gate. */
const GATE_QUANTILE = 0.05;

/** The natural logarithm of each sample's gain, by marker. It is NaN for a sample that has no gain. */
type LogGains = ReadonlyMap<string, readonly number[]>;

/** Returns the gains, which may take time to estimate. */
export type GainLookup = () => LogGains;

/**
 * Returns the gains of `staining`. A table with existing labels and no masks has no step that estimates them, so they are
 * then estimated from `cells`, on first use.
 */
export function createGainLookup(
  { cells, contacts, staining }: CohortTables & { readonly staining?: Table },
  { design, types }: Cohort,
): GainLookup {
  let gains: LogGains | undefined;
  const estimateStaining = () => (contacts || cells.rows === 0 ? undefined : buildStainingTable(types.markerLevels));
  return () => {
    gains ??= readLogGains(staining ?? estimateStaining(), design);
    return gains;
  };
}

function readLogGains(staining: Table | undefined, design: StudyDesign): LogGains {
  const recordsByMarker = Map.groupBy(staining ? tableRecords(staining) : [], ({ marker }) => String(marker));
  return new Map(
    Array.from(recordsByMarker, ([marker, records]) => {
      const gains = new Map(records.map(({ sample, gain }) => [String(sample), Number(gain)]));
      return [marker, design.samples.map(({ name }) => Math.log(gains.get(name) || Number.NaN))];
    }),
  );
}

export interface StainingAssessment {
  /**
   * The brightness of the claim's first group over that of its second, in the channel in which they differ most. For a
   * survival claim, the groups are the halves of the samples by brightness, and the first has the higher hazard.
   */
  readonly ratio: number;
  readonly differs: boolean;
  /** Whether the difference in brightness could explain the effect. */
  readonly explains: boolean;
  readonly note: string;
}

const UNASSESSED_STAINING: StainingAssessment = { ratio: Number.NaN, differs: false, explains: false, note: "" };

/** The difference in one source of brightness between two sets of samples. */
interface BrightnessContrast {
  readonly logRatio: number;
  readonly p: number;
  /** Whether each sample is in the dimmer set. */
  readonly isDim: readonly boolean[];
  /** Names the brighter and the dimmer set, as a phrase that follows "2 times as bright". */
  readonly description: string;
}

/** A source of brightness that a claim depends on. */
interface BrightnessSource {
  readonly subject: string;
  readonly logGains: readonly number[];
  /** Returns `cohort` with the effect of the brightness removed. */
  correctCohort(cohort: Cohort, contrast: BrightnessContrast): Cohort;
}

/** Returns `factor` times an intensity, where `value` and the result both have the table's `transform`. */
function scaleIntensity(value: number, factor: number, transform: string): number {
  if (transform === "arcsinh") return Math.asinh(factor * Math.sinh(value));
  return transform === "log1p" ? computeSignedLog1p(factor * computeSignedExpm1(value)) : factor * value;
}

const removeGains = (cohort: Cohort, marker: string, logGains: readonly number[]) => {
  const factors = logGains.map((logGain) => Math.exp(-logGain || 0));
  return cohort
    .getIntensities(marker)
    .map((value, row) => scaleIntensity(value, factors[cohort.cellSampleIndices[row]], cohort.transform));
};

/**
 * Returns the overall brightness, for a claim about the level of `marker`. The marker's own gain includes any real
 * change in its level, so a sample's brightness is the median over the other channels.
 */
function findOverallBrightness(marker: string, gains: LogGains, design: StudyDesign): BrightnessSource {
  const otherGains = [...gains].flatMap(([name, logGains]) => (name === marker ? [] : [logGains]));
  const logGains = design.samples.map(({ index }) =>
    median(otherGains.map((values) => values[index]).filter(Number.isFinite)),
  );
  return {
    subject: `The channels other than ${marker} are`,
    logGains,
    correctCohort: (cohort) => cohort.replaceIntensities(marker, removeGains(cohort, marker, logGains)),
  };
}

/**
 * Returns the brightness of a marker that `type` must be positive for. Its correction keeps only the cells that would
 * also pass the gate of the dimmer group, where the brighter group's gains are taken to be underestimated.
 */
function findGateBrightness(type: string, marker: string, logGains: readonly number[]): BrightnessSource {
  return {
    subject: `${marker} is`,
    logGains,
    correctCohort(cohort, { logRatio, isDim }) {
      const { cellSampleIndices } = cohort;
      const margin = GAIN_ERROR_FRACTION * Math.abs(logRatio);
      const values = removeGains(
        cohort,
        marker,
        logGains.map((logGain, sample) => logGain + (isDim[sample] ? 0 : margin)),
      );
      const members = cohort.selectMembers(type);
      const dimValues = values.filter(
        (value, row) => members[row] && isDim[cellSampleIndices[row]] && !Number.isNaN(value),
      );
      const threshold = quantile(dimValues, GATE_QUANTILE);
      return cohort.replaceMembers(
        type,
        members.map((member, row) => (values[row] < threshold ? 0 : member)),
      );
    },
  };
}

function listBrightnessSources(
  claim: GroupClaim | SurvivalClaim,
  cohort: Cohort,
  getGains: GainLookup,
): BrightnessSource[] {
  const { measure } = claim;
  if (measure?.kind === "marker") return [findOverallBrightness(measure.marker, getGains(), cohort.design)];
  const types = new Set(listClaimTypes(claim).flatMap((name) => cohort.listBaseTypes(name)));
  return [...types].flatMap((type) =>
    groupIntoClauses(cohort.types.getConditions(type))
      .flatMap((clause) => (clause.length === 1 ? clause : []))
      .flatMap(({ marker, positive }) => {
        const logGains = getGains().get(marker);
        return positive && logGains ? findGateBrightness(type, marker, logGains) : [];
      }),
  );
}

const measureLogGains = (logGains: readonly number[], units: readonly StudySample[][]) =>
  units.map((samples) =>
    createExactMeasurement(mean(samples.map(({ index }) => logGains[index]).filter(Number.isFinite))),
  );

function compareGroupBrightness(
  claim: GroupClaim,
  { design }: Cohort,
  logGains: readonly number[],
): BrightnessContrast {
  const { test } = compareGroups(claim, design, (units) => measureLogGains(logGains, units));
  const groups = listClaimGroups(claim, design);
  const [brighter, dimmer] = test.estimate > 0 ? groups : groups.toReversed();
  return {
    logRatio: test.estimate,
    p: computePValue(test),
    isDim: design.samples.map(({ group }) => group === dimmer),
    description: `in ${brighter} as in ${dimmer}`,
  };
}

/** Tests whether the hazard depends on brightness, and contrasts the two halves of the samples by brightness. */
function compareSurvivalBrightness(
  claim: SurvivalClaim,
  cohort: Cohort,
  logGains: readonly number[],
): BrightnessContrast {
  const { estimate, p } = computeSurvivalEvidence(claim, cohort, (units) => measureLogGains(logGains, units));
  const sorted = logGains.filter(Number.isFinite).sort((first, second) => first - second);
  const halfCount = Math.floor(sorted.length / 2);
  const [dimMean, brightMean] = [sorted.slice(0, halfCount), sorted.slice(halfCount)].map(mean);
  return {
    logRatio: Math.sign(estimate) * (brightMean - dimMean),
    p: p ?? Number.NaN,
    isDim: logGains.map((logGain) => logGain <= sorted[halfCount - 1]),
    description: `in the half of the samples with ${estimate > 0 ? "shorter" : "longer"} survival as in the other`,
  };
}

/**
 * Tests whether brightness differs between the groups of `claim`, or predicts its survival, by the claim's own design and
 * covariates. If it does, the claim is tested again without that difference. Brightness could explain an effect that then
 * shrinks and is not significant at `alpha`, or of which less remains than the error of the correction.
 */
export function assessStaining(
  claim: Claim,
  evidence: ClaimEvidence,
  cohort: Cohort,
  getGains: GainLookup,
  alpha: number,
): StainingAssessment {
  if (claim.kind !== "groups" && claim.kind !== "survival") return UNASSESSED_STAINING;
  const comparisons = listBrightnessSources(claim, cohort, getGains)
    .map((source) => {
      const contrast =
        claim.kind === "groups"
          ? compareGroupBrightness(claim, cohort, source.logGains)
          : compareSurvivalBrightness(claim, cohort, source.logGains);
      const differs = Math.abs(contrast.logRatio) >= Math.log(MIN_BRIGHTNESS_RATIO) && contrast.p < MAX_BRIGHTNESS_P;
      return { ...contrast, source, differs };
    })
    .filter(({ logRatio }) => !Number.isNaN(logRatio))
    .sort(
      (first, second) =>
        Number(second.differs) - Number(first.differs) || Math.abs(second.logRatio) - Math.abs(first.logRatio),
    );
  if (comparisons.length === 0) return UNASSESSED_STAINING;
  const differences = comparisons.filter(({ differs }) => differs);
  const explanation = differences.find((difference) => {
    const corrected = computeEvidence(claim, difference.source.correctCohort(cohort, difference));
    const remainingFraction = corrected.estimate / evidence.estimate;
    return (
      remainingFraction < GAIN_ERROR_FRACTION ||
      (remainingFraction < MAX_EXPLAINED_REMAINDER && !((corrected.p ?? computePValue(corrected)) < alpha))
    );
  });
  const { source, logRatio, differs, description } = explanation ?? comparisons[0];
  const conclusion = explanation ? "could explain the effect" : "does not explain the effect";
  return {
    ratio: Math.exp(logRatio),
    differs,
    explains: explanation !== undefined,
    note: differs
      ? `${source.subject} ${formatSignificantDigits(Math.exp(Math.abs(logRatio)), 2)} times as bright ${description}, and this brightness difference ${conclusion}.`
      : "",
  };
}
