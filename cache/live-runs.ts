import { randomUUID } from "node:crypto";
import { mkdirSync, readFileSync, rmSync, utimesSync, writeFileSync } from "node:fs";
import { hostname } from "node:os";
import { join } from "node:path";
import { listCacheEntries } from "./entries.ts";

const HEARTBEAT_INTERVAL_MS = 20_000;
/**
 * Time without a heartbeat after which a run is treated as terminated. The value allows for a busy coordinator and for
 * clock skew.
 */
const HEARTBEAT_TIMEOUT_MS = 10 * 60_000;

interface HeartbeatRecord {
  readonly host: string;
  readonly pid: number;
  readonly startMs: number;
}

const getLiveDirectory = (cacheDirectory: string) => join(cacheDirectory, "live");

function isAlive({ host, pid }: HeartbeatRecord, lastHeartbeatMs: number): boolean {
  if (Date.now() - lastHeartbeatMs > HEARTBEAT_TIMEOUT_MS) return false;
  try {
    return host !== hostname() || process.kill(pid, 0);
  } catch (error) {
    return (error as NodeJS.ErrnoException).code === "EPERM";
  }
}

/**
 * Registers a run as a user of the cache through a heartbeat file. The file is not a lock: no process waits for it, and
 * the file of a terminated run is ignored. A run updates the mtime of each stored file that it needs, so the mtime of
 * every file in use is later than the start time of some live run.
 */
export class LiveRun {
  private readonly path: string;
  private readonly heartbeat: NodeJS.Timeout;
  private readonly cacheDirectory: string;

  constructor(cacheDirectory: string) {
    this.cacheDirectory = cacheDirectory;
    mkdirSync(getLiveDirectory(cacheDirectory), { recursive: true });
    this.path = join(getLiveDirectory(cacheDirectory), `${randomUUID()}.json`);
    writeFileSync(
      this.path,
      JSON.stringify({ host: hostname(), pid: process.pid, startMs: Date.now() } satisfies HeartbeatRecord),
    );
    this.heartbeat = setInterval(() => touchFile(this.path), HEARTBEAT_INTERVAL_MS).unref();
  }

  getEarliestOtherStartMs(): number {
    return getEarliestLiveRunStartMs(this.cacheDirectory, this.path);
  }

  end(): void {
    clearInterval(this.heartbeat);
    rmSync(this.path, { force: true });
  }
}

/** Sets the access and modification times of `path` to the current time, ignoring errors. */
export function touchFile(path: string): void {
  try {
    const now = new Date();
    utimesSync(path, now, now);
  } catch {
    // The file was removed or belongs to another user. In the worst case, the file is evicted early and recomputed.
  }
}

/** Maximum amount by which a file timestamp lags the system clock. */
const TIMESTAMP_RESOLUTION_MS = 2000;

/**
 * Returns the start time of the earliest live run minus `TIMESTAMP_RESOLUTION_MS`, or Infinity if no run is live. Files
 * modified after that time may be in use. The run whose heartbeat file is `excludedPath` is ignored, and the heartbeat
 * files of terminated runs are removed.
 */
export function getEarliestLiveRunStartMs(cacheDirectory: string, excludedPath?: string): number {
  let earliestMs = Number.POSITIVE_INFINITY;
  for (const { path, lastUsedMs } of listCacheEntries(cacheDirectory, "live")) {
    try {
      const record: HeartbeatRecord = JSON.parse(readFileSync(path, "utf8"));
      if (!isAlive(record, lastUsedMs)) rmSync(path, { force: true });
      else if (path !== excludedPath) earliestMs = Math.min(earliestMs, record.startMs - TIMESTAMP_RESOLUTION_MS);
    } catch {
      // The file is missing or incomplete: the run has just ended, or has not yet used the cache.
    }
  }
  return earliestMs;
}
