import { writeFile } from "node:fs/promises";
import {
  formatGateClause,
  formatRule,
  type GateNode,
  type Gates,
  groupIntoClauses,
  groupMarkersByKeyword,
  splitGateRule,
} from "../../data/gates.ts";
import { readYamlFile } from "../yaml-file.ts";
import { parseGates } from "./parse-gates.ts";
import { readGateSheet } from "./read-gate-sheet.ts";

/** Reads a gating tree from a YAML file, or from a scimap table if `path` has a CSV, TSV or Excel extension. */
export async function readGates(path: string): Promise<Gates> {
  return /\.(csv|tsv|xls[xm])$/i.test(path) ? readGateSheet(path) : readYamlFile(path, "a gating tree", parseGates);
}

export async function writeGates(gates: Gates, path: string): Promise<void> {
  const { stringify } = await import("yaml");
  const thresholds = gates.thresholds.length > 0 ? serializeThresholds(gates) : undefined;
  const tree = {
    types: serializeTypes(gates.nodes, 0),
    thresholds,
    sample: gates.thresholds[0]?.sample,
    sample_thresholds: serializeSampleThresholds(gates),
  };
  await writeFile(path, stringify(tree, { lineWidth: 0 }));
}

function serializeTypes(nodes: readonly GateNode[], parent: number): Map<string, unknown> {
  const types = new Map<string, unknown>();
  for (const [index, node] of nodes.entries()) {
    if (node.parent !== parent) continue;
    const childTypes = serializeTypes(nodes, index);
    const rule = serializeRule(node);
    const group = node.assignable || node.rest ? undefined : true;
    if (childTypes.size > 0) types.set(node.name, { group, rest: node.rest, rule, types: childTypes });
    else types.set(node.name, rule instanceof Map ? { rule } : rule);
  }
  return types;
}

/**
 * Returns a node's rule as a string, or as a list of conditions if the string would not parse back to the same
 * conditions. The rule of a scimap workflow is a map from keywords to markers.
 */
function serializeRule(node: GateNode): string | string[] | Map<string, string[]> | undefined {
  const markersByKeyword = groupMarkersByKeyword(node.conditions);
  if (markersByKeyword.size > 0) return markersByKeyword;
  const conditions = groupIntoClauses(node.conditions).map(formatGateClause);
  if (conditions.length === 0) return undefined;
  return splitGateRule(formatRule(node)).join("\n") === conditions.join("\n") ? formatRule(node) : conditions;
}

function serializeSampleThresholds({ sampleThresholds = [] }: Gates): Map<string, unknown> | undefined {
  const byMarker = new Map<string, Map<string, number>>();
  for (const { marker, sample, value } of sampleThresholds)
    byMarker.set(marker, (byMarker.get(marker) ?? new Map()).set(sample, value));
  return byMarker.size > 0 ? byMarker : undefined;
}

function serializeThresholds({ nodes, thresholds }: Gates): Map<string, unknown> {
  return new Map(
    thresholds.map(({ marker }) => {
      const markerThresholds = thresholds.filter((threshold) => threshold.marker === marker);
      const isGlobal = markerThresholds.length === 1 && markerThresholds[0].parent === 0;
      return [
        marker,
        isGlobal
          ? markerThresholds[0].value
          : new Map(markerThresholds.map(({ parent, value }) => [nodes[parent].name, value])),
      ];
    }),
  );
}
