import type { TaskResources } from "../../pipeline/model.ts";
import { parseByteSize, parseDurationSeconds } from "../../pipeline/policy.ts";

export const BYTES_PER_MEGABYTE = 2 ** 20;

/** The number of heartbeats per polling interval, within `HEARTBEAT_INTERVAL_RANGE_MS`. */
const HEARTBEATS_PER_POLL = 12;
const HEARTBEAT_INTERVAL_RANGE_MS = { min: 100, max: 5000 };

/** How a job requests memory: with `--mem`, with `--mem-per-cpu`, or not at all. */
export type MemoryRequest = "per-node" | "per-cpu" | "none";

/** The Slurm keys of a config's `executor` section, before parsing. */
export interface SlurmConfig {
  readonly partition?: string;
  readonly account?: string;
  readonly qos?: string;
  readonly cpus?: number;
  readonly memory?: string;
  readonly memory_request?: MemoryRequest;
  readonly time?: string;
  readonly max_memory?: string;
  readonly jobs?: number;
  readonly poll?: string;
  readonly idle?: string;
  readonly file_wait?: string;
  readonly sbatch?: readonly string[];
  readonly gpu_sbatch?: readonly string[];
  readonly setup?: readonly string[];
}

/** The resources that a job requests from Slurm. */
export interface JobResources {
  readonly cpus: number;
  /** The memory of the whole job, or 0 if the job requests none. */
  readonly megabytes: number;
  readonly minutes: number;
  readonly gpus?: number;
  /** Whether the job exits after one batch, so that the job's full time limit is available to that batch. */
  readonly isDedicated: boolean;
}

/** A `SlurmConfig` with its defaults applied and its units parsed. */
export interface SlurmSettings {
  readonly defaults: Required<Omit<TaskResources, "gpus" | "estimatedMemoryBytes">>;
  readonly memoryRequest: MemoryRequest;
  readonly maxMegabytes?: number;
  readonly maxJobs: number;
  readonly pollIntervalMs: number;
  /** Time in milliseconds between a job's heartbeats, and the minimum between two urgent calls of a Slurm command. */
  readonly heartbeatIntervalMs: number;
  /** Time in milliseconds for which an idle job waits for another work item. */
  readonly idleTimeoutMs: number;
  /** Maximum time in milliseconds for a file that one machine wrote to become visible on another machine. */
  readonly fileTimeoutMs: number;
  readonly sbatchOptions: readonly string[];
  /** Additional sbatch options for jobs that request GPUs. */
  readonly gpuOptions: readonly string[];
  readonly setup: readonly string[];
}

export function parseSlurmSettings(config: SlurmConfig): SlurmSettings {
  const { cpus = 1, memory = "4 GB", time = "4h", jobs = 50, poll = "60s", idle = "30s", file_wait = "60s" } = config;
  const schedulingOptions = (["partition", "account", "qos"] as const).flatMap((name) =>
    config[name] ? [`--${name}=${config[name]}`] : [],
  );
  const pollIntervalMs = 1000 * parseDurationSeconds(poll);
  const { min, max } = HEARTBEAT_INTERVAL_RANGE_MS;
  return {
    defaults: { cpus, memoryBytes: parseByteSize(memory), seconds: parseDurationSeconds(time) },
    memoryRequest: config.memory_request ?? "per-node",
    maxMegabytes: config.max_memory ? Math.floor(parseByteSize(config.max_memory) / BYTES_PER_MEGABYTE) : undefined,
    maxJobs: jobs,
    pollIntervalMs,
    heartbeatIntervalMs: Math.min(Math.max(pollIntervalMs / HEARTBEATS_PER_POLL, min), max),
    idleTimeoutMs: 1000 * parseDurationSeconds(idle),
    fileTimeoutMs: 1000 * parseDurationSeconds(file_wait),
    sbatchOptions: [...schedulingOptions, ...(config.sbatch ?? [])],
    gpuOptions: config.gpu_sbatch ?? [],
    setup: config.setup ?? [],
  };
}

/** Converts a step's resources to a job request, using `defaults` for each resource that the step omits. */
export function toJobResources(
  { cpus, memoryBytes, seconds, gpus }: TaskResources,
  { defaults, memoryRequest }: SlurmSettings,
): JobResources {
  // `megabytes` and `minutes` are at least 1, because Slurm interprets `--mem=0` as all of a node's memory and
  // `--time=0` as no time limit.
  const megabytes = Math.max(1, Math.ceil((memoryBytes || defaults.memoryBytes) / BYTES_PER_MEGABYTE));
  return {
    cpus: cpus > 1 ? cpus : defaults.cpus,
    megabytes: memoryRequest === "none" ? 0 : megabytes,
    minutes: Math.max(1, Math.ceil((seconds ?? defaults.seconds) / 60)),
    gpus: gpus || undefined,
    isDedicated: false,
  };
}
