/** Adding 1.5 × 2^23 rounds a value of magnitude below 2^22 to an integer, and stores it in the low mantissa bits. */
export const ROUNDING_OFFSET: f32 = 12582912;

/**
 * Returns `numerator` / `denominator` rounded to integers. `offset` must be `ROUNDING_OFFSET` in each lane.
 *
 * For a row with odds o and weight w, the gradient of the logistic loss is w·o / (1 + o) in the first class and
 * -w / (1 + o) in the second, and the hessian is stored as 4w·o / (1 + o)². All callers evaluate these formulas with
 * the same operations, because histogram subtraction requires identical terms.
 */
export function divideAndRound(numerator: v128, denominator: v128, offset: v128): v128 {
  return i32x4.sub(f32x4.add(f32x4.div(numerator, denominator), offset), offset);
}
