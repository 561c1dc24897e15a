import { assertSharedMemory, type ChunkWorker, type Job, type Parallel } from "../../module/parallel.ts";

/** Indices into the counters that the coordinator shares with all threads of its pool. */
export const PoolCounterIndex = { idleWorkers: 0, hasBacklog: 1, workerCount: 2, length: 3 } as const;

// Indices into a thread group's counters. Chunks are numbered consecutively across stages, so a delayed
// compare-and-swap can never claim a chunk of the wrong stage. One occupancy flag per slot starts at SLOT_OFFSET.
const NEXT_CHUNK = 0;
const STAGE_END = 1;
const COMPLETED_CHUNKS = 2;
const STAGE_START = 3;
const STAGE = 4;
const STATE = 5;
const WAKE_SEQUENCE = 6;
const SLOT_OFFSET = 7;
const GroupState = { open: 0, closed: 1, failing: 2, failed: 3 } as const;

/**
 * Elapsed time in milliseconds after which a job requests helper threads. A shorter job would finish before a helper
 * thread could start.
 */
const HELPER_DELAY_MS = 1.5;
const WAIT_TIMEOUT_MS = 5;
/**
 * Number of spin-wait iterations before a thread blocks. The iterations take about as long as waking a blocked thread.
 */
const SPIN_COUNT = 20_000;
const ERROR_BUFFER_BYTES = 8192;

/** The shared state of one parallel job, which a leader thread and its helper threads run together. */
export interface ThreadGroup {
  readonly counters: Int32Array;
  /** The first error of a helper thread, as UTF-8 JSON padded with spaces. */
  readonly error: Uint8Array;
}

export interface HelperRequest {
  readonly group: ThreadGroup;
  readonly jobName: string;
  readonly args: unknown;
}

/** Claims and runs one chunk of the current stage. Returns false if no unclaimed chunk remains. */
function runNextChunk(counters: Int32Array, processChunk: ChunkWorker): boolean {
  for (
    let chunk = Atomics.load(counters, NEXT_CHUNK);
    chunk < Atomics.load(counters, STAGE_END);
    chunk = Atomics.load(counters, NEXT_CHUNK)
  ) {
    if (Atomics.compareExchange(counters, NEXT_CHUNK, chunk, chunk + 1) !== chunk) continue;
    // STAGE_START and STAGE are stable here, because the stage cannot advance until this chunk completes.
    processChunk(chunk - Atomics.load(counters, STAGE_START), Atomics.load(counters, STAGE));
    if (Atomics.add(counters, COMPLETED_CHUNKS, 1) + 1 === Atomics.load(counters, STAGE_END))
      Atomics.notify(counters, COMPLETED_CHUNKS);
    return true;
  }
  return false;
}

function waitForChange(counters: Int32Array, index: number, previousValue: number): void {
  for (let spin = 0; spin < SPIN_COUNT; spin++) if (Atomics.load(counters, index) !== previousValue) return;
  Atomics.wait(counters, index, previousValue, WAIT_TIMEOUT_MS);
}

function wakeHelpers(counters: Int32Array): void {
  Atomics.add(counters, WAKE_SEQUENCE, 1);
  Atomics.notify(counters, WAKE_SEQUENCE);
}

/** Marks the group as closed, unless it has failed, and wakes its helper threads so that they return. */
export function closeThreadGroup({ counters }: ThreadGroup): void {
  Atomics.compareExchange(counters, STATE, GroupState.open, GroupState.closed);
  wakeHelpers(counters);
}

/** Stores `cause` for the leader thread to rethrow, unless the group has already closed or failed. */
export function failThreadGroup({ counters, error }: ThreadGroup, cause: unknown): void {
  if (Atomics.compareExchange(counters, STATE, GroupState.open, GroupState.failing) !== GroupState.open) return;
  const { name, message } = cause instanceof Error ? cause : new Error(String(cause));
  error
    .fill(" ".charCodeAt(0))
    .set(Buffer.from(JSON.stringify({ name, message: message.slice(0, ERROR_BUFFER_BYTES / 8) })));
  Atomics.store(counters, STATE, GroupState.failed);
}

