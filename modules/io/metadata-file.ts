import { readFileSync, statSync } from "node:fs";
import { InputError } from "../../engine/module/index.ts";

const MAX_METADATA_BYTES = 2 ** 24;

/** Returns the size of `path` in bytes, or undefined if it is not an existing regular file. */
export const getFileSize = (path: string): number | undefined => {
  const stats = statSync(path, { throwIfNoEntry: false });
  return stats?.isFile() ? stats.size : undefined;
};

/** Reads a metadata file as text, or returns undefined if it does not exist. */
export function readMetadataText(path: string): string | undefined {
  const size = getFileSize(path);
  if (size === undefined) return undefined;
  if (size > MAX_METADATA_BYTES)
    throw new InputError(`${path} is over ${MAX_METADATA_BYTES >> 20} MiB, the limit for metadata.`);
  return readFileSync(path, "utf8").trim();
}
