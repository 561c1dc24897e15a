import { PIXEL_CLASSES, type PixelClass } from "../../../modules/data/classifier.ts";
import type { Image } from "../../../modules/data/image.ts";
import type { Mask } from "../../../modules/data/mask.ts";
import { maskFromLabels } from "../../../modules/data/mask-builder.ts";
import { readRegionPlane, toLabelPlane } from "../../../modules/segment/planes.ts";

/** Simulates a user's annotations: horizontal lines across `sample`, with each pixel labeled by its true class. */
export function createScribbleAnnotations(sample: { mask: Mask; nuclei: Mask; epithelium: Image }): Mask {
  const { width } = sample.mask;
  const [cells, nuclei, epithelium] = [
    toLabelPlane(sample.mask),
    toLabelPlane(sample.nuclei),
    readRegionPlane(sample.epithelium),
  ];
  const isBorder = (pixel: number) => [1, -1, width, -width].some((offset) => cells[pixel + offset] !== cells[pixel]);
  const getPixelClass = (pixel: number): PixelClass | undefined => {
    const row = Math.floor(pixel / width) % 16;
    if (row === 12) return epithelium[pixel] ? "epithelium" : "stroma";
    if (row !== 4) return undefined;
    if (isBorder(pixel)) return "membrane";
    if (nuclei[pixel]) return "nucleus";
    return cells[pixel] ? "cytoplasm" : "background";
  };
  const labels = cells.map((_, pixel) => PIXEL_CLASSES.indexOf(getPixelClass(pixel) as PixelClass) + 1);
  return maskFromLabels(labels, width);
}
