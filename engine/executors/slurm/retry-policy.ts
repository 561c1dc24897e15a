import { formatBytes, formatCount } from "../../common/format.ts";
import type { AllocatedMemory } from "./heartbeats.ts";
import { BYTES_PER_MEGABYTE, type JobResources } from "./settings.ts";

/** Maximum number of times that the memory request is doubled, when `max_memory` is not set. */
const MAX_MEMORY_DOUBLINGS = 3;
/** Maximum number of retries for each exit state that the task did not cause, such as preemption. */
const MAX_TRANSIENT_RETRIES = 5;
/** Maximum number of retries after a crash. One retry distinguishes a node failure from a bug in the task. */
const MAX_CRASH_RETRIES = 1;

/** An attempt to run a batch that produced no usable result. */
export interface FailedAttempt {
  /** The job's exit state, or NOT_VISIBLE if a file was not visible to both the coordinator and the compute node. */
  readonly state: string;
  readonly jobId: string;
  /** Whether the batch was the first that the job ran, so that the job's full time limit was available to the batch. */
  readonly wasFirstInJob: boolean;
  readonly memory?: AllocatedMemory;
}

/** Returns `resources` with more memory, up to `limitMegabytes`, or an error message if no more can be requested. */
function increaseMemory(
  { jobId, memory }: FailedAttempt,
  resources: JobResources,
  limitMegabytes: number,
): JobResources | string {
  const megabytes = resources.megabytes || memory?.megabytes;
  const size = megabytes ? ` with ${formatBytes(megabytes * BYTES_PER_MEGABYTE)}` : "";
  const message = `The task ran out of memory${size}, in Slurm job ${jobId}.`;
  if (resources.megabytes > 0) {
    if (resources.megabytes >= limitMegabytes) return `${message} Raise "memory" in the step's resources.`;
    return { ...resources, megabytes: Math.min(2 * resources.megabytes, limitMegabytes) };
  }
  if (!memory?.isPerCpu) return `${message} "memory_request" is none, so choose a partition that provides more.`;
  const cpus = Math.floor(resources.cpus * Math.min(2, limitMegabytes / memory.megabytes));
  if (cpus > resources.cpus) return { ...resources, cpus };
  return `${message} The cluster allocates memory per CPU, so raise "cpus" in the step's resources.`;
}

/**
 * Returns the resources with which to retry a batch, or an error message if the batch must not be retried.
 * @param previousStates The exit states of the batch's earlier failed attempts.
 */
export function getRetryResources(
  attempt: FailedAttempt,
  resources: JobResources,
  previousStates: readonly string[],
  maxMegabytes?: number,
): JobResources | string {
  const { state, jobId, wasFirstInJob } = attempt;
  const repeatCount = previousStates.filter((previousState) => previousState === state).length;
  switch (state) {
    case "OUT_OF_MEMORY": {
      const limitMegabytes = maxMegabytes ?? (repeatCount < MAX_MEMORY_DOUBLINGS ? Number.POSITIVE_INFINITY : 0);
      return increaseMemory(attempt, resources, limitMegabytes);
    }
    case "TIMEOUT":
      if (!wasFirstInJob) return { ...resources, isDedicated: true };
      return `The task exceeded the time limit of ${formatCount(resources.minutes, "minute")}, in Slurm job ${jobId}. Raise "time" in the step's resources, or in the executor's settings.`;
    case "CANCELLED":
      return `Slurm job ${jobId} was canceled.`;
    case "FAILED":
      return repeatCount < MAX_CRASH_RETRIES
        ? resources
        : `Slurm job ${jobId} crashed, as did the previous job for this task.`;
    case "NOT_VISIBLE":
      return repeatCount < MAX_TRANSIENT_RETRIES
        ? resources
        : 'The cache contents repeatedly differ between the nodes and this machine. If the file system is slow, raise "file_wait".';
    default:
      return repeatCount < MAX_TRANSIENT_RETRIES
        ? resources
        : `The task was attempted in ${formatCount(previousStates.length + 1, "Slurm job")}, and none returned a result. The last, ${jobId}, ended as ${state}.`;
  }
}
