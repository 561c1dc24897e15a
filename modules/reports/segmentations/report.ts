import { formatRoundedCount } from "../../../engine/common/format.ts";
import type { Document, DocumentBlock } from "../../data/document.ts";
import type { Figure } from "../../data/figure.ts";
import { createParagraph, createSection, createUnnumberedFigureBlocks } from "../common/blocks.ts";
import { createSettingsBlock } from "../common/methods.ts";
import { formatSampleCount } from "../common/result-tables.ts";
import { createCaveatBlocks, listSegmentationFindings } from "./findings.ts";
import type { SegmentationResults } from "./results.ts";
import {
  createAccuracyTable,
  createAgreementTable,
  createClaimsTable,
  createComparisonsTable,
  createNucleiTable,
  createRankingTable,
} from "./tables.ts";

const RANKING_NOTE =
  "With a reference, masks are ranked by their mean F1 over IoU 0.5 to 0.9. Without one, they are compared in pairs, and masks that can't be told apart share a rank. The nuclear score is the number of correct nuclei, over all distinct nuclei plus the cells with no signal. Outline contrast is how much more membrane stain lies on the outlines than near them. Contrast, fit and stain outside cells can veto a lead in nuclear score, and the first two can break a tie.";
const NUCLEI_NOTE =
  "Distinct nuclei were detected in the nuclear stain, without any mask; faint and inseparable ones are left out. A nucleus is missed if less than half of it is in cells, cut if less than three quarters is in one cell, merged if its cell has another, and correct otherwise. A cell with no signal has no nucleus and almost no nuclear stain. Even a true mask has some of each, since detection errs and a section can miss a cell's nucleus.";
const COMPARISONS_NOTE =
  "Each lead has its 95% confidence interval, over samples if there are five or more, and else over 16 regions of each.";
const FIT_NOTE =
  "Each cell is painted with its own level of a marker, and the rest is left unstained. The fit is how much closer that comes to the real image than the same mask does when moved aside: 0% for outlines unrelated to the cells, and 100% for a perfect copy. A stain that lies between cells scores below 0, which counts as 0 in the mean over markers. Noise and staining affect the fit too, so compare it only between masks of the same images.";
const DIFFERENCES_NOTE =
  "Two cells match if their shared area, over their joint area (IoU), is high enough. A merge is one cell over two of the other mask's, and a split is the reverse. A missed cell is only in the other mask, and an invented one only in this. Shares are of the other mask's cells, averaged over samples. The area ratio is that of matched cells.";
const CLAIMS_NOTE =
  "Each claim was tested under each mask from scratch, gates included. Its estimate is in brackets. A claim that every mask shows can still come from a fault that they share, which the robustness pipeline looks for.";

function createNucleiBlocks(results: SegmentationResults): DocumentBlock[] {
  if (results.sum("ranking", "nuclei") === 0) return [];
  return [
    createParagraph(NUCLEI_NOTE),
    createNucleiTable(results),
    ...(results.hasRows("comparisons") ? [createParagraph(COMPARISONS_NOTE), createComparisonsTable(results)] : []),
  ];
}

export function buildSegmentationsReport(results: SegmentationResults, figures: ReadonlyMap<string, Figure>): Document {
  const createFigureBlocks = (name: string) =>
    createUnnumberedFigureBlocks(new Map([...figures].filter(([key]) => key === name)));
  const sampleCount = results.getDistinctValues("cells", "sample").length;
  const { hasReference, maskNames } = results;
  const differencesNote = createParagraph(DIFFERENCES_NOTE);
  return {
    title: "Which segmentation?",
    subtitle: `${formatRoundedCount(maskNames.length, "mask")} of ${formatSampleCount(results, sampleCount)}`,
    blocks: [
      ...createSection("Findings", [
        { kind: "list", items: listSegmentationFindings(results) },
        createRankingTable(results),
        createParagraph(RANKING_NOTE),
        ...createCaveatBlocks(results),
        ...createFigureBlocks("outlines"),
      ]),
      ...createSection("Nuclei", createNucleiBlocks(results)),
      ...createSection(
        "Your claims",
        results.hasRows("claims") ? [createParagraph(CLAIMS_NOTE), createClaimsTable(results)] : [],
      ),
      ...createSection(
        "Accuracy",
        hasReference ? [differencesNote, createAccuracyTable(results), ...createFigureBlocks("accuracy")] : [],
      ),
      ...createSection("Fit to the image", [createParagraph(FIT_NOTE), ...createFigureBlocks("image_fit")]),
      ...createSection(
        "Agreement",
        maskNames.length > 1
          ? [
              ...(hasReference ? [] : [differencesNote]),
              createAgreementTable(results),
              ...createFigureBlocks("agreement"),
            ]
          : [],
      ),
      ...createSection("Cells and types", createFigureBlocks("cells")),
      ...createSection("Settings", [createSettingsBlock(results)]),
    ],
  };
}
