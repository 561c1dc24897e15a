import { serial } from "../../../../engine/module/index.ts";
import { buildNeighborGraph, type EdgeWeighting } from "../../../../modules/cluster/leiden/graph.ts";
import { allocateLeidenWorkspace, BASE_WEIGHT_UNIT } from "../../../../modules/cluster/leiden/workspace.ts";
import type { Neighbors } from "../../../../modules/data/neighbors.ts";
import { numberColumn } from "../../../../modules/data/table.ts";

/** Returns the `k` nearest neighbors by brute force, with ties resolved to the lower row. Cell keys start at 1. */
export function computeBruteForceNeighbors(points: readonly (number | number[])[], k: number): Neighbors {
  const rows = points.map((point) => [point].flat());
  const lists = rows.flatMap((row, self) =>
    rows
      .map((other, index) => ({ index, distance: Math.hypot(...row.map((value, axis) => value - other[axis])) }))
      .filter(({ index }) => index !== self)
      .sort((a, b) => a.distance - b.distance)
      .slice(0, k),
  );
  return {
    cells: {
      rows: rows.length,
      columns: [
        numberColumn(
          "cell",
          rows.map((_, row) => row + 1),
          "key",
        ),
      ],
    },
    k,
    indices: Int32Array.from(lists, ({ index }) => index),
    distances: Float32Array.from(lists, ({ distance }) => distance),
  };
}

/**
 * Returns the weighted adjacency matrix, indexed by cell, of a graph of at most 2^16 cells. The weights of duplicate
 * edges are summed.
 */
export function buildAdjacencyMatrix(neighbors: Neighbors, weighting: EdgeWeighting, k = neighbors.k): number[][] {
  const workspace = allocateLeidenWorkspace(neighbors.cells.rows, k, 1);
  buildNeighborGraph(workspace, neighbors, k, weighting, serial);
  const { memory, rows, nodeOfCell, cellOfNode } = workspace;
  const view = new DataView(memory.buffer);
  return Array.from(nodeOfCell, (node) => {
    const weights = new Array<number>(nodeOfCell.length).fill(0);
    for (let edge = rows[2 * node]; edge < rows[2 * node + 1]; edge += 6) {
      weights[cellOfNode[view.getUint16(edge, true)]] += BASE_WEIGHT_UNIT * view.getUint32(edge + 2, true);
    }
    return weights;
  });
}
