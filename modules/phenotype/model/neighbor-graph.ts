import { assertCompatibleOrigins } from "../../data/join.ts";
import { numbersNamed, type Table } from "../../data/table.ts";
import { KdTree } from "../../numerics/kd-tree.ts";
import { PairIndex } from "../../numerics/pair-index.ts";
import { median } from "../../numerics/statistics.ts";
import { findImageColumn, type SortedCells } from "./sorted-cells.ts";

/** The length in pixel edges of a round cell's outline, over the square root of its area. */
const PERIMETER_FACTOR = 4.4;
const NEIGHBOR_COUNT = 6;
/** The range of centroid distances over which a contact fades, in median distances to the nearest cell. */
const CONTACT_RANGE = { full: 1, none: 2.2 };
/** The total contact weight of a cell that is fully enclosed. */
const ENCLOSED_WEIGHT = 3;

/** Directed edges between adjacent cells. A weight is the fraction of the first cell's outline that the second covers. */
export interface NeighborGraph {
  readonly cells: Uint32Array;
  readonly neighbors: Uint32Array;
  readonly weights: Float32Array;
}

export function findNumbers({ columns }: Table, name: string): Float64Array | undefined {
  const column = columns.find((candidate) => candidate.name === name);
  return column && "values" in column ? column.values : undefined;
}

/** The centroids of a table's cells, with a search tree for each sample. Cells without a position are omitted. */
export interface Centroids {
  readonly x: Float64Array;
  readonly y: Float64Array;
  readonly trees: readonly KdTree[];
}

export function indexCentroids({ table, samples, sampleStarts }: SortedCells): Centroids | undefined {
  const [x, y] = [findNumbers(table, "centroid_x"), findNumbers(table, "centroid_y")];
  if (!x || !y) return undefined;
  const trees = samples.map((_, sample) => {
    const rows = new Uint32Array(sampleStarts[sample + 1] - sampleStarts[sample])
      .map((_, index) => sampleStarts[sample] + index)
      .filter((row) => Number.isFinite(x[row] + y[row]));
    return new KdTree(rows, x, y);
  });
  return { x, y, trees };
}

/** Divides each weight by its cell's total, or by the cell's entry in `minTotals` if that is larger. */
function normalizeWeights(graph: NeighborGraph, minTotals: Float64Array): NeighborGraph {
  const { cells, weights } = graph;
  const totals = new Float64Array(minTotals.length);
  for (let edge = 0; edge < cells.length; edge++) totals[cells[edge]] += weights[edge];
  for (let edge = 0; edge < cells.length; edge++)
    if (weights[edge] > 0) weights[edge] /= Math.max(totals[cells[edge]], minTotals[cells[edge]]);
  return graph;
}

function buildBorderGraph({ table, samples, sampleIndices }: SortedCells, contacts: Table): NeighborGraph {
  assertCompatibleOrigins(table, contacts);
  const rowIndex = new PairIndex();
  const labels = numbersNamed(table, "cell");
  const rows = new Uint32Array(table.rows);
  for (let row = 0; row < table.rows; row++) rows[rowIndex.add(sampleIndices[row], labels[row])] = row;
  const { levels, codes } = findImageColumn(contacts);
  const sampleByName = new Map(samples.map((name, sample) => [name, sample]));
  const sampleByCode = levels.map((name) => sampleByName.get(name) ?? samples.length);
  const [firstLabels, secondLabels, borders] = ["cell", "neighbor", "border"].map((name) =>
    numbersNamed(contacts, name),
  );
  const [cells, neighbors] = [new Uint32Array(2 * contacts.rows), new Uint32Array(2 * contacts.rows)];
  const weights = new Float32Array(2 * contacts.rows);
  for (let contact = 0; contact < contacts.rows; contact++) {
    const first = rowIndex.find(sampleByCode[codes[contact]], firstLabels[contact]);
    const second = rowIndex.find(sampleByCode[codes[contact]], secondLabels[contact]);
    if (first < 0 || second < 0) continue;
    cells[2 * contact] = neighbors[2 * contact + 1] = rows[first];
    cells[2 * contact + 1] = neighbors[2 * contact] = rows[second];
    weights[2 * contact] = weights[2 * contact + 1] = borders[contact];
  }
  const areas = findNumbers(table, "area") ?? new Float64Array(table.rows);
  const perimeters = areas.map((area) => PERIMETER_FACTOR * Math.sqrt(area) || 0);
  return normalizeWeights({ cells, neighbors, weights }, perimeters);
}

/** Appends the edges from each cell of `tree` to its nearest cells, starting at the index `firstEdge`. */
function addNearestNeighbors(tree: KdTree, { cells, neighbors, weights }: NeighborGraph, firstEdge: number): void {
  const distances = new Float64Array(tree.ids.length * NEIGHBOR_COUNT);
  for (let index = 0, edge = 0; index < tree.ids.length; index++) {
    tree.findNearest(tree.x[index], tree.y[index], NEIGHBOR_COUNT + 1);
    for (let rank = 1; rank <= NEIGHBOR_COUNT; rank++, edge++) {
      cells[firstEdge + edge] = tree.ids[index];
      neighbors[firstEdge + edge] = tree.ids[Math.max(0, tree.nearestIndices[rank])];
      distances[edge] = Math.sqrt(tree.nearestSquaredDistances[rank]);
    }
  }
  const spacing = median(distances.filter((_, edge) => edge % NEIGHBOR_COUNT === 0));
  for (let edge = 0; edge < distances.length; edge++) {
    const weight = (CONTACT_RANGE.none - distances[edge] / spacing) / (CONTACT_RANGE.none - CONTACT_RANGE.full);
    weights[firstEdge + edge] = weight > 0 ? Math.min(1, weight) : 0;
  }
}

/**
 * Returns the graph of shared borders in `contacts` or, without that table, a graph that approximates them from the
 * distances between centroids. Returns undefined if the cells have no centroids either.
 */
export function buildNeighborGraph(cells: SortedCells, contacts?: Table): NeighborGraph | undefined {
  if (contacts) return buildBorderGraph(cells, contacts);
  const centroids = indexCentroids(cells);
  if (!centroids) return undefined;
  const edgeCount = NEIGHBOR_COUNT * cells.table.rows;
  const graph = {
    cells: new Uint32Array(edgeCount),
    neighbors: new Uint32Array(edgeCount),
    weights: new Float32Array(edgeCount),
  };
  for (const [sample, tree] of centroids.trees.entries())
    addNearestNeighbors(tree, graph, NEIGHBOR_COUNT * cells.sampleStarts[sample]);
  return normalizeWeights(graph, new Float64Array(cells.table.rows).fill(ENCLOSED_WEIGHT));
}
