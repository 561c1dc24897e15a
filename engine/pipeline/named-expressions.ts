/**
 * Named expressions: the `define` section of pipelines and configs. A reference to a definition is replaced by the
 * definition's YAML node before compilation, so a definition has no effect on task keys or run records.
 */

import { AlreadyReportedError, type Diagnostics, SourceError, type SourceLocation } from "../common/diagnostics.ts";
import { suggest } from "../common/errors.ts";
import { formatInteger } from "../common/format.ts";
import { findOperator, parseReference, validateName } from "./expression.ts";
import { PIPELINE_LIMITS } from "./limits.ts";
import {
  createScalarNode,
  type DataNode,
  getNodeEntries,
  getNodeMember,
  type MapEntries,
  type MapEntry,
  type MapNode,
  mapNodeValues,
} from "./node.ts";

type NamedEntry = readonly [name: string, entry: MapEntry<DataNode>];

const getSection = (document: DataNode, name: string) => getNodeEntries(getNodeMember(document, name));

/** Returns the name that each reference in `node` starts with, such as `tables` for `$tables.masks`. */
function listReferencedNames(node: DataNode): string[] {
  if (node.kind === "list") return node.items.flatMap(listReferencedNames);
  if (node.kind === "map") return [...node.entries.values()].flatMap(({ value }) => listReferencedNames(value));
  const reference = parseReference(node);
  return reference ? [reference.name] : [];
}

/** Returns the names that `documents` refer to outside their `define` sections, directly or through definitions. */
function findReachableNames(documents: readonly DataNode[]): Set<string> {
  const names = new Set<string>();
  for (const [section, { value }] of documents.flatMap((document) => [...getNodeEntries(document)]))
    if (section !== "define") for (const name of listReferencedNames(value)) names.add(name);
  const definitionsByName = Map.groupBy(
    documents.flatMap((document) => [...getSection(document, "define")]),
    ([key]) => parseDefinitionKey(key).name,
  );
  // The iterator of a Set also visits the names that the loop adds.
  for (const name of names)
    for (const [, { value }] of definitionsByName.get(name) ?? [])
      for (const referencedName of listReferencedNames(value)) names.add(referencedName);
  return names;
}

/** Splits a key of a `define` section, such as `figures/colors.f1`, into a step prefix, a name and entry keys. */
export function parseDefinitionKey(key: string): { prefix: string; name: string; entryKeys: string[] } {
  const [path, ...entryKeys] = key.split(".");
  const nameStart = path.lastIndexOf("/") + 1;
  return { prefix: path.slice(0, nameStart), name: path.slice(nameStart), entryKeys };
}

/** Returns the entry `key` of `node`, which `path` refers to. Throws unless `node` is a plain map with that entry. */
function getRequiredEntry(node: DataNode, key: string, path: string, location: SourceLocation): MapEntry<DataNode> {
  if (node.kind !== "map" || findOperator(node))
    throw new SourceError(location, `definition "${path}" is not a map of named values, so it has no entry "${key}".`);
  const entry = node.entries.get(key);
  if (entry) return entry;
  throw new SourceError(location, `definition "${path}" has no entry "${key}". ${suggest(key, node.entries.keys())}`);
}

/** Returns a copy of `node`, which `path` refers to, in which `override` replaces the value at `entryKeys`. */
function replaceEntry(node: DataNode, path: string, entryKeys: string[], override: MapEntry<DataNode>): DataNode {
  if (entryKeys.length === 0) return override.value;
  const [key, ...innerKeys] = entryKeys;
  const entry = getRequiredEntry(node, key, path, override.keyLocation);
  const value = replaceEntry(entry.value, `${path}.${key}`, innerKeys, override);
  return { ...(node as MapNode<DataNode>), entries: new Map(getNodeEntries(node)).set(key, { ...entry, value }) };
}

/** The `define` sections of a run's configs, which override the definitions of pipeline files or add to them. */
export class ConfigDefinitions {
  /** The definitions that configs add. They are visible to the top-level pipeline, and to all changes to steps. */
  private readonly addedDefinitions = new Map<string, MapEntry<DataNode>>();
  /** The full name, such as `figures/colors`, of each definition in a scope that has been created. */
  private readonly knownNames = new Set<string>();
  private readonly overrides: readonly NamedEntry[];
  private readonly documents: readonly DataNode[];
  private readonly diagnostics: Diagnostics;

  /** `documents` are the configs and the changes that command-line options make to steps, in order of precedence. */
  constructor(documents: readonly DataNode[], diagnostics: Diagnostics) {
    this.documents = documents;
    this.diagnostics = diagnostics;
    this.overrides = documents.flatMap((document) => [...getSection(document, "define")]);
  }

