import { imageFromPlanes } from "../../../modules/data/image.ts";
import { createSquareGridMask } from "../masks/fixtures.ts";

/** A 42 by 42 pixel mask with 36 cells of 36 pixels each. */
export const CELL_MASK = createSquareGridMask(6);

/** Creates an image whose channel c varies from c to c + 10. A channel named "blank" or "dead" is all zeros. */
export function createStackImage(channels: string[], side = 42, pixelSize?: number) {
  const planes = channels.map((name, channel) =>
    new Float32Array(side * side).map((_, index) =>
      /^(blank|dead)$/.test(name) ? 0 : channel + ((index * (channel + 3)) % 11),
    ),
  );
  return imageFromPlanes({ width: side, height: side, channels, pixelSize }, planes);
}

export const STACK_IMAGE = createStackImage(["DAPI", "CD3", "CD20"]);
export const PLANE_IMAGE = createStackImage(["channel_1"]);
