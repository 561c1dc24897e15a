import { InputError } from "../../engine/module/index.ts";
import type { Image } from "./image.ts";

type Dimensions = Pick<Image, "width" | "height"> & { readonly isOpenEnded?: boolean };

/**
 * Throws an InputError unless all masks and images in `inputs` have the same dimensions. The error message identifies
 * each input by its key. Null and undefined entries are skipped.
 */
export function assertSameSize(inputs: Record<string, Dimensions | null | undefined>): void {
  const [firstEntry, ...otherEntries] = Object.entries(inputs).filter(
    (entry): entry is [string, Dimensions] => !!entry[1],
  );
  for (const [otherName, { width, height }] of otherEntries) {
    const [name, first] = firstEntry;
    if (width === first.width && height === first.height) continue;
    const isTransposed = width === first.height && height === first.width;
    const hint = [first, inputs[otherName]].some((input) => input?.isOpenEnded)
      ? "Outlines have no size of their own. Pass them through `check-mask`, with the image."
      : isTransposed
        ? "One of them may be transposed."
        : "They must come from the same image, and are never resized.";
    throw new InputError(
      `The ${name} is ${first.width} by ${first.height} pixels, and the ${otherName} is ${width} by ${height} (width by height). ` +
        hint,
    );
  }
}

/** Throws an InputError if `image`, whose nonzero pixels define a region or lines, has more than one channel. */
export function assertOneChannel(name: string, image: Image | undefined): void {
  if (!image || image.channels.length === 1) return;
  throw new InputError(`The ${name} has ${image.channels.length} channels. Provide an image with one channel.`);
}
