import { filterRowIndices } from "../../data/join.ts";
import {
  type Column,
  type Field,
  keyedLike,
  numberColumn,
  type Table,
  tableFromRecords,
  takeRows,
  textColumn,
} from "../../data/table.ts";
import { mean, sum } from "../../numerics/statistics.ts";
import { type CellLabelCounts, countCellLabels, type GroupStability, summarizeGroupStability } from "./label-counts.ts";
import { type LabelMatch, MISSING_LABEL, type ReferenceLabels } from "./reference-labels.ts";

type StabilityVerdict = "stable" | "lost to errors" | "lost to reseeding";

/** Minimum decrease of the Jaccard index, beyond the decrease caused by reseeding, for the verdict "lost to errors". */
const MIN_JACCARD_DROP = 0.1;

/**
 * Classifies a group's stability. `reseededJaccard` is the group's Jaccard index after reseeding alone, or 1 if there
 * are no reseeded runs.
 */
function getVerdict(
  { jaccard, missingFraction }: GroupStability,
  reseededJaccard: number,
  threshold: number,
): StabilityVerdict {
  // The Jaccard index covers only the matched cells, so it is uninformative when most cells are missing.
  if (missingFraction > 0.5) return "lost to errors";
  if (jaccard >= threshold) return "stable";
  return reseededJaccard >= threshold && reseededJaccard - jaccard >= MIN_JACCARD_DROP
    ? "lost to errors"
    : "lost to reseeding";
}

interface StabilityRuns {
  readonly reference: ReferenceLabels;
  readonly perturbed: readonly LabelMatch[];
  /** Name of each replicate in `perturbed`. */
  readonly replicateNames: readonly Field[];
  readonly reseeded: readonly LabelMatch[];
}

const computeUnchangedFractions = ({ unchangedCounts, presentCounts }: CellLabelCounts) =>
  new Float64Array(unchangedCounts).map((count, row) => count / presentCounts[row]);

function buildLabelColumn(name: string, { names }: ReferenceLabels, codes: Int32Array | Uint32Array): Column {
  const levels = [...names, ""];
  return {
    name,
    role: "value",
    levels,
    codes: Uint32Array.from(codes, (code) => (code === MISSING_LABEL ? names.length : code)),
  };
}

function buildGroupTable({ reference, perturbed, reseeded }: StabilityRuns, threshold: number): Table {
  const reseededSummaries = reseeded.length > 0 ? summarizeGroupStability(reference, reseeded) : undefined;
  const records = summarizeGroupStability(reference, perturbed).map((summary, group) => {
    return {
      label: reference.names[group],
      cells: summary.cellCount,
      kept: summary.unchangedFraction,
      missing: summary.missingFraction,
      appeared: summary.unmatchedRatio,
      becomes: summary.alternativeLabel,
      becomes_share: summary.alternativeFraction,
      jaccard: summary.jaccard,
      ...(reseededSummaries && {
        kept_reseeded: reseededSummaries[group].unchangedFraction,
        jaccard_reseeded: reseededSummaries[group].jaccard,
      }),
      verdict: getVerdict(summary, reseededSummaries?.[group].jaccard ?? 1, threshold),
    };
  });
  const bySize = records.filter(({ cells }) => cells > 0).sort((a, b) => b.cells - a.cells);
  return tableFromRecords(bySize.map((record, index) => ({ rank: index + 1, ...record })));
}

function buildChangeTable({ reference, replicateNames }: StabilityRuns, labelCounts: CellLabelCounts): Table {
  const { table, codes } = reference;
  const columns = [
    buildLabelColumn("from", reference, codes),
    buildLabelColumn("to", reference, labelCounts.alternativeLabels),
    numberColumn("kept", computeUnchangedFractions(labelCounts)),
    textColumn(
      "example",
      Array.from(labelCounts.exampleReplicates, (index) => String(replicateNames[index])),
    ),
  ];
  return takeRows(
    keyedLike(table, columns),
    filterRowIndices(table.rows, (row) => labelCounts.alternativeLabels[row] !== MISSING_LABEL),
  );
}

/**
 * Builds the output tables of `cell-stability`. The per-cell column names start with `columnPrefix`, so that the
 * results for types and for clusters can share one table.
 */
export function buildStabilityTables(runs: StabilityRuns, columnPrefix: string, threshold: number) {
  const { reference, perturbed, reseeded } = runs;
  const { rows: rowCount } = reference.table;
  const labelCounts = countCellLabels(reference, perturbed);
  const { presentCounts, unchangedCounts } = labelCounts;
  const reseededCounts = reseeded.length > 0 ? countCellLabels(reference, reseeded) : undefined;
  const columns = [
    buildLabelColumn(columnPrefix, reference, reference.codes),
    numberColumn(`${columnPrefix}_kept`, computeUnchangedFractions(labelCounts)),
    ...(reseededCounts
      ? [numberColumn(`${columnPrefix}_kept_reseeded`, computeUnchangedFractions(reseededCounts))]
      : []),
    buildLabelColumn(`${columnPrefix}_becomes`, reference, labelCounts.alternativeLabels),
    numberColumn(
      `${columnPrefix}_missing`,
      new Float64Array(presentCounts).map((count) => (perturbed.length - count) / perturbed.length),
    ),
  ];
  const scores = {
    cells: rowCount,
    replicates: perturbed.length,
    kept: sum(unchangedCounts) / sum(presentCounts),
    ...(reseededCounts && {
      kept_reseeded: sum(reseededCounts.unchangedCounts) / sum(reseededCounts.presentCounts),
    }),
    always:
      filterRowIndices(rowCount, (row) => presentCounts[row] > 0 && unchangedCounts[row] === presentCounts[row])
        .length / rowCount,
    mostly_changed:
      filterRowIndices(rowCount, (row) => 2 * unchangedCounts[row] < presentCounts[row]).length / rowCount,
    missing: 1 - sum(presentCounts) / (rowCount * perturbed.length),
    appeared: mean(perturbed.map(({ unmatchedLabels }) => unmatchedLabels.length)) / rowCount,
  };
  return {
    cells: keyedLike(reference.table, columns),
    groups: buildGroupTable(runs, threshold),
    changes: buildChangeTable(runs, labelCounts),
    scores: tableFromRecords([scores]),
  };
}
