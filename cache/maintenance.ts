import { rmSync, statSync } from "node:fs";
import type { Cache } from "./cache.ts";
import { type CacheEntry, listCacheEntries, listStoredObjects, sumEntryBytes } from "./entries.ts";
import { EnvironmentStore } from "./environment-store.ts";
import { getEarliestLiveRunStartMs } from "./live-runs.ts";

export interface GarbageCollectionOptions {
  /** Entries that no run has used for this many seconds are removed. */
  readonly olderThanSeconds?: number;
  /**
   * Maximum total size of the remaining objects, in bytes. Results of `keep: false` steps are evicted before other
   * objects, each group in least recently used order.
   */
  readonly maxBytes?: number;
  readonly dryRun?: boolean;
}

/** Removes the entry unless it was used at or after `activeSinceMs`. Returns whether it was removed. */
export function removeEntryIfUnused({ path }: Pick<CacheEntry, "path">, activeSinceMs: number): boolean {
  if ((statSync(path, { throwIfNoEntry: false })?.mtimeMs ?? 0) >= activeSinceMs) return false;
  rmSync(path, { recursive: true, force: true });
  return true;
}

/** Removes cached files by age and size. Their digests stay in the index, so downstream tasks are still cache hits. */
export function collectGarbage(
  { store, index }: Cache,
  { olderThanSeconds, maxBytes, dryRun }: GarbageCollectionOptions,
): { removed: CacheEntry[]; leftBytes: number } {
  const startMs = Date.now();
  const activeSinceMs = Math.min(getEarliestLiveRunStartMs(store.directory), startMs);
  const cutoffMs = Math.min(activeSinceMs, startMs - 1000 * (olderThanSeconds ?? Number.POSITIVE_INFINITY));
  const removed: CacheEntry[] = [];
  const removeEntry = (entry: CacheEntry) => {
    const isRemoved = entry.lastUsedMs < activeSinceMs && (dryRun || removeEntryIfUnused(entry, activeSinceMs));
    if (isRemoved) removed.push(entry);
    return isRemoved;
  };

  // Temporary files of a killed run are removed regardless of their age.
  const environments = new EnvironmentStore(store.directory).listEntries();
  [...listCacheEntries(store.directory, "tmp"), ...environments.unfinished].forEach(removeEntry);
  const logsAndCode = [...listCacheEntries(store.directory, "logs"), ...listCacheEntries(store.directory, "code")];
  for (const entry of [...logsAndCode, ...environments.installed]) {
    if (entry.lastUsedMs < cutoffMs) removeEntry(entry);
  }
  const remainingObjects = listStoredObjects(store.directory).filter(
    (object) => !(object.lastUsedMs < cutoffMs && removeEntry(object)),
  );
  let remainingBytes = sumEntryBytes(remainingObjects);
  if (maxBytes !== undefined && remainingBytes > maxBytes) {
    const candidates = remainingObjects.map((object) => ({
      object,
      retentionRank: index.get("droppable", object.digest) ? 0 : 1,
    }));
    // Committing releases the index lock, which a live run may need while the files are removed.
    index.commit();
    for (const { object } of candidates.sort(
      (a, b) => a.retentionRank - b.retentionRank || a.object.lastUsedMs - b.object.lastUsedMs,
    )) {
      if (remainingBytes > maxBytes && removeEntry(object)) remainingBytes -= object.bytes;
    }
  }
  return { removed, leftBytes: remainingBytes };
}

/**
 * Checks the digest of every stored file and the integrity of the index. Corrupt files are removed, so that a later run
 * recomputes them.
 */
export async function verifyCache({
  store,
  index,
}: Cache): Promise<{ checked: number; damaged: CacheEntry[]; wasIndexSound: boolean }> {
  const objects = listStoredObjects(store.directory);
  const corruptObjects = [];
  for (const object of objects) if (await store.removeIfCorrupt(object.digest)) corruptObjects.push(object);
  return { checked: objects.length, damaged: corruptObjects, wasIndexSound: index.verify() };
}
