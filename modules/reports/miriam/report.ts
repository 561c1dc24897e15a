import { formatInteger, formatRoundedCount, formatScore } from "../../../engine/common/format.ts";
import type { Document, DocumentBlock } from "../../data/document.ts";
import type { Figure } from "../../data/figure.ts";
import { mean } from "../../numerics/statistics.ts";
import { createNoteBlocks, createNumberedFigureBlocks, createSection } from "../common/blocks.ts";
import { formatSampleCount, type ResultTables } from "../common/result-tables.ts";
import { listMiriamFindings } from "./findings.ts";
import { createMiriamMethodsBlocks } from "./methods.ts";

const INTRODUCTION =
  "MIRIAM grows a cell from each nucleus up to the membranes, and then cuts the cells that still have membrane inside them. So it can find long cells, and cells whose nucleus the section missed.";
const SCORES_NOTE =
  "Dice and Jaccard measure how much two sets of borders overlap, from 0 to 1. Matched F1 counts the cells that overlap one of the reference's at an IoU of 0.5 or more.";
const PAPER_NOTE =
  "Figures are numbered as in McKinley et al. (2022). The paper's values come from its own tissue and hand-drawn borders, so they are context and not a target.";

const COUNT_HEADERS = {
  nuclei: "Nuclei",
  watershed: "Watershed",
  resegmented: "Resegmented",
  stromal: "Stromal",
  cells: "All cells",
};

const SCORE_COLUMNS = ["Tile Dice", "Tile Jaccard", "Cell Dice", "Cell Jaccard", "Matched F1"];

/** The scores that McKinley et al. report for their tissue, in the order of `SCORE_COLUMNS`. */
const PAPER_SCORES = [
  ["MIRIAM", "0.65 ± 0.08", "0.48 ± 0.08", "0.67", "0.52", ""],
  ["Mesmer", "0.59 ± 0.10", "0.42 ± 0.08", "0.61", "0.46", ""],
  ["Voronoi", "0.32 ± 0.11", "0.20 ± 0.07", "0.47", "0.33", ""],
];

const NO_REFERENCE_REASON = "the sheet has no reference column";

function listCaveats(results: ResultTables): (string | false | undefined)[] {
  const isScored = results.hasRows("accuracy");
  return [
    results.getStepModule("simulate") &&
      "This tissue is simulated, so these results say nothing about real data. Give your own with --param samples=FILE.",
    results.getStepModule("segment/picked") &&
      "Nothing was drawn, so the training pixels were picked from the nuclear and membrane stains, and all tissue is treated alike. To train on your own marks, add an annotations or training_mask column to the sheet. Annotations can also part epithelium from stroma.",
    !isScored &&
      "Accuracy was not measured, since the sheet has no reference column. Judge the outlines by eye, in Figures 1 and 2.",
    isScored &&
      results.getRows("accuracy", { method: "Network" }).length === 0 &&
      "The pretrained network has no scores, since no channel with the nuclear role shows nuclei.",
    isScored &&
      results.getStepModule("segment/masked") &&
      "Where a sample has a training mask, the part that it covers is left out of every method's scores.",
    isScored &&
      results.getStepModule("segment/annotated") &&
      "Annotated pixels are scored with the rest. If they cover much of a scored sample, its scores are too kind to MIRIAM.",
  ];
}

