import { InputError } from "../../../engine/module/index.ts";
import { type Image, splitIntoBands } from "../../data/image.ts";
import type { Mask } from "../../data/mask.ts";
import { MaskBuilder } from "../../data/mask-builder.ts";
import { FLOAT32_INTEGER_LIMIT, LABEL_LOSS_REMEDY } from "../../data/mask-label-loss.ts";
import type { PathFragment } from "../path-fragment.ts";
import { selectCompartmentPlane, takeCompartment } from "./compartment.ts";

export type LabelImage = Pick<Image, "width" | "height" | "channels" | "read">;

/** The number of nonzero pixels after which a plane may be classified as an intensity image. */
const MIN_PROBED_PIXELS = 10_000;

function suggestRemedy(value: number): string {
  if (!Number.isFinite(value)) return "Set missing pixels to 0, the background.";
  if (!Number.isInteger(value)) {
    return "It may be an intensity or probability image, or a mask that was resized with interpolation: use nearest-neighbor.";
  }
  if (value > 0) return "Number the cells from 1.";
  return "Background and borders must be 0. If they are, the labels overflowed a signed type: save them with 32 bits.";
}

/** A `MaskBuilder` for a user's file, which rejects any label that is not an unsigned 32-bit integer. */
export class ValidatingMaskBuilder extends MaskBuilder {
  private row = 0;
  private readonly path: string;

  constructor(path: string, width: number) {
    super(width);
    this.path = path;
  }

  override addRun(start: number, end: number, label: number): void {
    if (label >>> 0 !== label) {
      const kind = label < 0 ? "negative " : label % 1 > 0 ? "fractional " : "";
      throw new InputError(
        `${this.path} has the ${kind}value ${label} at x ${start}, y ${this.row}, and a mask's labels are whole numbers ` +
          `from 0 to ${2 ** 32 - 1}. ${suggestRemedy(label)}`,
      );
    }
    super.addRun(start, end, label);
  }

  override endRow(): void {
    this.row++;
    super.endRow();
  }
}

/** Throws an InputError if `values` are 32-bit floats, and include a label that several integers round to. */
export function assertExactLabels(values: ArrayBufferView, path: string): void {
  if (!(values instanceof Float32Array)) return;
  for (let index = 0; index < values.length; index++) {
    if (!(values[index] >= FLOAT32_INTEGER_LIMIT && values[index] < 2 ** 32)) continue;
    throw new InputError(
      `${path} stores the label ${values[index]} as a 32-bit float. Labels from ${FLOAT32_INTEGER_LIMIT} are rounded in ` +
        `that type, so several cells may share one. ${LABEL_LOSS_REMEDY}`,
    );
  }
}

function readLabelPlane(image: LabelImage, channel: number, path: string): Mask {
  const builder = new ValidatingMaskBuilder(path, image.width);
  let buffer: Uint8Array | undefined;
  for (const band of splitIntoBands(image)) {
    buffer ??= new Uint8Array(8 * band.width * band.height);
    const pixels = image.read(channel, band, buffer);
    assertExactLabels(pixels, path);
    builder.addRows(pixels);
  }
  return builder.finish();
}

/** Returns whether the first nonzero pixels of `channel` are integers, of which most equal their left neighbor. */
function isLabelPlane(image: LabelImage, channel: number): boolean {
  let [nonzeroCount, repeatCount] = [0, 0];
  for (const band of splitIntoBands(image)) {
    const pixels = image.read(channel, band);
    for (let index = 0; index < pixels.length; index++) {
      if (pixels[index] === 0) continue;
      if (!Number.isInteger(pixels[index])) return false;
      nonzeroCount++;
      if (pixels[index] === pixels[index - 1]) repeatCount++;
    }
    if (nonzeroCount >= MIN_PROBED_PIXELS) break;
  }
  return 2 * repeatCount >= nonzeroCount;
}

/**
 * Converts a label image to a mask. If it has several channels, either `fragment` must select one with `plane`, or they
 * must be a pair of cells and nuclei, between which `objects` selects.
 */
export function convertImageToMask(image: LabelImage, path: string, fragment: PathFragment): Mask {
  const channelCount = image.channels.length;
  const selectedChannel = channelCount === 1 ? 0 : fragment.takeIndex("plane", channelCount);
  if (selectedChannel !== undefined) return readLabelPlane(image, selectedChannel, path);
  if (channelCount === 2 && isLabelPlane(image, 0) && isLabelPlane(image, 1)) {
    const compartment = takeCompartment(fragment);
    const planes = [0, 1].map((channel) => readLabelPlane(image, channel, path));
    const mask = selectCompartmentPlane(planes, compartment);
    if (mask) return mask;
  }
  throw new InputError(
    `${path} has ${channelCount} channels, and a mask has one. Are the image and the mask swapped? ` +
      "If it contains several masks, end its path with the plane to use, as in #plane=1.",
  );
}
