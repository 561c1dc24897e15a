import { suggest } from "../../../engine/module/index.ts";
import {
  type FixedThreshold,
  findParentPopulation,
  type GateCondition,
  type GateNode,
  type Gates,
  getPathToRoot,
  isScimapWorkflow,
  listGatedMarkers,
  parseGateClause,
  ROOT_NODE,
  type SampleThreshold,
  SCIMAP_KEYWORDS,
  splitGateRule,
  UNKNOWN_LABEL,
} from "../../data/gates.ts";
import { isYamlMap, YamlEntryError } from "../yaml-file.ts";

const MAX_DEPTH = 20;
const MAX_TYPES = 500;

type KeyPath = readonly string[];

/** Validates and parses a gating tree from nested objects or Maps, in which numbers and booleans may be strings. */
export function parseGates(tree: unknown): Gates {
  const fields = parseFields(tree, [], "A gating tree", ["types", "thresholds", "sample_thresholds", "sample"]);
  const nodes = [ROOT_NODE];
  addTypes(nodes, 0, fields.get("types"), ["types"]);
  const thresholdSettings = fields.get("thresholds");
  const thresholds = thresholdSettings ? parseThresholds(nodes, thresholdSettings) : [];
  const gates = { nodes, thresholds: restrictToSample(thresholds, fields.get("sample")) };
  const sampleThresholds = parseSampleThresholds(gates, fields.get("sample_thresholds") || {});
  return sampleThresholds.length > 0 ? { ...gates, sampleThresholds } : gates;
}

function parseEntries(value: unknown, path: KeyPath, formatHint: string): [string, unknown][] {
  if (!isYamlMap(value)) throw new YamlEntryError(path, formatHint);
  const entries = value instanceof Map ? [...value] : Object.entries(value);
  if (entries.some(([key]) => typeof key !== "string" || key.trim() === "")) {
    throw new YamlEntryError(path, 'A name here is blank or in brackets. For a group, set "group: true".');
  }
  return entries;
}

function parseFields(value: unknown, path: KeyPath, owner: string, keys: string[]): Map<string, unknown> {
  const fields = new Map(parseEntries(value, path, `${owner} must be a map with "${keys[0]}".`));
  for (const key of fields.keys()) {
    if (keys.includes(key)) continue;
    const hint = `${suggest(key, keys)} Cell types go under "types".`;
    throw new YamlEntryError([...path, key], `${owner} has no key "${key}". ${hint}`);
  }
  return fields;
}

function addTypes(nodes: GateNode[], parent: number, types: unknown, path: KeyPath): void {
  const formatHint = '"types" must map each cell type to its rule, as in "T cell: CD3+ CD20-".';
  const entries = parseEntries(types, path, formatHint);
  if (entries.length === 0) throw new YamlEntryError(path, formatHint);
  for (const [name, body] of entries) addType(nodes, parent, name, body, [...path, name]);
}

function addType(nodes: GateNode[], parent: number, name: string, body: unknown, path: KeyPath): void {
  const depth = nodes[parent].depth + 1;
  if (depth > MAX_DEPTH) throw new YamlEntryError(path, `Types may be nested at most ${MAX_DEPTH} deep.`);
  if (nodes.length > MAX_TYPES) throw new YamlEntryError(path, `A tree may have at most ${MAX_TYPES} types.`);
  if (name === UNKNOWN_LABEL)
    throw new YamlEntryError(path, `"${UNKNOWN_LABEL}" is for cells that match no type. Use another name.`);

  const owner = `Type "${name}"`;
  const fields = isYamlMap(body)
    ? parseFields(body, path, owner, ["rule", "types", "group", "rest"])
    : new Map([["rule", body]]);
  const isRest = parseFlag(fields.get("rest") ?? false, [...path, "rest"]);
  const isGroup = isRest || parseFlag(fields.get("group") ?? false, [...path, "group"]);
  const conditions = parseRule(fields.get("rule") ?? "", [...path, "rule"]);
  if (!isGroup && conditions.length === 0) {
    throw new YamlEntryError(path, `${owner} needs a rule, such as "CD3+ CD20-", or else "group: true".`);
  }
  const node: GateNode = { name, parent, depth, conditions, assignable: !isGroup, ...(isRest && { rest: true }) };
  validateNode(nodes, node, path);
  nodes.push(node);
  if (isGroup || fields.has("types")) addTypes(nodes, nodes.length - 1, fields.get("types"), [...path, "types"]);
}

/** Throws unless `node` and the preceding `nodes` are either all part of a scimap workflow or all part of a plain tree. */
function validateNode(nodes: readonly GateNode[], node: GateNode, path: KeyPath): void {
  const isWorkflowNode = node.rest === true || isScimapWorkflow([node]);
  const isWorkflow = nodes.length > 1 ? nodes[1].rest === true || isScimapWorkflow([nodes[1]]) : isWorkflowNode;
  if (isWorkflow !== isWorkflowNode || (isWorkflow && !node.assignable && !node.rest)) {
    throw new YamlEntryError(
      path,
      `A tree with scimap's keywords or "rest" cannot also have groups or rules such as "CD3+". Use one form throughout.`,
    );
  }
  if (node.rest && (node.conditions.length > 0 || nodes.some(({ parent, rest }) => rest && parent === node.parent)))
    throw new YamlEntryError(path, 'A type may have only one "rest" group, which has no rule.');
  if (!isWorkflow && nodes.some(({ name }) => name === node.name))
    throw new YamlEntryError(path, `Two types are named "${node.name}".`);
}

function parseFlag(value: unknown, path: KeyPath): boolean {
  const word = String(value).toLowerCase();
  if (word === "true" || word === "false") return word === "true";
  throw new YamlEntryError(path, `"${path.at(-1)}" must be true or false.`);
}

