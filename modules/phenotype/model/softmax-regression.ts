import {
  addProduct,
  applySoftmax,
  createMatrix,
  getRow,
  invertSymmetric,
  multiplyTransposed,
} from "../../numerics/linear-algebra.ts";
import type { Matrix } from "../../numerics/matrix.ts";

const STEP_COUNT = 80;
/** Residuals below this are omitted from the gradient, for speed. */
const NEGLIGIBLE_RESIDUAL = 1e-4;

/** Weighted observations for a multinomial logistic regression. Each matrix has one row per observation. */
export interface SoftmaxProblem {
  readonly predictors: Matrix;
  /** Fixed terms of the classes' log-odds. */
  readonly offsets: Matrix;
  /** The observed probability of each class. */
  readonly targets: Matrix;
  readonly weights: Float64Array;
  /** The factor of half the squared coefficients in the loss. */
  readonly penalty: number;
}

/** Returns the gradient of the loss with respect to `coefficients`. `residuals` is a buffer. */
function computeGradient(problem: SoftmaxProblem, coefficients: Matrix, residuals: Matrix): Matrix {
  const { predictors, offsets, targets, weights, penalty } = problem;
  residuals.values.set(offsets.values);
  for (let row = 0; row < predictors.rows; row++) {
    const residual = getRow(residuals, row);
    addProduct(coefficients, getRow(predictors, row), residual);
    applySoftmax(residual);
    for (let label = 0; label < residual.length; label++)
      residual[label] = weights[row] * (residual[label] - targets.values[row * residual.length + label]);
  }
  const gradient = multiplyTransposed(residuals, predictors, NEGLIGIBLE_RESIDUAL);
  return { ...gradient, values: gradient.values.map((value, index) => value + penalty * coefficients.values[index]) };
}

/**
 * Returns the coefficients, with one row per class, that minimize the weighted cross-entropy plus a ridge penalty. The
 * method is Nesterov's accelerated descent, preconditioned by Böhning's bound on the Hessian, which needs no line search.
 */
export function fitSoftmaxRegression(problem: SoftmaxProblem): Matrix {
  const { predictors, offsets, weights, penalty } = problem;
  const size = predictors.columns;
  const weighted = {
    ...predictors,
    values: predictors.values.map((value, index) => value * weights[Math.floor(index / size)]),
  };
  const scatter = multiplyTransposed(weighted, predictors).values;
  const inverseBound = invertSymmetric(
    size,
    (row, column) => scatter[row * size + column] / 2 + (row === column ? penalty : 0),
  );
  const residuals = createMatrix(predictors.rows, offsets.columns);
  const extrapolated = createMatrix(offsets.columns, size);
  let coefficients = extrapolated.values.slice();
  for (let step = 0; step < STEP_COUNT; step++) {
    const gradient = computeGradient(problem, extrapolated, residuals);
    const descent = createMatrix(offsets.columns, size);
    for (let label = 0; label < offsets.columns; label++)
      addProduct(inverseBound, getRow(gradient, label), getRow(descent, label));
    const updated = extrapolated.values.map((value, index) => value - descent.values[index]);
    const previous = coefficients;
    extrapolated.values.set(updated.map((value, index) => value + (step / (step + 3)) * (value - previous[index])));
    coefficients = updated;
  }
  return { ...extrapolated, values: coefficients };
}