  /**
   * Validates the definitions of one use of a pipeline file, and returns their scope. `file` is the parsed file,
   * `configuredFile` is the same with configs merged in, and `prefix` is the prefix of its step names.
   */
  createScope(file: DataNode, configuredFile: DataNode, prefix: string): DefinitionScope {
    const { diagnostics, addedDefinitions } = this;
    const definitions = new Map(getSection(file, "define"));
    for (const [key, override] of this.overrides) {
      const { prefix: overridePrefix, name, entryKeys } = parseDefinitionKey(key);
      if (overridePrefix !== prefix) continue;
      const table = prefix === "" && !definitions.has(name) ? addedDefinitions : definitions;
      const entry = table.get(name) ?? (prefix === "" && entryKeys.length === 0 ? override : undefined);
      if (entry)
        diagnostics.attempt(() =>
          table.set(name, { ...entry, value: replaceEntry(entry.value, name, entryKeys, override) }),
        );
    }

    const reachableNames = findReachableNames([file, ...this.documents]);
    const validateDefinitions = (table: MapEntries, pipeline: DataNode) => {
      for (const [name, { keyLocation }] of table) {
        this.knownNames.add(prefix + name);
        const shadowedKind = getSection(pipeline, "steps").has(name)
          ? "a step"
          : getSection(pipeline, "axes").has(name) && "an axis";
        if (!validateName(name, keyLocation, diagnostics)) continue;
        if (shadowedKind) diagnostics.add(keyLocation, `"${name}" names both a definition and ${shadowedKind}.`);
        else if (!reachableNames.has(name)) {
          const suggestion = table === addedDefinitions ? suggest(name, definitions.keys()) : "";
          const hint = suggestion.startsWith("Did") ? suggestion : `Refer to it as "$${name}", or remove it.`;
          diagnostics.add(keyLocation, `definition "${name}" is never used. ${hint}`);
        }
      }
    };
    validateDefinitions(definitions, file);
    if (prefix === "") validateDefinitions(addedDefinitions, configuredFile);

    // A config is not broken by a pipeline's definition that has the name of one of the config's steps or axes.
    const configNames = ["steps", "axes"].flatMap((section) => [...getSection(configuredFile, section).keys()]);
    const visibleToConfigs = new Map([...definitions, ...addedDefinitions]);
    for (const name of configNames) if (!addedDefinitions.has(name)) visibleToConfigs.delete(name);
    const visibleToFile = prefix === "" ? new Map([...definitions, ...addedDefinitions]) : definitions;
    return new DefinitionScope(file.location.source, visibleToFile, visibleToConfigs);
  }

  /** Records an error for each override that names no definition. Call this method after all scopes are created. */
  validateOverrideTargets(): void {
    for (const [key, { keyLocation }] of this.overrides) {
      const [fullName] = key.split(".");
      if (!this.knownNames.has(fullName))
        this.diagnostics.add(
          keyLocation,
          `the pipeline has no definition "${fullName}". ${suggest(fullName, this.knownNames)}`,
        );
    }
  }
}

/** The definitions that are visible in one use of a pipeline file. */
export class DefinitionScope {
  private readonly fileSource: string;
  private readonly visibleToFile: MapEntries;
  private readonly visibleToConfigs: MapEntries;
  /** The references that are being expanded, outermost first. */
  private readonly referenceStack: { readonly path: string; readonly location: SourceLocation }[] = [];
  private expandedNodeCount = 0;

  constructor(fileSource: string, visibleToFile: MapEntries, visibleToConfigs: MapEntries) {
    this.fileSource = fileSource;
    this.visibleToFile = visibleToFile;
    this.visibleToConfigs = visibleToConfigs;
  }

  listNames(): string[] {
    return [...this.visibleToFile.keys()];
  }

  /** Returns `entries` with each reference to a definition replaced by its value. Other references are unchanged. */
  expandEntries(entries: MapEntries): MapEntries {
    return new Map(Array.from(entries, ([key, entry]) => [key, { ...entry, value: this.expandNode(entry.value, 0) }]));
  }

  private expandNode(node: DataNode, depth: number): DataNode {
    if (this.referenceStack.length > 0) this.validateLimits(depth);
    if (node.kind === "list") return { ...node, items: node.items.map((item) => this.expandNode(item, depth + 1)) };
    if (node.kind === "map") return mapNodeValues(node, (value) => this.expandNode(value, depth + 1));
    const { location } = node;
    const reference = parseReference(node);
    const definitions = location.source === this.fileSource ? this.visibleToFile : this.visibleToConfigs;
    let value = reference && definitions.get(reference.name)?.value;
    if (!reference || !value) return node;

    let path = reference.name;
    for (const key of reference.suffix?.split(".") ?? []) {
      // A key extends a reference: with `limits: $params.limits`, `$limits.low` is `$params.limits.low`.
      if (value.kind === "scalar" && parseReference(value))
        value = createScalarNode(`${value.value}.${key}`, value.location);
      else {
        value = getRequiredEntry(value, key, path, location).value;
        path += `.${key}`;
      }
    }
    const cycleStart = this.referenceStack.findIndex((outerReference) => outerReference.path === path);
    if (cycleStart >= 0) {
      const cycle = [...this.referenceStack.slice(cycleStart).map((outerReference) => outerReference.path), path];
      throw new SourceError(location, `definitions refer to each other in a cycle: ${cycle.join(" -> ")}.`);
    }
    this.referenceStack.push({ path, location });
    try {
      return { ...this.expandNode(value, depth), definitionName: path };
    } finally {
      this.referenceStack.pop();
    }
  }

  /** Counts one expanded node at nesting level `depth`, and throws if the expansion exceeds `PIPELINE_LIMITS`. */
  private validateLimits(depth: number): void {
    const { yamlValues, yamlDepth, chainLength } = PIPELINE_LIMITS;
    if (this.expandedNodeCount > yamlValues) throw new AlreadyReportedError();
    let exceededLimit: string | undefined;
    if (++this.expandedNodeCount > yamlValues) exceededLimit = `${formatInteger(yamlValues)} values`;
    else if (depth > yamlDepth) exceededLimit = `${yamlDepth} nesting levels`;
    else if (this.referenceStack.length > chainLength) exceededLimit = `${chainLength} definitions in one chain`;
    if (!exceededLimit) return;
    const [{ path, location }] = this.referenceStack;
    throw new SourceError(location, `with "$${path}" expanded, the file is over the limit of ${exceededLimit}.`);
  }
}
