import { opendirSync } from "node:fs";
import { dirname } from "node:path";
import { setTimeout } from "node:timers/promises";
import type { ContentStore } from "../../../cache/content-store.ts";
import type { Digest } from "../../../cache/digest.ts";

const MIN_POLL_INTERVAL_MS = 10;
const MAX_POLL_INTERVAL_MS = 500;

/**
 * Sleeps for a time proportional to `idleMs`, so that polling is frequent during activity and otherwise puts little
 * load on the file server. Resolves early if `signal` aborts.
 */
export function sleepWithBackoff(idleMs: number, signal?: AbortSignal): Promise<void> {
  const delayMs = Math.min(Math.max(idleMs / 4, MIN_POLL_INTERVAL_MS), MAX_POLL_INTERVAL_MS);
  return setTimeout(delayMs, undefined, { signal }).catch(() => undefined);
}

/**
 * Polls `predicate` until it returns a truthy value, `timeoutMs` elapses or `signal` aborts. Returns the last result of
 * `predicate`.
 */
export async function waitUntil<Result>(
  predicate: () => Result | Promise<Result>,
  timeoutMs: number,
  signal?: AbortSignal,
): Promise<Result> {
  for (const startMs = performance.now(); ; await sleepWithBackoff(performance.now() - startMs, signal)) {
    const result = await predicate();
    if (result || signal?.aborted || performance.now() - startMs >= timeoutMs) return result;
  }
}

/**
 * Opens the parent and grandparent directories of `path`, which makes an NFS client revalidate their cached entries.
 */
export function refreshDirectoryCache(path: string): void {
  for (const directory of [dirname(dirname(path)), dirname(path)]) {
    try {
      opendirSync(directory).closeSync();
    } catch {
      // The directory is not visible on this machine yet.
    }
  }
}

/** Returns whether all `digests` became visible in `store` within `timeoutMs`. */
export function waitForStoredFiles(
  store: ContentStore,
  digests: readonly Digest[],
  timeoutMs: number,
  signal?: AbortSignal,
) {
  let missing = digests;
  const areAllVisible = () => {
    missing = missing.filter((digest) => !store.has(digest));
    for (const digest of missing) refreshDirectoryCache(store.getPath(digest));
    return missing.length === 0;
  };
  return waitUntil(areAllVisible, timeoutMs, signal);
}
