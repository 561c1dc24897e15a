import { DecodeError } from "./decode-buffer.ts";
import { assertFrameShape, createFrameDecoder, type FrameShape } from "./frame-decoder.ts";

/**
 * The SOC and SIZ markers, which start a codestream. The next declaration lists the byte offsets of the SIZ fields from
 * the start of the codestream.
 */
const SOC_SIZ_MARKERS = Buffer.from("ff4fff51", "hex");
const [
  WIDTH_OFFSET,
  HEIGHT_OFFSET,
  IMAGE_LEFT_OFFSET,
  IMAGE_TOP_OFFSET,
  TILE_WIDTH_OFFSET,
  TILE_HEIGHT_OFFSET,
  COMPONENT_COUNT_OFFSET,
  FIRST_COMPONENT_OFFSET,
] = [8, 12, 16, 20, 24, 28, 40, 42];
const COD_MARKER = Buffer.from("ff52", "hex");
const WAVELET_OFFSET = 13;
const MAX_TILES = 4096;

const decodeFrame = /* @__PURE__ */ createFrameDecoder(
  "JPEG 2000",
  "@cornerstonejs/codec-openjpeg/decodewasm",
  "J2KDecoder",
);

/** Returns the codestream in `input`, skipping any JP2 container boxes before it. */
function extractCodestream(input: Buffer): Buffer {
  const start = input.indexOf(SOC_SIZ_MARKERS);
  return input.subarray(start < 0 ? input.length : start);
}

/** Returns whether the codestream uses the reversible 5/3 wavelet, which lossless compression requires. */
export function hasReversibleWavelet(input: Buffer): boolean {
  const stream = extractCodestream(input);
  return stream[stream.indexOf(COD_MARKER, FIRST_COMPONENT_OFFSET) + WAVELET_OFFSET] === 1;
}

/** Decodes a JPEG 2000 strip or tile to little-endian samples. `sampleBytes` must be 1 or 2. */
export function decodeJpeg2000(input: Buffer, frame: FrameShape, sampleBytes: number): Uint8Array {
  const stream = extractCodestream(input);
  if (stream.length < FIRST_COMPONENT_OFFSET + 3 * frame.components)
    throw new DecodeError("its JPEG 2000 data has no header");
  const readField = (offset: number) => stream.readUInt32BE(offset);
  const [width, height, components] = [
    readField(WIDTH_OFFSET),
    readField(HEIGHT_OFFSET),
    stream.readUInt16BE(COMPONENT_COUNT_OFFSET),
  ];
  assertFrameShape("JPEG 2000", { width, height, components }, frame);
  const tileCount = Math.ceil(width / readField(TILE_WIDTH_OFFSET)) * Math.ceil(height / readField(TILE_HEIGHT_OFFSET));
  const hasSupportedComponents = Array.from(
    { length: components },
    (_, component) => FIRST_COMPONENT_OFFSET + 3 * component,
  ).every(
    (offset) => (stream[offset] & 127) >> 3 === sampleBytes - 1 && stream[offset + 1] === 1 && stream[offset + 2] === 1,
  );
  if (
    !hasSupportedComponents ||
    readField(IMAGE_LEFT_OFFSET) !== 0 ||
    readField(IMAGE_TOP_OFFSET) !== 0 ||
    !(tileCount <= MAX_TILES)
  ) {
    throw new DecodeError("its JPEG 2000 data is subsampled, offset, or inconsistent with its tags");
  }
  return decodeFrame(stream);
}
