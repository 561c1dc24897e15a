import { lstatSync, readFileSync } from "node:fs";
import { join, posix } from "node:path";
import type { Digest } from "../../../cache/digest.ts";
import { formatPath } from "../../common/diagnostics.ts";
import { InputError } from "../../common/errors.ts";
import { isContainedRelativePath } from "../../pipeline/paths.ts";
import { isReservedPath, RESERVED_NAMES } from "../../plan/validate-paths.ts";

const MANIFEST_FORMAT_VERSION = 1;

/** File digests, by path relative to the output directory. */
export type FileDigests = ReadonlyMap<string, Digest>;

/** The files that one pipeline published in an output directory. */
export interface ManifestEntry {
  readonly name: string;
  /** The digest of the pipeline file's text, or `built-in`. */
  readonly source: string;
  readonly files: FileDigests;
}

export const areFileDigestsEqual = (first: FileDigests, second: FileDigests) =>
  first.size === second.size && first.entries().every(([path, digest]) => second.get(path) === digest);

/** Returns whether `path` is normalized, is inside the output directory, and is not reserved. */
const isValidOutputPath = (path: string) =>
  isContainedRelativePath(path) && posix.normalize(path) === path && !/[\\\0]|\/$/.test(path) && !isReservedPath(path);

/** Validates one element of the manifest's `pipelines` array. Throws if the element is invalid. */
function parseEntry({ name, source, files }: Record<string, unknown>): ManifestEntry {
  const pairs = Object.entries(files as object);
  const areFilesValid = pairs.every(([path, digest]) => isValidOutputPath(path) && typeof digest === "string");
  if (typeof name !== "string" || typeof source !== "string" || !areFilesValid)
    throw new TypeError("The manifest entry is invalid.");
  return { name, source, files: new Map(pairs) };
}

/**
 * Reads the manifest of `directory` as untrusted input. Returns undefined if it is missing or invalid, and throws an
 * `InputError` if it has a newer format version.
 */
export function readManifest(directory: string): ManifestEntry[] | undefined {
  const path = join(directory, RESERVED_NAMES.manifest);
  let format: unknown;
  try {
    if (!lstatSync(path).isFile()) return undefined;
    const manifest = JSON.parse(readFileSync(path, "utf8"));
    format = manifest.format;
    if (format === MANIFEST_FORMAT_VERSION) return manifest.pipelines.map(parseEntry);
  } catch {
    return undefined;
  }
  if (typeof format !== "number" || format < MANIFEST_FORMAT_VERSION) return undefined;
  throw new InputError(
    `${formatPath(path)} has format ${format}, from a newer segflow. Upgrade segflow, or choose another directory with --out.`,
  );
}

/** Serializes `entries`. The text depends only on the set of entries and their files, and not on their order. */
export function formatManifest(entries: readonly ManifestEntry[]): string {
  const compareKeys = ([a]: readonly [string, unknown], [b]: readonly [string, unknown]) => (a < b ? -1 : 1);
  const pipelines = entries
    .map((entry) => [`${entry.name}\0${entry.source}`, entry] as const)
    .sort(compareKeys)
    .map(([, { name, source, files }]) => ({ name, source, files: Object.fromEntries([...files].sort(compareKeys)) }));
  return `${JSON.stringify({ format: MANIFEST_FORMAT_VERSION, pipelines }, null, 1)}\n`;
}
