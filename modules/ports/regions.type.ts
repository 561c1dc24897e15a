import { defineType } from "../../engine/module/index.ts";
import type { Regions } from "../data/regions.ts";
import { detectFormatAndOpen } from "../io/file-format.ts";
import { GEOJSON_REGIONS_FORMAT } from "../io/geojson/read-regions.ts";

export const regions = defineType<Regions>({
  name: "regions",
  summary: "Regions of an image, as GeoJSON polygons in pixels.",
  read: (path) => detectFormatAndOpen([GEOJSON_REGIONS_FORMAT], path, "regions"),
});
