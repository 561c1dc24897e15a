import { defineModule, Type } from "../../engine/module/index.ts";
import type { Image } from "../data/image.ts";
import { MaskBuilder, maskFromLabels } from "../data/mask-builder.ts";
import type { PixelScale } from "../data/pixel-scale.ts";
import { pixelSizeParam, requirePixelScale } from "../data/pixel-scale.ts";
import { dilate } from "../morphology/disk.ts";
import { filterLabelsByOverlap, renumberLabels } from "../morphology/labels.ts";
import { invertPlane } from "../morphology/plane.ts";
import { computeWatershed } from "../morphology/watershed.ts";
import { image } from "../ports/image.type.ts";
import { mask } from "../ports/mask.type.ts";
import { assertSegmentableSizes, readRegionPlane } from "./planes.ts";
import { findNuclei } from "./regions/nuclei.ts";

const DILATION_RADIUS = 3;

/** Labels the nuclei that lie mostly in `stroma`, each expanded by `DILATION_RADIUS` within `stroma`. */
function segmentStromalCells(maps: Image, stroma: Uint8Array, threshold: number, scale: PixelScale): Uint32Array {
  const { width } = maps;
  const mapName = maps.channels.includes("stromal_nucleus") ? "stromal_nucleus" : "nucleus";
  const seeds = filterLabelsByOverlap(findNuclei(maps, scale, { mapName, threshold, shouldSplit: true }), stroma, 0.5);
  const allowed = dilate(seeds, width, Math.max(scale.length(DILATION_RADIUS), 1));
  for (let pixel = 0; pixel < seeds.length; pixel++) if (stroma[pixel] === 0) allowed[pixel] = seeds[pixel] = 0;
  return renumberLabels(computeWatershed(seeds, new Uint8Array(seeds.length), allowed, width));
}

export default defineModule({
  name: "stromal-cells",
  summary: "Finds the cells outside the epithelium, as nuclei with a thin rim. With no epithelium class it finds none.",
  inputs: { probabilities: image, limit: image },
  params: {
    pixel_size: pixelSizeParam,
    threshold: Type.Number({
      minimum: 0,
      maximum: 1,
      default: 0.6,
      description: "A pixel is nucleus above this probability, in the `stromal_nucleus` map or else in `nucleus`.",
    }),
  },
  outputs: { mask },
  run({ probabilities, limit, pixel_size, threshold }) {
    assertSegmentableSizes({ probabilities, limit });
    if (!probabilities.channels.includes("epithelium")) {
      const empty = new MaskBuilder(limit.width);
      for (let y = 0; y < limit.height; y++) empty.endRow();
      return { mask: empty.finish() };
    }
    const scale = requirePixelScale(pixel_size, probabilities, limit);
    const cells = segmentStromalCells(probabilities, invertPlane(readRegionPlane(limit)), threshold, scale);
    return { mask: maskFromLabels(cells, limit.width) };
  },
});
