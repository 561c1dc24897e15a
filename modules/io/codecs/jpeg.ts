import { DecodeError } from "./decode-buffer.ts";
import { assertFrameShape, createFrameDecoder, type FrameShape } from "./frame-decoder.ts";

const SOI_MARKER = Uint8Array.of(0xff, 0xd8);
/** Adobe APP14 segment which declares that the components are not YCbCr. */
const ADOBE_NO_TRANSFORM_SEGMENT = Buffer.from("\xff\xee\0\x0eAdobe\0\x64\0\0\0\0\0", "latin1");
/**
 * Start-of-frame markers, in order: baseline, extended and progressive with Huffman coding, then extended and
 * progressive with arithmetic coding.
 */
const FRAME_MARKERS = [0xc0, 0xc1, 0xc2, 0xc9, 0xca];

const decodeFrame = /* @__PURE__ */ createFrameDecoder(
  "JPEG",
  "@cornerstonejs/codec-libjpeg-turbo-8bit/decodewasm",
  "JPEGDecoder",
);

function parseFrameShape(stream: Buffer): FrameShape {
  for (let offset = 2; offset + 10 <= stream.length && stream[offset] === 0xff;) {
    if (FRAME_MARKERS.includes(stream[offset + 1])) {
      return {
        height: stream.readUInt16BE(offset + 5),
        width: stream.readUInt16BE(offset + 7),
        components: stream[offset + 9],
      };
    }
    offset += stream[offset + 1] === 0xff ? 1 : 2 + stream.readUInt16BE(offset + 2);
  }
  throw new DecodeError("its JPEG data is invalid, or uses the unsupported lossless mode");
}

/**
 * Decodes a JPEG strip or tile, and converts YCbCr to RGB. `tables` is the page's JPEGTables stream, which may be
 * empty.
 */
export function decodeJpeg(input: Uint8Array, tables: Uint8Array, isYCbCr: boolean, frame: FrameShape): Uint8Array {
  const stream = Buffer.concat([
    SOI_MARKER,
    ...(isYCbCr ? [] : [ADOBE_NO_TRANSFORM_SEGMENT]),
    tables.subarray(2, -2),
    input.subarray(2),
  ]);
  assertFrameShape("JPEG", parseFrameShape(stream), frame);
  return decodeFrame(stream);
}
