import { mean } from "../../numerics/statistics.ts";
import { type LabelMatch, MISSING_LABEL, type ReferenceLabels } from "./reference-labels.ts";

/** For each reference cell, the number of replicates that contain it and the number in which its label is unchanged. */
export interface CellLabelCounts {
  readonly presentCounts: Uint32Array;
  readonly unchangedCounts: Uint32Array;
  /** Each cell's most frequent label other than its reference label, or `MISSING_LABEL` if it has none. */
  readonly alternativeLabels: Int32Array;
  /** Index of the first replicate in which each cell has its alternative label. */
  readonly exampleReplicates: Uint32Array;
}

export function countCellLabels({ codes, names }: ReferenceLabels, replicates: readonly LabelMatch[]): CellLabelCounts {
  const [presentCounts, unchangedCounts, exampleReplicates] = [0, 1, 2].map(() => new Uint32Array(codes.length));
  const alternativeLabels = new Int32Array(codes.length).fill(MISSING_LABEL);
  const labelCounts = new Uint32Array(names.length);
  for (let row = 0; row < codes.length; row++) {
    for (const { labels } of replicates) if (labels[row] !== MISSING_LABEL) labelCounts[labels[row]]++;
    unchangedCounts[row] = labelCounts[codes[row]];
    for (let replicate = 0, maxCount = 0; replicate < replicates.length; replicate++) {
      const label = replicates[replicate].labels[row];
      if (label === MISSING_LABEL) continue;
      presentCounts[row]++;
      if (label !== codes[row] && labelCounts[label] > maxCount)
        [maxCount, alternativeLabels[row], exampleReplicates[row]] = [labelCounts[label], label, replicate];
      labelCounts[label] = 0;
    }
  }
  return { presentCounts, unchangedCounts, alternativeLabels, exampleReplicates };
}

/**
 * Stability of one reference type or cluster over all replicates. `unchangedFraction` and `alternativeFraction` are
 * relative to the cells that are present in a replicate.
 */
export interface GroupStability {
  readonly cellCount: number;
  readonly unchangedFraction: number;
  readonly missingFraction: number;
  /** Number of cells with this label that occur only in a replicate, relative to the group's size. */
  readonly unmatchedRatio: number;
  readonly jaccard: number;
  /**
   * The most frequent label of the group's cells other than the reference label, or an empty string if there is none.
   */
  readonly alternativeLabel: string;
  readonly alternativeFraction: number;
}

export function summarizeGroupStability(
  { codes, names, groupCount }: ReferenceLabels,
  replicates: readonly LabelMatch[],
): GroupStability[] {
  const transitionCounts = Array.from({ length: groupCount }, () => new Map<number, number>());
  const unmatchedCounts = new Float64Array(names.length);
  for (const { labels, unmatchedLabels } of replicates) {
    for (let row = 0; row < codes.length; row++)
      transitionCounts[codes[row]].set(labels[row], (transitionCounts[codes[row]].get(labels[row]) ?? 0) + 1);
    for (const label of unmatchedLabels) if (label !== MISSING_LABEL) unmatchedCounts[label]++;
  }
  return transitionCounts.map((labelCounts, group) => {
    const totalCount = [...labelCounts.values()].reduce((sum, count) => sum + count, 0);
    const presentCount = totalCount - (labelCounts.get(MISSING_LABEL) ?? 0);
    const [topAlternative] = [...labelCounts]
      .filter(([label]) => label !== group && label !== MISSING_LABEL)
      .sort((a, b) => b[1] - a[1]);
    return {
      cellCount: totalCount / replicates.length,
      unchangedFraction: (labelCounts.get(group) ?? 0) / presentCount,
      missingFraction: 1 - presentCount / totalCount,
      unmatchedRatio: unmatchedCounts[group] / totalCount,
      jaccard: mean(replicates.map(({ jaccard }) => jaccard[group]).filter(Number.isFinite)),
      alternativeLabel: topAlternative ? names[topAlternative[0]] : "",
      alternativeFraction: topAlternative ? topAlternative[1] / presentCount : 0,
    };
  });
}
