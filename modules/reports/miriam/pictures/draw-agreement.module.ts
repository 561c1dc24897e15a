import { defineModule, many, optional, Type } from "../../../../engine/module/index.ts";
import {
  dilateBySquare,
  findBorderPixels,
  isMask,
  type OutlineSource,
  resolveOutlineSource,
} from "../../../compare/outlines.ts";
import { assertSameSize } from "../../../data/dimension-checks.ts";
import { loadNamedMasks } from "../../../masks/named-masks.ts";
import { selectCropWindow } from "../../../plot/pictures/crop.ts";
import { image } from "../../../ports/image.type.ts";
import { mask } from "../../../ports/mask.type.ts";
import { picture } from "../../../ports/picture.type.ts";
import { cropToWindow as cropPlane } from "../../../segment/resegment/cell-patch.ts";
import { blendLayersAdditively, LIME, MAGENTA, WHITE } from "./composite.ts";
import { drawCropTiles, hasCells, miriamCropParams, selectTileColumnCount } from "./crops.ts";

export default defineModule({
  name: "draw-agreement",
  summary: "Draws where the borders of each mask agree with a reference's, on one crop.",
  inputs: { image, reference: mask, masks: many(mask), leave_out: optional(image) },
  params: {
    ...miriamCropParams,
    dilation: Type.Integer({
      minimum: 1,
      maximum: 99,
      default: 5,
      description: "Side of the square that dilates the borders, in pixels, as in compare-borders.",
    }),
  },
  outputs: { picture },
  async run({ image, reference, masks, leave_out, cells_across, pixel_size, dilation }) {
    assertSameSize({ image, reference, leave_out });
    const methods = await loadNamedMasks(masks, { image });
    const referenceOutlines = resolveOutlineSource(reference);
    const crop = selectCropWindow(
      isMask(referenceOutlines) ? referenceOutlines : methods[0].mask,
      cells_across,
      leave_out,
    );
    const dilateBorders = (outlines: OutlineSource) => {
      const band = findBorderPixels(outlines, { ...crop, x: 0, width: image.width });
      return cropPlane(dilateBySquare(band, image.width, dilation), image.width, { ...crop, y: 0 });
    };
    const referenceBorders = dilateBorders(referenceOutlines);
    const tiles = methods.filter(hasCells).map(({ name, mask }) => ({
      title: `Reference and ${name}`,
      outlines: [],
      ...blendLayersAdditively(
        ["Reference", MAGENTA, referenceBorders],
        [name, LIME, dilateBorders(mask)],
        ["Both", WHITE, referenceBorders.map(() => 0)],
      ),
    }));
    const columnCount = selectTileColumnCount(tiles.length, 4);
    return { picture: await drawCropTiles(tiles, crop, columnCount, pixel_size ?? image.pixelSize) };
  },
});
