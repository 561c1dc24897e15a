import { createBatchFailure } from "../executor.ts";
import { SLURM_RETRY_TIMEOUT_MS, type SlurmError } from "./client.ts";
import type { SlurmContext } from "./context.ts";
import type { WorkLoad } from "./job-demand.ts";
import type { RegisteredJob } from "./job-registry.ts";
import { getJobPhase, UNKNOWN_STATE } from "./job-states.ts";
import { JobSubmitter } from "./job-submitter.ts";

/** Matches the pending reasons of a job whose request the cluster can never satisfy. */
const UNSATISFIABLE_REASON_PATTERN =
  /^(PartitionTimeLimit|BadConstraints|MaxMemPerLimit|DependencyNeverSatisfied|QOSMin\w+|(QOS|Assoc)Max\w*Per(Job|Node)\w*)$/;
/** Matches the pending reasons of a job that Slurm holds after a failed launch, until it is released manually. */
const FAILED_LAUNCH_PATTERN = /requeued.held|JobHoldMaxRequeue/i;
const NORMAL_REASON_PATTERN = /^(|None|Priority|Resources|BeginTime|Prolog|Cleaning|WaitingForScheduling)$/;
/** The minimum time without a heartbeat after which a job is replaced although Slurm reports it as running. */
const MIN_UNRESPONSIVE_MS = 120_000;

const isQueued = ({ state }: RegisteredJob) => getJobPhase(state) === "queued";

/** Submits and cancels Slurm jobs so that their number matches the demand from pending work items. */
export class JobAutoscaler {
  private readonly submitters = new Map<string, JobSubmitter>();
  private readonly loggedReasons = new Set<string>();
  /** The highest number of queued jobs that each queue has needed since `peakSinceMs`. */
  private readonly peakQueuedCounts = new Map<string, number>();
  private peakSinceMs = performance.now();
  private maxArraySize?: number;
  private pollFailingSinceMs?: number;
  private readonly context: SlurmContext;

  constructor(context: SlurmContext) {
    this.context = context;
  }

  /**
   * Polls squeue if a poll is due, and scales each queue.
   * @param listOrphanedJobIds Returns the jobs that are running a killed run's work items, which this run has not
   * requested. They do not count toward `maxJobs`. The set changes while a Slurm command runs, so it is read on use.
   */
  async reconcileJobs(listOrphanedJobIds: () => ReadonlySet<string>): Promise<void> {
    const { settings, tracker, jobRegistry, session } = this.context;
    if (jobRegistry.isPollDue()) await this.pollJobs();
    // The jobs of a killed run must be known before any is added.
    if (session.isResumed && !jobRegistry.ensurePolledSince(Number.NEGATIVE_INFINITY)) return;
    await this.cancelUnresponsiveJobs();
    for (const queue of tracker.listWorkLoads().keys()) await this.scaleQueue(queue, listOrphanedJobIds());
    if (performance.now() - this.peakSinceMs >= settings.pollIntervalMs) await this.cancelSurplusJobs();
  }

  /** Returns every queue that may have jobs, including those whose sbatch call failed but may have been accepted. */
  listActiveQueues(): Set<string> {
    return new Set([...this.submitters.keys(), ...this.context.jobRegistry.listLiveJobs().map(({ queue }) => queue)]);
  }

  private listUsableJobs(): RegisteredJob[] {
    const { jobRegistry, exitStates } = this.context;
    return jobRegistry.listLiveJobs().filter(({ id }) => !exitStates.cancellationCauses.has(id));
  }

  private listBusyJobIds(): Set<string> {
    return new Set(this.context.tracker.listClaims().map(({ jobId }) => jobId));
  }

  private async scaleQueue(queue: string, orphanedJobIds: ReadonlySet<string>): Promise<void> {
    const { settings, tracker } = this.context;
    const loadsByQueue = tracker.listWorkLoads();
    const hasWaitingItems = (name: string) => loadsByQueue.get(name)?.some(({ jobId }) => jobId === undefined);
    if (!hasWaitingItems(queue)) return;
    const busyJobIds = this.listBusyJobIds();
    const usableJobs = this.listUsableJobs().filter(({ id }) => !orphanedJobIds.has(id));
    const queueJobs = usableJobs.filter((job) => job.queue === queue);
    const freeJobs = queueJobs.filter(({ id }) => !busyJobIds.has(id));
    const loads = (loadsByQueue.get(queue) as WorkLoad[]).filter(
      ({ jobId }) => jobId === undefined || queueJobs.some(({ id }) => id === jobId),
    );
    const idleJobCount = freeJobs.filter(({ state }) => getJobPhase(state) === "running").length;
    const neededCount = tracker.demand.estimateExtraJobCount(loads, idleJobCount);
    this.peakQueuedCounts.set(queue, Math.max(neededCount, this.peakQueuedCounts.get(queue) ?? 0));
    const submitCount = Math.min(neededCount - freeJobs.filter(isQueued).length, settings.maxJobs - usableJobs.length);
    if (submitCount > 0) await this.getSubmitter(queue).requestJobs(submitCount, queueJobs.length > 0);
    else if (queueJobs.length === 0)
      await this.cancelJobs(usableJobs, (job) =>
        busyJobIds.has(job.id) || hasWaitingItems(job.queue) ? undefined : "CANCELED_BY_SEGFLOW",
      );
  }

