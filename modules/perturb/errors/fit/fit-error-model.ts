import { InputError } from "../../../../engine/module/index.ts";
import {
  buildErrorModel,
  ERROR_KINDS,
  ERROR_RANGES,
  type ErrorKind,
  type ErrorModel,
} from "../../../data/error-model.ts";
import { Random } from "../../../numerics/random.ts";
import { quantile } from "../../../numerics/statistics.ts";
import {
  computeErrorStatistic,
  ERROR_STATISTICS,
  type ErrorCounts,
  getReferenceCellCount,
  sumErrorCounts,
} from "../error-counts.ts";
import type { MaskPair } from "./mask-pair.ts";

const COORDINATE_DESCENT_SWEEPS = 150;

const MIN_CELL_COUNT = 50;
/** The number of cells that are simulated for each finite difference, and for each evaluation of a model. */
const JACOBIAN_CELL_COUNT = 5000;
const EVALUATION_CELL_COUNT = 20_000;
/**
 * The trust region's radius in each iteration, in multiples of `DIFFERENCE_STEPS`. Each iteration estimates the
 * Jacobian once, and evaluates three Gauss-Newton steps.
 */
const TRUST_RADII = [3, 2, 1];
const DIFFERENCE_STEPS: ErrorModel = {
  merge: 0.05,
  split: 0.05,
  miss: 0.05,
  invent: 0.05,
  size: 0.06,
  size_spread: 0.08,
  boundary: 0.08,
};
const BOOTSTRAP_COUNT = 400;

interface ErrorModelFit {
  readonly model: ErrorModel;
  /** The lower bounds of the 95% bootstrap intervals. */
  readonly low: ErrorModel;
  /** The upper bounds of the 95% bootstrap intervals. */
  readonly high: ErrorModel;
  readonly observed: ErrorCounts;
  readonly simulated: ErrorCounts;
  /** For each statistic, the simulated value minus the observed value, divided by the statistic's tolerance. */
  readonly residuals: readonly number[];
}

const computeResiduals = (counts: ErrorCounts, targetCounts: ErrorCounts) =>
  ERROR_STATISTICS.map(
    (statistic) => (statistic.compute(counts) - statistic.compute(targetCounts)) / statistic.tolerance,
  );

/**
 * Estimates the initial model directly from the `observed` counts. The estimate is biased, because a shifted outline
 * can be counted as a merge or a miss.
 */
function estimateInitialModel(observed: ErrorCounts): ErrorModel {
  const getObserved = (name: string) => computeErrorStatistic(name, observed);
  const initial: ErrorModel = {
    merge: getObserved("merged"),
    split: getObserved("split"),
    miss: getObserved("missed"),
    invent: getObserved("invented"),
    size: Math.sqrt(getObserved("area_ratio")),
    size_spread: getObserved("area_spread") / 2,
    boundary: 0.4 * Math.min(1 - getObserved("f1_at_0.8") / (getObserved("f1_at_0.5") || 1), 1),
  };
  return buildErrorModel((kind) => initial[kind]);
}

type Simulate = (model: ErrorModel, cellCount: number) => ErrorCounts;

/** Estimates the Jacobian's columns by central differences, or by one-sided differences at the limit of a range. */
function estimateJacobian(model: ErrorModel, simulate: Simulate): number[][] {
  return ERROR_KINDS.map((variedKind) => {
    const [lower, upper] = [-1, 1].map((sign) =>
      buildErrorModel((kind) => model[kind] + (kind === variedKind ? sign * DIFFERENCE_STEPS[kind] : 0)),
    );
    const differences = computeResiduals(simulate(upper, JACOBIAN_CELL_COUNT), simulate(lower, JACOBIAN_CELL_COUNT));
    return differences.map((difference) => difference / (upper[variedKind] - lower[variedKind]));
  });
}

/** Returns the model after one Gauss-Newton step, bounded by `ERROR_RANGES` and `trustRadius`. */
function takeGaussNewtonStep(
  model: ErrorModel,
  jacobian: number[][],
  residuals: number[],
  trustRadius: number,
): ErrorModel {
  const columns = ERROR_KINDS.map(
    (kind, index): JacobianColumn => ({
      derivatives: jacobian[index],
      minDelta: Math.max(ERROR_RANGES[kind][0] - model[kind], -trustRadius * DIFFERENCE_STEPS[kind]),
      maxDelta: Math.min(ERROR_RANGES[kind][1] - model[kind], trustRadius * DIFFERENCE_STEPS[kind]),
    }),
  );
  const deltas = solveBoundedLeastSquares(columns, residuals);
  return buildErrorModel((kind, index) => model[kind] + deltas[index]);
}

