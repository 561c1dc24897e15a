import { InputError } from "../../engine/module/index.ts";
import type { Image } from "./image.ts";
import type { Mask } from "./mask.ts";
import { MaskBuilder } from "./mask-builder.ts";
import { assertOutlinesInPixels, assertOutlinesMatchStain, type PixelGrid, summarizeOutlines } from "./mask-units.ts";

/**
 * Sets the dimensions of a mask that was read from outlines to `size`, and clips the cells that cross the image's edge.
 * Returns any other mask unchanged. Throws an InputError if a cell lies entirely outside the image, or if the outlines
 * appear to be in micrometers.
 */
export function clipOutlinesToImage(mask: Mask, size: PixelGrid | Image | undefined): Mask {
  if (!mask.isOpenEnded || !size) return mask;
  if (size.pixelSize) assertOutlinesInPixels(summarizeOutlines(mask), size);
  else if ("read" in size) assertOutlinesMatchStain(mask, size);
  const { width, height } = size;
  const builder = new MaskBuilder(width);
  for (let y = 0; y < height; y++) {
    for (
      let run = mask.firstRun[y];
      y < mask.height && run < mask.firstRun[y + 1] && mask.runStart[run] < width;
      run++
    ) {
      builder.addRun(mask.runStart[run], Math.min(mask.runEnd[run], width), mask.labels[mask.runCell[run]]);
    }
    builder.endRow();
  }
  const clipped = builder.finish(mask.origin);
  const outsideCount = mask.labels.length - clipped.labels.length;
  if (outsideCount === 0) return { ...clipped, checked: mask.checked, notes: mask.notes };
  throw new InputError(
    `${outsideCount} of the ${mask.labels.length} outlines lie outside the image, which is ${width} by ${height} pixels. ` +
      `They extend to ${mask.width} by ${mask.height}, so they may be from another image or resolution. ` +
      "If their unit is not pixels, end the mask's path with #pixel_size= and the width of one pixel in that unit.",
  );
}
