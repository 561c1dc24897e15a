import { defineModule, many, optional } from "../../../../engine/module/index.ts";
import { isMask, resolveOutlineSource } from "../../../compare/outlines.ts";
import { assertSameSize } from "../../../data/dimension-checks.ts";
import type { Window } from "../../../data/image.ts";
import { labelsInWindow, type Mask } from "../../../data/mask.ts";
import { loadNamedMasks } from "../../../masks/named-masks.ts";
import { selectCropWindow } from "../../../plot/pictures/crop.ts";
import { image } from "../../../ports/image.type.ts";
import { mask } from "../../../ports/mask.type.ts";
import { panel } from "../../../ports/panel.type.ts";
import { picture } from "../../../ports/picture.type.ts";
import { compositeStains, YELLOW } from "./composite.ts";
import { drawCropTiles, hasCells, miriamCropParams, selectTileColumnCount } from "./crops.ts";
import { createMaskOutline, STAIN_BRIGHTNESS_FACTOR } from "./stages.ts";

/**
 * Returns the outline of `reference` in `crop`. A border image is drawn pixel by pixel, because tracing would draw both
 * sides of each border.
 */
function createReferenceOutline(reference: Mask, crop: Window) {
  if (isMask(resolveOutlineSource(reference))) return createMaskOutline(reference, crop, YELLOW, 0.5);
  const subpaths = Array.from(labelsInWindow(reference, crop), (label, pixel) =>
    label === 0 ? "" : `M${(pixel % crop.width) + 0.5} ${Math.floor(pixel / crop.width) + 0.5}h.01`,
  );
  return { path: subpaths.join(""), color: YELLOW, width: 0.8 };
}

export default defineModule({
  name: "draw-methods",
  summary: "Draws several segmentations side by side, over one crop of the membrane and nuclear stains.",
  inputs: { image, panel: optional(panel), masks: many(mask), reference: optional(mask), leave_out: optional(image) },
  params: miriamCropParams,
  outputs: { picture },
  async run({ image, panel, masks, reference, leave_out, cells_across, pixel_size }) {
    assertSameSize({ image, reference, leave_out });
    const methods = await loadNamedMasks(masks, { image });
    const crop = selectCropWindow(methods[0].mask, cells_across, leave_out);
    const { brightness } = compositeStains(image, panel, crop, STAIN_BRIGHTNESS_FACTOR);
    const tiles = [
      ...(reference ? [{ title: "Reference", brightness, outlines: [createReferenceOutline(reference, crop)] }] : []),
      ...methods.filter(hasCells).map(({ name, mask }) => ({
        title: name,
        brightness,
        outlines: [createMaskOutline(mask, crop, YELLOW, 0.5)],
      })),
    ];
    return {
      picture: await drawCropTiles(tiles, crop, selectTileColumnCount(tiles.length), pixel_size ?? image.pixelSize),
    };
  },
});