  /**
   * Cancels the newest queued jobs beyond the peak demand of the last polling interval. The demand fluctuates between
   * steps, and a canceled job loses its position in Slurm's queue.
   */
  private async cancelSurplusJobs(): Promise<void> {
    const busyJobIds = this.listBusyJobIds();
    const queuedJobs = this.listUsableJobs().filter((job) => job.state === "PENDING" && !busyJobIds.has(job.id));
    const surplusJobs = [...Map.groupBy(queuedJobs, ({ queue }) => queue)].flatMap(([queue, jobs]) =>
      jobs.slice(this.peakQueuedCounts.get(queue) ?? 0),
    );
    this.peakQueuedCounts.clear();
    this.peakSinceMs = performance.now();
    if (surplusJobs.length === 0) return;
    // The filter spares a job that has just started. Its heartbeat or the next poll then restores its state.
    for (const job of surplusJobs) job.state = UNKNOWN_STATE;
    await this.context.slurm.cancelJobs(["--state=PENDING", ...surplusJobs.map(({ id }) => id)]).catch(() => undefined);
  }

  /** Cancels the running jobs that have no heartbeat. By default, Slurm takes five minutes to notice a failed node. */
  private cancelUnresponsiveJobs(): Promise<void> {
    const { jobRegistry, settings } = this.context;
    const timeoutMs = Math.max(MIN_UNRESPONSIVE_MS, 2 * settings.fileTimeoutMs);
    return this.cancelJobs(this.listUsableJobs(), ({ id, state }) =>
      getJobPhase(state) === "running" && jobRegistry.ensurePolledAfterSilence(id, timeoutMs)
        ? "UNRESPONSIVE"
        : undefined,
    );
  }

  private getSubmitter(queue: string): JobSubmitter {
    const getMaxArraySize = async () => {
      this.maxArraySize ??= await this.context.slurm.getMaxArraySize();
      return this.maxArraySize;
    };
    const submitter = this.submitters.get(queue) ?? new JobSubmitter(queue, this.context, getMaxArraySize);
    this.submitters.set(queue, submitter);
    return submitter;
  }

  private async pollJobs(): Promise<void> {
    const { jobRegistry } = this.context;
    try {
      await jobRegistry.refreshStates();
    } catch (error) {
      return this.handlePollError(error as SlurmError);
    }
    this.pollFailingSinceMs = undefined;
    await this.cancelJobs(this.listUsableJobs().filter(isQueued), (job) => this.findCancellationCause(job));
  }

  private handlePollError({ message }: SlurmError): void {
    const { jobRegistry, logNotice } = this.context;
    if (this.pollFailingSinceMs === undefined) logNotice(`squeue failed, and will be retried: ${message}`);
    // Running jobs need no controller, so the timeout elapses only while none has a heartbeat.
    const hasHeartbeat = ({ id }: RegisteredJob) => (jobRegistry.getSilenceMs(id) ?? Infinity) < MIN_UNRESPONSIVE_MS;
    if (this.pollFailingSinceMs === undefined || jobRegistry.listJobs().some(hasHeartbeat))
      this.pollFailingSinceMs = performance.now();
    if (performance.now() - this.pollFailingSinceMs > SLURM_RETRY_TIMEOUT_MS)
      throw new Error(`squeue keeps failing: ${message}`);
  }

  /**
   * Returns the cause for which a queued job must be canceled, if any. If the job can never start, this method also fails the
   * pending work items of its queue. Any other reason that does not match `NORMAL_REASON_PATTERN` is logged once.
   */
  private findCancellationCause({ id, queue, state, partition, reason }: RegisteredJob): string | undefined {
    const { tracker, jobRegistry, logNotice } = this.context;
    // Slurm delays a requeued job by two minutes, and holds one in SPECIAL_EXIT. A new job can start sooner.
    if (state === "SPECIAL_EXIT" || (jobRegistry.getSilenceMs(id) !== undefined && reason === "BeginTime"))
      return "REQUEUED";
    // If `partition` lists several partitions, `reason` may apply to only one of them.
    if (UNSATISFIABLE_REASON_PATTERN.test(reason) && !partition.includes(",")) {
      const hint = "Check the step's resources and the executor's settings against the cluster's limits.";
      tracker.withdrawPendingItems(createBatchFailure(`Slurm will never start job ${id} (${reason}). ${hint}`), queue);
      return reason;
    }
    if (!NORMAL_REASON_PATTERN.test(reason) && !this.loggedReasons.has(reason))
      logNotice(`Slurm job ${id} is pending: ${reason}.`);
    this.loggedReasons.add(reason);
    return FAILED_LAUNCH_PATTERN.test(reason) ? "LAUNCH_FAILED" : undefined;
  }

  /** Cancels each of `candidates` for which `findCause` returns a cause, which becomes the job's exit state. */
  private async cancelJobs(
    candidates: readonly RegisteredJob[],
    findCause: (job: RegisteredJob) => string | undefined,
  ): Promise<void> {
    const { slurm, exitStates } = this.context;
    const jobs = candidates.filter((job) => {
      const cause = findCause(job);
      return cause && exitStates.cancellationCauses.set(job.id, cause);
    });
    if (jobs.length === 0) return;
    // If scancel fails, the jobs exit after their idle timeout or are canceled at the end of the run.
    await slurm.cancelJobs(jobs.map(({ id }) => id)).catch(() => undefined);
    for (const job of jobs) job.state = "COMPLETING";
  }
}
