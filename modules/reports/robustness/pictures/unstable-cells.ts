import { InputError, suggest } from "../../../../engine/module/index.ts";
import { assertSameSize } from "../../../data/dimension-checks.ts";
import type { Image, Window } from "../../../data/image.ts";
import { labelsInWindow, type Mask } from "../../../data/mask.ts";
import type { Panel } from "../../../data/panel.ts";
import { matchPanel } from "../../../data/panel-match.ts";
import { readContrastStretchedChannel } from "../../../plot/pictures/crop.ts";
import { traceLabelBorders, traceMaskOutlines } from "../../../plot/pictures/outline.ts";
import type { Tile } from "../../../plot/pictures/tiles.ts";
import type { LabelChange } from "../../../robustness/stability/label-changes.ts";

const CROP_CELL_DIAMETERS = 3;
const MARKER_COLORS = ["#33DD33", "#EE55EE"];
/** The nuclear stain's brightness multiplier, chosen so that nuclei are visible without obscuring the markers. */
const NUCLEAR_BRIGHTNESS = 0.55;

/** Returns one side length in pixels for all crops, so that they share a scale bar. */
export function computeCropSideLength(changes: readonly LabelChange[], images: readonly Image[]): number {
  const diameter = 2 * Math.sqrt(Math.max(...changes.map(({ area }) => area)) / Math.PI);
  return Math.min(
    Math.max(Math.round(CROP_CELL_DIAMETERS * diameter), 12),
    ...images.flatMap(({ width, height }) => [width, height]),
  );
}

function createCenteredCrop({ x, y }: LabelChange, side: number, { width, height }: Image): Window {
  const computeStart = (center: number, length: number) =>
    Math.min(Math.max(Math.round(center - side / 2), 0), length - side);
  return { x: computeStart(x, width), y: computeStart(y, height), width: side, height: side };
}

function traceCellOutline(mask: Mask, cell: number, crop: Window): string {
  return traceLabelBorders(
    labelsInWindow(mask, crop).map((label) => Number(label === cell)),
    crop.width,
    crop.height,
  );
}

const formatIntensity = (value: number) => String(Number(value.toPrecision(2)));

/** Returns a tile that shows the markers of one relabeled cell, with its outlines before and after the perturbation. */
export function createLabelChangeTile(
  change: LabelChange,
  { image, panel, before, after }: { image: Image; panel?: Panel; before: Mask; after: Mask },
  side: number,
): Tile {
  assertSameSize({ image, mask: before, "perturbed mask": after });
  const crop = createCenteredCrop(change, side, image);
  const channels = matchPanel(image, panel);
  const readChannel = (index?: number) =>
    index === undefined ? new Float64Array(side * side) : readContrastStretchedChannel(image, index, crop).values;
  const [green, magenta = readChannel()] = change.markers.map(({ marker }) => {
    const channel = channels.find(({ name }) => name === marker);
    if (channel) return readChannel(channel.index);
    throw new InputError(
      `The image has no channel "${marker}". ${suggest(
        marker,
        channels.map(({ name }) => name),
      )}`,
    );
  });
  const nuclear = readChannel(channels.find(({ role }) => role === "nuclear")?.index);
  return {
    title: `${change.from} → ${change.to}`,
    brightness: [magenta, green, magenta.map((value, pixel) => Math.max(value, NUCLEAR_BRIGHTNESS * nuclear[pixel]))],
    keys: change.markers.map(({ marker, before, after }, index) => [
      `${marker} ${formatIntensity(before)}→${formatIntensity(after)}`,
      MARKER_COLORS[index],
    ]),
    outlines: [
      { path: traceMaskOutlines(before, crop), color: "#999999", width: 0.35 },
      { path: traceCellOutline(before, change.cell, crop), color: "#FFFFFF", width: 1.3 },
      { path: traceCellOutline(after, change.cell, crop), color: "#FFBB22", width: 1 },
    ],
  };
}
