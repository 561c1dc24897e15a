import { existsSync } from "node:fs";
import { hostname } from "node:os";
import { ContentStore } from "../../../../cache/content-store.ts";
import type { Digest } from "../../../../cache/digest.ts";
import type { Batch, BatchOutcome } from "../../executor.ts";
import { StandaloneExecutor } from "../../standalone-executor.ts";
import { listStoredInputs } from "../expected-inputs.ts";
import { FileQueue, getQueueName, type WorkClaim, type WorkItem } from "../file-queue.ts";
import { type AllocatedMemory, startHeartbeat } from "../heartbeats.ts";
import { decryptBatch } from "../item-encryption.ts";
import { refreshDirectoryCache, waitForStoredFiles, waitUntil } from "../polling.ts";
import type { JobResources } from "../settings.ts";
import { InputVerifier } from "./input-verifier.ts";

/**
 * Number of oldest pending work items among which a job selects one at random, which reduces contention between jobs.
 */
const CLAIM_WINDOW_SIZE = 4;
/**
 * Matches the messages of failures that Slurm may have caused, for example by enforcing a memory limit. The job exits
 * after such a failure, because Slurm reports the cause only after the job has ended.
 */
const KILLED_MESSAGE_PATTERN =
  /^(The command (was stopped by SIG(KILL|TERM)|exited with status 1(37|43))|The worker thread .*out of memory)/;

/** The settings of a worker job, which its batch script passes as JSON in `SEGFLOW_JOB_CONFIG`. */
export interface WorkerJobConfig {
  readonly directory: string;
  readonly queue: string;
  readonly resources: JobResources;
  readonly workerUrl: string;
  readonly idleTimeoutMs: number;
  readonly fileTimeoutMs: number;
  readonly heartbeatIntervalMs: number;
  readonly encryptionKey: Digest;
}

/**
 * Returns the job's memory from the variables that Slurm sets, which reflect the cluster's defaults and limits. Returns
 * undefined if the cluster does not allocate memory.
 */
function getAllocatedMemory(): AllocatedMemory | undefined {
  const { SLURM_MEM_PER_NODE, SLURM_MEM_PER_CPU, SLURM_CPUS_ON_NODE = "1" } = process.env;
  const perCpuMegabytes = Number(SLURM_MEM_PER_CPU) * Number(SLURM_CPUS_ON_NODE);
  const megabytes = perCpuMegabytes || Number(SLURM_MEM_PER_NODE);
  return megabytes > 0 ? { megabytes, isPerCpu: perCpuMegabytes > 0 } : undefined;
}

/**
 * Runs work items serially, until no item is claimed within `config.idleTimeoutMs` or half of the job's time limit has
 * elapsed.
 */
export async function runWorkerJob(config: WorkerJobConfig, jobId: string, signal: AbortSignal): Promise<void> {
  const { directory, resources, fileTimeoutMs } = config;
  const claimDeadlineMs = performance.now() + (resources.minutes * 60_000) / 2;
  const isVisible = () => {
    refreshDirectoryCache(directory);
    return existsSync(directory);
  };
  if (!(await waitUntil(isVisible, fileTimeoutMs, signal)))
    throw new Error(`${hostname()} can't access ${directory}. The cache must be on a shared file system.`);

  const worker = new QueueWorker(config, jobId, signal);
  const { heartbeatDirectory } = worker.fileQueue;
  const stopHeartbeat = startHeartbeat(heartbeatDirectory, jobId, config.heartbeatIntervalMs, getAllocatedMemory());
  try {
    // A requeued job restarts with the same ID, so it first resumes the work items that it had claimed.
    for (const claim of worker.fileQueue.listClaims("claimed"))
      if (claim.jobId === jobId) await worker.processClaim(claim);
    for (
      let sequenceNumber = 0;
      sequenceNumber === 0 || (!resources.isDedicated && performance.now() < claimDeadlineMs);
      sequenceNumber++
    ) {
      const claim = await waitUntil(() => worker.claimNextItem(sequenceNumber), config.idleTimeoutMs, signal);
      if (!claim) break;
      await worker.processClaim(claim);
    }
  } finally {
    stopHeartbeat();
    await worker.close();
  }
}

class QueueWorker {
  readonly fileQueue: FileQueue;
  private readonly executor: StandaloneExecutor;
  private readonly verifier: InputVerifier;
  private readonly config: WorkerJobConfig;
  private readonly jobId: string;
  private readonly signal: AbortSignal;

  constructor(config: WorkerJobConfig, jobId: string, signal: AbortSignal) {
    this.config = config;
    this.jobId = jobId;
    this.signal = signal;
    this.fileQueue = new FileQueue(config.directory);
    this.executor = new StandaloneExecutor(config.workerUrl, config.resources.cpus, () =>
      this.executor.setBacklog(false),
    );
    this.verifier = new InputVerifier(config.fileTimeoutMs, signal);
    signal.addEventListener("abort", () => void this.close());
  }

  claimNextItem(sequenceNumber: number): WorkClaim | undefined {
    if (this.signal.aborted) return undefined;
    const itemIds = this.fileQueue.listPendingItems().filter((itemId) => getQueueName(itemId) === this.config.queue);
    const startIndex = Math.floor(Math.random() * Math.min(CLAIM_WINDOW_SIZE, itemIds.length));
    const claims = [...itemIds.slice(startIndex), ...itemIds.slice(0, startIndex)].map((itemId) => ({
      itemId,
      jobId: this.jobId,
      sequenceNumber,
    }));
    return claims.find((claim) => this.fileQueue.claimItem(claim));
  }

  async processClaim(claim: WorkClaim): Promise<void> {
    const storedItem = await waitUntil(() => this.fileQueue.readItem(claim), this.config.fileTimeoutMs, this.signal);
    if (!storedItem) throw new Error(`${hostname()} can't read the work item ${claim.itemId}.`);
    const item = { ...storedItem, batch: decryptBatch(storedItem.batch, this.config.encryptionKey) };
    const keys = item.batch.tasks.map(({ key }) => key);
    try {
      const outcome = await this.verifier.runVerified(item, () => this.runItem(item));
      if (outcome.kind !== "done" && this.signal.aborted) throw new Error("The job received a termination signal.");
      if (outcome.kind === "failed" && KILLED_MESSAGE_PATTERN.test(outcome.message)) throw new Error(outcome.message);
      this.fileQueue.writeResult(claim, { keys, outcome });
    } catch (error) {
      // A result without an outcome tells the coordinator that it need not wait for a delayed one.
      this.fileQueue.writeResult(claim, { keys });
      throw error;
    }
  }

  close(): Promise<void> {
    return this.executor.close();
  }

  private async runItem({ batch, timeoutSeconds, estimatedMemoryBytes }: WorkItem<Batch>): Promise<BatchOutcome> {
    await waitForStoredFiles(
      new ContentStore(batch.cacheDirectory),
      listStoredInputs(batch),
      this.config.fileTimeoutMs,
      this.signal,
    );
    this.signal.throwIfAborted();
    const resources = { cpus: 1, memoryBytes: 0, seconds: timeoutSeconds, estimatedMemoryBytes };
    const outcomePromise = this.executor.execute(batch, resources);
    // `setBacklog` publishes the idle thread count, so that the batch can run helper threads on the job's other CPUs.
    this.executor.setBacklog(false);
    return outcomePromise;
  }
}
