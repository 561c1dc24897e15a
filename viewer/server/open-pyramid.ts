import { InputError } from "../../engine/common/errors.ts";
import type { Image } from "../../modules/data/image.ts";
import { openImage } from "../../modules/io/open-image.ts";
import { LruCache } from "../shared/lru-cache.ts";

const MAX_OPEN_IMAGES = 4;
const pyramids = new LruCache<Image[]>(MAX_OPEN_IMAGES, () => 1);

function openLevels(image: Image): Image[] {
  try {
    return image.openPyramidLevels?.() ?? [];
  } catch (error) {
    // No analysis reads the reduced levels, so a file whose levels are damaged is shown from its full resolution.
    if (error instanceof InputError) return [];
    throw error;
  }
}

/** Returns the image at `path`, followed by its pyramid levels. The file is opened again when `version` changes. */
export function openPyramid(path: string, version: string): Promise<Image[]> {
  return pyramids.getOrLoad(JSON.stringify([path, version]), async () => {
    const image = openImage(path);
    return [image, ...openLevels(image)];
  });
}
