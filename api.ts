import { loadBuiltInCatalog } from "./built-in.ts";
import type { RunResult } from "./engine/records/run-record.ts";
import type { StepForecast } from "./engine/run/forecast.ts";
import type { PlanOptions } from "./engine/run/prepare.ts";
import type { RunOptions } from "./engine/run/run.ts";

export type { PlanOptions, RunOptions, RunResult, StepForecast };

/**
 * Runs a pipeline as `segflow run` does, without printing anything.
 * @param options The pipeline, its overrides, and the output, cache and worker settings.
 * @returns The status, task counts and outputs of the run. A failed task or an abort is reported in the result, and
 * does not throw.
 * @throws {InputError} If the pipeline can't be planned.
 * @throws {Error} If the cache index can't be opened. If the cache or the output directory can't be written, or another
 * run is writing to the output directory, the error's name is `StorageError`.
 */
export async function run(options: RunOptions): Promise<RunResult> {
  const { runPipeline } = await import("./engine/run/run.ts");
  return runPipeline(options, loadBuiltInCatalog(import.meta.url));
}

/**
 * Plans a pipeline as `segflow plan` does, without running any step.
 *
 * @param options The pipeline, its overrides, and the output and cache settings.
 * @returns By step name, the number of cached tasks and the reasons why the other tasks would run.
 * @throws {InputError} If the pipeline can't be planned, or an input fails preflight validation.
 * @throws {Error} If the cache index can't be opened.
 */
export async function plan(options: PlanOptions): Promise<Record<string, StepForecast>> {
  const { assertValidInputs, performDryRun } = await import("./engine/run/forecast.ts");
  const forecast = await performDryRun(options, loadBuiltInCatalog(import.meta.url));
  assertValidInputs(forecast);
  return Object.fromEntries(forecast.steps);
}
