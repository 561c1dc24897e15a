import { InputError, openDelimited, parseNumber } from "../../../engine/module/index.ts";
import { type Image, imageFromPlanes, MAX_IMAGE_SIDE } from "../../data/image.ts";
import type { FileFormat } from "../file-format.ts";
import { RangedFile } from "../ranged-file.ts";
import { describeImcChannels, parseMetalTag } from "./channels.ts";

const LEADING_COLUMNS = ["start_push", "end_push", "pushes_duration", "x", "y", "z"];
const [X_COLUMN, Y_COLUMN] = [LEADING_COLUMNS.indexOf("x"), LEADING_COLUMNS.indexOf("y")];
const TAIL_BYTES = 2 ** 16;
const MAX_VALUES = 2 ** 29;

type DelimitedFile = ReturnType<typeof openDelimited>;
type ImageSize = Pick<Image, "width" | "height">;

/** Extracts the ASCII text of any part of a UTF-8 or UTF-16 file, whose byte order mark may not be in `bytes`. */
const decodeAscii = (bytes: Buffer) => bytes.toString("latin1").replaceAll("\0", "");

/** Determines the image size from the first pixel row and the last line, without parsing the entire file. */
function readImageSize(file: RangedFile, { header, rows, delimiter }: DelimitedFile): ImageSize {
  let width = 0;
  for (const { fields } of rows) if (parseNumber(fields[Y_COLUMN], delimiter) !== 0 || ++width > MAX_IMAGE_SIDE) break;
  const tail = file.withOpenFile(() => file.read(Math.max(file.size - TAIL_BYTES, 0), Math.min(TAIL_BYTES, file.size)));
  const lines = decodeAscii(tail).split(/[\r\n]+/);
  const lastFields = (lines.findLast((line) => /\d/.test(line)) ?? "").replaceAll('"', "").split(delimiter);
  const [lastX, lastY] = [X_COLUMN, Y_COLUMN].map(
    (column) => parseNumber(lastFields[column] ?? "", delimiter) ?? Number.NaN,
  );
  const height = lastY + 1;
  const isComplete = lastFields.length >= header.length && lastX + 1 === width && Number.isInteger(height);
  if (!isComplete || width < 1 || height < 1 || width * height * header.length > file.size) {
    throw file.createTruncationError("its last line doesn't end a row of pixels");
  }
  if (
    Math.max(width, height) > MAX_IMAGE_SIDE ||
    width * height * (header.length - LEADING_COLUMNS.length) > MAX_VALUES
  ) {
    throw file.createError(
      `is over the limit of ${MAX_VALUES} values and ${MAX_IMAGE_SIDE} pixels a side. Use the .mcd file.`,
    );
  }
  return { width, height };
}

function readPlanes(
  path: string,
  { header, rows, delimiter }: DelimitedFile,
  { width, height }: ImageSize,
): Float32Array[] {
  const planes = header.slice(LEADING_COLUMNS.length).map(() => new Float32Array(width * height));
  let pixel = 0;
  for (const { line, fields } of rows) {
    const parseField = (column: number) => {
      const value = parseNumber(fields[column], delimiter);
      if (value !== undefined) return value;
      throw new InputError(
        `${path}:${line}  column "${header[column]}" has "${fields[column]}", which is not a number.`,
      );
    };
    const [x, y] = [pixel % width, Math.floor(pixel / width)];
    if (parseField(X_COLUMN) !== x || parseField(Y_COLUMN) !== y || y >= height) {
      throw new InputError(
        `${path}:${line}  the pixel at x ${x}, y ${y} should be here. Lines are missing or out of order.`,
      );
    }
    for (let channel = 0; channel < planes.length; channel++)
      planes[channel][pixel] = parseField(LEADING_COLUMNS.length + channel);
    pixel++;
  }
  if (pixel === width * height) return planes;
  throw new InputError(`${path} is truncated: it has ${pixel} of its ${width * height} pixels. Copy it again.`);
}

/** Opens an IMC text file, which has one line per pixel. The entire file is parsed on the first read. */
function openImcText(path: string): Image {
  const sheet = openDelimited(path, { expect: LEADING_COLUMNS });
  const { header } = sheet;
  if (
    header.length <= LEADING_COLUMNS.length ||
    LEADING_COLUMNS.some((name, column) => header[column].toLowerCase() !== name)
  ) {
    throw new InputError(`${path} should have the columns ${LEADING_COLUMNS.join(", ")} and then the channels.`);
  }
  const size = readImageSize(new RangedFile(path), sheet);
  const channels = header.slice(LEADING_COLUMNS.length).map((column) => {
    const [, label, tag = ""] = /^(.*)\(([^()]*)\)$/.exec(column) ?? [];
    if (parseMetalTag(tag)) return { label, metal: parseMetalTag(tag) };
    throw new InputError(
      `${path} has the column "${column}", and a channel is a label and a metal, as in CD3(Er170Di).`,
    );
  });
  const description = { ...size, ...describeImcChannels(channels) };
  let loadedImage: Image | undefined;
  return {
    ...description,
    read(channel, window) {
      loadedImage ??= imageFromPlanes(description, readPlanes(path, sheet, size));
      return loadedImage.read(channel, window);
    },
  };
}

export const IMC_TEXT_IMAGE_FORMAT: FileFormat<Image> = {
  name: "IMC .txt",
  matchesSignature: (start) => decodeAscii(start).toLowerCase().includes(LEADING_COLUMNS[0]),
  open: openImcText,
};
