/**
 * Frame-of-reference bit packing for arrays of nonnegative integers. Labels and keys are most of a study's stored data,
 * and pack to about 5% of their size. Each block has a header and one fixed-width field per value. A field holds the
 * value minus the block's minimum or, if that needs fewer bits, the delta from the previous value minus the minimum
 * delta.
 */

export type PackableArray = Float64Array | Uint32Array;

const BLOCK_LENGTH = 256;
/** Size of a block header: the minimum value or delta (4 bytes), the field width (1) and a delta-encoding flag (1). */
const HEADER_BYTES = 6;
/** Maximum field width in bits. A field is accessed through one 32-bit word, at a bit offset of up to 7. */
const MAX_FIELD_BITS = 24;
const WORD_BYTES = 4;
/** Maximum packable value, for which the difference of any two deltas fits in 31 bits. */
const MAX_VALUE = 2 ** 30 - 1;

/**
 * Fills `block` with the elements of `values` from index `start`. Returns false if an element is not an integer from 0
 * to `MAX_VALUE`.
 */
function copyBlock(values: PackableArray, start: number, block: Int32Array): boolean {
  for (let index = 0; index < block.length; index++) {
    const value = values[start + index];
    block[index] = value & MAX_VALUE;
    if (!Object.is(block[index], value)) return false;
  }
  return true;
}

function computeFieldRange(fields: Int32Array): { min: number; width: number } {
  let min = fields[0];
  let max = min;
  for (let index = 1; index < fields.length; index++) {
    if (fields[index] < min) min = fields[index];
    if (fields[index] > max) max = fields[index];
  }
  return { min, width: 32 - Math.clz32(max - min) };
}

function writeFields(view: DataView, start: number, fields: Int32Array, min: number, width: number): void {
  for (let index = 0, offset = start, word = 0, bits = 0; index < fields.length; index++) {
    word |= (fields[index] - min) << bits;
    view.setInt32(offset, word, true);
    bits += width;
    offset += bits >> 3;
    word >>>= bits & ~7;
    bits &= 7;
  }
}

/**
 * Returns the packed bytes. Returns undefined if `values` is shorter than `BLOCK_LENGTH`, has a value that is not a
 * whole number from 0 to `MAX_VALUE`, or has a block that needs more than `MAX_FIELD_BITS` bits per value.
 */
export function packIntegers(values: PackableArray): Uint8Array | undefined {
  const [block, deltas] = [new Int32Array(BLOCK_LENGTH), new Int32Array(BLOCK_LENGTH)];
  if (values.length < BLOCK_LENGTH || !copyBlock(values, 0, block)) return undefined;
  const view = new DataView(new ArrayBuffer(WORD_BYTES * (values.length + 1)));
  let end = 0;
  for (let start = 0, previous = 0; start < values.length; start += BLOCK_LENGTH) {
    const count = Math.min(BLOCK_LENGTH, values.length - start);
    const [blockValues, blockDeltas] = [block.subarray(0, count), deltas.subarray(0, count)];
    if (!copyBlock(values, start, blockValues)) return undefined;
    for (let index = 0; index < count; previous = block[index++]) deltas[index] = block[index] - previous;
    const [valueRange, deltaRange] = [computeFieldRange(blockValues), computeFieldRange(blockDeltas)];
    const isDeltaEncoded = deltaRange.width < valueRange.width;
    const { min, width } = isDeltaEncoded ? deltaRange : valueRange;
    if (width > MAX_FIELD_BITS) return undefined;
    view.setInt32(end, min, true);
    view.setUint8(end + 4, width);
    view.setUint8(end + 5, Number(isDeltaEncoded));
    writeFields(view, end + HEADER_BYTES, isDeltaEncoded ? blockDeltas : blockValues, min, width);
    end += HEADER_BYTES + Math.ceil((count * width) / 8);
  }
  return new Uint8Array(view.buffer, 0, end + WORD_BYTES);
}

/** Decodes the output of `packIntegers` from `view` into `values`, and returns `values`. */
export function unpackIntegers<Target extends PackableArray>(view: DataView, values: Target): Target {
  for (let start = 0, offset = 0, value = 0; start < values.length; start += BLOCK_LENGTH) {
    const count = Math.min(BLOCK_LENGTH, values.length - start);
    const min = view.getInt32(offset, true);
    const width = view.getUint8(offset + 4);
    // `deltaMask` is all ones in a delta-encoded block, so that the previous value is added, and is 0 in other blocks.
    const deltaMask = -view.getUint8(offset + 5) | 0;
    const mask = (1 << width) - 1;
    offset += HEADER_BYTES;
    for (let index = 0, bit = 0; index < count; index++, bit += width) {
      value = ((value & deltaMask) + min + ((view.getInt32(offset + (bit >> 3), true) >>> (bit & 7)) & mask)) | 0;
      values[start + index] = value;
    }
    offset += Math.ceil((count * width) / 8);
  }
  return values;
}
