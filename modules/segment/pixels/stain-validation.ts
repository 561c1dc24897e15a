import { InputError } from "../../../engine/module/index.ts";
import { type Image, splitIntoBands } from "../../data/image.ts";
import type { PanelChannel } from "../../data/panel-match.ts";

/** A channel is saturated if more than this fraction of its pixels equal its maximum. */
const MAX_SATURATED_FRACTION = 0.5;

/** Returns a description of `channel` if it is blank or saturated, and otherwise undefined. */
function describeDefect(image: Image, { index, name }: PanelChannel): string | undefined {
  let [maximum, maximumCount, finiteCount] = [-Infinity, 0, 0];
  for (const band of splitIntoBands(image)) {
    const pixels = image.read(index, band);
    for (let pixel = 0; pixel < pixels.length; pixel++) {
      if (!Number.isFinite(pixels[pixel])) continue;
      finiteCount++;
      if (pixels[pixel] > maximum) [maximum, maximumCount] = [pixels[pixel], 0];
      if (pixels[pixel] === maximum) maximumCount++;
    }
  }
  if (finiteCount === 0) return `"${name}" is blank: it has no finite pixel`;
  if (maximumCount === finiteCount)
    return `"${name}" is ${maximum > 0 ? "blank or saturated" : "blank"}: every pixel is ${maximum}`;
  if (maximumCount <= MAX_SATURATED_FRACTION * finiteCount) return undefined;
  const percentage = Math.floor((100 * maximumCount) / finiteCount);
  return `"${name}" is saturated: ${percentage}% of its pixels have its maximum value, ${maximum}`;
}

/** Throws an `InputError` if `channels` include nuclear channels, and each of those is blank or saturated. */
export function assertUsableNuclearStain(image: Image, channels: readonly PanelChannel[]): void {
  const defects = [];
  for (const channel of channels.filter(({ role }) => role === "nuclear")) {
    const defect = describeDefect(image, channel);
    if (!defect) return;
    defects.push(`The nuclear channel ${defect}.`);
  }
  if (defects.length === 0) return;
  throw new InputError(
    `${defects.join(" ")} Check the panel's nuclear role and how the image was exported, or exclude this sample.`,
  );
}
