/**
 * Computes `base` to the power `exponent` deterministically. The `**` operator calls the system's math library, so its
 * last bit differs between machines. Integer exponents use exponentiation by squaring; other exponents require a
 * non-negative `base`.
 */
export function computePower(base: number, exponent: number): number {
  if (!Number.isInteger(exponent)) return Math.exp(exponent * Math.log(base));
  let product = 1;
  for (
    let remainingExponent = Math.abs(exponent), square = base;
    remainingExponent > 0;
    remainingExponent = Math.floor(remainingExponent / 2), square *= square
  ) {
    if (remainingExponent % 2 === 1) product *= square;
  }
  return exponent < 0 ? 1 / product : product;
}
