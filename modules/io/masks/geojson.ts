import { formatCount } from "../../../engine/common/format.ts";
import { InputError } from "../../../engine/module/index.ts";
import { addMaskNotes, type Mask } from "../../data/mask.ts";
import type { FileFormat } from "../file-format.ts";
import {
  forEachFeature,
  getClassName,
  getObjectType,
  hasJsonSignature,
  parseGeometry,
} from "../geojson/read-features.ts";
import type { PathFragment } from "../path-fragment.ts";
import { type Compartment, NUCLEI_REMEDY, takeCompartment } from "./compartment.ts";
import { OutlineSet, takePixelSize } from "./outline-set.ts";

/**
 * QuPath object types that can represent cells, in order of precedence. Only the first of these types that a file
 * contains is used, because objects of the later types enclose its objects.
 */
const OBJECT_TYPES: readonly unknown[] = ["cell", "detection", "annotation"];

interface FeatureSummary {
  readonly name: unknown;
  readonly position: number;
  /** The compartment that the outline represents, if the file specifies it. */
  readonly compartment?: Compartment;
}

/** Returns the compartment for the class names with which InstanSeg distinguishes its nuclei from its cells. */
function parseCompartmentClass(className: unknown): Compartment | undefined {
  if (typeof className !== "string") return undefined;
  if (/^nucle(us|i)$/i.test(className)) return "nuclei";
  return /^(whole.?)?cells?$/i.test(className) ? "cells" : undefined;
}

function readGeoJsonMask(path: string, fragment: PathFragment): Mask {
  const pixelSize = takePixelSize(fragment);
  const requiresNuclei = takeCompartment(fragment) === "nuclei";
  const setsByType = OBJECT_TYPES.map(() => new OutlineSet<FeatureSummary>(path, "feature", pixelSize));
  let position = 0;
  const featureCount = forEachFeature(path, (feature) => {
    position++;
    const nucleus = requiresNuclei ? feature.nucleusGeometry : undefined;
    const geometry = nucleus ?? feature.geometry;
    const outlines = setsByType[OBJECT_TYPES.indexOf(getObjectType(feature) ?? "detection")];
    const areas = outlines && geometry ? parseGeometry(geometry).filter(({ kind }) => kind === "area") : [];
    const compartment = nucleus ? "nuclei" : parseCompartmentClass(getClassName(feature));
    if (areas.length > 0) outlines.add({ name: feature.properties?.name, position, compartment }, areas);
  });
  const outlines = setsByType.find((set) => set.listSources().length > 0);
  if (!outlines) throw new InputError(`${path} has no polygons. In QuPath, export the cells as GeoJSON.`);
  const features = outlines.listSources();
  const nucleusCount = features.filter(({ compartment }) => compartment === "nuclei").length;
  if (requiresNuclei && nucleusCount === 0) {
    throw new InputError(
      `${path} has no nuclei: no feature has a nucleusGeometry or the class Nuclei. Remove objects=nuclei from its path.`,
    );
  }
  const skipsNuclei =
    !requiresNuclei && nucleusCount > 0 && features.some(({ compartment }) => compartment === "cells");
  const skippedCount = featureCount - features.length;
  return addMaskNotes(
    outlines.buildMask(({ compartment }) => (compartment === "nuclei" ? !skipsNuclei : !requiresNuclei)),
    skipsNuclei && `Read the cells, and skipped ${formatCount(nucleusCount, "outline")} of nuclei. ${NUCLEI_REMEDY}`,
    skippedCount > 0 &&
      `Read the polygons of type ${OBJECT_TYPES[setsByType.indexOf(outlines)]}, and skipped ${formatCount(skippedCount, "other feature")}.`,
  );
}

export const GEOJSON_MASK_FORMAT: FileFormat<Mask> = {
  name: "GeoJSON",
  matchesSignature: hasJsonSignature,
  open: readGeoJsonMask,
};
