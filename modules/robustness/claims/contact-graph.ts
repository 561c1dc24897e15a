import { InputError } from "../../../engine/module/index.ts";
import { assertCompatibleOrigins } from "../../data/join.ts";
import { numbersNamed, type Table } from "../../data/table.ts";
import { PairIndex } from "../../numerics/pair-index.ts";
import type { MembershipMask } from "../../phenotype/cell-types.ts";
import type { StudyDesign } from "./study-design.ts";

/** The cells that are the vertices of a graph. */
interface GraphCells {
  readonly design: StudyDesign;
  readonly cellSampleIndices: Uint32Array;
}

interface GraphEdges {
  /** Row indices in the cell table, two per contact. */
  readonly endpoints: Uint32Array;
  /** The length of each contact's shared border. It is undefined for contacts between centroids. */
  readonly borderLengths?: Float64Array;
}

/** The number of contacts between two cell sets in one sample, and its exact moments under label permutation. */
export interface ContactCount {
  readonly observed: number;
  readonly expected: number;
  readonly variance: number;
  /** The number of cells that are in neither set, only the first, only the second, and both. */
  readonly classCounts: readonly number[];
}

/** Converts a table from cell-contacts to row indices. Contacts with cells that are not in `cells` are omitted. */
export function readContactEdges({ design, cellSampleIndices }: GraphCells, cells: Table, contacts: Table): GraphEdges {
  assertCompatibleOrigins(cells, contacts);
  const rowIndex = new PairIndex();
  const labels = numbersNamed(cells, "cell");
  for (let row = 0; row < cells.rows; row++) rowIndex.add(cellSampleIndices[row], labels[row]);
  if (rowIndex.size < cells.rows) throw new InputError("Contacts require a unique label for each cell of a sample.");
  const samples = design.getSampleIndices(contacts);
  const [firstLabels, secondLabels] = [numbersNamed(contacts, "cell"), numbersNamed(contacts, "neighbor")];
  const endpoints = new Uint32Array(2 * contacts.rows);
  const borderLengths = numbersNamed(contacts, "border").slice();
  let endpoint = 0;
  for (let contact = 0; contact < contacts.rows; contact++) {
    const first = rowIndex.find(samples[contact], firstLabels[contact]);
    const second = rowIndex.find(samples[contact], secondLabels[contact]);
    if (first < 0 || second < 0) continue;
    borderLengths[endpoint / 2] = borderLengths[contact];
    endpoints[endpoint++] = first;
    endpoints[endpoint++] = second;
  }
  return { endpoints: endpoints.subarray(0, endpoint), borderLengths: borderLengths.subarray(0, endpoint / 2) };
}

/**
 * Computes the mean and the variance of a join count under label permutation (Cliff and Ord's non-free sampling). The
 * second moment sums over pairs of edges that are identical, that share one cell, and that are disjoint.
 * `adjacentPairCount` is the number of ordered pairs of edges that share one cell.
 */
function computePermutationMoments(classCounts: readonly number[], edgeCount: number, adjacentPairCount: number) {
  const [neither, first, second, both] = classCounts;
  const n = neither + first + second + both;
  // Each entry has the size of a class, and the number of cells with which one of its cells would form a match.
  const classes = [
    [first, second + both],
    [second, first + both],
    [both, first + second + both - 1],
  ];
  const pairs = classes.reduce((total, [size, partners]) => total + size * partners, 0);
  const triples = classes.reduce((total, [size, partners]) => total + size * partners * (partners - 1), 0);
  const quadruples = pairs ** 2 - 4 * triples - 2 * pairs;
  const disjointPairCount = edgeCount * (edgeCount - 1) - adjacentPairCount;
  const expected = edgeCount && (edgeCount * pairs) / (n * (n - 1));
  const variance =
    expected +
    (adjacentPairCount && (adjacentPairCount * triples) / (n * (n - 1) * (n - 2))) +
    (disjointPairCount && (disjointPairCount * quadruples) / (n * (n - 1) * (n - 2) * (n - 3))) -
    expected ** 2;
  // A variance below the rounding error of the subtraction is zero.
  return { expected, variance: variance > 1e-14 * expected ** 2 ? variance : 0 };
}

/** The graph of contacts between the cells of a cohort. */
export class ContactGraph {
  /** Row indices in the cell table, two per contact. */
  readonly endpoints: Uint32Array;
  /** The length of each contact's shared border, which is 1 for contacts between centroids. */
  readonly borderLengths: Float64Array;
  /** The number of contacts of each cell. */
  readonly degrees: Uint32Array;
  /** For each sample, the number of contacts, and of ordered pairs of contacts that share a cell. */
  private readonly edgeCounts: Float64Array;
  private readonly adjacentPairCounts: Float64Array;
  private readonly cells: GraphCells;

  constructor(cells: GraphCells, { endpoints, borderLengths }: GraphEdges) {
    const { cellSampleIndices, design } = cells;
    this.cells = cells;
    this.endpoints = endpoints;
    this.borderLengths = borderLengths ?? new Float64Array(endpoints.length / 2).fill(1);
    const degrees = new Uint32Array(cellSampleIndices.length);
    for (let endpoint = 0; endpoint < endpoints.length; endpoint++) degrees[endpoints[endpoint]]++;
    this.degrees = degrees;
    this.edgeCounts = new Float64Array(design.samples.length);
    this.adjacentPairCounts = new Float64Array(design.samples.length);
    for (let row = 0; row < degrees.length; row++) {
      this.edgeCounts[cellSampleIndices[row]] += degrees[row] / 2;
      this.adjacentPairCounts[cellSampleIndices[row]] += degrees[row] * (degrees[row] - 1);
    }
  }

  /** Counts each sample's contacts between the cell sets `first` and `second`, which may overlap. */
  countContacts(first: MembershipMask, second: MembershipMask): ContactCount[] {
    const { endpoints, edgeCounts, adjacentPairCounts } = this;
    const { cellSampleIndices } = this.cells;
    const classCounts = new Uint32Array(4 * edgeCounts.length);
    for (let row = 0; row < first.length; row++)
      classCounts[4 * cellSampleIndices[row] + first[row] + 2 * second[row]]++;
    const observed = new Uint32Array(edgeCounts.length);
    for (let endpoint = 0; endpoint < endpoints.length; endpoint += 2) {
      const firstRow = endpoints[endpoint];
      const secondRow = endpoints[endpoint + 1];
      observed[cellSampleIndices[firstRow]] +=
        (first[firstRow] & second[secondRow]) | (second[firstRow] & first[secondRow]);
    }
    return Array.from(observed, (count, sample) => {
      const counts = [...classCounts.subarray(4 * sample, 4 * sample + 4)];
      const moments = computePermutationMoments(counts, edgeCounts[sample], adjacentPairCounts[sample]);
      return { observed: count, ...moments, classCounts: counts };
    });
  }
}
