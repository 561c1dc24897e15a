const MAX_ITERATIONS = 12;

interface RootProblem<Outcome> {
  readonly range: readonly [low: number, high: number];
  readonly start: number;
  /** An initial estimate of the residual's slope, used for the first step. */
  readonly slope: number;
  readonly tolerance: number;
  evaluate(value: number): Outcome;
  /** Returns the signed residual, which must increase with the argument of `evaluate`, apart from noise. */
  getResidual(outcome: Outcome): number;
}

/**
 * Finds a root by the secant method, which needs a third as many evaluations as bisection. A bisection step replaces
 * any secant step that would leave the bracket. Returns the outcome with the smallest absolute residual, which is at an
 * endpoint of `range` if there is no root.
 */
export function findRoot<Outcome>({
  range,
  start,
  slope,
  tolerance,
  evaluate,
  getResidual,
}: RootProblem<Outcome>): Outcome {
  const clampToRange = (value: number) => Math.min(Math.max(value, range[0]), range[1]);
  const evaluatePoint = (value: number) => {
    const outcome = evaluate(value);
    return { value, outcome, residual: getResidual(outcome) };
  };
  let [low, high, gradient] = [-Infinity, Infinity, slope];
  let last = evaluatePoint(clampToRange(start));
  let best = last;
  for (let iteration = 1; iteration < MAX_ITERATIONS && Math.abs(best.residual) > tolerance; iteration++) {
    if (last.residual < 0) low = last.value;
    else high = last.value;
    const secant = clampToRange(last.value - last.residual / gradient);
    if (secant === last.value) break;
    const next = evaluatePoint(secant > low && secant < high ? secant : (low + high) / 2);
    // On a plateau the secant slope is near 0. The lower bound limits the growth of the step to a factor of 4.
    gradient = Math.max((next.residual - last.residual) / (next.value - last.value), gradient / 4);
    last = next;
    if (Math.abs(last.residual) <= Math.abs(best.residual)) best = last;
  }
  return best.outcome;
}
