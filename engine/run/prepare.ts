import { resolve } from "node:path";
import type { Catalog } from "../catalog/catalog.ts";
import type { ModuleInfo } from "../catalog/info.ts";
import { compileUserModule } from "../catalog/user-module.ts";
import { captureEnvironment } from "../command/capture-environment.ts";
import { toStorageError } from "../common/storage-errors.ts";
import { PlanSoftware, type SoftwareOptions } from "../environments/plan-software.ts";
import type { ExecutorSettings } from "../executors/create-executor.ts";
import { compilePipeline } from "../pipeline/compile.ts";
import { type LoadedPipeline, loadPipeline } from "../pipeline/load.ts";
import type { Step } from "../pipeline/model.ts";
import type { PipelineOptions } from "../pipeline/options.ts";
import { parseByteSize } from "../pipeline/policy.ts";
import { createPlan } from "../plan/plan.ts";
import { listInputPaths, type Plan } from "../plan/task.ts";
import { ProtectedPaths, resolveRealDirectory, validateOutputPaths } from "../plan/validate-paths.ts";
import { Redactor } from "../records/redactor.ts";
import { DEFAULT_MAX_CACHE_BYTES } from "./cache-evictor.ts";

/** The options of `plan`. Relative paths are resolved against the current working directory. */
export interface PlanOptions extends PipelineOptions {
  /** The output directory. The default is `results`. */
  readonly out?: string;
  /** The cache directory. The default is `.segflow`. */
  readonly cache?: string;
  /**
   * The cache size in bytes above which `keep: false` results are evicted. It overrides a config's `cache_size`, and
   * the default is 16 GiB.
   */
  readonly cacheSize?: number;
}

export interface PreparedRun extends Pick<LoadedPipeline, "notes" | "files"> {
  readonly plan: Plan;
  readonly steps: readonly Step[];
  readonly isBuiltIn: boolean;
  /** Maps the path of each sample sheet to the name of an axis that it defines. */
  readonly sheets: ReadonlyMap<string, string>;
  /** The input files and directories, sample sheets, user modules and YAML files. */
  readonly inputPaths: ProtectedPaths;
  readonly redactor: Redactor;
  readonly software: PlanSoftware;
  readonly executor: ExecutorSettings;
  readonly cacheDirectory: string;
  readonly maxCacheBytes: number;
  readonly outputDirectory: string;
}

export const resolveCacheDirectory = (options: { cache?: string }) => resolve(options.cache ?? ".segflow");

/**
 * Loads, validates and plans a pipeline without opening the cache index. Throws an `InputError` if the pipeline is
 * invalid. By default, it neither solves nor installs the software of commands.
 */
export async function prepareRun(
  options: PlanOptions,
  catalog: Catalog,
  softwareOptions: SoftwareOptions = { mode: "offline" },
): Promise<PreparedRun> {
  const cacheDirectory = resolveCacheDirectory(options);
  const outputDirectory = resolve(options.out ?? "results");
  // The cache directory is validated first, because user modules are compiled into it.
  const realCacheDirectory = resolveRealDirectory(cacheDirectory, "the cache");
  const compiledModules = new Map<string, Promise<ModuleInfo>>();
  const compileModuleOnce = (path: string) => {
    const module =
      compiledModules.get(path) ??
      compileUserModule(path, catalog.library, cacheDirectory).catch((error) => {
        throw toStorageError(error, { directory: cacheDirectory, option: "--cache" });
      });
    compiledModules.set(path, module);
    return module;
  };
  const { definition, notes, files, settings } = await loadPipeline(options, catalog, compileModuleOnce);
  const pipeline = compilePipeline(definition);
  const outputTypes = [...catalog.modules.values()].flatMap((module) => Object.values(module.outputs));
  const plan = createPlan(
    pipeline,
    outputTypes.filter((type) => type.canMerge && !type.isBytes),
    [realCacheDirectory, resolveRealDirectory(outputDirectory, "outputs")],
  );
  const sheets = new Map(pipeline.axes.flatMap(({ sheet, name }) => (sheet ? [[sheet, name]] : [])));
  const inputPaths = new ProtectedPaths([
    ...files.keys(),
    ...compiledModules.keys(),
    ...sheets.keys(),
    ...listInputPaths(plan),
  ]);
  validateOutputPaths(plan.outputs, inputPaths, { outputDirectory, cacheDirectory });
  await captureEnvironment(plan.tasks, pipeline.steps);
  const software = new PlanSoftware(plan.tasks, pipeline.steps);
  await software.resolveAll(cacheDirectory, softwareOptions).catch((error) => {
    throw toStorageError(error, { directory: cacheDirectory, option: "--cache" });
  });
  const redactor = new Redactor(pipeline, plan.tasks, files, options);
  redactor.redactPlan();
  return {
    plan,
    steps: pipeline.steps,
    isBuiltIn: catalog.pipelines.get(options.pipeline) === files.keys().next().value,
    sheets,
    inputPaths,
    redactor,
    software,
    notes,
    files,
    executor: { name: "local", ...settings.executor },
    cacheDirectory,
    maxCacheBytes:
      options.cacheSize ?? (settings.cacheSize ? parseByteSize(settings.cacheSize) : DEFAULT_MAX_CACHE_BYTES),
    outputDirectory,
  };
}
