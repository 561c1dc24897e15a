// biome-ignore-all lint/correctness/noPrecisionLoss: AssemblyScript has 64-bit integer literals.
// These kernels split rows of delimited text into fields and parse decimal numbers. Any other field is returned to the
// caller as a byte span.
import { multiplyHigh } from "../../numerics/multiply-high.as";

const NEWLINE: u32 = 10;
const CARRIAGE_RETURN: u32 = 13;
const QUOTE: u32 = 34;
const PLUS: u32 = 43;
const MINUS: u32 = 45;
const ZERO: u32 = 48;
const LOWER_E: u32 = 101;

const FIELD_KIND_NUMBER: u8 = 0;
const FIELD_KIND_SPAN: u8 = 1;
const FIELD_KIND_REPEATED_SPAN: u8 = 2;

/** A number of at most this many digits is exactly representable, as is each power of ten in `EXACT_POWERS_OF_TEN`. */
const MAX_EXACT_DIGITS: i32 = 15;
const EXACT_POWERS_OF_TEN = memory.data<f64>([
  1, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14, 1e15,
]);

/** Result of the last call of `parseDecimal`, or NaN if the correctly rounded value could not be determined. */
let parsedValue: f64 = 0;

function loadByte(address: usize): u32 {
  return <u32>load<u8>(address);
}

function isFieldTerminator(byte: u32, delimiter: u32): bool {
  return byte === delimiter || byte === NEWLINE || byte === CARRIAGE_RETURN;
}

/** Returns the number that 8 decimal digits represent. The most significant digit is in the lowest byte. */
function combineDigits(digits: u64): u64 {
  const pairs = ((digits * 0xa01) >> 8) & 0x00ff00ff00ff00ff;
  const quads = ((pairs * 0x640001) >> 16) & 0x0000ffff0000ffff;
  return (quads * 0x271000000001) >> 32;
}

/**
 * Computes the double nearest to `digits` times a power of ten, with the Eisel-Lemire algorithm. `power` is the address
 * of that power's 64 most significant bits and binary exponent. Truncating the power and the product lowers the 64-bit
 * product by less than 2 in total, so rounding is correct except near a halfway point, where the result is NaN.
 */
function computeNearestDouble(digits: u64, power: usize): f64 {
  if (digits === 0) return 0;
  const leadingZeros = clz<u64>(digits);
  const product = multiplyHigh(digits << leadingZeros, load<u64>(power));
  const discardedBits = 10 + (product >> 63);
  const half = (<u64>1) << (discardedBits - 1);
  const remainder = product & (2 * half - 1);
  if (remainder === half || remainder === half - 1) return f64.NaN;
  const mantissa = (product >> discardedBits) + <u64>(remainder > half);
  return (
    <f64>(<i64>mantissa) * reinterpret<f64>((1023 + 64 + discardedBits - leadingZeros + load<u64>(power, 8)) << 52)
  );
}

/**
 * Parses the number at `start` into `parsedValue` and returns its end address, or `start` if there is no number. A
 * zero-padded code such as 007 is not a number.
 */
function parseDecimal(start: usize, decimalMark: u32, powers: usize, maxExponent: i32): usize {
  const isNegative = loadByte(start) === MINUS;
  const first = start + <usize>isNegative;
  let address = first;
  let digits: u64 = 0;
  for (; loadByte(address) - ZERO < 10; address++) digits = 10 * digits + (loadByte(address) - ZERO);
  if (address === first || (address > first + 1 && loadByte(first) === ZERO)) return start;
  let significantDigits = <i32>(address - first);
  let exponent: i32 = 0;
  if (loadByte(address) === decimalMark) {
    const fractionStart = ++address;
    if (significantDigits === 1 && digits === 0) {
      while (loadByte(address) === ZERO) address++;
      significantDigits = -(<i32>(address - fractionStart));
    }
    const word = load<u64>(address) ^ 0x3030303030303030;
    // Adding 0x76 sets the top bit of a byte that is above 9.
    if ((((word + 0x7676767676767676) | word) & 0x8080808080808080) === 0) {
      digits = 100000000 * digits + combineDigits(word);
      address += 8;
    }
    for (; loadByte(address) - ZERO < 10; address++) digits = 10 * digits + (loadByte(address) - ZERO);
    exponent = -(<i32>(address - fractionStart));
    significantDigits -= exponent;
  }
  if ((loadByte(address) | 32) === LOWER_E) {
    const sign = loadByte(++address);
    if (sign === MINUS || sign === PLUS) address++;
    const exponentStart = address;
    let power: i32 = 0;
    for (; loadByte(address) - ZERO < 10 && address < exponentStart + 3; address++)
      power = 10 * power + (loadByte(address) - ZERO);
    if (address === exponentStart) return start;
    exponent += sign === MINUS ? -power : power;
  }
  let magnitude = f64.NaN;
  // A quotient of exact operands is correctly rounded (Clinger's fast path).
  if (significantDigits <= MAX_EXACT_DIGITS && <u32>-exponent <= <u32>MAX_EXACT_DIGITS)
    magnitude = <f64>(<i64>digits) / load<f64>(EXACT_POWERS_OF_TEN - 8 * exponent);
  else if (significantDigits <= 19 && abs<i32>(exponent) <= maxExponent)
    magnitude = computeNearestDouble(digits, powers + 16 * (exponent + maxExponent));
  parsedValue = isNegative ? -magnitude : magnitude;
  return address;
}

