import { formatList, formatRoundedCount } from "../../../engine/common/format.ts";
import { formatSetting, type MethodDescription, type StepSettings } from "./methods.ts";
import { CALIBRATE_ERRORS_METHOD_DESCRIPTION } from "./realistic-errors.ts";

export const ERROR_STUDY_CITATION =
  "Bruhns, Schleicher, Wirth, Zago, Babaei and Claassen (2025), PLoS Computational Biology 21(9): e1013350.";

function formatAreaLimits({ min_area, max_area, min_area_ratio, max_area_ratio }: StepSettings): string {
  const formatLimit = (pixels: unknown, ratio: unknown) =>
    pixels === undefined ? `${formatSetting(ratio)} times the median` : `${pixels} px`;
  return `under ${formatLimit(min_area, min_area_ratio)} or over ${formatLimit(max_area, max_area_ratio)}`;
}

/** Descriptions of the steps that all studies of perturbed masks share. The descriptions require the `masks` table. */
export const MASK_AND_CELL_METHOD_DESCRIPTIONS: MethodDescription[] = [
  [
    "segment/resegment",
    "resegment",
    () => "The reference mask was made by MIRIAM's method (McKinley et al. 2022, doi:10.1002/cyto.a.24541).",
  ],
  [
    "perturb",
    "perturb",
    (_, results) =>
      `Each cell of the reference mask was scaled, shifted, rotated and sheared at random, in ${formatRoundedCount(results.getDistinctValues("masks", "replicate").length, "replicate")} at each of the levels ${formatList(results.getDistinctValues("masks", "f1").toSorted((a, b) => Number(a) - Number(b)))}.` +
      (results.getStepModule("calibrate")
        ? ""
        : " The strengths were fixed, not calibrated, so a level's name need not be its F1."),
  ],
  [
    "perturb",
    "plausible-errors",
    () =>
      "Each replicate simulated another segmenter, with its own bias in cell size and count. It took the outlines of randomly chosen groups of cells from one of two segmentations of the image by a convolutional network, where the image allowed them, and then merged, split and missed cells, mostly where the stains made that plausible, until it reached the target F1.",
  ],
  CALIBRATE_ERRORS_METHOD_DESCRIPTION,
  [
    "calibrate",
    "calibrate",
    ({ rule }) =>
      `The strength was calibrated for each sample to give the level's F1 at an unchanged median cell area, with F1 counted ${rule === "paper" ? "over cells of the same label, as in the paper" : "over cells matched one to one at an IoU of 0.5 or more"}.`,
  ],
  [
    "features",
    "featurize",
    ({ statistic }) => `Cells were measured by the ${formatSetting(statistic)} intensity of each channel.`,
  ],
  [
    "quality",
    "quality-control",
    (settings) =>
      `Within each sample, cells were dropped if their area was ${formatAreaLimits(settings)}, or if their nuclear signal, where the panel names one, was over ${formatSetting(settings.nuclear_mads)} median absolute deviations from the median.`,
  ],
];

export const PHENOTYPE_METHOD_DESCRIPTION: MethodDescription = [
  "phenotype",
  "phenotype",
  ({ spillover }) =>
    `Types were assigned by a model of all informative markers, seeded by a gating tree and refitted for each mask, after correcting each sample's staining${spillover ? " and discounting signal that adjacent cells explain" : ""}.`,
];

export const GATING_METHOD_DESCRIPTION: MethodDescription = [
  "phenotype",
  "gmm-gate",
  () =>
    "Types were assigned by a gating tree, with thresholds from three-component Gaussian mixtures on log1p values, refitted for each mask.",
];
