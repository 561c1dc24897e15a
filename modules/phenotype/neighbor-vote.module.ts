import { defineModule, InputError } from "../../engine/module/index.ts";
import { matchRows } from "../data/join.ts";
import { getLabelColumn } from "../data/label-column.ts";
import { neighborhoodParams, resolveNeighborCount } from "../data/neighborhood-params.ts";
import type { Neighbors } from "../data/neighbors.ts";
import { keyedLike, type Table, type TextColumn } from "../data/table.ts";
import { gatherUint32 } from "../numerics/gather.ts";
import { neighbors } from "../ports/neighbors.type.ts";
import { table } from "../ports/table.type.ts";

/**
 * Returns, for each neighbor count k in `sizes`, the most frequent label among each cell's k nearest neighbors. Ties
 * resolve to the label of the nearest neighbor. If `includeSelf` is true, the cell itself counts as its nearest
 * neighbor. One pass covers all `sizes`.
 */
function findMostFrequentLabels(
  { indices, k: stride }: Pick<Neighbors, "indices" | "k">,
  labels: { readonly codes: Uint32Array; readonly count: number },
  sizes: readonly number[],
  includeSelf: boolean,
): Uint32Array[] {
  const { codes } = labels;
  const votedCodes = sizes.map(() => new Uint32Array(codes.length));
  const sizeOrder = [...sizes.keys()].sort((a, b) => sizes[a] - sizes[b]);
  const votes = new Uint32Array(labels.count);
  // `candidates` lists the labels with at least one vote, in order of first occurrence in the cell's neighbor list.
  const candidates = new Uint32Array(labels.count + 1);
  const selfVoteCount = Number(includeSelf);
  codes.forEach((cellLabel, cell) => {
    let candidateCount = selfVoteCount;
    candidates[0] = cellLabel;
    votes[cellLabel] = selfVoteCount;
    let offset = cell * stride;
    for (const sizeIndex of sizeOrder) {
      for (const end = cell * stride + sizes[sizeIndex]; offset < end; offset++) {
        const label = codes[indices[offset]];
        if (votes[label]++ === 0) candidates[candidateCount++] = label;
      }
      votedCodes[sizeIndex][cell] = findFirstMaximum(votes, candidates, candidateCount);
    }
    for (let index = 0; index < candidateCount; index++) votes[candidates[index]] = 0;
  });
  return votedCodes;
}

function findFirstMaximum(votes: Uint32Array, candidates: Uint32Array, candidateCount: number): number {
  let bestLabel = candidates[0];
  for (let index = 1; index < candidateCount; index++)
    if (votes[candidates[index]] > votes[bestLabel]) bestLabel = candidates[index];
  return bestLabel;
}

function alignLabels(cells: Table, labels: Table): TextColumn {
  const column = getLabelColumn(labels);
  const { left: cellRows, right: labelRows } = matchRows(cells, labels);
  if (cellRows.length < cells.rows) {
    const problem = `${cells.rows - cellRows.length} of the ${cells.rows} cells in the neighbor graph have no label`;
    throw new InputError(`${problem}. Compute the neighbors and the labels from the same cells.`);
  }
  return { ...column, codes: gatherUint32(column.codes, labelRows) };
}

export default defineModule({
  name: "neighbor-vote",
  summary: "Assigns each cell the most frequent label among its nearest neighbors.",
  inputs: { neighbors, labels: table },
  params: neighborhoodParams,
  outputs: { labels: table },
  varying: ["k"],
  runBatch: (batch) => {
    const [{ neighbors, labels, include_self }] = batch;
    const column = alignLabels(neighbors.cells, labels);
    const neighborCounts = batch.map(({ k }) => resolveNeighborCount(neighbors.k, k, include_self));
    const votedCodes = findMostFrequentLabels(
      neighbors,
      { codes: column.codes, count: column.levels.length },
      neighborCounts,
      include_self,
    );
    return votedCodes.map((codes) => ({ labels: keyedLike(neighbors.cells, [{ ...column, codes }]) }));
  },
});
