import { closeSync, openSync, readSync } from "node:fs";
import { InputError } from "../../../engine/module/index.ts";
import type { AnnotationShape, Point } from "../../data/annotations.ts";
import { MAX_IMAGE_SIDE } from "../../data/image.ts";

const BLOCK_BYTES = 1 << 20;
const MAX_DEPTH = 32;
const MAX_FEATURE_BYTES = 1 << 26;
const [QUOTE, BACKSLASH, OPEN_BRACKET, CLOSE_BRACKET, OPEN_BRACE, CLOSE_BRACE] = Buffer.from('"\\[]{}');
const FEATURE_ARRAY_PATTERN = /^\s*\[$|"(features|geometries)"\s*:\s*\[$/;
/** Matches a string, or a non-finite number as Python and QuPath write it, which standard JSON does not allow. */
const STRING_OR_NON_FINITE_PATTERN = /("[^"\\]*(?:\\.[^"\\]*)*"?)|-?(?:NaN|Infinity)/g;
/** The object types for the values that QuPath 0.2 stores in a feature's `id`. */
const OBJECT_TYPE_BY_ID = new Map<unknown, string>([
  ["PathCellObject", "cell"],
  ["PathDetectionObject", "detection"],
  ["PathAnnotationObject", "annotation"],
]);

/** The members of a GeoJSON object that segflow reads. None of them has been validated. */
export interface GeoJsonObject {
  readonly type?: unknown;
  readonly id?: unknown;
  /** The cell number, which Baysor stores in each member of a GeometryCollection. */
  readonly cell?: unknown;
  readonly features?: unknown;
  readonly nucleusGeometry?: GeoJsonObject | null;
  readonly geometry?: GeoJsonObject | null;
  readonly geometries?: unknown;
  readonly coordinates?: unknown;
  readonly properties?: {
    readonly name?: unknown;
    readonly objectType?: unknown;
    readonly object_type?: unknown;
    readonly classification?: string | { readonly name?: unknown; readonly names?: readonly unknown[] } | null;
  } | null;
}

export const hasJsonSignature = (start: Buffer): boolean => /^\s*[[{]/.test(start.toString());

/** Returns a feature's QuPath object type. InstanSeg and older versions of QuPath store it in other members. */
export const getObjectType = ({ id, properties }: GeoJsonObject): unknown =>
  properties?.objectType ?? properties?.object_type ?? OBJECT_TYPE_BY_ID.get(id);

export function getClassName({ properties }: GeoJsonObject): unknown {
  const classification = properties?.classification;
  return typeof classification === "string" ? classification : (classification?.name ?? classification?.names?.[0]);
}

const createJsonError = (path: string, cause: string) =>
  new InputError(`${path} is not valid JSON: ${cause}. Export it again as GeoJSON.`);

function parseJson(path: string, text: string): GeoJsonObject {
  const standardText = /NaN|Infinity/.test(text)
    ? text.replace(STRING_OR_NON_FINITE_PATTERN, (_, string) => string ?? "null")
    : text;
  try {
    return JSON.parse(standardText.trim());
  } catch (error) {
    throw createJsonError(path, (error as Error).message);
  }
}

/**
 * Extracts the text of each feature from a JSON document, one block at a time. `remainder` accumulates the text outside
 * the features, with the placeholder `0` for each feature.
 */
class FeatureSplitter {
  remainder = "";
  private pendingChunks: Buffer[] = [];
  private pendingBytes = 0;
  private depth = 0;
  /** Nesting depth of the elements of the feature array, or -1 outside that array. */
  private featureDepth = -1;
  private isInString = false;
  private isEscaped = false;
  private readonly path: string;

  constructor(path: string) {
    this.path = path;
  }

  splitBlock(block: Buffer): string[] {
    const features: string[] = [];
    let start = 0;
    const takeText = (end: number) => {
      const text = Buffer.concat([...this.pendingChunks.splice(0), block.subarray(start, end)]).toString();
      [start, this.pendingBytes] = [end, 0];
      return text;
    };
    let { depth, isInString, isEscaped } = this;
    for (let offset = 0; offset < block.length; offset++) {
      const byte = block[offset];
      if (isInString) {
        isInString = isEscaped || byte !== QUOTE;
        isEscaped = !isEscaped && byte === BACKSLASH;
      } else if (byte === QUOTE) isInString = true;
      else if (byte === OPEN_BRACKET || byte === OPEN_BRACE) {
        if (depth === this.featureDepth) this.remainder += `${takeText(offset).trim()}0`;
        else if (depth < 2 && byte === OPEN_BRACKET) {
          const prefix = takeText(offset + 1);
          this.remainder += prefix;
          if (FEATURE_ARRAY_PATTERN.test(prefix)) this.featureDepth = depth + 1;
        }
        if (++depth > MAX_DEPTH) throw createJsonError(this.path, `it is nested over ${MAX_DEPTH} deep`);
      } else if (byte === CLOSE_BRACKET || byte === CLOSE_BRACE) {
        if (--depth < 0) throw createJsonError(this.path, "a closing bracket is unmatched");
        if (depth === this.featureDepth) features.push(takeText(offset + 1));
        else if (depth < this.featureDepth) this.featureDepth = -1;
      }
    }
    Object.assign(this, { depth, isInString, isEscaped });
    this.pendingChunks.push(block.subarray(start));
    this.pendingBytes += block.length - start;
    if (Math.max(this.pendingBytes, this.remainder.length) > MAX_FEATURE_BYTES) {
      throw new InputError(`${this.path} has a feature of over 64 MiB, which is the limit.`);
    }
    return features;
  }

  finish(): string {
    if (this.depth > 0) throw createJsonError(this.path, "it is truncated");
    return this.remainder + Buffer.concat(this.pendingChunks).toString();
  }
}

/**
 * Calls `visit` for each feature of a FeatureCollection, a feature array or a single feature, and returns the feature
 * count. A geometry outside a feature is visited as a feature, as is each part of a top-level GeometryCollection or
 * MultiPolygon. Features are parsed one at a time, because a whole-slide file can exceed the maximum string length. The
 * message of an `InputError` from `visit` is prefixed with `path` and the 1-based feature number.
 */
export function forEachFeature(path: string, visit: (feature: GeoJsonObject) => void): number {
  let count = 0;
  const visitNext = (member: GeoJsonObject) => {
    const isGeometry = !member.geometry && (member.coordinates ?? member.geometries) !== undefined;
    try {
      count++;
      visit(isGeometry ? { geometry: member, properties: { name: member.cell, ...member.properties } } : member);
    } catch (error) {
      throw error instanceof InputError ? new InputError(`${path}: feature ${count} ${error.message}`) : error;
    }
  };
  const splitter = new FeatureSplitter(path);
  const descriptor = openSync(path, "r");
  try {
    for (let length = -1; length !== 0;) {
      const block = Buffer.allocUnsafe(BLOCK_BYTES);
      length = readSync(descriptor, block);
      for (const text of splitter.splitBlock(block.subarray(0, length))) visitNext(parseJson(path, text));
    }
  } finally {
    closeSync(descriptor);
  }
  // InstanSeg writes a comma after the last feature of a whole slide.
  const root = parseJson(path, splitter.finish().replace(/0\s*,\s*\]\s*$/, "0]"));
  if (root.type === "MultiPolygon" && Array.isArray(root.coordinates))
    for (const coordinates of root.coordinates) visitNext({ type: "Polygon", coordinates });
  else if (!Array.isArray(root.features ?? root.geometries ?? root)) visitNext(root);
  return count;
}

function mapArray<T>(value: unknown, mapElement: (member: GeoJsonObject) => T): T[] {
  if (Array.isArray(value)) return value.map((member) => mapElement(member ?? {}));
  throw new InputError("has coordinates that don't match its type.");
}

function parsePoint(value: unknown): Point {
  const [x, y] = Array.isArray(value) ? value : mapArray(value, Number);
  if (!Number.isFinite(x) || !Number.isFinite(y)) throw new InputError("has a position that is not two numbers.");
  if (Math.max(Math.abs(x), Math.abs(y)) <= MAX_IMAGE_SIDE) return [x, y];
  throw new InputError(`has the position ${x}, ${y}, which lies outside the image. Positions must be in pixels.`);
}

/** Converts a GeoJSON geometry to line and area shapes, flattening collections and multi-part geometries. */
export function parseGeometry({ type, coordinates, geometries }: GeoJsonObject): Omit<AnnotationShape, "name">[] {
  if (type === "GeometryCollection") return mapArray(geometries, parseGeometry).flat();
  if (type === "MultiPoint" || type === "MultiLineString" || type === "MultiPolygon") {
    return mapArray(coordinates, (part) =>
      parseGeometry({ type: type.slice("Multi".length), coordinates: part }),
    ).flat();
  }
  if (type === "Point") return [{ kind: "line", paths: [[parsePoint(coordinates)]] }];
  if (type === "LineString") return [{ kind: "line", paths: [mapArray(coordinates, parsePoint)] }];
  if (type === "Polygon") return [{ kind: "area", paths: mapArray(coordinates, (ring) => mapArray(ring, parsePoint)) }];
  throw new InputError(`has a geometry of the unknown type ${JSON.stringify(type)}.`);
}
