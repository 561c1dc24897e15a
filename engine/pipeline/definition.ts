import type { ModuleInfo } from "../catalog/info.ts";
import type { WithSourceLocation } from "../common/diagnostics.ts";
import type { DataNode, MapEntries } from "./node.ts";

/**
 * A pipeline file with configs and options applied, each `use` resolved, and named expressions expanded. Other
 * references are not yet parsed.
 */
export interface PipelineDefinition {
  readonly kind: "pipeline";
  readonly name: string;
  readonly params: MapEntries;
  readonly axes: MapEntries;
  /** The names under `define`, for suggestions. */
  readonly definitionNames: readonly string[];
  readonly steps: ReadonlyMap<string, StepDefinition>;
  readonly outputs: MapEntries;
  readonly results: MapEntries;
}

/** A replacement of a step's module or sub-pipeline by a config or by `--use`. */
interface ModuleSwap extends WithSourceLocation {
  /** The step's arguments before the swap. The step retains their axes. */
  readonly originalArgs: readonly DataNode[];
  /** The arguments that the swap's patch sets. */
  readonly addedArgs: readonly DataNode[];
  /** The names of the step's outputs before the swap. */
  readonly originalOutputs: readonly string[];
}

export interface StepDefinition extends WithSourceLocation {
  readonly target: PipelineDefinition | { readonly kind: "module"; readonly module: ModuleInfo };
  readonly args: MapEntries;
  /** The step's `when`, `unless`, `resources`, `retries` and `keep` entries. */
  readonly settings: MapEntries;
  readonly swaps: readonly ModuleSwap[];
}

/** Returns the names of the outputs of a step that uses `target`. */
export function listOutputNames(target: StepDefinition["target"]): string[] {
  return target.kind === "pipeline" ? [...target.results.keys()] : Object.keys(target.module.outputs);
}

/** Returns the keys that are valid under `with` in a step that uses `target`. */
export function listAcceptedKeys(target: StepDefinition["target"]): string[] {
  if (target.kind === "pipeline") return [...target.params.keys()];
  return [...Object.keys(target.module.inputs), ...Object.keys(target.module.params)];
}