/** Fits the model whose simulated error statistics best match the observed ones, by the Gauss-Newton method. */
export function fitErrorModel(pairs: readonly MaskPair[]): ErrorModelFit {
  const tiles = pairs.flatMap((pair) => pair.tileCounts);
  const observed = sumErrorCounts(tiles);
  const cellCount = getReferenceCellCount(observed);
  if (cellCount < MIN_CELL_COUNT) {
    throw new InputError(
      `Only ${cellCount} of the reference's cells are inside the margin of the annotated region, and ${MIN_CELL_COUNT} are needed. ` +
        "Annotate every cell in a larger patch: useful rates need about 500.",
    );
  }
  const simulate: Simulate = (model, targetCount) => {
    const seeds = Array.from({ length: Math.ceil(targetCount / cellCount) }, (_, replicate) => ["fit", replicate]);
    return sumErrorCounts(seeds.flatMap((seed) => pairs.map((pair) => pair.simulateCounts(model, seed))));
  };
  const evaluateModel = (model: ErrorModel) => {
    const simulated = simulate(model, EVALUATION_CELL_COUNT);
    const residuals = computeResiduals(simulated, observed);
    return { model, simulated, residuals, cost: residuals.reduce((sum, residual) => sum + residual * residual, 0) };
  };
  let best = evaluateModel(estimateInitialModel(observed));
  let jacobian: number[][] = [];
  for (const trustRadius of TRUST_RADII) {
    jacobian = estimateJacobian(best.model, simulate);
    for (let attempt = 0, stepScale = 1; attempt < 3; attempt++) {
      const next = evaluateModel(takeGaussNewtonStep(best.model, jacobian, best.residuals, trustRadius * stepScale));
      if (next.cost < best.cost) best = next;
      else stepScale /= 4;
    }
  }
  return { ...best, ...computeBootstrapIntervals(best.model, jacobian, tiles), observed };
}

/** Computes 95% intervals by a bootstrap over tiles. Each resample is refitted by one linearized step from `model`. */
function computeBootstrapIntervals(
  model: ErrorModel,
  jacobian: number[][],
  tiles: readonly ErrorCounts[],
): Pick<ErrorModelFit, "low" | "high"> {
  const random = new Random("tiles");
  const observed = sumErrorCounts(tiles);
  // The intervals are widened to include the Monte Carlo error of the fit's simulations.
  const inflation = Math.sqrt(1 + Math.min(getReferenceCellCount(observed) / EVALUATION_CELL_COUNT, 1));
  const models = Array.from({ length: BOOTSTRAP_COUNT }, () => {
    const resample = sumErrorCounts(tiles.map(() => tiles[random.below(tiles.length)]));
    return takeGaussNewtonStep(
      model,
      jacobian,
      computeResiduals(observed, resample).map((residual) => inflation * residual),
      Infinity,
    );
  });
  const createQuantileGetter = (probability: number) => (kind: ErrorKind) =>
    quantile(
      models.map((refitted) => refitted[kind]),
      probability,
    );
  return { low: buildErrorModel(createQuantileGetter(0.025)), high: buildErrorModel(createQuantileGetter(0.975)) };
}

/** The derivatives of all residuals with respect to one parameter, and the bounds on that parameter's change. */
interface JacobianColumn {
  readonly derivatives: readonly number[];
  readonly minDelta: number;
  readonly maxDelta: number;
}

/**
 * Returns the bounded parameter changes that minimize the sum of squared linearized residuals, by coordinate descent.
 */
function solveBoundedLeastSquares(columns: readonly JacobianColumn[], initialResiduals: readonly number[]): number[] {
  const residuals = [...initialResiduals];
  const deltas = columns.map(() => 0);
  const squaredNorms = columns.map(({ derivatives }) =>
    derivatives.reduce((sum, derivative) => sum + derivative * derivative, 0),
  );
  for (let sweep = 0; sweep < COORDINATE_DESCENT_SWEEPS; sweep++) {
    columns.forEach(({ derivatives, minDelta, maxDelta }, column) => {
      if (squaredNorms[column] === 0) return;
      const gradient = derivatives.reduce((sum, derivative, i) => sum + derivative * residuals[i], 0);
      const change =
        Math.min(Math.max(deltas[column] - gradient / squaredNorms[column], minDelta), maxDelta) - deltas[column];
      deltas[column] += change;
      for (let i = 0; i < residuals.length; i++) residuals[i] += derivatives[i] * change;
    });
  }
  return deltas;
}
