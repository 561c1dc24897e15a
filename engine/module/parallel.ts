/**
 * Processes one chunk of one stage of a job.
 *
 * @param chunk The index of the chunk within the stage.
 * @param stage The stage number that was passed to `RunStage`.
 */
export type ChunkWorker = (chunk: number, stage: number) => void;

/** A computation that is divided into chunks, which idle worker threads can process. */
export interface Job<Args> {
  /** The unique name by which other threads look up the job. */
  readonly name: string;
  /**
   * Initializes the job on one thread. Each thread that joins the job calls this method.
   * @param args The arguments of the job, cloned for this thread.
   * @param slot An index less than `Parallel.slots`. Concurrent threads have distinct slots, so `slot` can index
   * per-thread scratch buffers.
   * @returns The function that processes chunks on this thread.
   */
  start(args: Args, slot: number): ChunkWorker;
}

/**
 * Runs one stage of a job, and returns when all its chunks are complete.
 *
 * @param chunkCount The number of chunks. Chunks 0 to `chunkCount` - 1 run in any order and on any thread.
 * @param stage The stage number to pass to each `ChunkWorker`. The default is 0.
 * @throws The error of a chunk that throws, on any thread.
 */
export type RunStage = (chunkCount: number, stage?: number) => void;

/**
 * Distributes the work of one task across idle worker threads.
 *
 * A result must not depend on `slots`, or on which thread processes which chunk. Derive the chunks from the data alone,
 * write each chunk's result to a separate range, and combine the results in chunk order.
 */
export interface Parallel {
  /** Maximum number of threads that can work on a job concurrently. */
  readonly slots: number;
  /**
   * Runs a job that has any number of stages. All stages run on the same threads, so starting a stage takes only
   * microseconds.
   * @param job The job, from `defineJob`.
   * @param args The arguments of the job. They are cloned for each thread, so typed arrays must use a
   * SharedArrayBuffer.
   * @param coordinate A function that runs on the calling thread, and calls `runStage` once for each stage.
   * @returns The result of `coordinate`.
   * @throws {Error} If `args` contains a typed array that is not shared, or if a chunk or `coordinate` throws.
   */
  team<Args, Result>(job: Job<Args>, args: Args, coordinate: (runStage: RunStage) => Result): Result;
}

/**
 * The registry of jobs by name. A thread that joins a job first imports the task's module, which adds its jobs to this
 * map.
 */
export const definedJobsByName = new Map<string, Job<unknown>>();

/**
 * Defines and registers a job. Call this function at the top level of a file that the module imports statically.
 *
 * @param name A name that is unique among jobs.
 * @param start The function that initializes the job on each thread. See `Job.start`.
 * @returns The job.
 * @throws {Error} If a job with this name is already defined.
 */
export function defineJob<Args>(name: string, start: Job<Args>["start"]): Job<Args> {
  if (definedJobsByName.has(name)) throw new Error(`Two jobs are named "${name}".`);
  const job = { name, start };
  definedJobsByName.set(name, job);
  return job;
}

/**
 * Runs a single-stage job, and returns when all its chunks are complete.
 *
 * @param parallel The `parallel` member of the task context.
 * @param job The job, from `defineJob`.
 * @param args The arguments of the job. Typed arrays must use a SharedArrayBuffer.
 * @param chunkCount The number of chunks.
 * @throws {Error} If `args` contains a typed array that is not shared, or if a chunk throws.
 */
export function forEachChunk<Args>(parallel: Parallel, job: Job<Args>, args: Args, chunkCount: number): void {
  parallel.team(job, args, (runStage) => runStage(chunkCount));
}

/**
 * Throws if `value` contains a typed array that is not backed by a SharedArrayBuffer, because another thread would
 * write to a clone of the array and those writes would be lost silently. The check also runs in single-threaded mode.
 */
export function assertSharedMemory(jobName: string, value: unknown): void {
  if (ArrayBuffer.isView(value)) {
    if (!(value.buffer instanceof SharedArrayBuffer))
      throw new Error(
        `Job "${jobName}" received an unshared array. Typed arrays in its arguments must use a SharedArrayBuffer.`,
      );
  } else if (typeof value === "object" && value !== null) {
    for (const member of Object.values(value)) assertSharedMemory(jobName, member);
  }
}

/** An implementation of `Parallel` that processes all chunks in order on the calling thread. */
export const serial: Parallel = {
  slots: 1,
  team(job, args, coordinate) {
    assertSharedMemory(job.name, args);
    const processChunk = job.start(args, 0);
    return coordinate((chunkCount, stage = 0) => {
      for (let chunk = 0; chunk < chunkCount; chunk++) processChunk(chunk, stage);
    });
  },
};
