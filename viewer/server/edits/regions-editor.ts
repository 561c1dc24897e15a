import { writeFileSync } from "node:fs";
import type { Point } from "../../../modules/data/annotations.ts";
import { forEachFeature, getObjectType, parseGeometry } from "../../../modules/io/geojson/read-features.ts";
import type { EditableFile, ProjectFiles } from "./project-files.ts";
import { getFileVersion } from "./save-file.ts";
import { SheetFileColumn } from "./sheet-column.ts";

/** A polygon in full-resolution pixels: its exterior ring, followed by its holes. */
export type RegionPolygon = readonly (readonly Point[])[];

function readPolygons(path: string): RegionPolygon[] {
  const polygons: RegionPolygon[] = [];
  forEachFeature(path, (feature) => {
    if (!feature.geometry || (getObjectType(feature) ?? "annotation") !== "annotation") return;
    for (const { kind, paths } of parseGeometry(feature.geometry)) if (kind === "area") polygons.push(paths);
  });
  return polygons;
}

function formatRegions(polygons: readonly RegionPolygon[]): string {
  const closeRing = (ring: readonly Point[]) => (String(ring[0]) === String(ring.at(-1)) ? ring : [...ring, ring[0]]);
  const features = polygons.map((rings) => ({
    type: "Feature",
    geometry: { type: "Polygon", coordinates: rings.map(closeRing) },
    properties: { objectType: "annotation", classification: { name: "Exclude" } },
  }));
  return `${JSON.stringify({ type: "FeatureCollection", features })}\n`;
}

/** Edits the regions of each sample whose cells are excluded from the analysis. */
export class RegionsEditor {
  readonly column: SheetFileColumn;
  private readonly files: ProjectFiles;

  constructor(files: ProjectFiles) {
    this.files = files;
    this.column = new SheetFileColumn(files, "exclude");
  }

  async load(sample: string): Promise<EditableFile<RegionPolygon[]>> {
    const { sourcePath, targetPath } = await this.column.findFiles(sample);
    const version = getFileVersion(targetPath);
    return {
      path: this.files.formatRelativePath(targetPath),
      version,
      contents: sourcePath ? readPolygons(sourcePath) : [],
    };
  }

  save(sample: string, polygons: readonly RegionPolygon[], version: string): Promise<void> {
    return this.column.save(sample, version, (path) => writeFileSync(path, formatRegions(polygons)));
  }
}
