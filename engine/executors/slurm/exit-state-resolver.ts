import { randomUUID } from "node:crypto";
import { mkdirSync } from "node:fs";
import { join } from "node:path";
import { readLogTail } from "../../command/log-tail.ts";
import { copyMaskedLog, type Secrets } from "../../command/secrets.ts";
import { type BatchFailure, createBatchFailure } from "../executor.ts";
import type { SlurmClient } from "./client.ts";
import type { FileQueue } from "./file-queue.ts";
import type { JobRegistry } from "./job-registry.ts";
import { getJobPhase, UNKNOWN_STATE } from "./job-states.ts";

/** Matches the log messages of Slurm and of Node when a job runs out of memory. */
const OUT_OF_MEMORY_PATTERN = /oom[-_]kill|exceeded (job )?memory limit|heap out of memory/i;
const LOG_PATTERNS = [
  [/DUE TO TIME LIMIT/, "TIMEOUT"],
  [/DUE TO PREEMPTION/, "PREEMPTED"],
  [/DUE TO NODE FAILURE/, "NODE_FAIL"],
  [/DUE TO JOB REQUEUE/, "REQUEUED"],
  [/JOB \d+ ON \S+ CANCELLED AT/, "CANCELLED"],
] as const;

const isFinalJobState = (state: string) => getJobPhase(state) === "ended";

/** Determines the exit states of Slurm jobs. */
export class ExitStateResolver {
  /** The causes for which the autoscaler canceled jobs, by job ID. A cause replaces the exit state CANCELLED. */
  readonly cancellationCauses = new Map<string, string>();
  private readonly slurm: SlurmClient;
  private readonly jobRegistry: JobRegistry;
  private readonly fileQueue: FileQueue;
  private readonly cacheDirectory: string;
  private readonly secrets: Secrets;

  constructor(
    slurm: SlurmClient,
    jobRegistry: JobRegistry,
    fileQueue: FileQueue,
    cacheDirectory: string,
    secrets: Secrets,
  ) {
    this.slurm = slurm;
    this.jobRegistry = jobRegistry;
    this.fileQueue = fileQueue;
    this.cacheDirectory = cacheDirectory;
    this.secrets = secrets;
  }

  /**
   * Returns the exit state from squeue, sacct or the job's log, in that order of preference. The fallbacks are needed
   * because squeue lists an ended job only briefly and accounting may be disabled.
   */
  async resolveExitState(jobId: string): Promise<string> {
    const cancellationCause = this.cancellationCauses.get(jobId);
    if (cancellationCause) return cancellationCause;
    const squeueState = this.jobRegistry.getState(jobId);
    if (getJobPhase(squeueState) === "queued") return "REQUEUED";
    const state = isFinalJobState(squeueState)
      ? squeueState
      : ((await this.slurm.getAccountingState(jobId)) ?? UNKNOWN_STATE);
    const tail = this.readLogTail(jobId);
    // Without cgroups, Slurm reports a job that exceeded its memory limit as FAILED or CANCELLED.
    if ((!isFinalJobState(state) || ["FAILED", "CANCELLED"].includes(state)) && OUT_OF_MEMORY_PATTERN.test(tail))
      return "OUT_OF_MEMORY";
    return isFinalJobState(state)
      ? state
      : (LOG_PATTERNS.find(([pattern]) => pattern.test(tail))?.[1] ?? UNKNOWN_STATE);
  }

  /**
   * Returns a failure with `message` and the tail of the log of `jobId`. The log is masked and copied to the cache's
   * `logs` directory, because the session directory is deleted when the run ends.
   */
  async createFailureWithLog(message: string, jobId: string): Promise<BatchFailure> {
    if (!this.readLogTail(jobId)) return createBatchFailure(message);
    const log = join(this.cacheDirectory, "logs", `${randomUUID()}.log`);
    mkdirSync(join(this.cacheDirectory, "logs"), { recursive: true });
    await copyMaskedLog(this.fileQueue.getLogPath(jobId), log, this.secrets);
    const tail = readLogTail(log);
    return { ...createBatchFailure(`${message}\nThe end of the job's output:\n${tail.replace(/^/gm, "  ")}`), log };
  }

  private readLogTail(jobId: string): string {
    try {
      return readLogTail(this.fileQueue.getLogPath(jobId));
    } catch {
      return "";
    }
  }
}