function throwIfFailed({ counters, error }: ThreadGroup): void {
  if (Atomics.load(counters, STATE) === GroupState.failed)
    throw Object.assign(new Error(), JSON.parse(Buffer.from(error).toString()));
}

/**
 * Returns the `Parallel` implementation for a leader thread. Between chunks, the leader calls `requestHelper` for each
 * idle worker that it claims.
 */
export function createLeaderParallel(
  poolCounters: Int32Array,
  slots: number,
  requestHelper: (request: HelperRequest) => void,
): Parallel {
  const claimIdleWorker = () => {
    const idleCount = Atomics.load(poolCounters, PoolCounterIndex.idleWorkers);
    return (
      idleCount > 0 &&
      Atomics.compareExchange(poolCounters, PoolCounterIndex.idleWorkers, idleCount, idleCount - 1) === idleCount
    );
  };
  return {
    slots,
    team(job, args, lead) {
      assertSharedMemory(job.name, args);
      const counters = new Int32Array(new SharedArrayBuffer(4 * (SLOT_OFFSET + slots)));
      const group = { counters, error: new Uint8Array(new SharedArrayBuffer(ERROR_BUFFER_BYTES)) };
      const processChunk = job.start(args, 0);
      const startMs = performance.now();
      const requestHelperThreads = (maxCount: number) => {
        for (let count = 0; count < maxCount && claimIdleWorker(); count++)
          requestHelper({ group, jobName: job.name, args });
      };
      const runStage = (chunkCount: number, stage = 0) => {
        const end = Atomics.load(counters, STAGE_END) + chunkCount;
        Atomics.store(counters, STAGE_START, end - chunkCount);
        Atomics.store(counters, STAGE, stage);
        Atomics.store(counters, STAGE_END, end);
        wakeHelpers(counters);
        // In a stage with few chunks, each chunk may be long-running, so helper threads are requested before the first
        // chunk starts.
        if (chunkCount <= 4 * slots) requestHelperThreads(chunkCount - 1);
        while (runNextChunk(counters, processChunk)) {
          if (
            Atomics.load(poolCounters, PoolCounterIndex.idleWorkers) > 0 &&
            performance.now() - startMs > HELPER_DELAY_MS
          ) {
            requestHelperThreads(end - Atomics.load(counters, NEXT_CHUNK) - 1);
          }
        }
        for (
          let completedCount = Atomics.load(counters, COMPLETED_CHUNKS);
          completedCount < end;
          completedCount = Atomics.load(counters, COMPLETED_CHUNKS)
        ) {
          throwIfFailed(group);
          waitForChange(counters, COMPLETED_CHUNKS, completedCount);
        }
      };
      try {
        return lead(runStage);
      } finally {
        closeThreadGroup(group);
      }
    },
  };
}

/** Runs chunks as a helper thread until the group closes or the coordinator needs this thread for queued tasks. */
export function runHelperThread(poolCounters: Int32Array, job: Job<unknown>, { group, args }: HelperRequest): void {
  const { counters } = group;
  const shouldContinue = () =>
    Atomics.load(counters, STATE) === GroupState.open && !Atomics.load(poolCounters, PoolCounterIndex.hasBacklog);
  let slotIndex = SLOT_OFFSET + 1;
  while (slotIndex < counters.length && Atomics.compareExchange(counters, slotIndex, 0, 1) !== 0) slotIndex++;
  if (slotIndex === counters.length) return;
  try {
    let processChunk: ChunkWorker | undefined;
    while (shouldContinue()) {
      processChunk ??= job.start(args, slotIndex - SLOT_OFFSET);
      const previousValue = Atomics.load(counters, WAKE_SEQUENCE);
      if (!runNextChunk(counters, processChunk)) waitForChange(counters, WAKE_SEQUENCE, previousValue);
    }
  } catch (error) {
    failThreadGroup(group, error);
  } finally {
    Atomics.store(counters, slotIndex, 0);
  }
}
