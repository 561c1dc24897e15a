import { defineModule, InputError, optional, suggest, Type } from "../../../engine/module/index.ts";
import { assertSameSize } from "../../data/dimension-checks.ts";
import { matchPanel, matchPanelSketch } from "../../data/panel-match.ts";
import { tableFromRecords } from "../../data/table.ts";
import { image } from "../../ports/image.type.ts";
import { mask } from "../../ports/mask.type.ts";
import { panel } from "../../ports/panel.type.ts";
import { picture } from "../../ports/picture.type.ts";
import { readContrastStretchedChannel, selectCropWindow } from "./crop.ts";
import { traceMaskOutlines } from "./outline.ts";
import { cropParams, drawTiles } from "./tiles.ts";

function assertChannelsExist(names: readonly string[], available: readonly string[]): void {
  const missing = names.find((name) => !available.includes(name));
  if (missing !== undefined) throw new InputError(`There is no channel "${missing}". ${suggest(missing, available)}`);
}

export default defineModule({
  name: "draw-markers",
  summary: "Draws one crop in each channel, with the cell outlines overlaid.",
  inputs: { image, panel: optional(panel), mask },
  params: {
    ...cropParams,
    channels: Type.Optional(
      Type.Array(Type.String(), {
        minItems: 1,
        description: "The channels to draw. Defaults to all channels that the panel does not ignore.",
      }),
    ),
  },
  outputs: { picture },
  check({ image, panel, channels = [] }) {
    const available = matchPanelSketch(image, panel)?.map(({ name }) => name);
    if (available) assertChannelsExist(channels, available);
  },
  async run({ image, panel, mask, cells_across, pixel_size, channels }) {
    assertSameSize({ mask, image });
    const available = new Map(matchPanel(image, panel).map(({ name, index }) => [name, index]));
    const crop = selectCropWindow(mask, cells_across);
    assertChannelsExist(channels ?? [], [...available.keys()]);
    const stretchedChannels = (channels ?? [...available.keys()]).map((name) => ({
      name,
      ...readContrastStretchedChannel(image, available.get(name) as number, crop),
    }));
    const outlines = [{ path: traceMaskOutlines(mask, crop), color: "#EE7733", width: 0.45 }];
    const tiles = stretchedChannels.map(({ name, values }) => ({ title: name, brightness: values, outlines }));
    const drawing = await drawTiles(
      tiles,
      crop,
      Math.min(Math.max(Math.ceil(Math.sqrt(1.3 * tiles.length)), 4), 7),
      pixel_size ?? image.pixelSize,
    );
    const data = tableFromRecords(
      stretchedChannels.map(({ name, low, high }) => ({ channel: name, black: low, white: high, ...crop })),
    );
    return { picture: { ...drawing, data } };
  },
});
