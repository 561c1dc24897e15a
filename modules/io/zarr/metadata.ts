import { join } from "node:path";
import { InputError } from "../../../engine/module/index.ts";
import { getFileSize, readMetadataText } from "../metadata-file.ts";

/** Returns the value at the path `keys` in unvalidated JSON, or undefined if the path does not exist. */
export function getJsonField(json: unknown, ...keys: (string | number)[]): unknown {
  return keys.reduce((value, key) => (value as Record<string, unknown> | null | undefined)?.[key], json);
}

/** Returns `json` if it is an array, and otherwise an empty array. */
export const toJsonArray = (json: unknown): unknown[] => (Array.isArray(json) ? json : []);

function readJson(directory: string, name: string): unknown {
  const text = readMetadataText(join(directory, name));
  try {
    return text === undefined ? undefined : JSON.parse(text);
  } catch (error) {
    throw new InputError(
      `${join(directory, name)} is damaged or truncated: ${(error as Error).message}. Copy it again.`,
    );
  }
}

/** A group or an array in a Zarr v2 or v3 store. */
export interface ZarrNode {
  readonly directory: string;
  /** The node's attributes, merged with their `ome` member, under which Zarr v3 stores nest the OME metadata. */
  readonly attributes: unknown;
  /** The array metadata, which is undefined for a group. */
  readonly array?: { readonly format: 2 | 3; readonly json: unknown };
}

export function isZarrDirectory(directory: string): boolean {
  return ["zarr.json", ".zarray", ".zgroup", ".zattrs"].some(
    (name) => getFileSize(join(directory, name)) !== undefined,
  );
}

/** Throws if `attributes` declare an OME-Zarr version whose metadata may have another meaning. */
function assertSupportedVersion(directory: string, attributes: unknown): void {
  const version = getJsonField(attributes, "ome", "version") ?? getJsonField(attributes, "multiscales", 0, "version");
  // Prereleases and SpatialData add a suffix, as in 0.6.dev2 and 0.5-dev-spatialdata.
  if (version === undefined || version === null || /^0\.[1-6](?!\d)/.test(String(version))) return;
  throw new InputError(
    `${directory} is OME-Zarr version ${JSON.stringify(version)}, and segflow reads versions 0.1 to 0.6. ` +
      "Save it in one of those versions, or as OME-TIFF.",
  );
}

export function readZarrNode(directory: string): ZarrNode {
  const json = readJson(directory, "zarr.json");
  const attributes = json ? getJsonField(json, "attributes") : readJson(directory, ".zattrs");
  assertSupportedVersion(directory, attributes);
  const node = { directory, attributes: Object.assign({}, attributes, getJsonField(attributes, "ome")) };
  if (json) return getJsonField(json, "node_type") === "array" ? { ...node, array: { format: 3, json } } : node;
  const array = readJson(directory, ".zarray");
  return array ? { ...node, array: { format: 2, json: array } } : node;
}
