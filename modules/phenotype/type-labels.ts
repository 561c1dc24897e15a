import { type GateNode, getPathToRoot } from "../data/gates.ts";
import { getLabelColumn } from "../data/label-column.ts";
import { asText, type Table, type TextColumn } from "../data/table.ts";

/** Returns the distinct names of `nodes`, in tree order. */
export function listLabelNames(nodes: readonly GateNode[]): string[] {
  return [...new Set(nodes.map(({ name }) => name))];
}

/** Returns the path of each node, such as `Immune > Treg`, which is unique even if its name is not. */
function formatNodePaths(nodes: readonly GateNode[]): string[] {
  return nodes.map((_, node) =>
    getPathToRoot(nodes, node)
      .slice(0, node > 0 ? -1 : undefined)
      .map((ancestor) => nodes[ancestor].name)
      .reverse()
      .join(" > "),
  );
}

/**
 * Returns the column `label` for the node indices `codes`. If a name occurs at several nodes, as it may in a scimap
 * workflow, a second column, `path`, identifies each cell's node.
 */
export function buildLabelColumns(nodes: readonly GateNode[], codes: Uint32Array): TextColumn[] {
  const levels = listLabelNames(nodes);
  if (levels.length === nodes.length) return [{ name: "label", role: "value", levels, codes }];
  const levelByNode = nodes.map(({ name }) => levels.indexOf(name));
  return [
    { name: "label", role: "value", levels, codes: codes.map((node) => levelByNode[node]) },
    { name: "path", role: "value", levels: formatNodePaths(nodes), codes },
  ];
}

/**
 * Returns the node index of each row of `labels`, or -1 if its label is not in the tree. Without a matching `path`, a
 * repeated name resolves to its first node.
 */
export function findLabelNodes(nodes: readonly GateNode[], labels: Table): Int32Array {
  const { levels, codes } = getLabelColumn(labels);
  const nodeByLevel = levels.map((level) => nodes.findIndex(({ name }) => name === level));
  const labelNodes = new Int32Array(codes).map((code) => nodeByLevel[code]);
  const pathColumn = labels.columns.find(({ name }) => name === "path");
  if (!pathColumn) return labelNodes;
  const paths = asText(pathColumn);
  const nodePaths = formatNodePaths(nodes);
  const nodeByPath = paths.levels.map((path) => nodePaths.indexOf(path));
  return labelNodes.map((node, row) => {
    const pathNode = nodeByPath[paths.codes[row]];
    return nodes[pathNode]?.name === levels[codes[row]] ? pathNode : node;
  });
}
