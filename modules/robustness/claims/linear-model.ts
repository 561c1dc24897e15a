import { sum } from "../../numerics/statistics.ts";
import type { PointEstimate } from "./inference.ts";

export type Vector = readonly number[];

/** Fraction of a vector's squared norm below which its residual counts as zero. */
const COLLINEARITY_TOLERANCE = 1e-10;

export const computeDotProduct = (first: Vector, second: Vector) =>
  first.reduce((total, value, index) => total + value * second[index], 0);

/** Returns the component of `vector` that is orthogonal to the orthonormal vectors `basis`. */
export function computeResidual(vector: Vector, basis: readonly Vector[]): Vector {
  return basis.reduce((residual, axis) => {
    const coefficient = computeDotProduct(residual, axis);
    return residual.map((value, index) => value - coefficient * axis[index]);
  }, vector);
}

export function isInSpan(vector: Vector, basis: readonly Vector[]): boolean {
  const residual = computeResidual(vector, basis);
  return computeDotProduct(residual, residual) <= COLLINEARITY_TOLERANCE * computeDotProduct(vector, vector);
}

/** Returns an orthonormal basis of the span of `columns`, by modified Gram-Schmidt. Collinear columns are skipped. */
export function buildOrthonormalBasis(columns: readonly Vector[]): Vector[] {
  const basis: Vector[] = [];
  for (const column of columns) {
    if (isInSpan(column, basis)) continue;
    const residual = computeResidual(column, basis);
    const norm = Math.sqrt(computeDotProduct(residual, residual));
    basis.push(residual.map((value) => value / norm));
  }
  return basis;
}

/** Minimum residual degrees of freedom, which equals that of a t-test on three values. */
const MIN_RESIDUAL_DEGREES_OF_FREEDOM = 2;

interface CoefficientFit {
  /** The estimate with its HC2 sandwich standard error, and Bell and McCaffrey's degrees of freedom. */
  readonly robust: PointEstimate;
  /** The estimate with the standard error that assumes variances inversely proportional to the weights. */
  readonly classical: PointEstimate;
  /** The coefficients of the estimate as a linear combination of the values. */
  readonly contrast: Vector;
}

/**
 * Fits `values` to the columns `effect` and `nuisance` by weighted least squares, and returns the coefficient of
 * `effect`. The standard errors are NaN if there are too few values, or if `effect` is in the span of `nuisance`.
 */
export function fitCoefficient(
  values: Vector,
  weights: Vector,
  effect: Vector,
  nuisance: readonly Vector[] = [],
): CoefficientFit {
  const whiten = (vector: Vector) => vector.map((value, index) => value * Math.sqrt(weights[index]));
  const nuisanceBasis = buildOrthonormalBasis(nuisance.map(whiten));
  const basis = buildOrthonormalBasis([...nuisanceBasis, whiten(effect)]);
  const direction = computeResidual(whiten(effect), nuisanceBasis);
  const information = basis.length > nuisanceBasis.length ? computeDotProduct(direction, direction) : Number.NaN;
  const contrast = whiten(direction).map((value) => value / information);
  const estimate = computeDotProduct(contrast, values);
  const squaredResiduals = computeResidual(whiten(values), basis).map((residual) => residual ** 2);
  const leverages = values.map((_, index) => sum(basis.map((axis) => axis[index] ** 2)));
  // The sandwich variance is the dot product of `factors` and `squaredResiduals`.
  const factors = leverages.map(
    (leverage, index) => (direction[index] / information) ** 2 / Math.max(1 - leverage, COLLINEARITY_TOLERANCE),
  );
  const scaledBasis = basis.map((axis) => axis.map((value, index) => value * factors[index]));
  const squaredTrace =
    sum(factors.map((factor, index) => factor ** 2 * (1 - 2 * leverages[index]))) +
    sum(scaledBasis.flatMap((scaled) => basis.map((axis) => computeDotProduct(scaled, axis) ** 2)));
  const residualDegrees = values.length - basis.length;
  const toStandardError = (variance: number) =>
    residualDegrees < MIN_RESIDUAL_DEGREES_OF_FREEDOM ? Number.NaN : Math.sqrt(variance);
  return {
    robust: {
      estimate,
      standardError: toStandardError(computeDotProduct(factors, squaredResiduals)),
      degreesOfFreedom: squaredTrace > 0 ? Math.max(1 / (information ** 2 * squaredTrace), 1) : 1,
    },
    classical: {
      estimate,
      standardError: toStandardError(sum(squaredResiduals) / residualDegrees / information),
      degreesOfFreedom: residualDegrees,
    },
    contrast,
  };
}
