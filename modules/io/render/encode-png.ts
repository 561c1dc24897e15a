import { crc32 } from "node:zlib";
import { createDeflater } from "../tiff/deflate.ts";

const SIGNATURE = Buffer.from("\x89PNG\r\n\x1a\n", "latin1");
const ColorType = { grayscale: 0, rgb: 2, indexed: 3 } as const;
const SUB_FILTER = 1;

/** Builds a PNG chunk: the length of `data`, the four-letter `type`, `data` and a CRC. */
export function buildPngChunk(type: string, data: Uint8Array): Buffer {
  const chunk = Buffer.alloc(data.length + 12);
  chunk.writeUInt32BE(data.length);
  chunk.write(type, 4);
  chunk.set(data, 8);
  chunk.writeUInt32BE(crc32(chunk.subarray(4, -4)), chunk.length - 4);
  return chunk;
}

/** Writes each sample of `row` minus the same sample of the previous pixel to `target`. */
function subtractLeftPixels(row: Uint8Array, pixelBytes: number, target: Uint8Array): void {
  for (let index = 0; index < row.length; index++)
    target[index] = index < pixelBytes ? row[index] : row[index] - row[index - pixelBytes];
}

/** The same for the color samples of RGBA pixels. `target` must be zero-filled, because equal pixels are skipped. */
function subtractLeftRgbaPixels(row: Uint8Array, target: Uint8Array): void {
  const view = new DataView(row.buffer, row.byteOffset, row.length);
  for (let offset = 0, end = row.length, previous = 0; offset < end; offset += 4) {
    const pixel = view.getInt32(offset, true);
    if (pixel === previous) continue;
    for (let channel = 0; channel < 3; channel++)
      target[3 * (offset >> 2) + channel] = (pixel >> (8 * channel)) - (previous >> (8 * channel));
    previous = pixel;
  }
}

/**
 * Encodes 8-bit pixels as a PNG file without an alpha channel. `pixels` has grayscale values, indices into `palette`,
 * RGB values, or RGBA values whose alpha is ignored. Every row has the Sub filter, so flat regions and repeated rows,
 * which are most of a figure, become the two kinds of match that the deflater finds.
 */
export function encodePng(pixels: Uint8Array, width: number, height: number, palette?: number[][]): Buffer {
  const sourcePixelBytes = pixels.length / (width * height);
  const pixelBytes = Math.min(sourcePixelBytes, 3);
  const rowBytes = 1 + width * pixelBytes;
  const { tile, compress } = createDeflater(height, rowBytes, pixelBytes);
  for (let y = 0; y < height; y++) {
    const row = pixels.subarray(y * width * sourcePixelBytes, (y + 1) * width * sourcePixelBytes);
    const target = tile.subarray(y * rowBytes + 1, (y + 1) * rowBytes);
    tile[y * rowBytes] = SUB_FILTER;
    if (sourcePixelBytes === 4) subtractLeftRgbaPixels(row, target);
    else subtractLeftPixels(row, pixelBytes, target);
  }
  const header = Buffer.alloc(13);
  header.writeUInt32BE(width);
  header.writeUInt32BE(height, 4);
  header.set([8, palette ? ColorType.indexed : pixelBytes === 1 ? ColorType.grayscale : ColorType.rgb], 8);
  return Buffer.concat([
    SIGNATURE,
    buildPngChunk("IHDR", header),
    ...(palette ? [buildPngChunk("PLTE", Uint8Array.from(palette.flat()))] : []),
    buildPngChunk("IDAT", compress()),
    buildPngChunk("IEND", new Uint8Array()),
  ]);
}
