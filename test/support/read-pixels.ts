import { type Image, splitIntoBands } from "../../modules/data/image.ts";
import { openImage } from "../../modules/io/open-image.ts";

const MAX_PIXELS = 2 ** 20;

/** Returns a position-weighted sum of the pixels of each channel. */
export function computeChannelChecksums(image: Image, bandRows = 37): number[] {
  return image.channels.map((_, channel) => {
    let [sum, pixelIndex] = [0, 0];
    for (const band of splitIntoBands(image, bandRows))
      for (const value of image.read(channel, band)) sum += value * (pixelIndex++ % 251);
    return sum;
  });
}

/**
 * A fuzz target that reads the first 8 channels of the image at `path`, limited to the top rows that contain about
 * `MAX_PIXELS` pixels. The limit is needed because a valid sparse image can have very large dimensions.
 */
export function readPixels(path: string): void {
  const image = openImage(path);
  const height = Math.min(image.height, Math.ceil(MAX_PIXELS / image.width));
  computeChannelChecksums({ ...image, height, channels: image.channels.slice(0, 8) });
}
