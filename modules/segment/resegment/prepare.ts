import { InputError, suggest } from "../../../engine/module/index.ts";
import type { Image, ImageHeader } from "../../data/image.ts";
import type { Mask } from "../../data/mask.ts";
import { computeCellGeometry } from "../../data/mask-geometry.ts";
import { assertValidMask } from "../../data/mask-validation.ts";
import type { Panel } from "../../data/panel.ts";
import { matchPanel } from "../../data/panel-match.ts";
import { createPixelScale, type PixelScale } from "../../data/pixel-scale.ts";
import { applyThreshold, computeLevelHistogram } from "../../morphology/levels.ts";
import { median } from "../../numerics/statistics.ts";
import { assertSegmentableSizes, isEightBit, readPlane, readProbabilityMap, readQuantizedChannel } from "../planes.ts";
import { DEFAULT_MEMBRANE_THRESHOLD, findMembranes } from "../regions/membrane.ts";
import type { ResegmentationInputs } from "./resegment.ts";
import { createResegmentationRules } from "./rules.ts";
import { detectMembranes, detectMucin } from "./stains.ts";

interface ResegmentationArguments {
  readonly mask: Mask;
  readonly membrane: Image;
  readonly nuclei?: Mask;
  readonly image?: Image;
  readonly panel?: Panel;
  readonly channel?: string;
  readonly threshold?: number;
  readonly goblet?: string;
  readonly pixel_size?: number;
  readonly share?: number;
}

export const DEFAULT_MEMBRANE_FRACTION = 0.1;
/** Area of a cell 10 µm in diameter, in square micrometers. */
const TYPICAL_CELL_AREA = 80;

/** Validates the module's arguments, and derives the membrane plane, the mucin plane and the rules from them. */
export function prepareResegmentation(args: ResegmentationArguments): ResegmentationInputs {
  const { mask, membrane, nuclei, image, panel, goblet, share = DEFAULT_MEMBRANE_FRACTION } = args;
  assertSegmentableSizes({ mask, membrane, nuclei, image });
  const geometry = computeCellGeometry(mask);
  assertValidMask(mask, geometry);
  const medianArea = median(geometry.area);
  const pixelSize = args.pixel_size ?? membrane.pixelSize ?? image?.pixelSize;
  const scale = createPixelScale(pixelSize ?? Math.sqrt(TYPICAL_CELL_AREA / medianArea));
  const markerImage = image ?? membrane;
  const gobletStain = goblet
    ? readQuantizedChannel(markerImage, findChannelIndex(goblet, "goblet", markerImage, panel))
    : undefined;
  return {
    mask,
    geometry,
    nuclei,
    membrane: readMembranePlane(args, scale),
    mucin: gobletStain && detectMucin(gobletStain, mask.width, scale),
    rules: createResegmentationRules(scale, medianArea, share),
  };
}

/**
 * Returns the index of the channel `name`, which is looked up in `image` and then in `panel`. `paramName` appears in
 * the error message.
 */
export function findChannelIndex(name: string, paramName: string, image: ImageHeader, panel?: Panel): number {
  if (image.channels.includes(name)) return image.channels.indexOf(name);
  const channels = matchPanel(image, panel);
  const match = channels.find((channel) => channel.name === name);
  if (match) return match.index;
  const names = channels.map((channel) => channel.name);
  throw new InputError(`"${paramName}" is "${name}", and the image has no such channel. ${suggest(name, names)}`);
}

function selectMembraneChannels({ membrane, channel, panel }: ResegmentationArguments): number[] {
  if (channel !== undefined) return [findChannelIndex(channel, "channel", membrane, panel)];
  if (membrane.channels.length === 1) return [0];
  if (membrane.channels.includes("membrane")) return [membrane.channels.indexOf("membrane")];
  const stains = matchPanel(membrane, panel).filter(({ role }) => role === "membrane");
  if (stains.length > 0) return stains.map(({ index }) => index);
  throw new InputError(
    `The membrane image has ${membrane.channels.length} channels (${membrane.channels.join(", ")}). Name the one ` +
      'that shows membranes in "channel", or give a panel in which some have the role "membrane".',
  );
}

function readMembranePlane(args: ResegmentationArguments, scale: PixelScale): Uint8Array {
  return selectMembraneChannels(args)
    .map((channel) => readMembraneChannel(args, channel, scale))
    .reduce((union, plane) => union.map((isSet, pixel) => isSet | plane[pixel]));
}

function readMembraneChannel(
  { membrane, mask, threshold }: ResegmentationArguments,
  channel: number,
  scale: PixelScale,
): Uint8Array {
  if (threshold !== undefined) return readPlane(membrane, channel, (value) => Number(value > threshold));
  if (
    membrane.channels[channel] === "membrane" &&
    membrane.channels.includes("nucleus") &&
    isEightBit(membrane, channel)
  ) {
    return findMembranes(readProbabilityMap(membrane, "membrane"), 255 * DEFAULT_MEMBRANE_THRESHOLD, mask.width, scale);
  }
  const stain = readQuantizedChannel(membrane, channel);
  const isBinary = computeLevelHistogram(stain)
    .subarray(1, 255)
    .every((count) => count === 0);
  return isBinary ? applyThreshold(stain, 0) : detectMembranes(stain, mask, scale);
}
