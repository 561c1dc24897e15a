import { indexRunsByCell } from "../../data/cell-runs.ts";
import { type Polygon, type PolygonRing, tracePolygons } from "../../data/mask-polygons.ts";
import type { Outlines } from "../../data/outlines.ts";
import { type TextWriter, toByteString, writeTextFile } from "../text-writer.ts";

/** Writes a closed ring, whose last position repeats the first. */
function writeRing(writer: TextWriter, ring: PolygonRing): void {
  for (let index = 0; index <= ring.length; index += 2) {
    const offset = index < ring.length ? index : 0;
    writer.write(index === 0 ? "[[" : "],[");
    writer.writeNumber(ring[offset]);
    writer.write(",");
    writer.writeNumber(ring[offset + 1]);
  }
  writer.write("]]");
}

function writeGeometry(writer: TextWriter, polygons: readonly Polygon[]): void {
  const isSingle = polygons.length === 1;
  writer.write(isSingle ? '{"type":"Polygon","coordinates":' : '{"type":"MultiPolygon","coordinates":[');
  for (const rings of polygons) {
    for (const ring of rings) {
      writer.write(ring !== rings[0] ? "," : rings === polygons[0] ? "[" : ",[");
      writeRing(writer, ring);
    }
    writer.write("]");
  }
  writer.write(isSingle ? "}" : "]}");
}

function createPropertiesWriter(writer: TextWriter, { mask, classes, measurements }: Outlines): (cell: number) => void {
  const classTexts =
    classes?.levels.map((name) => name && toByteString(`,"classification":${JSON.stringify({ name })}`)) ?? [];
  const keys = measurements.map(({ name }) => toByteString(`${JSON.stringify(name)}:`));
  return (cell) => {
    writer.write('{"objectType":"cell","name":"');
    writer.writeNumber(mask.labels[cell]);
    writer.write('"');
    if (classes) writer.write(classTexts[classes.codes[cell]]);
    writer.write(',"measurements":{');
    for (let column = 0, writtenCount = 0; column < keys.length; column++) {
      const value = measurements[column].values[cell];
      if (!Number.isFinite(value)) continue;
      if (writtenCount++ > 0) writer.write(",");
      writer.write(keys[column]);
      writer.writeNumber(value);
    }
    writer.write("}}");
  };
}

function writeFeatures(writer: TextWriter, outlines: Outlines): void {
  const cellCount = outlines.mask.labels.length;
  const getCellRuns = indexRunsByCell(outlines.mask);
  const writeProperties = createPropertiesWriter(writer, outlines);
  writer.write('{"type":"FeatureCollection","features":[\n');
  for (let cell = 0; cell < cellCount; cell++) {
    writer.write('{"type":"Feature","geometry":');
    writeGeometry(writer, tracePolygons(getCellRuns(cell)));
    writer.write(',"properties":');
    writeProperties(cell);
    writer.write(cell + 1 < cellCount ? "},\n" : "}\n");
  }
  writer.write("]}\n");
}

/**
 * Writes cell outlines as GeoJSON for QuPath. Each label is stored as the feature's name, because QuPath requires ids
 * to be UUIDs.
 */
export const writeGeoJson = (outlines: Outlines, path: string) =>
  writeTextFile(path, (writer) => writeFeatures(writer, outlines));
