/** Validators for the SDK's small value types. Each throws a `TypeError` that names the invalid field. */
import type { Gates } from "./gates.ts";
import type { Neighbors } from "./neighbors.ts";
import { CHANNEL_ROLES, type Panel } from "./panel.ts";
import { parseStrength, type Strength } from "./strength.ts";
import { assertArray, assertField, assertIndices, assertInteger, assertObject } from "./validate-fields.ts";
import { validateTable } from "./validate-table.ts";

export function validateNeighbors(neighbors: Neighbors): void {
  assertObject("A neighbor graph", neighbors, ["cells", "k", "indices", "distances"]);
  const { cells, k, indices, distances } = neighbors;
  validateTable(cells);
  assertInteger("k", k, 1);
  assertArray("indices", indices, Int32Array, cells.rows * k);
  assertArray("distances", distances, Float32Array, cells.rows * k);
  assertIndices("indices", indices, cells.rows);
}

export function validatePanel(panel: Panel): void {
  assertObject("A panel", panel, ["rows"]);
  assertArray("rows", panel.rows, Array);
  for (const [index, row] of panel.rows.entries()) {
    assertObject(`rows[${index}]`, row, ["channel", "name", "role"]);
    for (const field of ["channel", "name"] as const)
      assertField(typeof row[field] === "string", `rows[${index}].${field}`, "a string", row[field]);
    assertField(
      CHANNEL_ROLES.includes(row.role),
      `rows[${index}].role`,
      `one of ${CHANNEL_ROLES.join(", ")}`,
      row.role,
    );
  }
}

export function validateGates(gates: Gates): void {
  assertObject("A gating tree", gates, ["nodes", "thresholds"]);
  assertArray("nodes", gates.nodes, Array);
  assertInteger("The number of nodes", gates.nodes.length, 1);
  for (const [index, node] of gates.nodes.entries()) {
    assertObject(`nodes[${index}]`, node, ["name", "parent", "depth", "conditions", "assignable"]);
    const isValidParent = index === 0 ? node.parent === -1 : node.parent < index && node.parent in gates.nodes;
    assertField(
      isValidParent,
      `nodes[${index}].parent`,
      index === 0 ? "-1" : "the index of an earlier node",
      node.parent,
    );
    assertArray(`nodes[${index}].conditions`, node.conditions, Array);
    for (const condition of node.conditions)
      assertObject(`A condition of "${node.name}"`, condition, ["marker", "positive"]);
  }
  assertArray("thresholds", gates.thresholds, Array);
  for (const [index, threshold] of gates.thresholds.entries())
    assertObject(`thresholds[${index}]`, threshold, ["marker", "parent", "value"]);
}

export function validateStrength(strength: Strength): void {
  assertObject("A strength", strength, Object.keys(parseStrength(0)));
}