/**
 * Stores the start and end addresses of a field's text at `slot`. Returns the field's end address, or 0 if a quoted
 * field spans lines.
 */
function storeSpan(start: usize, delimiter: u32, slot: usize): usize {
  const isQuoted = <usize>(loadByte(start) === QUOTE);
  let address = start + isQuoted;
  while (!isFieldTerminator(loadByte(address), isQuoted ? QUOTE : delimiter)) address++;
  store<u32>(slot, <u32>(start + isQuoted));
  store<u32>(slot, <u32>address, 4);
  return isQuoted && loadByte(address) !== QUOTE ? 0 : address + isQuoted;
}

function matchesPreviousSpan(slot: usize): bool {
  const start = load<u32>(slot);
  const previousStart = load<u32>(slot - 8);
  const length = load<u32>(slot, 4) - start;
  return length === load<u32>(slot - 4) - previousStart && memory.compare(start, previousStart, length) === 0;
}

/**
 * Parses text that ends in a newline into `slots` and `fieldKinds`, in column-major order with a stride of `capacity`.
 * Returns the number of rows, or -1 unless every row is one line with `columnCount` fields and at least one number.
 */
export function scanRows(
  start: usize,
  end: usize,
  delimiter: u32,
  decimalMark: u32,
  columnCount: u32,
  isText: usize,
  powers: usize,
  maxExponent: i32,
  slots: usize,
  fieldKinds: usize,
  capacity: u32,
): i32 {
  let row: u32 = 0;
  for (let address = start; address < end; address++) {
    if (loadByte(address) === NEWLINE || (loadByte(address) === CARRIAGE_RETURN && loadByte(address + 1) === NEWLINE))
      continue;
    let hasNumber = false;
    for (let column: u32 = 0; column < columnCount; column++) {
      if (column > 0 && loadByte(address++) !== delimiter) return -1;
      const slotIndex = column * capacity + row;
      const slot = slots + 8 * slotIndex;
      const isTextColumn = loadByte(isText + column) !== 0;
      const numberEnd = isTextColumn ? address : parseDecimal(address, decimalMark, powers, maxExponent);
      const isEmpty = numberEnd === address;
      if (!isEmpty) hasNumber = true;
      if (
        !isTextColumn &&
        isFieldTerminator(loadByte(numberEnd), delimiter) &&
        (isEmpty || parsedValue >= f64.NEGATIVE_INFINITY)
      ) {
        store<f64>(slot, isEmpty ? f64.NaN : parsedValue);
        store<u8>(fieldKinds + slotIndex, FIELD_KIND_NUMBER);
        address = numberEnd;
        continue;
      }
      address = storeSpan(address, delimiter, slot);
      if (address === 0) return -1;
      store<u8>(
        fieldKinds + slotIndex,
        isTextColumn && row > 0 && matchesPreviousSpan(slot) ? FIELD_KIND_REPEATED_SPAN : FIELD_KIND_SPAN,
      );
    }
    if (loadByte(address) === CARRIAGE_RETURN) address++;
    if (loadByte(address) !== NEWLINE || !hasNumber) return -1;
    row++;
  }
  return <i32>row;
}
