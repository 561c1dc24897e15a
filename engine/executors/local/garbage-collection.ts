import { totalmem } from "node:os";
import { setFlagsFromString } from "node:v8";
import { runInNewContext } from "node:vm";

const MIN_THRESHOLD_BYTES = 256 << 20;
const THRESHOLD_BYTES_PER_WORKER = 128 << 20;
const MAX_THRESHOLD_BYTES = Math.min(totalmem(), process.constrainedMemory() || Number.POSITIVE_INFINITY) / 8;
let minRssBytes = process.memoryUsage.rss();

/** Collects the calling thread's garbage. Shared memory is freed only after every thread that received it has done so. */
export function collectGarbage(): void {
  setFlagsFromString("--expose-gc");
  runInNewContext("gc")();
  minRssBytes = process.memoryUsage.rss();
}

/**
 * Forces garbage collection once the resident set size has grown by a threshold. V8 does not count shared memory toward
 * its heap limits, so the shared buffers of finished tasks would otherwise accumulate. Every thread observes the growth
 * of the whole process, so the threshold is proportional to `workerCount`, which keeps collections per task constant.
 */
export function collectGarbageIfNeeded(workerCount: number): void {
  const thresholdBytes = Math.min(workerCount * THRESHOLD_BYTES_PER_WORKER, MAX_THRESHOLD_BYTES);
  const rssBytes = process.memoryUsage.rss();
  minRssBytes = Math.min(minRssBytes, rssBytes);
  if (rssBytes - minRssBytes >= Math.max(thresholdBytes, MIN_THRESHOLD_BYTES)) collectGarbage();
}