function parseRule(rule: unknown, path: KeyPath): GateCondition[] {
  const conditions = isYamlMap(rule) ? parseKeywordRule(rule, path) : parseSignedRule(rule, path);
  const seenMarkers = new Set<string>();
  for (const { marker } of conditions) {
    if (seenMarkers.has(marker)) throw new YamlEntryError(path, `This rule names "${marker}" twice.`);
    seenMarkers.add(marker);
  }
  return conditions;
}

function parseSignedRule(rule: unknown, path: KeyPath): GateCondition[] {
  const parts = typeof rule === "string" ? splitGateRule(rule) : rule;
  if (!Array.isArray(parts) || parts.some((part) => typeof part !== "string")) {
    throw new YamlEntryError(path, 'A rule must be text, such as "CD3+ CD20-", or a list of conditions.');
  }
  return parts.flatMap((part) => {
    const clause = parseGateClause(part);
    if (!clause) throw new YamlEntryError(path, `"${part}" must be a marker with + or - straight after it.`);
    return clause;
  });
}

/** Parses a rule that maps scimap's keywords to lists of markers. */
function parseKeywordRule(rule: unknown, path: KeyPath): GateCondition[] {
  const formatHint = `A rule must be text, such as "CD3+ CD20-", or map scimap's keywords to markers, as in "allpos: [CD3, CD4]".`;
  const markersByKeyword = new Map(parseEntries(rule, path, formatHint));
  if (markersByKeyword.keys().some((key) => !SCIMAP_KEYWORDS.some((keyword) => keyword === key)))
    throw new YamlEntryError(path, formatHint);
  return SCIMAP_KEYWORDS.flatMap((keyword) =>
    [markersByKeyword.get(keyword) ?? []].flat().map((marker, index): GateCondition => {
      if (typeof marker !== "string" || marker === "") throw new YamlEntryError([...path, keyword], formatHint);
      const isAlternative = index > 0 && keyword.startsWith("any");
      return { marker, positive: keyword.endsWith("pos"), keyword, ...(isAlternative && { or: true }) };
    }),
  );
}

/** Returns `thresholds` with the optional setting `sample`, which names the sample that they were chosen for. */
function restrictToSample(thresholds: FixedThreshold[], sample: unknown): FixedThreshold[] {
  if (sample === undefined) return thresholds;
  if ((typeof sample !== "string" && typeof sample !== "number") || thresholds.some(({ parent }) => parent !== 0))
    throw new YamlEntryError(
      ["sample"],
      '"sample" must be one name, and "thresholds" must have one number per marker.',
    );
  return thresholds.map((threshold) => ({ ...threshold, sample: String(sample) }));
}

function parseThresholds(nodes: readonly GateNode[], thresholds: unknown): FixedThreshold[] {
  const markers = listGatedMarkers(nodes);
  const entries = parseEntries(
    thresholds,
    ["thresholds"],
    '"thresholds" must map markers to numbers, as in "CD3: 1.5".',
  );
  return entries.flatMap(([marker, setting]) => {
    const path = ["thresholds", marker];
    if (!markers.includes(marker))
      throw new YamlEntryError(path, `No rule uses "${marker}". ${suggest(marker, markers)}`);
    if (!isYamlMap(setting)) return [{ marker, parent: 0, value: parseIntensity(setting, path) }];
    return parseEntries(setting, path, "").map(([name, value]) => ({
      marker,
      parent: findGatedPopulation(nodes, marker, name, [...path, name]),
      value: parseIntensity(value, [...path, name]),
    }));
  });
}

function parseSampleThresholds({ nodes, thresholds }: Gates, settings: unknown): SampleThreshold[] {
  const markers = listGatedMarkers(nodes);
  const formatHint = '"sample_thresholds" must map markers to samples and numbers, as in "CD3: { a: 1.5, b: 2 }".';
  return parseEntries(settings, ["sample_thresholds"], formatHint).flatMap(([marker, setting]) => {
    const path = ["sample_thresholds", marker];
    if (!markers.includes(marker))
      throw new YamlEntryError(path, `No rule uses "${marker}". ${suggest(marker, markers)}`);
    if (thresholds.some((entry) => entry.marker === marker && (entry.parent !== 0 || entry.sample))) {
      throw new YamlEntryError(
        path,
        `"${marker}" is also under "thresholds", where it must then be one number for all other samples.`,
      );
    }
    return parseEntries(setting, path, formatHint).map(([sample, value]) => ({
      marker,
      sample,
      value: parseIntensity(value, [...path, sample]),
    }));
  });
}

/**
 * Returns the node index of the population `name`. Throws if `marker` is not gated in that population or a descendant,
 * because the threshold would have no effect.
 */
function findGatedPopulation(nodes: readonly GateNode[], marker: string, name: string, path: KeyPath): number {
  const populations = nodes.flatMap((node, index) =>
    node.conditions.some((entry) => entry.marker === marker)
      ? getPathToRoot(nodes, findParentPopulation(nodes, index))
      : [],
  );
  const populationIndex = populations.find((index) => nodes[index].name === name);
  if (populationIndex !== undefined) return populationIndex;
  const names = populations.map((index) => nodes[index].name);
  throw new YamlEntryError(
    path,
    `"${name}" is not a parent population that "${marker}" splits. ${suggest(name, names)}`,
  );
}

function parseIntensity(value: unknown, path: KeyPath): number {
  const number = typeof value === "string" && value.trim() !== "" ? Number(value) : value;
  if (typeof number === "number" && Number.isFinite(number)) return number;
  throw new YamlEntryError(path, "A threshold must be a number, in raw intensity units.");
}
