import { existsSync } from "node:fs";
import { type Cache, withCache } from "../../cache/cache.ts";
import { getDatabasePath } from "../../cache/database.ts";
import { type CacheEntry, listCacheEntries, listStoredObjects, sumEntryBytes } from "../../cache/entries.ts";
import { EnvironmentStore } from "../../cache/environment-store.ts";
import { collectGarbage, verifyCache } from "../../cache/maintenance.ts";
import { formatPath } from "../common/diagnostics.ts";
import { InputError } from "../common/errors.ts";
import { formatBytes, formatCount, formatTable } from "../common/format.ts";
import { toStorageError } from "../common/storage-errors.ts";
import { resolveCacheDirectory } from "../run/prepare.ts";

interface CacheCommandOptions {
  readonly cache?: string;
  readonly json?: boolean;
}

function withExistingCache<Result>(
  options: CacheCommandOptions,
  callback: (cache: Cache) => Promise<Result>,
): Promise<Result> {
  const directory = resolveCacheDirectory(options);
  if (!existsSync(getDatabasePath(directory))) throw new InputError(`There is no cache at ${formatPath(directory)}.`);
  return withCache(directory, "read", callback).catch((error) => {
    throw toStorageError(error, { directory, option: "--cache" });
  });
}

const summarizeEntries = (items: readonly CacheEntry[]) => ({ count: items.length, bytes: sumEntryBytes(items) });

/** Implements `segflow cache size`, which prints the file count and size of each category. */
export function printCacheSize(options: CacheCommandOptions): Promise<void> {
  return withExistingCache(options, async ({ store: { directory }, index }) => {
    const objects = listStoredObjects(directory);
    const evictable = new Set(objects.filter(({ digest }) => index.get("droppable", digest)));
    const environments = new EnvironmentStore(directory).listEntries();
    const categories = {
      results: objects.filter((object) => !evictable.has(object)),
      "keep: false results": [...evictable],
      "run records": listCacheEntries(directory, "runs"),
      "logs and compiled modules": [...listCacheEntries(directory, "logs"), ...listCacheEntries(directory, "code")],
      environments: environments.installed,
      "unfinished files": [...listCacheEntries(directory, "tmp"), ...environments.unfinished],
    };
    const sizes = Object.entries({ ...categories, total: Object.values(categories).flat() }).map(
      ([name, items]) => [name, summarizeEntries(items)] as const,
    );
    if (options.json) console.log(JSON.stringify(Object.fromEntries(sizes)));
    else
      console.log(
        `${formatPath(directory)}\n${formatTable(
          sizes.map(([name, size]) => [name, String(size.count), formatBytes(size.bytes)]),
          "  ",
        )}`,
      );
  });
}

/** Implements `segflow cache gc`, which removes stored files by age or total size. */
export function cleanCache(
  options: CacheCommandOptions & { olderThan?: number; maxSize?: number; dryRun?: boolean },
): Promise<void> {
  const { olderThan, maxSize, dryRun, json } = options;
  return withExistingCache(options, async (cache) => {
    const { removed, leftBytes } = collectGarbage(cache, { olderThanSeconds: olderThan, maxBytes: maxSize, dryRun });
    if (json) return console.log(JSON.stringify({ removed: summarizeEntries(removed), leftBytes }));
    console.log(
      `${dryRun ? "Would remove" : "Removed"} ${formatCount(removed.length, "file")} (${formatBytes(sumEntryBytes(removed))}), which leaves ${formatBytes(leftBytes)} of results.`,
    );
    if (maxSize !== undefined && leftBytes > maxSize) console.log("The remaining results are in use by a live run.");
    if (olderThan === undefined && maxSize === undefined)
      console.log("To remove results, pass --older-than or --max-size.");
  });
}

/** Implements `segflow cache verify`, and returns whether the index and all stored files were intact. */
export function runCacheVerification(options: CacheCommandOptions): Promise<boolean> {
  return withExistingCache(options, async (cache) => {
    const { checked, damaged, wasIndexSound } = await verifyCache(cache);
    if (options.json) console.log(JSON.stringify({ checked, damaged: damaged.map(({ path }) => path), wasIndexSound }));
    else {
      for (const { path } of damaged) console.log(`Removed a corrupt file: ${formatPath(path)}`);
      if (!wasIndexSound) console.log("The index was corrupt. The results of its lost entries will be recomputed.");
      console.log(
        `Checked ${formatCount(checked, "file")}: ${damaged.length > 0 ? `${damaged.length} will be recomputed when needed` : "all are intact"}.`,
      );
    }
    return damaged.length === 0 && wasIndexSound;
  });
}
