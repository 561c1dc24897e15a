import {
  formatInteger,
  formatRange,
  formatRoundedCount,
  formatScore,
  formatTruncatedList,
} from "../../../engine/common/format.ts";
import type { Document, DocumentBlock } from "../../data/document.ts";
import { createNoteBlocks, createParagraph, createSection } from "../common/blocks.ts";
import { formatSampleCount, type ResultTables } from "../common/result-tables.ts";

/** A sample whose nuclei are this many times wider or narrower than the median sample's is flagged. */
const OUTLIER_DIAMETER_RATIO = 1.5;
const MAX_LISTED_SAMPLES = 10;

const formatDiameter = (pixels: number) => pixels.toFixed(1);
const SUMMARY_COLUMNS = [
  ["Cells", "cells", formatInteger],
  ["Nuclei", "nuclei", formatInteger],
  ["Cell diameter (px)", "cell_diameter", formatDiameter],
  ["Nucleus diameter (px)", "nucleus_diameter", formatDiameter],
] as const;

/** Returns whether the step `segment` uses the built-in network, and not Cellpose, which reports no nuclei. */
const usesOwnNetwork = (results: ResultTables) => results.getStepModule("segment/cellpose") === undefined;

/** Returns the names of the samples whose nuclei differ much in size from those of the median sample. */
export function listOutlierSamples(results: ResultTables): string[] {
  const typicalDiameter = results.median("summary", "nucleus_diameter");
  return results
    .getRows("summary")
    .filter(
      (row) => Math.abs(Math.log(Number(row.nucleus_diameter) / typicalDiameter)) > Math.log(OUTLIER_DIAMETER_RATIO),
    )
    .map(({ sample }) => String(sample));
}

function createFindingBlocks(results: ResultTables): DocumentBlock[] {
  const scores = results.getNumbers("accuracy", "f1_matched").filter(Number.isFinite);
  const outliers = listOutlierSamples(results);
  const unusedChannels = results
    .getRows("summary")
    .flatMap(({ sample, unused_channels }) => (unused_channels ? `in ${sample}, ${unused_channels}` : []));
  return [
    createParagraph(
      !usesOwnNetwork(results)
        ? `Cellpose found ${formatRoundedCount(results.sum("summary", "cells"), "cell")}.`
        : `The network found ${formatRoundedCount(results.sum("summary", "cells"), "cell")}, of which ` +
            `${formatInteger(results.sum("summary", "nuclei"))} show a nucleus. The median nucleus of a sample is ` +
            `${formatRange(results.getNumbers("summary", "nucleus_diameter"), formatDiameter)} pixels wide.`,
    ),
    createParagraph(
      scores.length > 0
        ? `Against the reference masks, the mean matched F1 is ${formatScore(results.mean("accuracy", "f1_matched"))}, ` +
            `over ${formatRoundedCount(scores.length, "sample")}. Regions that a training mask covers are not scored.`
        : "Accuracy was not measured, since no reference mask lies outside the training masks. Check the outlines below.",
    ),
    ...createNoteBlocks([
      results.getStepModule("simulate") && "This tissue is simulated. Give your own images with --param samples=FILE.",
      outliers.length > 0 &&
        `The nuclei of ${formatTruncatedList(outliers, MAX_LISTED_SAMPLES)} are unusually large or small for this cohort. ` +
          "If their outlines look split or merged, set the param nucleus_diameter.",
      unusedChannels.length > 0 &&
        `Channels were left out: ${formatTruncatedList(unusedChannels, MAX_LISTED_SAMPLES, "; ")}.`,
    ]),
  ];
}

function createSampleTable(results: ResultTables): DocumentBlock {
  const scores = new Map(results.getRows("accuracy").map(({ sample, f1_matched }) => [sample, Number(f1_matched)]));
  const columns = SUMMARY_COLUMNS.filter(([, name]) => results.getRows("summary").every((row) => name in row));
  const rows = results
    .getRows("summary")
    .map((row) => [
      String(row.sample),
      ...columns.map(([, name, format]) => format(Number(row[name]))),
      ...(scores.size > 0 ? [formatScore(scores.get(row.sample) ?? Number.NaN)] : []),
    ]);
  const header = ["Sample", ...columns.map(([title]) => title)];
  return { kind: "table", header: scores.size > 0 ? [...header, "Matched F1"] : header, rows };
}

function describeMethod(results: ResultTables, usesSavedNetwork: boolean): string {
  if (!usesOwnNetwork(results))
    return (
      "The nuclear channels and the membrane channels were each normalized and summed, and Cellpose segmented them with " +
      `the model file "${results.pipeline.params.cellpose_model}". Marker values are means over each cell's pixels.`
    );
  const trainedSampleCount = results.getRows("training").length;
  const origin = usesSavedNetwork ? "was loaded from a file" : "was pretrained on randomized simulated tissue only";
  const fineTuning =
    trainedSampleCount > 0
      ? `, and was fine-tuned on ${formatRoundedCount(results.sum("training", "cells"), "cell")} from ${formatRoundedCount(trainedSampleCount, "training mask")}`
      : "";
  return (
    "The nuclear channels and the membrane channels were each normalized and summed, and each image was resized according " +
    "to its nuclear diameter and its noise. A residual U-Net predicted whether each pixel is in a cell and in a nucleus, and the " +
    "direction to its cell's center. Pixels whose directions lead to the same point form a cell. " +
    `The network ${origin}${fineTuning}. Marker values are means over each cell's pixels.`
  );
}

/** `fields` holds the pictures of the samples that the report shows. */
export function buildSegmentReport(
  results: ResultTables,
  fields: readonly DocumentBlock[],
  usesSavedNetwork: boolean,
): Document {
  const sampleCount = results.getRows("summary").length;
  return {
    title: usesOwnNetwork(results) ? "Cells and nuclei" : "Cells",
    subtitle: formatSampleCount(results, sampleCount),
    blocks: [
      ...createSection("Findings", createFindingBlocks(results)),
      ...createSection("Whole fields", [
        createParagraph(
          `${fields.length < sampleCount ? `These are ${fields.length} of the samples. ` : ""}The directory fields has a picture of each sample. ` +
            (usesOwnNetwork(results)
              ? "To improve the outlines, correct one mask or a part of it, and give it in the sample sheet's training_mask column."
              : ""),
        ),
        ...fields,
      ]),
      ...createSection("Samples", [createSampleTable(results)]),
      ...createSection("Methods", [createParagraph(describeMethod(results, usesSavedNetwork))]),
    ],
  };
}
