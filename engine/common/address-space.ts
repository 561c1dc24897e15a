import { readFileSync } from "node:fs";
import { setFlagsFromString } from "node:v8";
import type { ResourceLimits } from "node:worker_threads";
import { formatBytes } from "./format.ts";

/**
 * Makes V8 compile bounds checks into WebAssembly code. Without it, each WebAssembly memory reserves 8 GB of address
 * space for guard pages. Node omits the guard pages by itself only under a limit below 16 GB, and accepts this option
 * only at startup.
 */
export const BOUNDS_CHECK_OPTION = "--disable-wasm-trap-handler";

/** The address space that a process reserves once: 1.4 GB for the main thread, and 1 GB for the SVG renderer. */
const PROCESS_BYTES = 2.5 * 2 ** 30;
/** The minimum address space for each worker: its threads, its libraries' WebAssembly memories and a task's data. */
const WORKER_BYTES = 2.5 * 2 ** 30;
/** The address space that a worker's threads reserve. */
const THREAD_BYTES = 0.75 * 2 ** 30;
/** The number of WebAssembly memories of the maximum size for which a worker has room. */
const MEMORIES_PER_WORKER = 3;
const MIN_WASM_PAGES = 2 ** 11;
const WASM_PAGE_BYTES = 2 ** 16;
const MAX_WASM_PAGES = 2 ** 16;
const ALLOCATION_FAILURE_PATTERN =
  /cannot allocate (wasm )?memory|allocation failed|out of memory|WebAssembly\.Memory\(\)/i;

function readAddressSpaceLimit(): number {
  try {
    const softLimit = /^Max address space +(\d+)/m.exec(readFileSync("/proc/self/limits", "latin1"))?.[1];
    return softLimit ? Number(softLimit) : Number.POSITIVE_INFINITY;
  } catch {
    // The system is not Linux.
    return Number.POSITIVE_INFINITY;
  }
}

/** The soft limit on this process's virtual memory (`ulimit -v`) in bytes, or Infinity. */
export const ADDRESS_SPACE_LIMIT_BYTES = readAddressSpaceLimit();
const isLimited = Number.isFinite(ADDRESS_SPACE_LIMIT_BYTES);

/** The `resourceLimits` of worker threads. By default, each thread reserves 512 MB for compiled JavaScript. */
export const THREAD_RESOURCE_LIMITS: ResourceLimits = isLimited ? { codeRangeSizeMb: 64 } : {};

/** Returns whether this process has an address space limit, and was started without `BOUNDS_CHECK_OPTION`. */
export function needsBoundsCheckOption(): boolean {
  return isLimited && !`${process.execArgv} ${process.env.NODE_OPTIONS}`.includes(BOUNDS_CHECK_OPTION);
}

/** Replaces this process with one that has `BOUNDS_CHECK_OPTION`, if needed. The PID and standard streams are kept. */
export function restartIfAddressSpaceLimited(): void {
  const { execPath, execArgv, argv } = process;
  if (needsBoundsCheckOption())
    process.execve?.(execPath, [execPath, BOUNDS_CHECK_OPTION, ...execArgv, ...argv.slice(1)], process.env);
}

/** Returns `workerCount`, reduced to fit the address space limit. V8 aborts the process if a thread does not fit. */
export function limitWorkerCount(workerCount: number): number {
  return Math.max(1, Math.min(workerCount, Math.floor((ADDRESS_SPACE_LIMIT_BYTES - PROCESS_BYTES) / WORKER_BYTES)));
}

/**
 * Divides the address space among at most `maxWorkerCount` workers, and returns their number. Under a limit, this
 * function caps the size of every WebAssembly memory in the process. V8 reserves a memory's maximum size in advance,
 * which is 2 to 4 GB in each thread for each of the HDF5, Snappy, JPEG and JPEG 2000 libraries.
 */
export function partitionAddressSpace(maxWorkerCount: number): number {
  const workerCount = limitWorkerCount(maxWorkerCount);
  const workerBytes = (ADDRESS_SPACE_LIMIT_BYTES - PROCESS_BYTES) / workerCount;
  const pageCount = Math.floor((workerBytes - THREAD_BYTES) / MEMORIES_PER_WORKER / WASM_PAGE_BYTES);
  if (isLimited)
    setFlagsFromString(`--wasm-max-mem-pages=${Math.min(Math.max(pageCount, MIN_WASM_PAGES), MAX_WASM_PAGES)}`);
  return workerCount;
}

/** Returns the address space that a process needs for `workerCount` workers and `memoryBytes` of data. */
export function estimateAddressSpaceBytes(workerCount: number, memoryBytes: number): number {
  return PROCESS_BYTES + workerCount * WORKER_BYTES + memoryBytes;
}

/** Returns the error message `message`, with the cause and the remedy if the address space limit may have caused it. */
export function explainAllocationFailure(message: string): string {
  if (!isLimited || !ALLOCATION_FAILURE_PATTERN.test(message)) return message;
  const remedy = needsBoundsCheckOption()
    ? `Start Node with ${BOUNDS_CHECK_OPTION}.`
    : "Raise the limit, or use fewer workers.";
  return `${message}\nVirtual memory is limited to ${formatBytes(ADDRESS_SPACE_LIMIT_BYTES)} (ulimit -v). ${remedy}`;
}
