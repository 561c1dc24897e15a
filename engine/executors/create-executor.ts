import { needsBoundsCheckOption } from "../common/address-space.ts";
import type { Executor, ExecutorContext } from "./executor.ts";
import type { SlurmConfig } from "./slurm/settings.ts";
import { StandaloneExecutor } from "./standalone-executor.ts";
import { SubprocessExecutor } from "./subprocess/subprocess-executor.ts";

/** The `executor` section of a config, after validation against the config schema. */
export interface ExecutorSettings extends SlurmConfig {
  readonly name: "local" | "slurm";
}

/** Creates the executor that `settings.name` selects. The Slurm code is imported only when it is selected. */
export async function createExecutor(settings: ExecutorSettings, context: ExecutorContext): Promise<Executor> {
  if (settings.name === "slurm")
    return (await import("./slurm/create-slurm-executor.ts")).createSlurmExecutor(settings, context);
  const { catalog, workerCount, onCapacityAvailable } = context;
  if (needsBoundsCheckOption()) return new SubprocessExecutor(catalog.workerUrl, workerCount);
  return new StandaloneExecutor(catalog.workerUrl, workerCount, onCapacityAvailable);
}
