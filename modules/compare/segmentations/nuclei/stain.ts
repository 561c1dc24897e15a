import type { Image, Window } from "../../../data/image.ts";
import { type IntensityLevels, measureIntensityLevels } from "../../../segment/pixels/features/levels.ts";

/** Normalized intensities are clipped to this value, which limits the effect of hot pixels and debris. */
const MAX_INTENSITY = 3;

/** The mean of some channels of an image, each normalized to 0 in the background and about 1 where it is stained. */
export class Stain {
  readonly image: Image;
  private readonly channels: (IntensityLevels & { index: number })[];

  /** Constant `channels` are ignored. With no other channel, the stain is 0 everywhere. */
  constructor(image: Image, channels: readonly { index: number }[]) {
    this.image = image;
    this.channels = channels
      .map(({ index }) => ({ index, ...measureIntensityLevels(image, index) }))
      .filter(({ gain }) => gain > 0);
  }

  /** Returns the stain in `window`, in row-major order. NaN pixels become 0. */
  readWindow(window: Window): Float32Array {
    const stain = new Float32Array(window.width * window.height);
    const weight = 1 / this.channels.length;
    for (const { index, low, gain } of this.channels) {
      const pixels = this.image.read(index, window);
      for (let pixel = 0; pixel < stain.length; pixel++) {
        const intensity = (pixels[pixel] - low) * gain;
        if (intensity > 0) stain[pixel] += weight * Math.min(intensity, MAX_INTENSITY);
      }
    }
    return stain;
  }
}
