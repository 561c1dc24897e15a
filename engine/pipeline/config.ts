import type { Diagnostics, SourceLocation, WithSourceLocation } from "../common/diagnostics.ts";
import { suggest } from "../common/errors.ts";
import {
  createMapNode,
  type DataNode,
  getNodeEntries,
  getNodeMember,
  getSourceText,
  isNullNode,
  type MapEntries,
  type MapEntry,
  type MapNode,
  toPlainData,
} from "./node.ts";

/** A change to one step, or to every use of a module. Patches apply in order, at any depth of sub-pipeline. */
export interface StepPatch extends WithSourceLocation {
  readonly target: "step" | "module";
  readonly name: string;
  /** A map of the step keys to override. */
  readonly changes: DataNode;
}

function mergeEntries(base: DataNode | undefined, overrides: MapEntries, location: SourceLocation): MapNode<DataNode> {
  return {
    kind: "map",
    location: base?.location ?? location,
    entries: new Map([...getNodeEntries(base), ...overrides]),
  };
}

/**
 * Merges `override`, a config's declaration or value for a param, into the declaration `base`. Returns undefined if
 * `override` is a value and `base` is undefined.
 */
function mergeParam(base: DataNode | undefined, override: DataNode): DataNode | undefined {
  if (getNodeMember(override, "type") || (base && getNodeMember(override, "default")))
    return mergeEntries(base, getNodeEntries(override), override.location);
  return base && mergeEntries(base, createMapNode(override.location, { default: override }).entries, override.location);
}

const AXIS_SOURCE_KEYS = ["values", "count", "rows"];

/**
 * Merges `override`, a config's entry for an axis, into `base`. If the source key (`values`, `count` or `rows`)
 * changes, only `column` is retained from `base`. Otherwise, every key that `override` doesn't set is retained.
 */
function mergeAxis(base: DataNode | undefined, override: DataNode): DataNode {
  const overrideMap = override.kind === "map" ? override : createMapNode(override.location, { values: override });
  const baseMap = base && base.kind !== "map" ? createMapNode(base.location, { values: base }) : base;
  const changesSource = AXIS_SOURCE_KEYS.some(
    (source) => getNodeMember(overrideMap, source) && !getNodeMember(baseMap, source),
  );
  const retainedEntries = [...getNodeEntries(baseMap)].filter(([key]) => !changesSource || key === "column");
  return { ...overrideMap, entries: new Map([...retainedEntries, ...overrideMap.entries]) };
}

/** Merges `config` into `pipeline`. Changes to existing steps are returned as patches, not applied. */
export function applyConfig(
  pipeline: DataNode,
  config: DataNode,
  diagnostics: Diagnostics,
): { pipeline: DataNode; patches: StepPatch[] } {
  const copySection = (name: string) =>
    new Map<string, MapEntry<DataNode>>(getNodeEntries(getNodeMember(pipeline, name)));
  const getConfigEntries = (name: string) => getNodeEntries(getNodeMember(config, name));
  const [params, axes, steps, outputs] = ["params", "axes", "steps", "outputs"].map(copySection);
  const patches: StepPatch[] = [];

  for (const [name, { keyLocation, value }] of getConfigEntries("params")) {
    const merged = mergeParam(params.get(name)?.value, value);
    if (merged) params.set(name, { keyLocation, value: merged });
    else diagnostics.add(keyLocation, `the pipeline has no param "${name}". ${suggest(name, params.keys())}`);
  }
  for (const [name, { keyLocation, value }] of getConfigEntries("axes")) {
    axes.set(name, { keyLocation, value: mergeAxis(axes.get(name)?.value, value) });
  }
  for (const [name, { keyLocation, value }] of getConfigEntries("modules")) {
    patches.push({ target: "module", name, location: keyLocation, changes: value });
  }
  for (const [name, entry] of getConfigEntries("steps")) {
    if (!steps.has(name) && !name.includes("/") && getNodeMember(entry.value, "use")) steps.set(name, entry);
    else patches.push({ target: "step", name, location: entry.keyLocation, changes: entry.value });
  }
  for (const [path, entry] of getConfigEntries("outputs")) {
    if (!isNullNode(entry.value)) outputs.set(path, entry);
    else if (!outputs.delete(path)) {
      diagnostics.add(entry.keyLocation, `the pipeline has no output "${path}". ${suggest(path, outputs.keys())}`);
    }
  }

  const { location } = pipeline;
  const toMapNode = (entries: MapEntries): DataNode => ({ kind: "map", location, entries });
  const sections = createMapNode(location, {
    params: toMapNode(params),
    axes: toMapNode(axes),
    steps: toMapNode(steps),
    outputs: toMapNode(outputs),
  });
  return { pipeline: mergeEntries(pipeline, sections.entries, location), patches };
}

/** Execution settings from configs. They never affect a result. */
export interface RunSettings {
  readonly executor: object;
  readonly cacheSize?: string;
}

/** Merges the execution settings of `configs`, in order. `executor` is a name or a map of that executor's settings. */
export function mergeRunSettings(configs: readonly DataNode[]): RunSettings {
  const collectValues = (key: string) => configs.flatMap((config) => getNodeMember(config, key) ?? []);
  const executors = collectValues("executor").map((node) =>
    node.kind === "map" ? toPlainData(node) : { name: getSourceText(node) },
  );
  return {
    executor: Object.assign({}, ...executors),
    cacheSize: collectValues("cache_size").map(getSourceText).at(-1),
  };
}
