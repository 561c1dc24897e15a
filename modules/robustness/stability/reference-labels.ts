import { InputError, type Part } from "../../../engine/module/index.ts";
import { filterRowIndices, requireMatchingRows } from "../../data/join.ts";
import { getLabelColumn } from "../../data/label-column.ts";
import type { Table } from "../../data/table.ts";
import { PairIndex } from "../../numerics/pair-index.ts";

/** Label code of a reference cell that is absent from a replicate. */
export const MISSING_LABEL = -1;

/** The correspondence between one replicate's labels and the reference labels. */
export interface LabelMatch {
  /** Each reference cell's label in the replicate, as an index into `ReferenceLabels.names`, or `MISSING_LABEL`. */
  readonly labels: Int32Array;
  /** Each reference group's Jaccard index with its match in the replicate, or NaN if all of its cells are missing. */
  readonly jaccard: Float64Array;
  /** Index in `ReferenceLabels.names` of each of the replicate's labels. */
  readonly labelMapping: Int32Array;
  /** Labels of the cells that occur only in the replicate. A cluster with only such cells has the label `MISSING_LABEL`. */
  readonly unmatchedLabels: Int32Array;
}

type MatchMode = "name" | "overlap";

/** The reference labeling, against which the labels of replicates are matched. */
export class ReferenceLabels {
  /** The reference's label names, followed by the names that occur only in replicates, in order of first occurrence. */
  readonly names: string[];
  readonly codes: Uint32Array;
  readonly groupCount: number;
  private readonly codeByName: Map<string, number>;
  readonly table: Table;

  constructor(table: Table) {
    this.table = table;
    const { levels, codes } = getLabelColumn(table);
    this.names = [...levels];
    this.codes = codes;
    this.groupCount = levels.length;
    this.codeByName = new Map(levels.map((name, code) => [name, code]));
  }

  /**
   * Matches the labels of `replicate` to the reference. In the mode "overlap", each cluster maps to the reference
   * cluster with which it shares the most cells.
   */
  matchReplicate(replicate: Table, mode: MatchMode): LabelMatch {
    const { left: referenceRows, right: replicateRows } = requireMatchingRows(this.table, replicate);
    const { levels, codes } = getLabelColumn(replicate);
    const pairs = new PairIndex();
    const overlapCounts: number[] = [];
    const [referenceSizes, replicateSizes] = [new Float64Array(this.groupCount), new Float64Array(levels.length)];
    for (let index = 0; index < referenceRows.length; index++) {
      const pair = pairs.add(this.codes[referenceRows[index]], codes[replicateRows[index]]);
      overlapCounts[pair] = (overlapCounts[pair] ?? 0) + 1;
      referenceSizes[pairs.getFirst(pair)]++;
      replicateSizes[pairs.getSecond(pair)]++;
    }
    const labelMapping =
      mode === "name"
        ? Int32Array.from(levels, (name) => this.getOrAddCode(name))
        : findMajoritySources(pairs, overlapCounts, levels.length);
    const jaccard = referenceSizes.map((cellCount) => (cellCount > 0 ? 0 : Number.NaN));
    for (const [pair, overlapCount] of overlapCounts.entries()) {
      const [from, to] = [pairs.getFirst(pair), pairs.getSecond(pair)];
      if (mode === "name" && labelMapping[to] !== from) continue;
      jaccard[from] = Math.max(
        jaccard[from],
        overlapCount / (referenceSizes[from] + replicateSizes[to] - overlapCount),
      );
    }
    const labels = new Int32Array(this.table.rows).fill(MISSING_LABEL);
    for (let index = 0; index < referenceRows.length; index++)
      labels[referenceRows[index]] = labelMapping[codes[replicateRows[index]]];
    const isMatched = new Uint8Array(replicate.rows);
    for (const row of replicateRows) isMatched[row] = 1;
    const unmatched = filterRowIndices(replicate.rows, (row) => !isMatched[row]);
    return {
      labels,
      jaccard,
      labelMapping,
      unmatchedLabels: Int32Array.from(unmatched, (row) => labelMapping[codes[row]]),
    };
  }

  /** Loads and matches `replicates` sequentially, so that only one table is in memory at a time. */
  async matchReplicates(replicates: readonly Part<Table>[], mode: MatchMode): Promise<LabelMatch[]> {
    if (replicates.length === 0)
      throw new InputError("A list of replicates is empty. Provide at least one table of labels.");
    const matches: LabelMatch[] = [];
    for (const part of replicates) matches.push(this.matchReplicate(await part.load(), mode));
    return matches;
  }

  private getOrAddCode(name: string): number {
    if (!this.codeByName.has(name)) this.codeByName.set(name, this.names.push(name) - 1);
    return this.codeByName.get(name) as number;
  }
}

function findMajoritySources(pairs: PairIndex, overlapCounts: readonly number[], groupCount: number): Int32Array {
  const [sources, maxCounts] = [new Int32Array(groupCount).fill(MISSING_LABEL), new Uint32Array(groupCount)];
  for (const [pair, cellCount] of overlapCounts.entries()) {
    const to = pairs.getSecond(pair);
    if (cellCount > maxCounts[to]) [sources[to], maxCounts[to]] = [pairs.getFirst(pair), cellCount];
  }
  return sources;
}
