import { formatInteger, formatList, formatPercent } from "../../../engine/common/format.ts";
import type { DocumentBlock, VerdictCard } from "../../data/document.ts";
import { computeEstimateDrift } from "../../robustness/claims/drift.ts";
import { formatSignedNumber, formatSignificantDigits } from "../../robustness/claims/format.ts";
import { createParagraph } from "../common/blocks.ts";
import type { RobustnessResults } from "./results.ts";

/** A cell type's proportion is sensitive if its relative error under perturbation is at least this fraction. */
const SENSITIVITY_THRESHOLD = 0.1;
const MAX_CARDS = 12;
const CLAIMS_HINT =
  'To test a conclusion, write it in a file, such as "claims: { T cells touch B cells: { contact: [CD3+, CD20+] } }", and add --param claims=FILE.';
/**
 * The minimum cell count of a type that is checked for an unstable gate. With this many cells, independent relabeling
 * cannot cause a standard deviation of half the type's proportion.
 */
const MIN_CELLS_FOR_GATE_CHECK = 50;

/**
 * Returns the bias and standard deviation of each cell type's proportion, in descending order of `relativeError`.
 * `relativeError` is the root sum of squares of the two, divided by the proportion on the reference masks.
 */
function computeProportionDrifts(results: RobustnessResults) {
  const proportions = results.getRows("shares").map(({ type, cells, percent, standard_error }) => {
    const referencePercent = Number(percent);
    const drift = computeEstimateDrift(
      referencePercent,
      results.featuredShares.flatMap((row) => (row.type === type ? Number(row.percent) : [])),
    );
    const relativeError = Math.hypot(drift.shift, drift.spread || 0) / referencePercent;
    const hasUnstableGate = Number(cells) >= MIN_CELLS_FOR_GATE_CHECK && drift.spread > referencePercent / 2;
    return {
      hasUnstableGate,
      type: String(type),
      cells: Number(cells),
      referencePercent,
      standardError: Number(standard_error),
      relativeError,
      ...drift,
    };
  });
  return proportions
    .filter(({ referencePercent }) => referencePercent > 0)
    .sort((a, b) => b.relativeError - a.relativeError);
}

/**
 * Returns a note on the cell types whose fitted gate probably alternates between two thresholds, or false if there are
 * none. The alternation resembles extreme sensitivity to segmentation error, but a constant threshold eliminates it.
 */
export function describeUnstableGates(results: RobustnessResults): string | false {
  const types = computeProportionDrifts(results).flatMap(({ type, hasUnstableGate }) => (hasUnstableGate ? type : []));
  return (
    types.length > 0 &&
    `The share of ${formatList(types)} differs so much between replicates that its gate may be unstable. Check the gate, and consider fixing its threshold under "thresholds" in the gating tree.`
  );
}

/**
 * Returns the verdict blocks for a run without claims. The blocks rate the sensitivity of each cell type's proportion.
 */
export function createProportionVerdictBlocks(results: RobustnessResults): DocumentBlock[] {
  const proportions = computeProportionDrifts(results);
  const hasTypes = proportions.some(({ type }) => !type.endsWith("+"));
  const subject =
    hasTypes || results.hasRows("gate_thresholds")
      ? "each type's share of cells"
      : "each marker's share of positive cells";
  if (results.replicateCount === 0) {
    const introduction = createParagraph(`No claims were given, so this lists ${subject}.`);
    return [introduction, ...createProportionBlocks(results), createParagraph(CLAIMS_HINT)];
  }
  const sensitiveCount = proportions.filter(({ relativeError }) => relativeError >= SENSITIVITY_THRESHOLD).length;
  const outcome =
    proportions.length > 0
      ? `Errors at F1 ${results.featuredLevel} move ${sensitiveCount} of ${proportions.length} by ${formatPercent(SENSITIVITY_THRESHOLD)} of itself or more.`
      : "No marker has a clear positive population, so there is nothing to follow. Fix thresholds in a gating tree.";
  const items = proportions.slice(0, MAX_CARDS).map(
    ({ type, referencePercent, mean, spread, relativeError }): VerdictCard => ({
      ...(relativeError >= SENSITIVITY_THRESHOLD
        ? { label: "Sensitive", tone: "warning" }
        : { label: "Steady", tone: "good" }),
      title: type,
      text: `${formatSignificantDigits(referencePercent)}% of cells on your masks, and ${formatSignificantDigits(mean)}%${spread > 0 ? ` ± ${formatSignificantDigits(spread, 2)}` : ""} with errors.`,
    }),
  );
  return [
    { kind: "paragraph", text: `No claims were given, so this follows ${subject}. ${outcome}` },
    { kind: "verdicts", items },
    createParagraph(CLAIMS_HINT),
  ];
}

export function createProportionBlocks(results: RobustnessResults): DocumentBlock[] {
  const rows = computeProportionDrifts(results).map(
    ({ type, cells, referencePercent, standardError, shift, spread }) => [
      type,
      formatInteger(cells),
      formatSignificantDigits(referencePercent),
      formatSignificantDigits(standardError, 2),
      `${formatSignedNumber(shift)} (${formatSignedNumber((100 * shift) / referencePercent)}%)`,
      formatSignificantDigits(spread, 2),
    ],
  );
  if (rows.length === 0) return [];
  const hasErrors = results.replicateCount > 0;
  const header = ["Type", "Cells", "Share", "Sampling error (SE)", ...(hasErrors ? ["Bias", "Spread (SD)"] : [])];
  const errorText = ` Bias and spread are the mean and the standard deviation of the change under errors at F1 ${results.featuredLevel}, in percentage points. The most sensitive type is first.`;
  const text = `Shares are in percent of all cells, averaged over ${results.unit}s. A type includes its subtypes.${hasErrors ? errorText : ""}`;
  return [createParagraph(text), { kind: "table", header, rows: rows.map((row) => row.slice(0, header.length)) }];
}
