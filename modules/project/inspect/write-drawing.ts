import { hash } from "node:crypto";
import { lstatSync, readFileSync, writeFileSync } from "node:fs";
import { extname } from "node:path";
import { InputError } from "../../../engine/module/index.ts";
import type { Picture } from "../../data/picture.ts";
import { buildPngChunk } from "../../io/render/encode-png.ts";
import { convertSvgToPng } from "../../io/render/png.ts";
import { renderSvgDocument } from "../../io/render/svg.ts";

/** Size in bytes of the IEND chunk, which ends every PNG file. */
const PNG_END_BYTES = 12;
/** Upper bound on the size of a drawing, in bytes. */
const MAX_DRAWING_BYTES = 256 << 20;

interface DrawingFormat {
  render(svg: string): Buffer | Promise<Buffer>;
  /** Encodes `text` as bytes that do not alter the picture. */
  encodeComment(text: string): Buffer;
  /** The number of bytes that follow the comment. */
  readonly trailerBytes: number;
}

const FORMATS: Readonly<Record<string, DrawingFormat>> = {
  ".svg": {
    render: (svg) => Buffer.from(svg),
    encodeComment: (text) => Buffer.from(`<!-- ${text} -->\n`),
    trailerBytes: 0,
  },
  ".png": {
    render: convertSvgToPng,
    encodeComment: (text) => buildPngChunk("tEXt", Buffer.from(`Comment\0${text}`)),
    trailerBytes: PNG_END_BYTES,
  },
};

const encodeChecksum = (bytes: Buffer, format: DrawingFormat) =>
  format.encodeComment(`segflow inspect sha256:${hash("sha256", bytes)}`);

function insertChecksum(bytes: Buffer, format: DrawingFormat): Buffer {
  const offset = bytes.length - format.trailerBytes;
  return Buffer.concat([bytes.subarray(0, offset), encodeChecksum(bytes, format), bytes.subarray(offset)]);
}

/** Returns whether `bytes` is a result of `insertChecksum` that has not been modified. */
function hasValidChecksum(bytes: Buffer, format: DrawingFormat): boolean {
  const end = bytes.length - format.trailerBytes;
  const start = end - encodeChecksum(Buffer.alloc(0), format).length;
  if (start < 0) return false;
  return insertChecksum(Buffer.concat([bytes.subarray(0, start), bytes.subarray(end)]), format).equals(bytes);
}

/**
 * Writes the picture that `draw` returns to `file`, with an embedded checksum. An existing file is replaced only if its
 * checksum shows that it is an unmodified drawing.
 */
export async function writeDrawing(file: string, draw: () => Promise<Picture>): Promise<void> {
  const format = FORMATS[extname(file).toLowerCase()];
  if (!format) throw new InputError(`${file} must end in .png or .svg.`);
  const stats = lstatSync(file, { throwIfNoEntry: false });
  if (stats && !(stats.isFile() && stats.size <= MAX_DRAWING_BYTES && hasValidChecksum(readFileSync(file), format)))
    throw new InputError(`${file} exists, and is not an unmodified drawing by segflow. Set --draw to another path.`);
  const bytes = insertChecksum(await format.render(renderSvgDocument(await draw())), format);
  writeFileSync(file, bytes, { flag: stats ? "w" : "wx" });
}
