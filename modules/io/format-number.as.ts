// biome-ignore-all lint/correctness/noPrecisionLoss: AssemblyScript has 64-bit integer literals.
import { multiplyHigh } from "../numerics/multiply-high.as";

/** JavaScript writes smaller magnitudes with an exponent. */
const MIN_MAGNITUDE: f64 = 1e-6;
const MAX_MAGNITUDE: f64 = 9007199254740991;
const DIGIT_COUNT: usize = 24;
const DIGITS_OFFSET: usize = 64;
const ASCII_ZEROS: u64 = 0x3030303030303030;
const MINUS: u8 = 45;
const DECIMAL_POINT: u8 = 46;
const POWERS_OF_FIVE = memory.data(8 * 24, 8);

export function initializePowers(): void {
  for (let exponent: usize = 0, power: u64 = 1; exponent < DIGIT_COUNT; exponent++, power *= 5)
    store<u64>(POWERS_OF_FIVE + 8 * exponent, power);
}

/** Returns the 8 decimal digits of `value` as bytes, with the most significant digit in the lowest byte. */
function splitDigits(value: u64): u64 {
  const upperQuad = (value * 109951163) >> 40;
  const quads = upperQuad | ((value - 10000 * upperQuad) << 32);
  const upperPairs = ((quads * 10486) >> 20) & 0x7f0000007f;
  const pairs = upperPairs | ((quads - 100 * upperPairs) << 16);
  const tens = ((pairs * 103) >> 10) & 0x0f000f000f000f;
  return tens | ((pairs - 10 * tens) << 8);
}

/**
 * Returns the integer with the most trailing zeros, and then the nearest, that is within half a unit in the last place
 * of `mantissa` * 5^`decimalCount` / 2^`shift`. That unit must be in [1, 10), so the interval contains at most one
 * multiple of 10. This is the Schubfach algorithm, with exact products.
 */
function findShortestDigits(mantissa: u64, decimalCount: usize, shift: u64): u64 {
  const unit = load<u64>(POWERS_OF_FIVE + 8 * decimalCount);
  const low = mantissa * unit;
  const truncated = (inline.always(multiplyHigh(mantissa, unit)) << (64 - shift)) | (low >> shift);
  const one = u64(1) << shift;
  const fraction = low & (one - 1);
  const lowerTen = (truncated / 10) * 10;
  const distanceBelow = ((truncated - lowerTen) << shift) | fraction;
  const nearest = truncated + u64(2 * fraction + (truncated & 1) > one);
  const notBelow = select<u64>(lowerTen + 10, nearest, 2 * (10 * one - distanceBelow) < unit);
  return select<u64>(lowerTen, notBelow, 2 * distanceBelow < unit);
}

/**
 * Writes `value` at `out` as JavaScript's `String` does, and returns the end address. Returns 0 unless `value` is 0 or
 * has a magnitude in [1e-6, 2^53). Up to 128 bytes from `out` are overwritten.
 */
export function formatNumber(value: f64, out: usize): usize {
  const magnitude = abs(value);
  if (!(magnitude <= MAX_MAGNITUDE) || (magnitude < MIN_MAGNITUDE && magnitude !== 0)) return 0;
  store<u8>(out, MINUS);
  out += usize(value < 0);
  let digits = u64(i64(magnitude));
  let decimalCount: usize = 0;
  if (f64(i64(digits)) !== magnitude) {
    // The interval below a power of two is narrower, but those in this range have exact decimals of at most 14 digits.
    const bits = reinterpret<u64>(magnitude);
    const exponent = i32(bits >> 52) - 1075;
    // 315653 / 2^20 approximates log10(2).
    decimalCount = -((exponent * 315653) >> 20);
    digits = findShortestDigits((bits & 0xfffffffffffff) | (1 << 52), decimalCount, -exponent - i32(decimalCount));
  }
  const upperDigits = digits / 100000000;
  const firstDigit = u32(upperDigits) / 100000000;
  const middleWord = inline.always(splitDigits(upperDigits - 100000000 * u64(firstDigit)));
  const lastWord = inline.always(splitDigits(digits - 100000000 * upperDigits));
  // All 24 digits are stored past the result, and its integer and fractional parts are copied from there.
  const text = out + DIGITS_OFFSET;
  store<u64>(text, (u64(firstDigit) << 56) | ASCII_ZEROS);
  store<u64>(text, middleWord | ASCII_ZEROS, 8);
  store<u64>(text, lastWord | ASCII_ZEROS, 16);
  const point = DIGIT_COUNT - decimalCount;
  const zeroBits = middleWord !== 0 ? ctz(middleWord) : 64 + ctz(lastWord);
  const start = min(select<usize>(7, 8 + usize(zeroBits >> 3), firstDigit !== 0), point - 1);
  v128.store(out, v128.load(text + start));
  out += point - start;
  if (decimalCount === 0) return out;
  store<u8>(out, DECIMAL_POINT);
  v128.store(out, v128.load(text + point), 1);
  store<u64>(out, load<u64>(text + point, 16), 17);
  const trailingZeroBits = lastWord !== 0 ? clz(lastWord) : 64 + clz(middleWord);
  return out + 1 + decimalCount - usize(trailingZeroBits >> 3);
}
