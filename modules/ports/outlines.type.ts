import { defineType } from "../../engine/module/index.ts";
import type { Outlines } from "../data/outlines.ts";
import { writeGeoJson } from "../io/geojson/write-outlines.ts";

export const outlines = defineType<Outlines>({
  name: "outlines",
  summary: "Cells as polygons, with their types and measurements, for QuPath.",
  write: { ".geojson": writeGeoJson },
});
