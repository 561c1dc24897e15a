import { execa } from "execa";
import { isTransientMessage } from "./transient-errors.ts";

/**
 * Time in milliseconds for which failing Slurm commands are retried. It is long enough for the Slurm controller to
 * restart.
 */
export const SLURM_RETRY_TIMEOUT_MS = 30 * 60_000;
const COMMAND_TIMEOUT_MS = 120_000;
/** Slurm's default `MaxArraySize`. Array indices range from 0 to this value minus 1. */
const DEFAULT_MAX_ARRAY_SIZE = 1001;
/**
 * Matches the environment variables that are not passed to Slurm commands. They would filter the jobs that squeue and
 * scancel select, make sbatch block or submit an array, or make a worker job inherit the array ID or the memory size of
 * the coordinator's own job.
 */
const EXCLUDED_VARIABLE_PATTERN = /^((SQUEUE|SCANCEL|SACCT|SLURM_ARRAY|SLURM_MEM_PER)_|SBATCH_(WAIT|ARRAY_INX)$)/;

export class SlurmError extends Error {
  /** Whether the same request may succeed when it is retried. */
  readonly isTransient: boolean;

  constructor(message: string, isTransient: boolean) {
    super(message);
    this.isTransient = isTransient;
  }
}

export interface SqueueJob {
  /** The job ID, which has the form `12_3` for an element of a job array. */
  readonly id: string;
  readonly name: string;
  readonly state: string;
  /** The partition. A pending job may have a comma-separated list of partitions. */
  readonly partition: string;
  /** Slurm's reason code for a pending job. */
  readonly reason: string;
}

/** Wraps Slurm's command-line programs. Every method except `getAccountingState` throws a `SlurmError` on failure. */
export interface SlurmClient {
  /** Checks a submission with `sbatch --test-only`. */
  testJob(options: readonly string[], script: string): Promise<void>;
  /** Submits `script` with sbatch, and returns the job ID. After a transient error, the job may exist nevertheless. */
  submitJob(options: readonly string[], script: string): Promise<string>;
  /** Returns the current user's jobs, including those that ended recently. */
  listJobs(): Promise<SqueueJob[]>;
  cancelJobs(selection: readonly string[]): Promise<void>;
  /** Returns the maximum size of a job array, or 0 if the cluster disables arrays. */
  getMaxArraySize(): Promise<number>;
  /** Returns the job's state according to sacct, or undefined if accounting is disabled. */
  getAccountingState(jobId: string): Promise<string | undefined>;
}

async function runSlurmCommand(
  program: string,
  args: readonly string[],
  signal?: AbortSignal,
  input = "",
): Promise<string> {
  const env = Object.fromEntries(Object.entries(process.env).filter(([name]) => !EXCLUDED_VARIABLE_PATTERN.test(name)));
  const options = { env, extendEnv: false, input, timeout: COMMAND_TIMEOUT_MS, cancelSignal: signal };
  const result = await execa(program, args, { ...options, reject: false });
  if (!result.failed) return result.stdout;
  if (result.code === "ENOENT") {
    const hint = "Run segflow on a machine that can submit Slurm jobs, or omit the Slurm config.";
    throw new SlurmError(`There is no "${program}" on the PATH. ${hint}`, false);
  }
  const message = result.stderr.trim() || `${program}: ${result.shortMessage}`;
  throw new SlurmError(message, result.isTerminated || result.timedOut || isTransientMessage(message));
}

/** Creates a Slurm client. `signal` aborts every command except scancel, which has to run after an abort. */
export function createSlurmClient(signal: AbortSignal): SlurmClient {
  return {
    async testJob(options, script) {
      await runSlurmCommand("sbatch", ["--test-only", ...options], signal, script);
    },
    async submitJob(options, script) {
      const stdout = await runSlurmCommand("sbatch", ["--parsable", ...options], signal, script);
      // A site's sbatch wrapper may print additional lines or drop --parsable, and a cluster name may follow the ID.
      const jobId = /^(?:Submitted batch job )?(\d+)(;.*| on cluster .*)?$/m.exec(stdout)?.[1];
      if (jobId === undefined) throw new SlurmError(`sbatch printed no job ID: ${stdout}`, true);
      return jobId;
    },
    async listJobs() {
      const allJobsOptions = ["--all", "--array", "--states=all", `--user=${process.getuid?.()}`];
      const stdout = await runSlurmCommand(
        "squeue",
        [...allJobsOptions, "--noheader", "--format=%i|%T|%j|%P|%r"],
        signal,
      );
      return stdout.split("\n").flatMap((line) => {
        const [id, state, name, partition, reason] = line.trim().split("|");
        return reason === undefined ? [] : [{ id, state, name, partition, reason }];
      });
    },
    async cancelJobs(selection) {
      await runSlurmCommand("scancel", ["--quiet", ...selection]);
    },
    async getMaxArraySize() {
      const config = await runSlurmCommand("scontrol", ["show", "config"], signal);
      const limits = [...config.matchAll(/(?:^MaxArraySize\s*=\s*|max_array_tasks=)(\d+)/gm)];
      return limits.length > 0 ? Math.min(...limits.map(([, limit]) => Number(limit))) : DEFAULT_MAX_ARRAY_SIZE;
    },
    async getAccountingState(jobId) {
      const args = ["--noheader", "--allocations", "--parsable2", "--format=State", `--jobs=${jobId}`];
      // The state may have a suffix, as in "CANCELLED by 1000".
      return /^[A-Z_]+/.exec(await runSlurmCommand("sacct", args, signal).catch(() => ""))?.[0];
    },
  };
}
