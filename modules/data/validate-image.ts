import type { Image, Pixels } from "./image.ts";
import { assertDistinct, assertField, assertInteger, assertObject, assertStrings } from "./validate-fields.ts";

const PIXEL_TYPE_PATTERN = /^((Uint|Int)(8|16|32)|Float(32|64))Array$/;

/** Throws a `TypeError` unless `pixels` is a supported typed array of `pixelCount` elements. */
export function assertPixels(name: string, pixels: Pixels, pixelCount: number): void {
  const isSupported = PIXEL_TYPE_PATTERN.test(pixels?.[Symbol.toStringTag]);
  assertField(isSupported, name, "a typed array of 8-, 16- or 32-bit integers, or 32- or 64-bit floats", pixels);
  assertField(pixels.length === pixelCount, `The length of ${name}`, `${pixelCount}`, pixels.length);
}

/** Throws a `TypeError` unless `image` has a valid header, and `read` returns the last row of each channel. */
export function validateImage(image: Image): void {
  assertObject("An image", image, ["width", "height", "channels", "read"]);
  const { width, height, channels, pixelSize } = image;
  assertInteger("width", width, 1);
  assertInteger("height", height, 1);
  assertStrings("channels", channels);
  assertInteger("The number of channels", channels.length, 1);
  assertDistinct("Channel names", channels);
  const isValidSize = pixelSize === undefined || (Number.isFinite(pixelSize) && pixelSize > 0);
  assertField(isValidSize, "pixelSize", "a positive number or undefined", pixelSize);
  assertField(typeof image.read === "function", "read", "a function", image.read);
  for (const [index, name] of channels.entries())
    assertPixels(`a row of channel "${name}"`, image.read(index, { x: 0, y: height - 1, width, height: 1 }), width);
}
