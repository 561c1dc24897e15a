import { ContentStore } from "../../../cache/content-store.ts";
import type { TaskResources } from "../../pipeline/model.ts";
import {
  type Batch,
  type BatchFailure,
  type BatchOutcome,
  type BatchRecalled,
  type BatchSuccess,
  createBatchFailure,
  type Executor,
} from "../executor.ts";
import type { SlurmContext } from "./context.ts";
import { listStoredInputs } from "./expected-inputs.ts";
import type { WorkItem } from "./file-queue.ts";
import { readAllocatedMemory, readHeartbeats } from "./heartbeats.ts";
import { encryptBatch } from "./item-encryption.ts";
import { JobAutoscaler } from "./job-autoscaler.ts";
import { sleepWithBackoff, waitForStoredFiles } from "./polling.ts";
import { type FailedAttempt, getRetryResources } from "./retry-policy.ts";
import { toJobResources } from "./settings.ts";
import type { WorkItemOutcome } from "./work-item-tracker.ts";
import { RecoveredWork } from "./work-item-tracker.ts";

/**
 * Maximum number of active batches per job. The value is large enough to keep jobs busy, and small enough that the
 * scheduler's priority order still applies.
 */
const MAX_ITEMS_PER_JOB = 16;
const CANCEL_ATTEMPTS = 3;
/**
 * The `idleMs` argument that makes `sleepWithBackoff` sleep for 100 ms. Reconciling at that interval is cheap when no
 * state has changed.
 */
const RECONCILE_IDLE_MS = 400;

/**
 * Runs batches in Slurm worker jobs. Each job processes work items until its queue has been empty for the idle timeout.
 */
export class SlurmExecutor implements Executor {
  private readonly autoscaler: JobAutoscaler;
  private readonly recoveredWork: RecoveredWork;
  private readonly pollingLoops: Promise<unknown>;
  private activeBatchCount = 0;
  private lastActivityMs = performance.now();
  /** The outcome of every batch after shutdown or a fatal error. */
  private terminalFailure?: BatchFailure;
  private closePromise?: Promise<void>;
  private readonly context: SlurmContext;

  constructor(context: SlurmContext) {
    this.context = context;
    this.autoscaler = new JobAutoscaler(context);
    this.recoveredWork = new RecoveredWork(context.tracker);
    this.pollingLoops = Promise.all([
      this.runPollingLoop(
        () => this.pollQueue(),
        () => performance.now() - this.lastActivityMs,
      ),
      this.runPollingLoop(
        () => this.autoscaler.reconcileJobs(() => this.listOrphanedJobIds()),
        () => RECONCILE_IDLE_MS,
      ),
    ]);
  }

  canAccept(): boolean {
    return this.activeBatchCount < MAX_ITEMS_PER_JOB * this.context.settings.maxJobs;
  }

  setBacklog(): void {}

  async execute(batch: Batch, resources: TaskResources): Promise<BatchOutcome | BatchRecalled> {
    this.activeBatchCount++;
    try {
      const candidates = await Promise.all(batch.tasks.map(({ key }) => this.recoveredWork.takeResult(key)));
      const recovered = await Promise.all(
        candidates.map(async (result) => (result && (await this.waitForOutputs(batch, result)) ? result : undefined)),
      );
      const tasks = batch.tasks.filter((_, index) => !recovered[index]);
      if (tasks.length === 0) return mergeResults(recovered);
      const outcome = await this.runInJob({ ...batch, tasks }, resources);
      return outcome.kind === "done" ? mergeResults(recovered, outcome) : outcome;
    } catch (error) {
      return createBatchFailure((error as Error).message);
    } finally {
      this.activeBatchCount--;
    }
  }

  recallQueuedBatches(): void {
    try {
      this.context.tracker.withdrawPendingItems({ kind: "recalled" });
    } catch (error) {
      this.handleFatalError(error);
    }
  }

  close(): Promise<void> {
    this.closePromise ??= this.shutDown();
    return this.closePromise;
  }

  private async runInJob(batch: Batch, resources: TaskResources): Promise<BatchOutcome | BatchRecalled> {
    const { settings, tracker, queueRegistry, expectedInputs, exitStates, logNotice } = this.context;
    const item: WorkItem = {
      batch: encryptBatch(batch, this.context.encryptionKey),
      timeoutSeconds: resources.seconds,
      estimatedMemoryBytes: resources.estimatedMemoryBytes,
      expected: expectedInputs.getForBatch(batch),
    };
    const failedStates: string[] = [];
    for (let jobResources = toJobResources(resources, settings); !this.terminalFailure;) {
      this.lastActivityMs = performance.now();
      const itemOutcome = await tracker.dispatchItem(queueRegistry.registerQueue(jobResources), item);
      if (itemOutcome.kind === "recalled") return itemOutcome;
      if (itemOutcome.kind === "failed") {
        const request = jobResources.megabytes ? `${jobResources.megabytes} MB` : `${jobResources.cpus} CPUs`;
        const cause = failedStates.includes("OUT_OF_MEMORY")
          ? `The task ran out of memory, and its retry requested ${request}. `
          : "";
        return { ...itemOutcome, message: cause + itemOutcome.message };
      }
      if (itemOutcome.kind === "reported" && (await this.verifyOutcome(batch, itemOutcome.outcome)))
        return itemOutcome.outcome;
      const attempt = await this.describeFailedAttempt(itemOutcome);
      const retryResources = getRetryResources(attempt, jobResources, failedStates, settings.maxMegabytes);
      if (typeof retryResources === "string") return exitStates.createFailureWithLog(retryResources, attempt.jobId);
      if (attempt.jobId)
        logNotice(`Slurm job ${attempt.jobId} ended as ${attempt.state}, so its task will be retried.`);
      failedStates.push(attempt.state);
      jobResources = retryResources;
    }
    return this.terminalFailure;
  }

