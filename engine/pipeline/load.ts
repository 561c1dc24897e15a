import { basename, extname, resolve } from "node:path";
import type { Catalog } from "../catalog/catalog.ts";
import type { ModuleInfo } from "../catalog/info.ts";
import {
  AlreadyReportedError,
  Diagnostics,
  formatPath,
  SourceError,
  type SourceLocation,
} from "../common/diagnostics.ts";
import { suggest } from "../common/errors.ts";
import { formatInteger } from "../common/format.ts";
import { applyConfig, mergeRunSettings, type RunSettings, type StepPatch } from "./config.ts";
import { listAcceptedKeys, listOutputNames, type PipelineDefinition, type StepDefinition } from "./definition.ts";
import { PIPELINE_LIMITS } from "./limits.ts";
import { ConfigDefinitions, type DefinitionScope } from "./named-expressions.ts";
import { type DataNode, getNodeEntries, getNodeMember, getSourceText, type MapEntry, toPlainData } from "./node.ts";
import { type PipelineOptions, parseParamOption, parseSetOption, parseUseOption } from "./options.ts";
import { isFile } from "./paths.ts";
import { configSchema, pipelineSchema, STEP_SETTING_KEYS } from "./schema.ts";
import { validateAgainstSchema } from "./validate.ts";
import { readYaml } from "./yaml.ts";

export interface LoadedPipeline {
  readonly definition: PipelineDefinition;
  /** Informational messages for the user, such as the keys that a swap dropped. */
  readonly notes: string[];
  /** The text of each YAML file that was read, by path. The first entry is the pipeline file. */
  readonly files: ReadonlyMap<string, string>;
  readonly settings: RunSettings;
}

type ModuleCompiler = (path: string) => Promise<ModuleInfo>;

function findFile(
  fileKind: string,
  name: string,
  builtInPaths: ReadonlyMap<string, string>,
  location: SourceLocation,
): string {
  const path = resolve(location.directory, name);
  const resolvedPath = isFile(path) ? path : builtInPaths.get(name);
  if (resolvedPath) return resolvedPath;
  if (extname(name)) throw new SourceError(location, `there is no ${fileKind} file at ${formatPath(path)}.`);
  throw new SourceError(
    location,
    `"${name}" is neither a file nor a built-in ${fileKind}. ${suggest(name, builtInPaths.keys())}`,
  );
}

/** Reads a pipeline with its configs, options and sub-pipelines. */
export async function loadPipeline(
  options: PipelineOptions,
  catalog: Catalog,
  compileModule: ModuleCompiler,
): Promise<LoadedPipeline> {
  const diagnostics = new Diagnostics();
  const createOptionLocation = (source: string) => ({ source, directory: process.cwd() });
  const path = findFile("pipeline", options.pipeline, catalog.pipelines, createOptionLocation("segflow"));
  const files = new Map<string, string>();
  const file = readYaml(path, files);
  let pipeline = file;
  validateAgainstSchema(pipelineSchema, toPlainData(pipeline), pipeline, "the pipeline", diagnostics);
  const configs = (options.config ?? []).map((name) =>
    readYaml(findFile("config", name, catalog.configs, createOptionLocation("--config")), files),
  );
  for (const config of configs)
    validateAgainstSchema(configSchema, toPlainData(config) ?? {}, config, "the config", diagnostics);
  diagnostics.throwIfAny();

  const patches: StepPatch[] = [];
  for (const config of [...configs, ...(options.param ?? []).map(parseParamOption)]) {
    const applied = applyConfig(pipeline, config, diagnostics);
    pipeline = applied.pipeline;
    patches.push(...applied.patches);
  }
  patches.push(...(options.use ?? []).map(parseUseOption), ...(options.set ?? []).map(parseSetOption));

  const configDefinitions = new ConfigDefinitions([...configs, ...patches.map(({ changes }) => changes)], diagnostics);
  const loader = new PipelineLoader(catalog, compileModule, patches, configDefinitions, diagnostics, files);
  const definition = await loader
    .definePipeline(file, pipeline, "", [path])
    .catch((error) => diagnostics.record(error));
  diagnostics.throwIfAny();
  loader.validatePatchTargets();
  configDefinitions.validateOverrideTargets();
  diagnostics.throwIfAny();
  return {
    definition: definition as PipelineDefinition,
    notes: loader.notes,
    files,
    settings: mergeRunSettings(configs),
  };
}

