import { formatList, formatPercent, formatRoundedCount } from "../../../engine/common/format.ts";
import type { DocumentBlock } from "../../data/document.ts";
import { createMethodsBlocks, formatSetting, type MethodDescription, type StepSettings } from "../common/methods.ts";
import {
  ERROR_STUDY_CITATION,
  GATING_METHOD_DESCRIPTION,
  MASK_AND_CELL_METHOD_DESCRIPTIONS,
  PHENOTYPE_METHOD_DESCRIPTION,
} from "../common/perturbation-methods.ts";
import type { RobustnessResults } from "./results.ts";

const SUBJECT_BY_KIND: Record<string, string> = {
  groups: "Groups were compared",
  contact: "Contacts were compared with their exact expectation under shuffling of each sample's labels",
  marker: "Markers were compared between types",
  distance: "Distances were compared between types",
  survival: "Survival was analyzed",
};

/** Names the tests that gave the p-values in this run, by kind of claim. */
function describeTests({ alpha, correction }: StepSettings, results: RobustnessResults): string {
  const listValues = (column: string, filter = {}) =>
    results.getDistinctValues("claims", column, filter).filter(Boolean);
  const kinds = listValues("kind", { tested: 1 });
  const testCount = results.getNumbers("claims", "p").filter(Number.isFinite).length;
  const adjustment =
    correction === "holm"
      ? `Holm's correction over ${formatRoundedCount(testCount, "test")}`
      : "no correction for multiple tests";
  const neighbors = listValues("neighbors");
  return [
    `The ${results.unit} was the statistical unit.`,
    ...kinds.map((kind) =>
      kind === "cutoff"
        ? "A cutoff was compared with the value over all of a patient's cells, with no test."
        : `${SUBJECT_BY_KIND[kind]} by: ${listValues("test", { kind }).join("; ")}.`,
    ),
    neighbors.length > 0 && `Neighbors were ${neighbors.join("; or ")}.`,
    listValues("measure").includes("neighborhood") &&
      "Neighborhoods were found by k-means on the labels of those nearest cells.",
    testCount > 0 && `Tests were two-sided at ${formatSetting(alpha)}, with ${adjustment}.`,
    results.getNumbers("claims", "staining_ratio").some(Number.isFinite) &&
      "Where staining differed between the groups or predicted survival, the test was repeated without that difference.",
  ]
    .filter(Boolean)
    .join(" ");
}

function describeJudgment({ required, bias_factor }: StepSettings, results: RobustnessResults): string {
  const spillover =
    results.claims.some(({ reference }) => reference.spillover !== "unchecked") &&
    "An effect was attributed to spillover if under half of it remained in cells with no bright neighbor of another type, or if one of its types was under a third as common among such cells.";
  const errors =
    results.replicateCount > 0 &&
    `An effect was sensitive to segmentation if under ${formatPercent(Number(required))} of the replicates at F1 ${results.featuredLevel} kept a third of it (for a cutoff, its side), if the range predicted from them included no effect, or, except for marker levels, if it was under ${formatSetting(bias_factor)} times the bias in its favor.`;
  return [spillover, errors].filter(Boolean).join(" ");
}

function describeAccuracy(results: RobustnessResults): string {
  const { f1, source } = results.accuracy;
  const origin =
    { estimated: "estimated from alternative segmentations of each image", given: "given" }[source] ?? "assumed";
  const levels = results.getDistinctValues("shares_replicates", "f1").sort((a, b) => Number(a) - Number(b));
  const featured = results.hasRows("shares_own") ? ["each mask's own F1"] : [];
  return `The masks' own F1 was ${origin}, at ${Math.round(f1)} on average. Each mask was perturbed in ${formatRoundedCount(results.replicateCount, "replicate")} at ${formatList([...featured, ...levels.map((level) => `F1 ${level}`)])}.`;
}

const METHOD_DESCRIPTIONS: MethodDescription<RobustnessResults>[] = [
  ["simulate", "simulate-patient", () => "The cohort was simulated, with faulty masks."],
  [
    "hot_pixels",
    "filter-hot-pixels",
    ({ threshold }) => `Pixels over ${formatSetting(threshold)} above all their neighbors were clipped.`,
  ],
  ["segment/segment", "segment", () => "Images without a mask were segmented by segflow's convolutional network."],
  ["segment/cellpose", "command", () => "Images without a mask were segmented by Cellpose."],
  ["segment/train", "train-network", () => "The network was first fine-tuned on the corrected masks."],
  ["assess", "assess-mask", (_, results) => describeAccuracy(results)],
  ...MASK_AND_CELL_METHOD_DESCRIPTIONS,
  ["exclude", "exclude-cells", () => "Cells in the marked regions were excluded."],
  ["existing", "select-labels", ({ column }) => `Cell types were taken from the column "${formatSetting(column)}".`],
  ["transfer", "learn-types", () => "A classifier trained on those types labeled the cells of perturbed masks."],
  PHENOTYPE_METHOD_DESCRIPTION,
  GATING_METHOD_DESCRIPTION,
  ["claims", "test-claims", describeTests],
  ["verdicts", "judge-claims", describeJudgment],
];

export function createRobustnessMethodsBlocks(results: RobustnessResults): DocumentBlock[] {
  const hasErrors = results.replicateCount > 0;
  return createMethodsBlocks(results, METHOD_DESCRIPTIONS, {
    opening: hasErrors
      ? "Robustness to segmentation error was measured with segflow, following Bruhns et al. (2025)."
      : "Cell tables were analyzed with segflow. Without images and masks, no segmentation errors were simulated.",
    closing: hasErrors ? "Each perturbed mask was analyzed from scratch." : undefined,
    citation: ERROR_STUDY_CITATION,
  });
}