/** Returns one sentence per omitted figure or panel, with the reason for the omission. */
function describeOmittedFigures(results: ResultTables, figures: ReadonlyMap<string, unknown>): string[] {
  const { params } = results.pipeline;
  if (params.figures === false) return ['No figure was drawn, since the param "figures" is off.'];
  const describeDisabledParam = (...names: string[]) =>
    names.filter((name) => params[name] === false).map((name) => `the param "${name}" is off`)[0];
  const unscoredReason = !results.hasRows("accuracy") && NO_REFERENCE_REASON;
  const reasons = {
    "3": describeDisabledParam("maps"),
    S3: describeDisabledParam("ablation") || unscoredReason || "no classifier was trained in this run",
    S4: describeDisabledParam("maps"),
    S5: describeDisabledParam("maps", "shapes"),
    S6: unscoredReason,
    S7: "it shows mass cytometry data. To draw it, name a sample from IMC or MIBI with --param mass_cytometry=SAMPLE",
  };
  return [
    ...(unscoredReason ? [`Figure 2 has no panels H and I, since ${NO_REFERENCE_REASON}.`] : []),
    ...(figures.has("3") && describeDisabledParam("shapes")
      ? [`Figure 3 has no panels B and C, since ${describeDisabledParam("shapes")}.`]
      : []),
    ...Object.entries(reasons).flatMap(([figureNumber, reason]) =>
      !figures.has(figureNumber) && reason ? `Figure ${figureNumber} is left out, since ${reason}.` : [],
    ),
  ];
}

function formatMeanAndDeviation(values: readonly number[]): string {
  const average = mean(values);
  const variance = values.reduce((sum, value) => sum + (value - average) ** 2, 0) / (values.length - 1);
  return values.length > 1 ? `${formatScore(average)} ± ${formatScore(Math.sqrt(variance))}` : formatScore(average);
}

/** Returns a table that compares this run's scores with the published scores, which exist only for Figure 2. */
function createPaperComparisonBlocks(figure: string, results: ResultTables): DocumentBlock[] {
  if (figure !== "2" || !results.hasRows("accuracy")) return [];
  const runRows = results
    .getDistinctValues("accuracy", "method")
    .map((method) => [
      `${method}, this run`,
      ...["dice", "jaccard"].map((column) =>
        formatMeanAndDeviation(results.getNumbers("accuracy_by_tile", column, { method })),
      ),
      ...["cell_dice", "cell_jaccard", "f1_matched"].map((column) =>
        formatScore(results.mean("accuracy", column, { method })),
      ),
    ]);
  const paperRows = PAPER_SCORES.map(([method, ...values]) => [`${method}, in the paper`, ...values]);
  return [
    { kind: "table", header: ["Figure 2 (ours are means ± SD)", ...SCORE_COLUMNS], rows: [...runRows, ...paperRows] },
  ];
}

function createCellCountBlocks(results: ResultTables): DocumentBlock[] {
  const rows = results
    .getRows("counts")
    .map((row) => [
      String(row.sample),
      ...Object.keys(COUNT_HEADERS).map((column) => formatInteger(Number(row[column]))),
    ]);
  return [{ kind: "table", header: ["Sample", ...Object.values(COUNT_HEADERS)], rows }];
}

export function buildMiriamReport(results: ResultTables, figures: ReadonlyMap<string, Figure>): Document {
  const figureSections = createNumberedFigureBlocks(figures, (figureNumber) =>
    createPaperComparisonBlocks(figureNumber, results),
  );
  const samples = formatSampleCount(results, results.getRows("counts").length);
  const omitted = describeOmittedFigures(results, figures);
  return {
    title: "Cells, compartments and shapes, by MIRIAM",
    subtitle: `${formatRoundedCount(results.sum("counts", "cells"), "cell")} in ${samples}`,
    blocks: [
      ...createSection("Findings", [
        { kind: "list", items: listMiriamFindings(results) },
        { kind: "paragraph", text: results.hasRows("accuracy") ? `${INTRODUCTION} ${SCORES_NOTE}` : INTRODUCTION },
        ...createNoteBlocks(listCaveats(results)),
      ]),
      ...createSection("Figures", [{ kind: "paragraph", text: PAPER_NOTE }, ...figureSections.main]),
      ...createSection("Supplementary figures", figureSections.supplementary),
      ...createSection("Figures left out", omitted.length > 0 ? [{ kind: "list", items: omitted }] : []),
      ...createSection("Cells at each stage", createCellCountBlocks(results)),
      ...createSection("Methods", createMiriamMethodsBlocks(results)),
    ],
  };
}
