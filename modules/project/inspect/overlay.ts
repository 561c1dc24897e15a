import { InputError, suggest } from "../../../engine/module/index.ts";
import { assertSameSize } from "../../data/dimension-checks.ts";
import type { Image } from "../../data/image.ts";
import type { Mask } from "../../data/mask.ts";
import { assertHasCells } from "../../data/mask-validation.ts";
import { matchPanel, type PanelChannel } from "../../data/panel-match.ts";
import type { Picture } from "../../data/picture.ts";
import { readContrastStretchedChannel, selectCropWindow } from "../../plot/pictures/crop.ts";
import { traceMaskOutlines } from "../../plot/pictures/outline.ts";
import { drawTiles } from "../../plot/pictures/tiles.ts";
import { inferPanel } from "../infer-panel.ts";

const CELLS_PER_CROP_SIDE = 15;
/**
 * Maximum side length of the crop, in pixels. Without this limit, the crop for an invalid mask, such as a binary mask,
 * would cover the whole slide.
 */
const MAX_CROP_SIDE = 1024;
/** RGB channel colors that remain distinguishable with common color vision deficiencies and under white outlines. */
const CHANNEL_COLORS = [
  [0.15, 0.45, 1],
  [1, 0.55, 0],
  [0, 0.7, 0.4],
];

const GRAY = [0.85, 0.85, 0.85];

const toHexColor = (color: number[]) =>
  `#${Buffer.from(color.map((component) => Math.round(255 * component))).toString("hex")}`;

/**
 * Returns the channels that `requestedNames` specifies. If `requestedNames` is empty, returns the first nuclear and the
 * first membrane channel, or the image's first channel if it has neither.
 */
function selectChannels(image: Image, requestedNames: readonly string[], panelFile?: string): PanelChannel[] {
  if (requestedNames.length > CHANNEL_COLORS.length)
    throw new InputError(`At most ${CHANNEL_COLORS.length} channels can be drawn at once.`);
  const availableChannels = [...matchPanel(image, { rows: inferPanel([image], panelFile) }), ...matchPanel(image)];
  const stains = ["nuclear", "membrane"].flatMap(
    (role) => availableChannels.find((candidate) => candidate.role === role) ?? [],
  );
  if (requestedNames.length === 0) return stains.length > 0 ? stains : availableChannels.slice(0, 1);
  return requestedNames.map((name) => {
    const channel = availableChannels.find((candidate) => candidate.name === name);
    if (channel) return channel;
    const names = availableChannels.map((candidate) => candidate.name);
    throw new InputError(`There is no channel "${name}". ${suggest(name, names)}`);
  });
}

/** Draws one crop of the image, first without outlines and then with each mask's outlines. */
export function drawOverlay(
  image: Image,
  masks: ReadonlyMap<string, Mask>,
  { channels = [], panelFile }: { channels?: readonly string[]; panelFile?: string },
): Promise<Picture> {
  for (const mask of masks.values()) assertSameSize({ mask, image });
  const [firstMask] = masks.values();
  assertHasCells(firstMask);
  const densestWindow = selectCropWindow(firstMask, CELLS_PER_CROP_SIDE);
  const side = Math.min(densestWindow.width, MAX_CROP_SIDE);
  const crop = { ...densestWindow, width: side, height: side };
  const selectedChannels = selectChannels(image, channels, panelFile);
  const colors = selectedChannels.length > 1 ? CHANNEL_COLORS : [GRAY];
  const planes = selectedChannels.map(({ index }) => readContrastStretchedChannel(image, index, crop).values);
  const brightness = [0, 1, 2].map((component) =>
    planes[0].map((_, pixel) =>
      Math.min(
        planes.reduce((sum, plane, index) => sum + plane[pixel] * colors[index][component], 0),
        1,
      ),
    ),
  );
  const keys = selectedChannels.map(({ name }, index) => [name, toHexColor(colors[index])] as const);
  const outlineTiles = Array.from(masks, ([title, mask]) => ({
    title,
    brightness,
    outlines: [
      { path: traceMaskOutlines(mask, crop), color: selectedChannels.length > 1 ? "#FFFFFF" : "#FFCC00", width: 0.6 },
    ],
  }));
  const imageTile = { title: `From x ${crop.x}, y ${crop.y}`, brightness, keys, outlines: [] };
  return drawTiles([imageTile, ...outlineTiles], crop, masks.size === 1 || masks.size === 3 ? 2 : 3, image.pixelSize);
}
