import { InputError, suggest } from "../../../engine/module/index.ts";
import type { AnnotationShape, Annotations } from "../../data/annotations.ts";
import { PIXEL_CLASSES, type PixelClass } from "../../data/classifier.ts";
import type { FileFormat } from "../file-format.ts";
import {
  forEachFeature,
  type GeoJsonObject,
  getClassName,
  getObjectType,
  hasJsonSignature,
  parseGeometry,
} from "./read-features.ts";

const CLASS_ALIASES = new Map<string, PixelClass>([
  ...PIXEL_CLASSES.map((name) => [name, name] as const),
  ["membranes", "membrane"],
  ["nuclei", "nucleus"],
  ["stromal_nuclei", "stromal_nucleus"],
  ["tumor", "tumour"],
]);

const findPixelClass = (name: unknown) =>
  CLASS_ALIASES.get(
    String(name)
      .trim()
      .toLowerCase()
      .replace(/[\s-]+/g, "_"),
  );

/**
 * Returns a feature's pixel class. Returns undefined for detections, unclassified shapes, and QuPath's ignored classes,
 * whose names end in `*`.
 */
function getFeatureClass(feature: GeoJsonObject): PixelClass | undefined {
  if ((getObjectType(feature) ?? "annotation") !== "annotation") return undefined;
  const className = getClassName(feature);
  if (className === undefined) return findPixelClass(feature.properties?.name);
  const [baseName] = String(className).split(":");
  const pixelClass = findPixelClass(baseName);
  if (pixelClass || baseName.endsWith("*")) return pixelClass;
  throw new InputError(`has the class "${baseName}", which is not a pixel class. ${suggest(baseName, PIXEL_CLASSES)}`);
}

function readAnnotations(path: string): Annotations {
  const shapes: AnnotationShape[] = [];
  const featureCount = forEachFeature(path, (feature) => {
    const name = getFeatureClass(feature);
    if (name && feature.geometry) for (const shape of parseGeometry(feature.geometry)) shapes.push({ name, ...shape });
  });
  if (shapes.length > 0 || featureCount === 0) return { shapes };
  throw new InputError(
    `${path} has no annotation with a class. In QuPath, assign each annotation one of these classes: ${PIXEL_CLASSES.join(", ")}.`,
  );
}

export const GEOJSON_ANNOTATIONS_FORMAT: FileFormat<Annotations> = {
  name: "GeoJSON",
  matchesSignature: hasJsonSignature,
  open: readAnnotations,
};
