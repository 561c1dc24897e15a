import { readFileSync } from "node:fs";
import { type DecodedPng, decode } from "fast-png";
import { InputError } from "../../engine/module/index.ts";
import { deduplicateChannelNames, type Image, imageFromPlanes, type Pixels } from "../data/image.ts";
import type { Mask } from "../data/mask.ts";
import { createSignatureMatcher, type FileFormat } from "./file-format.ts";
import { convertImageToMask } from "./masks/validate-labels.ts";

/** Maximum number of pixels in a PNG file, which is decoded entirely into memory. */
const MAX_PIXELS = 2 ** 28;
/** Byte offsets of the IHDR fields. */
const [WIDTH_OFFSET, HEIGHT_OFFSET, DEPTH_OFFSET, INTERLACE_OFFSET] = [16, 20, 24, 28];

function decodeFile(path: string): DecodedPng {
  const bytes = readFileSync(path);
  const createError = (cause: string) =>
    new InputError(`${path} is a PNG file that is damaged or truncated: ${cause}.`);
  if (bytes.length <= INTERLACE_OFFSET) throw createError("it has no header");
  const [width, height] = [bytes.readUInt32BE(WIDTH_OFFSET), bytes.readUInt32BE(HEIGHT_OFFSET)];
  if (width * height > MAX_PIXELS) {
    throw new InputError(
      `${path} is ${width} by ${height} pixels, over PNG's limit of ${MAX_PIXELS}. Save it as a TIFF.`,
    );
  }
  if (bytes[DEPTH_OFFSET] < 8 && bytes[INTERLACE_OFFSET] !== 0) {
    throw new InputError(`${path} is an interlaced PNG of under 8 bits. Save it with 8 bits, or without interlacing.`);
  }
  try {
    return decode(bytes, { checkCrc: true });
  } catch (error) {
    throw createError((error as Error).message.replace(/\.$/, ""));
  }
}

/**
 * Returns the samples of one channel. Any palette is ignored, because in a label image the palette indices are the
 * labels.
 */
function extractPlane({ width, height, depth, channels, data }: DecodedPng, channel: number): Pixels {
  const plane = new (depth === 16 ? Uint16Array : Uint8Array)(width * height);
  if (depth >= 8) {
    for (let pixel = 0; pixel < plane.length; pixel++) plane[pixel] = data[pixel * channels + channel];
    return plane;
  }
  const rowBits = 8 * Math.ceil((width * depth) / 8);
  return plane.map((_, pixel) => {
    const bit = Math.floor(pixel / width) * rowBits + (pixel % width) * depth;
    return (data[Math.floor(bit / 8)] >> (8 - depth - (bit % 8))) & (2 ** depth - 1);
  });
}

/**
 * Opens a PNG file. The alpha channel is retained unless it is fully opaque, because ilastik stores a class probability
 * in that channel.
 */
function openPng(path: string): Image {
  const png = decodeFile(path);
  const planes = Array.from({ length: png.channels }, (_, channel) => extractPlane(png, channel));
  const opaqueAlpha = 2 ** png.depth - 1;
  if (png.channels % 2 === 0 && planes[png.channels - 1].every((alpha) => alpha === opaqueAlpha)) planes.pop();
  const header = { width: png.width, height: png.height, channels: deduplicateChannelNames(planes.map(() => "")) };
  return { ...imageFromPlanes(header, planes), namedBy: "position" };
}

export const PNG_IMAGE_FORMAT: FileFormat<Image> = {
  name: "PNG",
  matchesSignature: createSignatureMatcher("\x89PNG"),
  open: openPng,
};

export const PNG_MASK_FORMAT: FileFormat<Mask> = {
  ...PNG_IMAGE_FORMAT,
  open(path, fragment) {
    const image = openPng(path);
    if (image.channels.length < 3) return convertImageToMask(image, path, fragment);
    throw new InputError(
      `${path} is an RGB image, probably a color rendering of labels. Export a grayscale or indexed image, in which each pixel's value is its label.`,
    );
  },
};
