import { CallBudget } from "./call-budget.ts";
import type { SlurmClient, SqueueJob } from "./client.ts";
import { EXIT_TOKEN } from "./heartbeats.ts";
import { getJobPhase, UNKNOWN_STATE } from "./job-states.ts";
import type { SlurmSettings } from "./settings.ts";

/**
 * The maximum silence that one reading of the heartbeats adds. Time in which the coordinator could not read them, such
 * as during a file server outage, is no evidence against a job.
 */
const MAX_SILENCE_STEP_MS = 2000;

export interface RegisteredJob extends Omit<SqueueJob, "name"> {
  readonly queue: string;
  /** The last state that squeue reported or that the job's heartbeat implies. */
  state: string;
}

interface Heartbeat {
  readonly token: string;
  /** The time for which `token` has not changed, excluding any suspension. */
  silentMs: number;
}

/**
 * Tracks the states of a session's jobs, from their heartbeats and from squeue. Jobs are selected by the name prefix
 * `jobPrefix`, so the jobs of a killed coordinator are included, as are jobs whose sbatch reply was lost.
 */
export class JobRegistry {
  private readonly jobs = new Map<string, RegisteredJob>();
  private readonly heartbeats = new Map<string, Heartbeat>();
  private lastHeartbeatReadMs = performance.now();
  /** The `performance.now()` time at which the last successful squeue call started. */
  private lastPollStartMs = Number.NEGATIVE_INFINITY;
  private readonly pollBudget: CallBudget;
  private isPollRequested: boolean;
  private readonly slurm: SlurmClient;
  private readonly jobPrefix: string;
  private readonly settings: SlurmSettings;

  constructor(slurm: SlurmClient, jobPrefix: string, settings: SlurmSettings, isResumed: boolean) {
    this.slurm = slurm;
    this.jobPrefix = jobPrefix;
    this.settings = settings;
    this.isPollRequested = isResumed;
    this.pollBudget = new CallBudget(settings, performance.now() + settings.pollIntervalMs);
  }

  add(id: string, queue: string): void {
    this.jobs.set(id, { id, queue, state: this.heartbeats.has(id) ? "RUNNING" : "PENDING", partition: "", reason: "" });
    this.applyExitMarker(id);
  }

  isPollDue(): boolean {
    return this.isPollRequested ? this.pollBudget.allowsCall() : this.pollBudget.isFull();
  }

  /** Returns whether a poll that started after `sinceMs` has succeeded. If none has, an early poll is requested. */
  ensurePolledSince(sinceMs: number): boolean {
    this.isPollRequested ||= this.lastPollStartMs <= sinceMs;
    return this.lastPollStartMs > sinceMs;
  }

  /** Returns whether the job `id` had been silent for `silentMs` at the last poll. If it has since, requests a poll. */
  ensurePolledAfterSilence(id: string, silentMs: number): boolean {
    const excessMs = (this.getSilenceMs(id) ?? 0) - silentMs;
    return excessMs > 0 && this.ensurePolledSince(this.lastHeartbeatReadMs - excessMs);
  }

  /** Updates all states from squeue. `add` must not be called concurrently, or the new job would be marked UNKNOWN. */
  async refreshStates(): Promise<void> {
    const pollStartMs = performance.now();
    const squeueJobs = await this.slurm.listJobs().finally(() => this.pollBudget.recordCall());
    for (const job of this.jobs.values()) if (getJobPhase(job.state) !== "ended") job.state = UNKNOWN_STATE;
    for (const { name, ...job } of squeueJobs) {
      if (!name.startsWith(this.jobPrefix)) continue;
      this.jobs.set(job.id, { ...job, queue: name.slice(this.jobPrefix.length) });
      this.applyExitMarker(job.id);
    }
    this.lastPollStartMs = pollStartMs;
    this.isPollRequested = false;
  }

  /** Updates the states from the heartbeat `tokens`, by job ID. */
  recordHeartbeats(tokens: ReadonlyMap<string, string>): void {
    const elapsedMs = Math.min(performance.now() - this.lastHeartbeatReadMs, MAX_SILENCE_STEP_MS);
    this.lastHeartbeatReadMs = performance.now();
    for (const [id, heartbeat] of this.heartbeats)
      heartbeat.silentMs = getJobPhase(this.getState(id)) === "suspended" ? 0 : heartbeat.silentMs + elapsedMs;
    for (const [id, token] of tokens) {
      if (this.heartbeats.get(id)?.token === token) continue;
      this.heartbeats.set(id, { token, silentMs: 0 });
      const job = this.jobs.get(id);
      if (job && getJobPhase(job.state) !== "ended" && job.state !== "COMPLETING") job.state = "RUNNING";
      this.applyExitMarker(id);
    }
  }

  listJobs(): RegisteredJob[] {
    return [...this.jobs.values()];
  }

  /** Returns the jobs that are queued, running or suspended. */
  listLiveJobs(): RegisteredJob[] {
    return this.listJobs().filter(({ state }) => !getJobPhase(state).startsWith("end"));
  }

  getState(id: string): string {
    return this.jobs.get(id)?.state ?? UNKNOWN_STATE;
  }

  /** Returns the time since the last heartbeat of the job `id`, or undefined if the job has had none. */
  getSilenceMs(id: string): number | undefined {
    return this.heartbeats.get(id)?.silentMs;
  }

  /**
   * Returns the time for which any result file of the job `id` has had to become visible, if a poll that started after
   * `claimedMs` shows that the job has stopped. Otherwise returns undefined.
   */
  getStoppedDurationMs(id: string, claimedMs: number): number | undefined {
    const { heartbeatIntervalMs, fileTimeoutMs } = this.settings;
    // A job writes nothing later than one interval after its last heartbeat.
    const stoppedMs = Math.max(0, (this.getSilenceMs(id) ?? 0) - heartbeatIntervalMs);
    const isRunning = ["running", "suspended"].includes(getJobPhase(this.getState(id)));
    if (!isRunning && this.lastPollStartMs > claimedMs) return stoppedMs;
    this.ensurePolledAfterSilence(id, heartbeatIntervalMs + fileTimeoutMs);
    return undefined;
  }

  /**
   * Returns whether a poll has found the exit state of the job `id`, which was known to be exiting at `exitMs`, or the
   * state is overdue. Until then, this method requests early polls.
   */
  hasExitStateSince(id: string, exitMs: number): boolean {
    const { heartbeatIntervalMs, fileTimeoutMs } = this.settings;
    const state = this.getState(id);
    const elapsedMs = performance.now() - exitMs;
    const isSettled = state === UNKNOWN_STATE || ["queued", "ended"].includes(getJobPhase(state));
    if (this.lastPollStartMs > exitMs && (isSettled || elapsedMs > fileTimeoutMs)) return true;
    this.isPollRequested ||= elapsedMs > heartbeatIntervalMs;
    return false;
  }

  private applyExitMarker(id: string): void {
    const job = this.jobs.get(id);
    if (job && this.heartbeats.get(id)?.token === EXIT_TOKEN && getJobPhase(job.state) === "running")
      job.state = "COMPLETING";
  }
}
