import { defineType, InputError } from "../../engine/module/index.ts";
import type { Annotations } from "../data/annotations.ts";
import { PIXEL_CLASSES } from "../data/classifier.ts";
import type { Mask } from "../data/mask.ts";
import { detectFormatAndOpen, type FileFormat } from "../io/file-format.ts";
import { GEOJSON_ANNOTATIONS_FORMAT } from "../io/geojson/read-annotations.ts";
import { NPY_MASK_FORMAT } from "../io/masks/npy.ts";
import { PNG_MASK_FORMAT } from "../io/png.ts";
import { TIFF_MASK_FORMAT } from "../io/tiff/mask.ts";

/** Adapts a mask format to read a label image of pixel classes. */
function toScribbleFormat(format: FileFormat<Mask>): FileFormat<Annotations> {
  const openScribbles: FileFormat<Annotations>["open"] = (path, part) => {
    const labels = format.open(path, part);
    const maxLabel = labels.labels.at(-1) ?? 0;
    if (maxLabel <= PIXEL_CLASSES.length) return { labels };
    const legend = PIXEL_CLASSES.map((name, index) => `${index + 1} ${name}`).join(", ");
    throw new InputError(
      `${path} has the value ${maxLabel}, and scribbles are 0 unmarked, ${legend}. If it is a mask of cells, pass it as a training mask.`,
    );
  };
  return { ...format, open: openScribbles };
}

export const annotations = defineType<Annotations>({
  name: "annotations",
  summary: "Pixels annotated by class: scribbles in a label image (TIFF, PNG or .npy), or QuPath GeoJSON.",
  read: (path) =>
    detectFormatAndOpen(
      [...[TIFF_MASK_FORMAT, PNG_MASK_FORMAT, NPY_MASK_FORMAT].map(toScribbleFormat), GEOJSON_ANNOTATIONS_FORMAT],
      path,
      "annotations",
    ),
});
