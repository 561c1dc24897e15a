import { defineModule, InputError, many, optional, Type } from "../../../engine/module/index.ts";
import { assertSameSize } from "../../data/dimension-checks.ts";
import { matchPanel } from "../../data/panel-match.ts";
import { tableFromRecords } from "../../data/table.ts";
import { image } from "../../ports/image.type.ts";
import { mask } from "../../ports/mask.type.ts";
import { panel } from "../../ports/panel.type.ts";
import { picture } from "../../ports/picture.type.ts";
import { readContrastStretchedChannel, selectCropWindow } from "./crop.ts";
import { traceMaskOutlines } from "./outline.ts";
import { cropParams, drawTiles, type Tile } from "./tiles.ts";

const DEFAULT_OUTLINE_COLOR = "#66CCEE";
/** The stain's brightness multiplier, chosen so that both dark and white outlines are visible over the stain. */
const BACKGROUND_BRIGHTNESS = 0.55;

export default defineModule({
  name: "draw-outlines",
  summary: "Draws a reference mask and other masks side by side, over one crop of the nuclear stain.",
  inputs: { image, panel: optional(panel), reference: mask, masks: many(mask) },
  params: {
    ...cropParams,
    label: Type.Optional(
      Type.String({ description: "Each mask's title, with {axis} for the value of a gathered axis." }),
    ),
    colors: Type.Record(
      Type.String(),
      Type.String({ pattern: "^#[0-9a-fA-F]{6}$", description: "A hexadecimal color, such as #4477AA." }),
      {
        default: {},
        description: "Outline colors, keyed by the value of the gathered axis.",
      },
    ),
  },
  outputs: { picture },
  async run({ image, panel, reference, masks, cells_across, pixel_size, label, colors }) {
    assertSameSize({ reference, image });
    const channels = matchPanel(image, panel);
    const stain = channels.find(({ role }) => role === "nuclear") ?? channels[0];
    if (!stain) throw new InputError("The panel ignores every channel.");
    const crop = selectCropWindow(reference, cells_across);
    const brightness = readContrastStretchedChannel(image, stain.index, crop).values.map(
      (value) => BACKGROUND_BRIGHTNESS * value,
    );
    const referenceOutline = { path: traceMaskOutlines(reference, crop), color: "#FFFFFF", width: 0.5 };
    const tiles: Tile[] = [
      { title: `Reference, on ${stain.name}`, brightness, outlines: [{ ...referenceOutline, width: 0.8 }] },
    ];
    for (const [index, { at: coordinates, load }] of masks.entries()) {
      const comparedMask = await load();
      assertSameSize({ mask: comparedMask, image });
      const defaultTitle = coordinates.map((coordinate) => coordinate.join(" ")).join(", ") || `Mask ${index + 1}`;
      const title =
        label === undefined
          ? defaultTitle
          : coordinates.reduce((text, [axis, value]) => text.split(`{${axis}}`).join(`${value}`), label);
      const color = new Map(Object.entries(colors)).get(`${coordinates[0]?.[1]}`) ?? DEFAULT_OUTLINE_COLOR;
      tiles.push({
        title,
        brightness,
        outlines: [referenceOutline, { path: traceMaskOutlines(comparedMask, crop), color, width: 1.1 }],
      });
    }
    const drawing = await drawTiles(tiles, crop, Math.min(Math.max(tiles.length, 4), 6), pixel_size ?? image.pixelSize);
    return {
      picture: {
        ...drawing,
        data: tableFromRecords(tiles.map(({ title }) => ({ tile: title, channel: stain.name, ...crop }))),
      },
    };
  },
});
