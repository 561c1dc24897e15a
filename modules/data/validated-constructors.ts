/** The SDK's versions of constructors whose invalid arguments could not be detected in the resulting value. */
import { imageFromPlanes as createImage, type Image, type Pixels } from "./image.ts";
import type { Mask } from "./mask.ts";
import { maskFromLabels as encodeMask } from "./mask-builder.ts";
import { assertField, assertInteger } from "./validate-fields.ts";
import { assertPixels } from "./validate-image.ts";

/**
 * Creates an in-memory image.
 * @param header The dimensions, the channel names and, optionally, the pixel size in micrometers.
 * @param planes One array of `width * height` pixels per channel, in row-major order. The arrays are not copied.
 * @returns An image whose `read` returns a copy of the requested window.
 * @throws {TypeError} If the number, type or length of the planes doesn't match `header`.
 */
export function imageFromPlanes(
  header: Pick<Image, "width" | "height" | "channels" | "pixelSize">,
  planes: readonly Pixels[],
): Image {
  const { width, height, channels } = header;
  assertField(planes.length === channels.length, "The number of planes", `${channels.length}`, planes.length);
  for (const [index, plane] of planes.entries()) assertPixels(`planes[${index}]`, plane, width * height);
  return createImage(header, planes);
}

/**
 * Run-length encodes a label array.
 * @param labels One label per pixel in row-major order, with 0 for background.
 * @param width The width in pixels, which must divide the length of `labels`.
 * @param origin The mask's `origin`, which defaults to a hash of the content. Pass another mask's `origin` if the
 * labels identify the same cells as in that mask.
 * @returns The encoded mask.
 * @throws {TypeError} If `width` doesn't divide the length of `labels`, or a label is not an unsigned 32-bit integer.
 */
export function maskFromLabels(labels: ArrayLike<number>, width: number, origin?: string): Mask {
  assertInteger("width", width, 1);
  assertField(labels.length % width === 0, "The length of labels", `a multiple of the width ${width}`, labels.length);
  for (let pixel = 0; pixel < labels.length; pixel++)
    if (labels[pixel] >>> 0 !== labels[pixel])
      assertField(false, `labels[${pixel}]`, "an unsigned 32-bit integer", labels[pixel]);
  return encodeMask(labels, width, origin);
}
