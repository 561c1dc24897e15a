import { filterRowIndices } from "../../data/join.ts";
import { finiteValues, numberColumnsWithRole, numbersNamed, type Table } from "../../data/table.ts";
import { quantile } from "../../numerics/statistics.ts";
import type { CellLabelCounts } from "../stability/label-counts.ts";
import { type LabelMatch, MISSING_LABEL, type ReferenceLabels } from "../stability/reference-labels.ts";

/** One label per baseline cell. The baseline is the reference mask measured with no remedy. */
type Labels = Int32Array | Uint32Array;

const countMatchingRows = ({ length }: Labels, predicate: (row: number) => boolean) =>
  filterRowIndices(length, predicate).length;

function computeGroupSizes(labels: Labels, groupCount: number): Float64Array {
  const sizes = new Float64Array(groupCount);
  for (const label of labels) if (label !== MISSING_LABEL) sizes[label]++;
  return sizes;
}

/** Compares one replicate's labels with `before`, the remedy's labels on the reference mask. */
export function computeLabelErrorRates(before: Labels, { labels: after, unmatchedLabels }: LabelMatch) {
  return {
    changed: computeDisagreementRate(before, after),
    lost:
      countMatchingRows(before, (row) => before[row] === MISSING_LABEL || after[row] === MISSING_LABEL) / before.length,
    appeared: unmatchedLabels.length / before.length,
  };
}

/** Returns the fraction of cells whose two labels differ, among the cells for which neither is `MISSING_LABEL`. */
export function computeDisagreementRate(labels: Labels, others: Labels): number {
  const hasBoth = (row: number) => labels[row] !== MISSING_LABEL && others[row] !== MISSING_LABEL;
  return (
    countMatchingRows(labels, (row) => hasBoth(row) && labels[row] !== others[row]) / countMatchingRows(labels, hasBoth)
  );
}

/** Returns the fraction of all cells that are stable in the baseline's replicates, but that the remedy relabels. */
export function computeRelabeledStableFraction(
  { codes }: ReferenceLabels,
  { unchangedCounts, presentCounts }: CellLabelCounts,
  labels: Labels,
): number {
  const isStable = (row: number) => presentCounts[row] > 0 && unchangedCounts[row] === presentCounts[row];
  return (
    countMatchingRows(labels, (row) => isStable(row) && labels[row] !== MISSING_LABEL && labels[row] !== codes[row]) /
    codes.length
  );
}

/** Minimum cell count, and minimum fraction of all cells, of a group that `findMinSizeRatio` considers. */
const [MIN_GROUP_SIZE, MIN_GROUP_FRACTION] = [20, 0.01];

/** Returns the eligible group with the smallest ratio of its size in `labels` to its baseline size, and that ratio. */
export function findMinSizeRatio(
  { codes, names }: ReferenceLabels,
  labels: Labels,
  isEligible: (name: string) => boolean,
) {
  const [before, after] = [codes, labels].map((groupLabels) => computeGroupSizes(groupLabels, names.length));
  const eligibleGroups = [...before.keys()].filter(
    (group) => isEligible(names[group]) && before[group] >= Math.max(MIN_GROUP_SIZE, MIN_GROUP_FRACTION * codes.length),
  );
  const [smallest] = eligibleGroups
    .map((group) => ({ shrunken: names[group], shrunken_to: after[group] / before[group] }))
    .sort((a, b) => a.shrunken_to - b.shrunken_to);
  return smallest ?? { shrunken: "", shrunken_to: 1 };
}

/** Returns the difference between a marker's 99th and 25th percentiles on the arcsinh scale. */
const computeContrast = (values: Float64Array) =>
  Math.asinh(quantile(values, 0.99)) - Math.asinh(quantile(values, 0.25));

/**
 * Returns the ratio of each marker's contrast in `cells` to that in `baseline`, omitting ratios that are not finite.
 */
export function computeSignalRetention(baseline: Table, cells: Table): { marker: string; signal: number }[] {
  return numberColumnsWithRole(baseline, "marker")
    .map((column) => ({
      marker: column.name,
      signal: computeContrast(numbersNamed(cells, column.name)) / computeContrast(finiteValues(column)),
    }))
    .filter(({ signal }) => Number.isFinite(signal));
}