class PipelineLoader {
  readonly notes: string[] = [];
  private readonly usedNames = { step: new Set<string>(), module: new Set<string>() };
  private readonly catalog: Catalog;
  private readonly compileModule: ModuleCompiler;
  private readonly patches: readonly StepPatch[];
  private readonly configDefinitions: ConfigDefinitions;
  private readonly diagnostics: Diagnostics;
  private readonly fileTexts: Map<string, string>;

  constructor(
    catalog: Catalog,
    compileModule: ModuleCompiler,
    patches: readonly StepPatch[],
    configDefinitions: ConfigDefinitions,
    diagnostics: Diagnostics,
    fileTexts: Map<string, string>,
  ) {
    this.catalog = catalog;
    this.compileModule = compileModule;
    this.patches = patches;
    this.configDefinitions = configDefinitions;
    this.diagnostics = diagnostics;
    this.fileTexts = fileTexts;
  }

  /**
   * Builds the definition of `pipeline`, which is `file` with configs merged in. `fileStack` lists the paths of that
   * file and of the enclosing pipelines' files, innermost first.
   */
  async definePipeline(
    file: DataNode,
    pipeline: DataNode,
    prefix: string,
    fileStack: readonly string[],
  ): Promise<PipelineDefinition> {
    if (!validateAgainstSchema(pipelineSchema, toPlainData(pipeline), pipeline, "the pipeline", this.diagnostics))
      throw new AlreadyReportedError();
    const getSection = (name: string) => getNodeEntries(getNodeMember(pipeline, name));
    const scope = this.configDefinitions.createScope(file, pipeline, prefix);
    const steps = new Map<string, StepDefinition>();
    for (const [name, entry] of getSection("steps")) {
      if (this.usedNames.step.add(prefix + name).size > PIPELINE_LIMITS.steps) {
        throw new SourceError(
          entry.keyLocation,
          `the pipeline is over the limit of ${formatInteger(PIPELINE_LIMITS.steps)} steps.`,
        );
      }
      const step = await this.defineStep(prefix + name, entry, scope, fileStack).catch((error) =>
        this.diagnostics.record(error),
      );
      if (step) steps.set(name, step);
    }
    const name = getNodeMember(pipeline, "name");
    return {
      kind: "pipeline",
      name: name ? getSourceText(name) : basename(fileStack[0], extname(fileStack[0])),
      params: getSection("params"),
      axes: scope.expandEntries(getSection("axes")),
      definitionNames: scope.listNames(),
      steps,
      outputs: scope.expandEntries(getSection("outputs")),
      results: scope.expandEntries(getSection("results")),
    };
  }

  validatePatchTargets(): void {
    for (const { target, name, location } of this.patches) {
      if (this.usedNames[target].has(name)) continue;
      // An unused module is not an error, because one config may apply to several pipelines.
      if (target === "module" && this.catalog.modules.has(name))
        this.notes.push(`No step uses "${name}", so the config's entry for it changes nothing.`);
      else
        this.diagnostics.add(
          location,
          `the pipeline has no ${target} "${name}". ${suggest(name, this.usedNames[target])}`,
        );
    }
  }

