import { lstatSync, readdirSync } from "node:fs";
import { join } from "node:path";
import type { Digest } from "./digest.ts";

export interface CacheEntry {
  readonly path: string;
  readonly bytes: number;
  /** Time at which a run last wrote or used the entry, in milliseconds since the epoch. */
  readonly lastUsedMs: number;
}

const UUID = "[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}";
/** Patterns of the names that segflow creates, by subdirectory. A file that doesn't match is never removed. */
const ENTRY_NAME_PATTERNS = {
  tmp: new RegExp(`^${UUID}$`),
  environments: new RegExp(`^${UUID}$`),
  logs: new RegExp(`^${UUID}\\.log$`),
  code: /^[0-9a-f]{64}\.mjs$/,
  live: new RegExp(`^${UUID}\\.json$`),
  runs: /./,
};

function listDirectory(directory: string): string[] {
  return lstatSync(directory, { throwIfNoEntry: false })?.isDirectory() ? readdirSync(directory).sort() : [];
}

function statEntry(path: string): CacheEntry[] {
  const stats = lstatSync(path, { throwIfNoEntry: false });
  if (!stats?.isDirectory()) return stats ? [{ path, bytes: stats.size, lastUsedMs: stats.mtimeMs }] : [];
  const children = listDirectory(path).flatMap((name) => statEntry(join(path, name)));
  return [
    {
      path,
      bytes: sumEntryBytes(children),
      lastUsedMs: children.reduce((latestMs, { lastUsedMs }) => Math.max(latestMs, lastUsedMs), stats.mtimeMs),
    },
  ];
}

export function sumEntryBytes(entries: Iterable<CacheEntry>): number {
  let sum = 0;
  for (const { bytes } of entries) sum += bytes;
  return sum;
}

/** Returns the entries that segflow created in the subdirectory `kind` of the cache. */
export function listCacheEntries(cacheDirectory: string, kind: keyof typeof ENTRY_NAME_PATTERNS): CacheEntry[] {
  const directory = join(cacheDirectory, kind);
  return listDirectory(directory).flatMap((name) =>
    ENTRY_NAME_PATTERNS[kind].test(name) ? statEntry(join(directory, name)) : [],
  );
}

/** Returns every file in the content store, with the digest that its path encodes. */
export function listStoredObjects(cacheDirectory: string): (CacheEntry & { digest: Digest })[] {
  const directory = join(cacheDirectory, "objects");
  return listDirectory(directory).flatMap((prefix) =>
    listDirectory(join(directory, prefix))
      .filter((suffix) => prefix.length === 2 && /^[0-9a-f]{64}$/.test(prefix + suffix))
      .flatMap((suffix) =>
        statEntry(join(directory, prefix, suffix)).map((entry) => ({ ...entry, digest: (prefix + suffix) as Digest })),
      ),
  );
}
