import { type Attempt, InputError, suggest } from "../../../engine/module/index.ts";
import type { Image, ImageHeader } from "../../data/image.ts";
import type { Panel } from "../../data/panel.ts";
import { matchPanel, matchPanelSketch, type PanelChannel } from "../../data/panel-match.ts";
import { requirePixelScale } from "../../data/pixel-scale.ts";

/**
 * Range of supported pixel sizes, in micrometers. Smaller pixels need very wide filters, and larger pixels do not
 * resolve cells.
 */
const [MIN_PIXEL_SIZE, MAX_PIXEL_SIZE] = [0.05, 5];

/** An image, its pixel size, and the channels that its panel does not ignore. */
export interface ImageSample {
  readonly image: Image;
  readonly channels: readonly PanelChannel[];
  readonly pixelSize: number;
}

export function createImageSample({
  image,
  panel,
  pixel_size,
}: {
  image: Image;
  panel?: Panel;
  pixel_size?: number;
}): ImageSample {
  const channels = matchPanel(image, panel);
  if (channels.length === 0) throw new InputError("The panel ignores every channel, so pixels can't be classified.");
  return { image, channels, pixelSize: resolvePixelSize(image, pixel_size) };
}

/** Runs the checks of `createImageSample` on sketches, and returns the channels, or null if they are unknown. */
export function validateImageSample(
  { image, panel, pixel_size }: { image: ImageHeader | null; panel?: Panel | null; pixel_size?: number },
  attempt: Attempt,
): PanelChannel[] | null {
  if (image) attempt(() => resolvePixelSize(image, pixel_size));
  return attempt(() => matchPanelSketch(image, panel));
}

function resolvePixelSize(image: ImageHeader, requestedSize: number | undefined): number {
  requirePixelScale(requestedSize, image);
  const pixelSize = requestedSize ?? image.pixelSize ?? 0;
  if (pixelSize >= MIN_PIXEL_SIZE && pixelSize <= MAX_PIXEL_SIZE) return pixelSize;
  throw new InputError(
    `Pixels of ${pixelSize} µm can't be classified: they must be from ${MIN_PIXEL_SIZE} to ${MAX_PIXEL_SIZE} µm. Check "pixel_size".`,
  );
}

/**
 * Returns the index in `availableNames` of each of `requiredNames`. `subject` names the sample in the error message.
 */
export function findChannelIndices(
  requiredNames: readonly string[],
  availableNames: readonly string[],
  subject: string,
): number[] {
  return requiredNames.map((name) => {
    if (availableNames.includes(name)) return availableNames.indexOf(name);
    const unusedNames = availableNames.filter((candidate) => !requiredNames.includes(candidate));
    throw new InputError(
      `The classifier uses the channel "${name}", and ${subject} has none of that name, or its panel ignores it. ` +
        suggest(name, unusedNames.length > 0 ? unusedNames : availableNames),
    );
  });
}
