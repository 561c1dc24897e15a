import { type Digest, digestValue } from "../../../cache/digest.ts";
import type { Catalog } from "../../catalog/catalog.ts";
import { ADDRESS_SPACE_LIMIT_BYTES, estimateAddressSpaceBytes } from "../../common/address-space.ts";
import { quoteShellArgument } from "../../common/format.ts";
import { EXIT_TOKEN } from "./heartbeats.ts";
import type { WorkerJobConfig } from "./node/worker-job.ts";
import type { SlurmSession } from "./session.ts";
import { BYTES_PER_MEGABYTE, type JobResources, type SlurmSettings } from "./settings.ts";

/** A bash expression for the job's ID as squeue prints it, which has the form `12_3` for an element of a job array. */
const JOB_ID_EXPRESSION = `\${SLURM_ARRAY_JOB_ID:+\${SLURM_ARRAY_JOB_ID}_}\${SLURM_ARRAY_TASK_ID:-$SLURM_JOB_ID}`;

/**
 * Returns the sbatch options that request a job's resources. sbatch uses the last occurrence of an option, so user
 * options cannot override the resource options, except that `gpu_sbatch` can override `--gres` to select a GPU type.
 */
export function buildResourceOptions(
  { cpus, megabytes, minutes, gpus }: JobResources,
  settings: SlurmSettings,
): string[] {
  const memoryOptions = {
    "per-node": [`--mem=${megabytes}M`],
    "per-cpu": [`--mem-per-cpu=${Math.ceil(megabytes / cpus)}M`],
    none: [],
  }[settings.memoryRequest];
  // By default, a job inherits the submitting process's `ulimit -v`, which could keep it from using its resources.
  const exceedsLimit = estimateAddressSpaceBytes(cpus, megabytes * BYTES_PER_MEGABYTE) > ADDRESS_SPACE_LIMIT_BYTES;
  return [
    ...(exceedsLimit ? ["--propagate=NONE"] : []),
    ...settings.sbatchOptions,
    ...(gpus ? [`--gres=gpu:${gpus}`, ...settings.gpuOptions] : []),
    ...["--nodes=1", "--ntasks=1", `--cpus-per-task=${cpus}`, ...memoryOptions, `--time=${minutes}`],
  ];
}

/**
 * Assigns one queue to each distinct resource request, and builds the sbatch options and batch script for each queue's
 * jobs.
 */
export class QueueRegistry {
  private readonly resourcesByQueue = new Map<string, JobResources>();
  private readonly settings: SlurmSettings;
  private readonly session: SlurmSession;
  private readonly catalog: Pick<Catalog, "slurmJobPath" | "workerUrl">;
  /**
   * The digest of the run's code and environment. It is hashed into each queue name, so that an earlier run's jobs
   * claim work items only if both runs have the same digest.
   */
  private readonly environmentDigest: string;
  private readonly encryptionKey: Digest;

  constructor(
    settings: SlurmSettings,
    session: SlurmSession,
    catalog: Pick<Catalog, "slurmJobPath" | "workerUrl">,
    environmentDigest: string,
    encryptionKey: Digest,
  ) {
    this.settings = settings;
    this.session = session;
    this.catalog = catalog;
    this.environmentDigest = environmentDigest;
    this.encryptionKey = encryptionKey;
  }

  registerQueue(resources: JobResources): string {
    const { settings } = this;
    const name = digestValue("queue", [
      resources,
      buildResourceOptions(resources, settings),
      settings.setup,
      this.environmentDigest,
      this.encryptionKey,
    ]).slice(0, 12);
    this.resourcesByQueue.set(name, resources);
    return name;
  }

  /**
   * Returns the sbatch options for a job array with `arraySize` elements, or for one non-array job if `arraySize` is 0.
   */
  buildSbatchOptions(queue: string, arraySize: number): string[] {
    const logPattern = this.session.fileQueue
      .getLogPath("*")
      .replaceAll("%", "%%")
      .replace(/\*\.log$/, arraySize > 0 ? "%A_%a.log" : "%j.log");
    return [
      ...buildResourceOptions(this.resourcesByQueue.get(queue) as JobResources, this.settings),
      ...(arraySize > 0 ? [`--array=0-${arraySize - 1}`] : []),
      `--job-name=${this.session.jobPrefix}${queue}`,
      `--output=${logPattern}`,
      `--error=${logPattern}`,
      "--open-mode=append",
    ];
  }

  buildBatchScript(queue: string): string {
    const { idleTimeoutMs, fileTimeoutMs, heartbeatIntervalMs, setup } = this.settings;
    const { slurmJobPath, workerUrl } = this.catalog;
    const resources = this.resourcesByQueue.get(queue) as JobResources;
    const config: WorkerJobConfig = {
      directory: this.session.fileQueue.directory,
      queue,
      resources,
      workerUrl,
      idleTimeoutMs,
      fileTimeoutMs,
      heartbeatIntervalMs,
      encryptionKey: this.encryptionKey,
    };
    const command = [process.execPath, slurmJobPath].map(quoteShellArgument).join(" ");
    return [
      "#!/bin/bash",
      "set -e",
      // The config is passed in the environment, because other users of a node can read a process's arguments.
      `export SEGFLOW_JOB_CONFIG=${quoteShellArgument(JSON.stringify(config))}`,
      `export SEGFLOW_JOB_ID=${JOB_ID_EXPRESSION}`,
      // The trap reports a failure before the worker starts, which the coordinator would otherwise learn from a poll.
      `segflow_heartbeats=${quoteShellArgument(this.session.fileQueue.heartbeatDirectory)}`,
      `trap ': >"$segflow_heartbeats/$SEGFLOW_JOB_ID@${EXIT_TOKEN}"' EXIT`,
      ...setup,
      `exec ${command}`,
      "",
    ].join("\n");
  }
}