  private async defineStep(
    name: string,
    { keyLocation, value }: MapEntry<DataNode>,
    scope: DefinitionScope,
    fileStack: readonly string[],
  ): Promise<StepDefinition> {
    const selectSettings = (node: DataNode) =>
      scope.expandEntries(new Map([...getNodeEntries(node)].filter(([key]) => STEP_SETTING_KEYS.includes(key))));
    const selectArguments = (node: DataNode) => scope.expandEntries(getNodeEntries(getNodeMember(node, "with")));
    let use = getNodeMember(value, "use") as DataNode;
    let target = await this.resolveTarget(use, name, fileStack);
    const args = new Map(selectArguments(value));
    const settings = new Map(selectSettings(value));
    const swaps: StepDefinition["swaps"][number][] = [];
    for (const patch of this.patches) {
      const moduleNames = [getSourceText(use), target.kind === "module" ? target.module.name : target.name];
      for (const moduleName of moduleNames) this.usedNames.module.add(moduleName);
      if (patch.target === "step" ? patch.name !== name : !moduleNames.includes(patch.name)) continue;
      // At most one `modules` swap from each config applies to a step, so the swaps a -> b and b -> a exchange the two
      // modules.
      if (patch.target === "module" && swaps.at(-1)?.location.source === patch.location.source) continue;
      const addedArgs = selectArguments(patch.changes);
      const newUse = getNodeMember(patch.changes, "use");
      if (newUse && getSourceText(newUse) !== getSourceText(use)) {
        const listValues = (entries: typeof addedArgs) => Array.from(entries.values(), (entry) => entry.value);
        swaps.push({
          location: patch.location,
          originalArgs: listValues(args),
          addedArgs: listValues(addedArgs),
          originalOutputs: listOutputNames(target),
        });
        const oldKeys = listAcceptedKeys(target);
        target = await this.resolveTarget(newUse, name, fileStack);
        const newKeys = listAcceptedKeys(target);
        const droppedKeys = [...args.keys()].filter((key) => oldKeys.includes(key) && !newKeys.includes(key));
        for (const key of droppedKeys) args.delete(key);
        const droppedClause =
          droppedKeys.length > 0 ? `, which drops ${droppedKeys.map((key) => `"${key}"`).join(", ")}` : "";
        this.notes.push(
          `Step "${name}" uses ${getSourceText(newUse)} in place of ${getSourceText(use)}${droppedClause}.`,
        );
        use = newUse;
      }
      for (const [key, entry] of addedArgs) args.set(key, entry);
      for (const [key, entry] of selectSettings(patch.changes)) settings.set(key, entry);
    }
    return { location: swaps.at(-1)?.location ?? keyLocation, target, args, settings, swaps };
  }

  private async resolveTarget(
    use: DataNode,
    step: string,
    fileStack: readonly string[],
  ): Promise<StepDefinition["target"]> {
    const name = getSourceText(use);
    const { modules, pipelines } = this.catalog;
    const builtInModule = modules.get(name);
    if (builtInModule) return { kind: "module", module: builtInModule };
    if (/\.m?[jt]s$/.test(name)) {
      return { kind: "module", module: await this.compileModule(findFile("module", name, new Map(), use.location)) };
    }
    if (!pipelines.has(name) && !/\.ya?ml$/.test(name)) {
      throw new SourceError(
        use.location,
        `there is no module "${name}". ${suggest(name, [...modules.keys(), ...pipelines.keys()])}`,
      );
    }
    const path = pipelines.get(name) ?? findFile("pipeline", name, pipelines, use.location);
    if (fileStack.includes(path)) throw new SourceError(use.location, `${formatPath(path)} uses itself, in a cycle.`);
    if (fileStack.length > PIPELINE_LIMITS.subPipelineDepth) {
      throw new SourceError(
        use.location,
        `sub-pipelines are nested over the limit of ${PIPELINE_LIMITS.subPipelineDepth} levels.`,
      );
    }
    const file = readYaml(path, this.fileTexts);
    return this.definePipeline(file, file, `${step}/`, [path, ...fileStack]);
  }
}
