import { formatInteger, formatPercent, formatRange, formatScore } from "../../../engine/common/format.ts";
import type { DocumentBlock } from "../../data/document.ts";
import type { ErrorStudyResults } from "./results.ts";

interface PaperComparison {
  readonly figure: string;
  readonly measure: string;
  /** The result table from which this run's value is computed. */
  readonly table: string;
  /** The value that Bruhns et al. report for their slide. */
  readonly paperValue: string;
  formatRunValue(results: ErrorStudyResults): string;
}

const compareMedianRange = (table: string, column: string, groupColumns: string[], format = formatScore) => ({
  table,
  formatRunValue: (results: ErrorStudyResults) =>
    formatRange(results.computeGroupMedians(table, column, groupColumns), format),
});

const compareAtFeaturedLevel = (column: string) => ({
  table: "phenotype_errors",
  formatRunValue: (results: ErrorStudyResults) =>
    `${formatPercent(results.median("phenotype_errors", column, { f1: results.featuredLevel }))} at F1 ${results.featuredLevel}`,
});

function formatJaccardAtHighestLevel(results: ErrorStudyResults): string {
  const filter = {
    f1: results.levels[results.levels.length - 1],
    transform: results.getFeaturedTransform("neighborhoods"),
  };
  return `${formatRange(results.computeGroupMedians("neighborhoods", "jaccard", ["k"], filter), formatScore)} at F1 ${filter.f1}`;
}

const COMPARISONS: PaperComparison[] = [
  {
    figure: "2",
    measure: "Two-sample accuracy, over levels",
    paperValue: "a little over chance (0.5)",
    ...compareMedianRange("two_sample", "accuracy", ["f1"]),
  },
  {
    figure: "3",
    measure: "Jaccard index at the best level, over k",
    paperValue: "under 0.5 at F1 100",
    table: "neighborhoods",
    formatRunValue: formatJaccardAtHighestLevel,
  },
  {
    figure: "4",
    measure: "k-means ARI, over all settings",
    paperValue: "0.5 to 0.9",
    ...compareMedianRange("kmeans", "ari", ["f1", "transform", "clusters"]),
  },
  {
    figure: "5",
    measure: "Leiden ARI, over all settings",
    paperValue: "0.43 to 0.65",
    ...compareMedianRange("leiden", "ari", ["f1", "transform", "k"]),
  },
  {
    figure: "5",
    measure: "Leiden clusters, over all settings",
    paperValue: "18 to 31",
    ...compareMedianRange("leiden_counts", "found", ["f1", "transform", "k"], formatInteger),
  },
  {
    figure: "6",
    measure: "Balanced accuracy, over levels",
    paperValue: "under 0.8",
    ...compareMedianRange("phenotypes", "balanced_accuracy", ["f1"]),
  },
  { figure: "6", measure: "Cells that change type", paperValue: "12% at F1 90", ...compareAtFeaturedLevel("changed") },
  {
    figure: "6",
    measure: "Cells that change lineage",
    paperValue: "nearly 5% at F1 90",
    ...compareAtFeaturedLevel("lineage"),
  },
];

/**
 * Returns a table that compares this run's values for `figure` with the paper's values, or an empty array if there are
 * no values to compare.
 */
export function createPaperComparisonBlocks(figure: string, results: ErrorStudyResults): DocumentBlock[] {
  const rows = COMPARISONS.filter(
    (comparison) => comparison.figure === figure && results.hasRows(comparison.table),
  ).map(({ measure, formatRunValue, paperValue }) => [measure, formatRunValue(results), paperValue]);
  return rows.length > 0
    ? [{ kind: "table", header: [`Figure ${figure}`, "This run (medians)", "The paper"], rows }]
    : [];
}
