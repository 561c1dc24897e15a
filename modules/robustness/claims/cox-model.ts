import { sum } from "../../numerics/statistics.ts";
import { computeDotProduct, type Vector } from "./linear-model.ts";
import type { SurvivalOutcome } from "./sheet-columns.ts";

const MAX_NEWTON_ITERATIONS = 50;
const MAX_STEP_HALVINGS = 20;
const LIKELIHOOD_TOLERANCE = 1e-10;
/** Size of the last Newton step above which a coefficient is diverging although the likelihood has converged. */
const MAX_CONVERGED_STEP = 0.01;

/** The units that leave the risk set at one time, and those of them that have the event. */
interface TimeStep {
  readonly units: readonly number[];
  readonly events: readonly number[];
}

/** Groups the units by time, latest first, so that each risk set extends the previous one. */
function listTimeSteps(outcomes: readonly SurvivalOutcome[]): TimeStep[] {
  const order = [...outcomes.keys()].sort((first, second) => outcomes[second].time - outcomes[first].time);
  return Array.from(Map.groupBy(order, (unit) => outcomes[unit].time).values(), (units) => ({
    units,
    events: units.filter((unit) => outcomes[unit].event),
  }));
}

/** Returns the z-statistic of the log-rank test, which is positive if the units with `isMember` 1 have more events. */
export function computeLogRankStatistic(outcomes: readonly SurvivalOutcome[], isMember: Vector): number {
  let [atRisk, membersAtRisk, excess, variance] = [0, 0, 0, 0];
  for (const { units, events } of listTimeSteps(outcomes)) {
    atRisk += units.length;
    membersAtRisk += sum(units.map((unit) => isMember[unit]));
    const fraction = membersAtRisk / atRisk;
    excess += sum(events.map((unit) => isMember[unit] - fraction));
    if (atRisk > 1) variance += (events.length * fraction * (1 - fraction) * (atRisk - events.length)) / (atRisk - 1);
  }
  return variance > 0 ? excess / Math.sqrt(variance) : 0;
}

/** Computes the log partial likelihood with Efron's method for ties, its gradient and its information matrix. */
function evaluateLikelihood(steps: readonly TimeStep[], rows: readonly Vector[], coefficients: Vector) {
  const size = coefficients.length;
  // Moments are matrices over a row with a 1 appended: the last column has the first moments, and then the total risk.
  const width = size + 1;
  const [riskMoments, tiedMoments] = [new Float64Array(width * width), new Float64Array(width * width)];
  const addUnit = (moments: Float64Array, unit: number) => {
    const row = [...rows[unit], 1];
    const risk = Math.exp(computeDotProduct(coefficients, row));
    for (let i = 0; i < width; i++) for (let j = 0; j < width; j++) moments[i * width + j] += risk * row[i] * row[j];
  };
  let logLikelihood = 0;
  const gradient = coefficients.map(() => 0);
  const information = coefficients.map(() => coefficients.map(() => 0));
  for (const { units, events } of steps) {
    for (const unit of units) addUnit(riskMoments, unit);
    tiedMoments.fill(0);
    for (const unit of events) addUnit(tiedMoments, unit);
    for (const [rank, unit] of events.entries()) {
      const getMoment = (i: number, j: number) =>
        riskMoments[i * width + j] - (rank / events.length) * tiedMoments[i * width + j];
      const totalRisk = getMoment(size, size);
      const means = coefficients.map((_, i) => getMoment(i, size) / totalRisk);
      logLikelihood += computeDotProduct(coefficients, rows[unit]) - Math.log(totalRisk);
      for (let i = 0; i < size; i++) {
        gradient[i] += rows[unit][i] - means[i];
        for (let j = 0; j < size; j++) information[i][j] += getMoment(i, j) / totalRisk - means[i] * means[j];
      }
    }
  }
  return { coefficients, logLikelihood, gradient, information };
}

/**
 * Solves for the Newton step by Gaussian elimination, and returns it with the last pivot, whose inverse is the variance
 * of the last coefficient. A coefficient with no information gets a step of 0.
 */
