import { randomUUID } from "node:crypto";
import { readFileSync, rmSync, writeFileSync } from "node:fs";
import { hostname } from "node:os";
import { setTimeout } from "node:timers/promises";

const POLL_INTERVAL_MS = 200;
/** The time without a heartbeat after which a lock is stale. The holder sends `HEARTBEATS_PER_TIMEOUT` in that time. */
const STALE_TIMEOUT_MS = 60_000;
const HEARTBEATS_PER_TIMEOUT = 12;

interface LockOptions {
  readonly signal?: AbortSignal;
  /** Called once if another process holds the lock. */
  readonly onWait?: () => void;
  readonly staleTimeoutMs?: number;
}

function readLock(path: string): string | undefined {
  try {
    return readFileSync(path, "utf8");
  } catch (error) {
    if (["ENOENT", "ESTALE"].includes((error as NodeJS.ErrnoException).code as string)) return undefined;
    throw error;
  }
}

function tryCreateLock(path: string, content: string): boolean {
  try {
    writeFileSync(path, content, { flag: "wx" });
    return true;
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code === "EEXIST") return false;
    throw error;
  }
}

function isTerminatedLocalHolder(content: string): boolean {
  const [host, pid] = content.split("\n");
  try {
    return host === hostname() && !process.kill(Number(pid), 0);
  } catch (error) {
    return (error as NodeJS.ErrnoException).code === "ESRCH";
  }
}

/**
 * Runs `callback` while holding the lock file at `path`. The holder rewrites the file periodically, and a waiter removes
 * a lock whose content has stopped changing by the waiter's own clock, so neither file locking nor synchronized clocks
 * are required. A suspended holder can lose its lock, so callers may rely on it only to avoid duplicate work.
 */
export async function withHeartbeatLock<Result>(
  path: string,
  callback: () => Promise<Result>,
  { signal, onWait, staleTimeoutMs = STALE_TIMEOUT_MS }: LockOptions = {},
): Promise<Result> {
  const holder = `${hostname()}\n${process.pid}\n${randomUUID()}\n`;
  let observed: { content: string; sinceMs: number } | undefined;
  while (!tryCreateLock(path, holder)) {
    const content = readLock(path) ?? "";
    const isStale = observed?.content === content && performance.now() - observed.sinceMs > staleTimeoutMs;
    if (isStale || isTerminatedLocalHolder(content)) rmSync(path, { force: true });
    else if (!observed) onWait?.();
    if (observed?.content !== content) observed = { content, sinceMs: performance.now() };
    await setTimeout(POLL_INTERVAL_MS, undefined, { signal });
  }
  const isHeld = () => readLock(path)?.startsWith(holder);
  const heartbeat = setInterval(() => {
    try {
      if (isHeld()) writeFileSync(path, holder + Date.now(), { flag: "r+" });
    } catch {
      // A missed heartbeat at most lets another process repeat the work.
    }
  }, staleTimeoutMs / HEARTBEATS_PER_TIMEOUT);
  try {
    return await callback();
  } finally {
    clearInterval(heartbeat);
    if (isHeld()) rmSync(path, { force: true });
  }
}
