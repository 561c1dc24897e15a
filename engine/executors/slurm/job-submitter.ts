import { createBatchFailure } from "../executor.ts";
import { CallBudget } from "./call-budget.ts";
import { SLURM_RETRY_TIMEOUT_MS, type SlurmError } from "./client.ts";
import type { SlurmContext } from "./context.ts";
import type { RegisteredJob } from "./job-registry.ts";
import { getJobPhase } from "./job-states.ts";

/** Maximum number of consecutive submissions whose jobs all exit without claiming a work item. */
const MAX_FAILED_STARTS = 3;

/**
 * Submits one queue's jobs, and fails the queue's pending work items if no job can be started. Submissions are
 * limited by a `CallBudget`, unless the queue has no job.
 */
export class JobSubmitter {
  /** The time of the last transient sbatch error. */
  private lastErrorMs?: number;
  private rejectedSinceMs?: number;
  /**
   * Maximum number of jobs per submission. After a rejection, it is set to half the rejected job count, because a limit
   * on queued jobs may be the cause.
   */
  private maxSubmitCount = Number.POSITIVE_INFINITY;
  /**
   * Counts the submissions that were made while the queue had no live job. The count is reset when a job claims one of
   * the queue's work items.
   */
  private failedStarts: { count: number; claimCount?: number; exhaustedMs?: number } = { count: 0 };
  private readonly budget: CallBudget;
  private readonly queue: string;
  private readonly context: SlurmContext;
  private readonly getMaxArraySize: () => Promise<number>;

  constructor(queue: string, context: SlurmContext, getMaxArraySize: () => Promise<number>) {
    this.budget = new CallBudget(context.settings, performance.now());
    this.queue = queue;
    this.context = context;
    this.getMaxArraySize = getMaxArraySize;
  }

  async requestJobs(requestedCount: number, hasJobs: boolean): Promise<void> {
    const { tracker, jobRegistry } = this.context;
    if (!(hasJobs ? this.budget.allowsCall() : this.budget.isMinIntervalElapsed())) return;
    // A submission whose reply was lost may have created jobs, which a poll finds by their name.
    if (this.lastErrorMs !== undefined && !jobRegistry.ensurePolledSince(this.lastErrorMs)) return;
    const claimCount = tracker.claimCounts.get(this.queue);
    if (claimCount !== this.failedStarts.claimCount) this.failedStarts = { count: 0, claimCount };
    if (!hasJobs && this.failedStarts.count >= MAX_FAILED_STARTS) return this.failPendingItems();
    const jobCount = Math.min(requestedCount, this.maxSubmitCount);
    try {
      await this.submitJobs(jobCount);
      this.failedStarts.count += Number(!hasJobs);
      this.rejectedSinceMs = undefined;
      this.maxSubmitCount *= 2;
    } catch (error) {
      this.maxSubmitCount = Math.ceil(jobCount / 2);
      if ((error as SlurmError).isTransient) this.lastErrorMs = performance.now();
      this.handleSubmitError(error as SlurmError, hasJobs);
    }
    this.budget.recordCall();
  }

  private async submitJobs(jobCount: number): Promise<void> {
    const { slurm, queueRegistry, jobRegistry } = this.context;
    const maxArraySize = await this.getMaxArraySize();
    for (let remainingCount = jobCount; remainingCount > 0;) {
      const arraySize = Math.min(remainingCount, maxArraySize);
      const jobId = await slurm.submitJob(
        queueRegistry.buildSbatchOptions(this.queue, arraySize),
        queueRegistry.buildBatchScript(this.queue),
      );
      const ids = arraySize > 0 ? Array.from({ length: arraySize }, (_, index) => `${jobId}_${index}`) : [jobId];
      for (const id of ids) jobRegistry.add(id, this.queue);
      remainingCount -= ids.length;
    }
  }

  private handleSubmitError({ message, isTransient }: SlurmError, hasJobs: boolean): void {
    const { tracker, logNotice } = this.context;
    if (isTransient && this.rejectedSinceMs === undefined) logNotice(`sbatch failed, and will be retried: ${message}`);
    // The retry timeout elapses only while the queue has no job that can process its work items.
    if (hasJobs || this.rejectedSinceMs === undefined) this.rejectedSinceMs = performance.now();
    if (!hasJobs && (!isTransient || performance.now() - this.rejectedSinceMs > SLURM_RETRY_TIMEOUT_MS))
      tracker.withdrawPendingItems(createBatchFailure(`Slurm rejected the job: ${message}`), this.queue);
  }

  private async failPendingItems(): Promise<void> {
    const { settings, jobRegistry, exitStates, tracker } = this.context;
    const { id, state } = jobRegistry.listJobs().findLast((job) => job.queue === this.queue) as RegisteredJob;
    this.failedStarts.exhaustedMs ??= performance.now();
    if (getJobPhase(state) !== "ended" && !jobRegistry.hasExitStateSince(id, this.failedStarts.exhaustedMs)) return;
    // The jobs may have claimed work items whose files are not visible on this machine yet.
    if (state !== "FAILED" && performance.now() - this.failedStarts.exhaustedMs < settings.fileTimeoutMs) return;
    const message =
      `The Slurm jobs repeatedly exit before they start a task. The last, ${id}, ended as ${await exitStates.resolveExitState(id)}. ` +
      `Check the "setup" lines, and that the nodes can access the cache, segflow and ${process.execPath}.`;
    tracker.withdrawPendingItems(await exitStates.createFailureWithLog(message, id), this.queue);
    this.failedStarts = { count: 0 };
  }
}
