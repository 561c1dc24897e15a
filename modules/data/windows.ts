import { getImageHeader, type Image, splitIntoBands, type Window } from "./image.ts";

/** Reads a window of a one-channel image as a binary array that is 1 where the pixel is neither 0 nor NaN. */
export function readBinaryWindow(image: Image, window: Window): Uint8Array {
  const pixels = image.read(0, window);
  const binary = new Uint8Array(pixels.length);
  for (let i = 0; i < binary.length; i++) if (pixels[i]) binary[i] = 1;
  return binary;
}

/** Returns the window extended by `margin` pixels on all sides, clipped to the image. */
export function padWindow(window: Window, margin: number, size: Pick<Image, "width" | "height">): Window {
  const [x, y] = [Math.max(window.x - margin, 0), Math.max(window.y - margin, 0)];
  const right = Math.min(window.x + window.width + margin, size.width);
  return { x, y, width: right - x, height: Math.min(window.y + window.height + margin, size.height) - y };
}

/**
 * Returns the subarray of `pixels` for the rows of the window in the third argument. `pixels` covers `outerBand`, which
 * contains that window and has the same width.
 */
export function sliceBandRows(pixels: Uint8Array, outerBand: Window, { y, width, height }: Window): Uint8Array {
  return pixels.subarray((y - outerBand.y) * width, (y - outerBand.y + height) * width);
}

/**
 * Splits the image into bands of `8 * margin` rows, with a minimum of 64, which limits the overhead of padding each
 * band by `margin` rows.
 */
export function splitIntoTallBands(size: Pick<Image, "width" | "height">, margin: number): Window[] {
  return splitIntoBands(size, Math.max(64, 8 * margin));
}

/** Returns an image that reads its pixels on demand from the given window of `image`. */
export function cropImage(image: Image, { x, y, width, height }: Window): Image {
  const read: Image["read"] = (channel, window, buffer) =>
    image.read(channel, { ...window, x: x + window.x, y: y + window.y }, buffer);
  return { ...getImageHeader(image), width, height, read };
}
