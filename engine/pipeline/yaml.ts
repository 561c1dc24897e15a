import { readFileSync, statSync } from "node:fs";
import { dirname } from "node:path";
import { isAlias, isMap, isScalar, isSeq, LineCounter, type ParsedNode, parseDocument, type YAMLMap } from "yaml";
import { formatPath, SourceError, type SourceLocation } from "../common/diagnostics.ts";
import { formatInteger } from "../common/format.ts";
import { createTextDecoder } from "../common/text-decoder.ts";
import { normalizeYamlText } from "../common/yaml-text.ts";
import { PIPELINE_LIMITS } from "./limits.ts";
import {
  createScalarNode,
  type DataNode,
  getNodeEntries,
  getNodeItems,
  getSourceText,
  isNullNode,
  type MapEntry,
  type ScalarNode,
} from "./node.ts";

/** Parses the YAML file at `path`. If `fileTexts` is passed, the text of the file is stored in it under `path`. */
export function readYaml(path: string, fileTexts?: Map<string, string>): DataNode {
  const location = { source: formatPath(path), directory: dirname(path) };
  if (statSync(path).size > PIPELINE_LIMITS.yamlBytes) {
    throw new SourceError(location, `the file is over the limit of ${PIPELINE_LIMITS.yamlBytes >> 20} MiB.`);
  }
  const text = createTextDecoder(location.source)(readFileSync(path));
  fileTexts?.set(path, text);
  return parseYamlText(text, location);
}

/** Parses `text`, the content of the YAML file at `location`. */
export function parseYamlText(text: string, location: SourceLocation): DataNode {
  const lineCounter = new LineCounter();
  return parseYaml(normalizeYamlText(text), lineCounter, (offset) => {
    const { line, col } = lineCounter.linePos(offset);
    return { ...location, line, column: col };
  });
}

/**
 * Quotes the items of a list without brackets that YAML would not parse as one string, such as `Cell: CD3: Mean` and
 * `CD3 (Counts, Total)`. A list that contains a nested list or map is returned unchanged.
 */
function quoteListItems(text: string): string {
  if (/,\s*[[{]/.test(text)) return text;
  return text.replace(/\s*(?:"(?:[^"\\]|\\.)*"|'[^']*')?(?:\([^()]*\)|[^,])*/g, (item) =>
    /:\s|:$|\s#|[,[\]{}]/.test(item) && !/^\s*["']/.test(item) ? JSON.stringify(item.trim()) : item,
  );
}

/**
 * Parses the command-line value `text` as YAML. Brackets may be omitted where a list is expected, and quotes may be
 * omitted where a string is expected.
 */
export function parseOptionValue(text: string, location: SourceLocation): DataNode {
  const parseSource = (source: string) => parseYaml(source, undefined, () => location);
  let node: DataNode;
  try {
    node = parseSource(text);
  } catch (error) {
    // A path or other unquoted string may contain characters that are special in YAML.
    if (/^\s*[[{"']/.test(text)) throw error;
    node = createScalarNode(text, location);
  }
  if (/^\s*[[{"']/.test(text) || isNullNode(node)) return node;
  if (node.kind !== "scalar") node = createScalarNode(text, location);
  const parseList = () => parseSource(`[${quoteListItems(text)}]`);
  const coerce = (type: string) =>
    type === "array" ? parseList() : type === "string" ? createScalarNode(text, location) : undefined;
  return { ...node, text, coerce };
}

function parseYaml(
  text: string,
  lineCounter: LineCounter | undefined,
  getLocation: (offset: number) => SourceLocation,
): DataNode {
  // `uniqueKeys` takes quadratic time, so `convertEntries` checks for duplicate keys instead.
  const document = parseDocument(text, { lineCounter, prettyErrors: false, uniqueKeys: false });
  const [error] = [...document.errors, ...document.warnings];
  if (error) throw new SourceError(getLocation(error.pos[0]), `${error.message}.`);

  const nodesByAnchor = new Map<string, ParsedNode>();
  const aliasTargets = new Map<ParsedNode, ParsedNode | undefined>();
  let nodeCount = 0;

  function convertNode(
    node: ParsedNode | null,
    parentLocation: SourceLocation,
    depth: number,
    isAliasExpansion: boolean,
  ): DataNode {
    const location = node ? getLocation(node.range[0]) : parentLocation;
    if (depth > PIPELINE_LIMITS.yamlDepth)
      throw new SourceError(location, `nesting is over the limit of ${PIPELINE_LIMITS.yamlDepth} levels.`);
    if (++nodeCount > PIPELINE_LIMITS.yamlValues) {
      throw new SourceError(
        location,
        `with aliases expanded, this is over the limit of ${formatInteger(PIPELINE_LIMITS.yamlValues)} values.`,
      );
    }
    if (isAlias(node)) {
      if (!isAliasExpansion) aliasTargets.set(node, nodesByAnchor.get(node.source));
      const target = aliasTargets.get(node);
      if (!target) throw new SourceError(location, `no anchor &${node.source} comes before this alias.`);
      return convertNode(target, location, depth + 1, true);
    }
    if (node?.anchor && !isAliasExpansion) nodesByAnchor.set(node.anchor, node);
    const convertChild = (childNode: ParsedNode | null) =>
      convertNode(childNode, location, depth + 1, isAliasExpansion);
    if (isSeq(node)) return { kind: "list", location, items: node.items.map(convertChild) };
    if (isMap(node)) return { kind: "map", location, entries: convertEntries(node, convertChild) };
    if (!isScalar(node) || node.value === null) return createScalarNode(null, location);
    const value = typeof node.value === "object" ? node.source : (node.value as ScalarNode["value"]);
    return { kind: "scalar", location, value, text: typeof value === "string" ? value : node.source };
  }
  return convertNode(document.contents, getLocation(0), 0, false);
}

function convertEntries(
  map: YAMLMap.Parsed,
  convertNode: (node: ParsedNode | null) => DataNode,
): Map<string, MapEntry<DataNode>> {
  const entries = new Map<string, MapEntry<DataNode>>();
  const mergeSources: DataNode[] = [];
  for (const pair of map.items) {
    const key = convertNode(pair.key);
    const value = convertNode(pair.value);
    if (key.kind !== "scalar")
      throw new SourceError(key.location, "a key must be text. If it starts with { or [, put it in quotes.");
    if (entries.has(getSourceText(key)))
      throw new SourceError(key.location, `the key "${getSourceText(key)}" is repeated.`);
    if (key.value === "<<") mergeSources.push(...getNodeItems(value));
    else entries.set(getSourceText(key), { keyLocation: key.location, value });
  }
  for (const [key, entry] of mergeSources.flatMap((node) => [...getNodeEntries(node)]))
    if (!entries.has(key)) entries.set(key, entry);
  return entries;
}
