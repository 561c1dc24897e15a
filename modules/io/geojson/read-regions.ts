import { InputError } from "../../../engine/module/index.ts";
import { fillPolygon, mergeRuns, type PixelRun } from "../../data/rasterize.ts";
import type { Regions } from "../../data/regions.ts";
import type { FileFormat } from "../file-format.ts";
import { forEachFeature, getObjectType, hasJsonSignature, parseGeometry } from "./read-features.ts";

/** Maximum summed height of all polygon edges, in pixels. It bounds the number of runs. */
const MAX_EDGE_HEIGHT = 10_000_000;

/** Reads the union of a file's polygons. QuPath's detections and cells are skipped. */
function readRegions(path: string): Regions {
  const runs: PixelRun[] = [];
  let edgeHeight = 0;
  let regionCount = 0;
  const featureCount = forEachFeature(path, (feature) => {
    if (!feature.geometry || (getObjectType(feature) ?? "annotation") !== "annotation") return;
    regionCount++;
    for (const { kind, paths } of parseGeometry(feature.geometry)) {
      if (kind === "line") throw new InputError("is a point or a line, which has no area. Draw a polygon instead.");
      for (const ring of paths)
        for (const [index, [, y]] of ring.entries()) edgeHeight += Math.abs(y - ring[(index + 1) % ring.length][1]);
      if (edgeHeight > MAX_EDGE_HEIGHT)
        throw new InputError("exceeds the limit of 10 million pixels of outline. Draw simpler regions.");
      for (const run of fillPolygon(paths).runs) runs.push(run);
    }
  });
  if (featureCount > 0 && regionCount === 0)
    throw new InputError(`${path} has no annotation with an outline. Export the regions as GeoJSON polygons.`);
  return { runs: Int32Array.from(mergeRuns(runs).flat()) };
}

export const GEOJSON_REGIONS_FORMAT: FileFormat<Regions> = {
  name: "GeoJSON",
  matchesSignature: hasJsonSignature,
  open: readRegions,
};