function computeNewtonStep({ information, gradient }: { information: Vector[]; gradient: Vector }) {
  const size = gradient.length;
  const system = information.map((row, i) => [...row, gradient[i]]);
  const hasPivot = (i: number) => system[i][i] > 1e-13;
  for (let i = 0; i < size; i++) {
    for (let other = 0; other < size && hasPivot(i); other++) {
      const factor = other === i ? 0 : system[other][i] / system[i][i];
      for (let j = i; j <= size; j++) system[other][j] -= factor * system[i][j];
    }
  }
  return {
    step: system.map((row, i) => (hasPivot(i) ? row[size] / row[i] : 0)),
    lastPivot: size > 0 && hasPivot(size - 1) ? system[size - 1][size - 1] : Number.NaN,
  };
}

/** Maximizes the partial likelihood by Newton's method with step halving. */
function maximizeLikelihood(steps: readonly TimeStep[], rows: readonly Vector[], initialCoefficients: Vector) {
  let fit = evaluateLikelihood(steps, rows, initialCoefficients);
  let lastStep = 0;
  for (let iteration = 0; iteration < MAX_NEWTON_ITERATIONS; iteration++) {
    const { coefficients, logLikelihood } = fit;
    const { step } = computeNewtonStep(fit);
    lastStep = step.at(-1) ?? 0;
    for (let halvings = 0; halvings < MAX_STEP_HALVINGS; halvings++) {
      const candidate = evaluateLikelihood(
        steps,
        rows,
        coefficients.map((coefficient, i) => coefficient + step[i] / 2 ** halvings),
      );
      if (!Number.isFinite(candidate.logLikelihood) || candidate.logLikelihood < logLikelihood) continue;
      fit = candidate;
      break;
    }
    if (fit.logLikelihood - logLikelihood < LIKELIHOOD_TOLERANCE) break;
  }
  return { ...fit, hasMaximum: Math.abs(lastStep) < MAX_CONVERGED_STEP };
}

/** Returns each unit's event indicator minus its Breslow estimate of the cumulative hazard. */
function computeMartingaleResiduals(steps: readonly TimeStep[], risks: Vector): number[] {
  let totalRisk = 0;
  const hazards = steps.map(({ units, events }) => {
    totalRisk += sum(units.map((unit) => risks[unit]));
    return events.length / totalRisk;
  });
  const residuals = risks.map(() => 0);
  let cumulativeHazard = 0;
  for (let index = steps.length - 1; index >= 0; index--) {
    cumulativeHazard += hazards[index];
    for (const unit of steps[index].units) residuals[unit] = -risks[unit] * cumulativeHazard;
    for (const unit of steps[index].events) residuals[unit]++;
  }
  return residuals;
}

export interface CoxFit {
  /** The log hazard ratio. If `hasMaximum` is false, this is one Newton step from the null model (Peto's estimate). */
  readonly coefficient: number;
  readonly standardError: number;
  /** Whether the likelihood has a finite maximum. It has none if, for example, one group has no events. */
  readonly hasMaximum: boolean;
  /** Twice the log likelihood ratio against the model without the effect. */
  readonly deviance: number;
  /** The martingale residuals of the model without the effect. */
  readonly nullResiduals: Vector;
}

/** Fits a Cox proportional hazards model, and returns the coefficient of `effect`. All columns must be centered. */
export function fitCoxModel(outcomes: readonly SurvivalOutcome[], effect: Vector, nuisance: readonly Vector[]): CoxFit {
  const steps = listTimeSteps(outcomes);
  const nullRows = outcomes.map((_, unit) => nuisance.map((column) => column[unit]));
  const rows = nullRows.map((row, unit) => [...row, effect[unit]]);
  const nullFit = maximizeLikelihood(
    steps,
    nullRows,
    nuisance.map(() => 0),
  );
  const start = [...nullFit.coefficients, 0];
  const fit = maximizeLikelihood(steps, rows, start);
  const hasMaximum = fit.hasMaximum && computeNewtonStep(fit).lastPivot > 0;
  const { step, lastPivot } = computeNewtonStep(hasMaximum ? fit : evaluateLikelihood(steps, rows, start));
  const risks = nullRows.map((row) => Math.exp(computeDotProduct(row, nullFit.coefficients)));
  return {
    coefficient: (hasMaximum ? fit.coefficients : step)[nuisance.length],
    standardError: 1 / Math.sqrt(lastPivot),
    hasMaximum,
    deviance: Math.max(2 * (fit.logLikelihood - nullFit.logLikelihood), 0),
    nullResiduals: computeMartingaleResiduals(steps, risks),
  };
}
