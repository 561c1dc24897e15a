import { defineType } from "../../engine/module/index.ts";
import { getImageHeader, type Image, type ImageHeader } from "../data/image.ts";
import { validateImage } from "../data/validate-image.ts";
import { openImage } from "../io/open-image.ts";
import { writeTiff } from "../io/tiff/write.ts";

/** The port type of `Image` values. It opens files lazily, and writes OME-TIFF. Its sketch is the image's header. */
export const image = defineType<Image, ImageHeader>({
  name: "image",
  summary:
    "Channels of pixels: a TIFF stack, a directory with one TIFF for each channel, OME-Zarr, PNG, or IMC .mcd or .txt.",
  containers: true,
  sketch: getImageHeader,
  inPlace: { open: openImage, save: writeTiff },
  write: { ".tiff": writeTiff, ".tif": writeTiff },
  validate: validateImage,
});
