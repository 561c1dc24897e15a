import { getImageHeader, type Image, type Pixels, type PixelsConstructor, type Window } from "../data/image.ts";
import { padWindow } from "../data/windows.ts";

function findNeighborMaximum(pixels: Pixels, { width, height }: Window, x: number, y: number): number {
  let maximum = Number.NEGATIVE_INFINITY;
  for (let row = Math.max(y - 1, 0); row <= Math.min(y + 1, height - 1); row++) {
    for (let column = Math.max(x - 1, 0); column <= Math.min(x + 1, width - 1); column++) {
      const value = pixels[row * width + column];
      if (value > maximum && (row !== y || column !== x)) maximum = value;
    }
  }
  return maximum;
}

/**
 * Returns a lazily filtered image, in which a pixel that exceeds the maximum of its eight neighbors by more than
 * `threshold` is replaced with that maximum.
 */
export function filterHotPixels(image: Image, threshold: number): Image {
  return {
    ...getImageHeader(image),
    assertCellStored: image.assertCellStored?.bind(image),
    read(channel, window) {
      const paddedWindow = padWindow(window, 1, image);
      const pixels = image.read(channel, paddedWindow);
      const filtered = new (pixels.constructor as PixelsConstructor)(window.width * window.height);
      const [left, top] = [window.x - paddedWindow.x, window.y - paddedWindow.y];
      for (let y = top, outputIndex = 0; y < top + window.height; y++) {
        for (let x = left, index = y * paddedWindow.width + left; x < left + window.width; x++, index++) {
          const value = pixels[index];
          // For most pixels, the comparison with the left neighbor avoids a scan of all eight neighbors.
          const isWithinThreshold = x > 0 && value - pixels[index - 1] <= threshold;
          const maximum = isWithinThreshold ? value : findNeighborMaximum(pixels, paddedWindow, x, y);
          filtered[outputIndex++] = value - maximum > threshold && Number.isFinite(maximum) ? maximum : value;
        }
      }
      return filtered;
    },
  };
}