  /**
   * Returns whether the content store, as read by the coordinator, is consistent with `outcome`: the outputs of a
   * `done` outcome exist, or an input of a `corrupt-input` outcome is corrupt. A `failed` outcome needs no
   * verification.
   */
  private async verifyOutcome(batch: Batch, outcome: BatchOutcome): Promise<boolean> {
    if (outcome.kind !== "corrupt-input") return outcome.kind === "failed" || this.waitForOutputs(batch, outcome);
    const store = new ContentStore(batch.cacheDirectory);
    for (const digest of listStoredInputs(batch)) if (!(await store.isIntact(digest))) return true;
    return false;
  }

  private waitForOutputs({ cacheDirectory }: Batch, { outputs }: BatchSuccess): Promise<boolean> {
    const { settings, abortController } = this.context;
    return waitForStoredFiles(
      new ContentStore(cacheDirectory),
      outputs.flatMap(Object.values),
      settings.fileTimeoutMs,
      abortController.signal,
    );
  }

  private async describeFailedAttempt(itemOutcome: WorkItemOutcome): Promise<FailedAttempt> {
    if (itemOutcome.kind !== "lost" || !itemOutcome.claim)
      return { state: "NOT_VISIBLE", jobId: "", wasFirstInJob: false };
    const { jobId, sequenceNumber } = itemOutcome.claim;
    const { exitStates, session } = this.context;
    const memory = readAllocatedMemory(session.fileQueue.heartbeatDirectory, jobId);
    return { state: await exitStates.resolveExitState(jobId), jobId, wasFirstInJob: sequenceNumber === 0, memory };
  }

  private pollQueue(): void {
    const { tracker, jobRegistry, session } = this.context;
    // The heartbeats are read first, so that a job's results are collected whenever its exit is known.
    jobRegistry.recordHeartbeats(readHeartbeats(session.fileQueue.heartbeatDirectory));
    if (tracker.pollQueue(jobRegistry)) this.lastActivityMs = performance.now();
  }

  private listOrphanedJobIds(): Set<string> {
    const orphanedClaims = this.context.tracker
      .listClaims()
      .filter(({ itemId }) => this.recoveredWork.unrequestedItemIds.has(itemId));
    return new Set(orphanedClaims.map(({ jobId }) => jobId));
  }

  private async runPollingLoop(callback: () => unknown, getIdleMs: () => number): Promise<void> {
    try {
      while (!this.terminalFailure) {
        await callback();
        await sleepWithBackoff(getIdleMs(), this.context.abortController.signal);
      }
    } catch (error) {
      this.handleFatalError(error);
    }
  }

  private handleFatalError(error: unknown): void {
    this.terminalFailure ??= createBatchFailure(
      `segflow can no longer monitor its Slurm jobs: ${(error as Error).message}`,
    );
    this.context.tracker.failAllItems(this.terminalFailure);
  }

  private async shutDown(): Promise<void> {
    const { abortController, session, tracker } = this.context;
    this.terminalFailure ??= createBatchFailure("The run was stopped.");
    abortController.abort();
    await this.pollingLoops;
    await Promise.all(
      Array.from(this.autoscaler.listActiveQueues(), (queue) => this.cancelJobsByName(session.jobPrefix + queue)),
    );
    try {
      // A final poll collects the results that completed before the jobs were canceled.
      this.pollQueue();
    } catch {
      // The session directory was deleted, which the failed tasks have already reported.
    }
    tracker.failAllItems(this.terminalFailure);
    session.removeDirectory();
  }

  private async cancelJobsByName(name: string, attempt = 1): Promise<void> {
    await this.context.slurm.cancelJobs([`--name=${name}`]).catch((error: Error) => {
      if (attempt < CANCEL_ATTEMPTS) return this.cancelJobsByName(name, attempt + 1);
      console.error(`Slurm jobs may still be running. Cancel them with "scancel --name=${name}". ${error.message}`);
    });
  }
}

/** Merges results in task order. `executed` holds the outputs of the tasks whose entry in `recovered` is undefined. */
function mergeResults(recovered: readonly (BatchSuccess | undefined)[], executed?: BatchSuccess): BatchSuccess {
  const results = [...recovered, executed].filter((result) => result !== undefined);
  let executedIndex = 0;
  return {
    ...results[results.length - 1],
    outputs: recovered.map((result) => result?.outputs[0] ?? (executed as BatchSuccess).outputs[executedIndex++]),
    seconds: results.reduce((sum, { seconds }) => sum + seconds, 0),
  };
}
