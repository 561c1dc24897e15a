import { formatInteger, formatPercent } from "../../../engine/common/format.ts";
import type { DocumentBlock } from "../../data/document.ts";
import { createMethodsBlocks, formatSetting, type MethodDescription } from "../common/methods.ts";
import type { ResultTables } from "../common/result-tables.ts";

const MIRIAM_CITATION = "McKinley et al. (2022), Cytometry Part A, doi:10.1002/cyto.a.24541.";

const formatNumericSetting = (value: unknown, format: (value: number) => string) =>
  typeof value === "number" ? format(value) : formatSetting(value);

const METHOD_DESCRIPTIONS: MethodDescription[] = [
  ["simulate", "simulate-colon", () => "The tissue, with its true mask, was simulated."],
  [
    "segment/picked",
    "pick-pixels",
    () => "Training pixels were picked from the nuclear and membrane stains, with no drawing.",
  ],
  ["segment/annotated", "annotate-pixels", () => "Training pixels were taken from annotations."],
  [
    "segment/masked",
    "mask-pixels",
    () => "Training pixels were taken from a mask of the cells in a part of the image.",
  ],
  [
    "segment/train",
    "train-pixels",
    ({ trees }) =>
      `Random forests of ${formatSetting(trees)} trees were trained on each channel's smoothed intensity, edges and texture at several scales.`,
  ],
  [
    "segment/classify",
    "classify-pixels",
    (_, { pipeline: { params } }) =>
      `Pixels were classified by ${params.classifier ? `the saved classifier ${params.classifier}` : "these forests"}.`,
  ],
  ["segment/ilastik", "ilastik-maps", () => "Samples with probability maps from Ilastik used those."],
  [
    "segment/regions",
    "find-regions",
    ({ nucleus_threshold, membrane_threshold }) =>
      `Nuclei and membranes were the pixels with probabilities over ${formatSetting(nucleus_threshold)} and ${formatSetting(membrane_threshold)}.`,
  ],
  [
    "segment/watershed",
    "watershed",
    () => "A watershed grew each nucleus into a cell, within the epithelium or the tissue.",
  ],
  [
    "segment/resegment",
    "resegment",
    ({ share: fraction, goblet, without_nucleus }) =>
      `A cell whose core was more than ${formatNumericSetting(fraction, formatPercent)} membrane, or that had several nuclei, was cut along its thinned and extended membranes${goblet ? `, and goblet cells along the outline of ${goblet}` : ""}. Pieces with no nucleus were ${without_nucleus === "drop" ? "dropped" : "kept"}.`,
  ],
  [
    "segment/stroma",
    "stromal-cells",
    (_, results) =>
      results.sum("counts", "stromal") > 0
        ? "Stromal cells were the nuclei outside the epithelium, with a thin rim."
        : "",
  ],
  [
    "measure",
    "compartments",
    ({ membrane_width }) =>
      `Each marker's median was taken in the whole cell, the nucleus, the membrane (other pixels within ${formatSetting(membrane_width)} µm of the edge) and the cytoplasm, and its mean in the whole cell.`,
  ],
  [
    "voronoi",
    "voronoi",
    () => "The Voronoi baseline gave each pixel of the same region to the nearest of the same nuclei.",
  ],
  [
    "expansion",
    "expand-nuclei",
    ({ distance }) => `The expansion baseline grew them by ${formatSetting(distance)} µm.`,
  ],
  [
    "network",
    "segment",
    (_, results) =>
      results.getRows("accuracy", { method: "Network" }).length > 0
        ? "A network that was pretrained on simulated images also segmented the nuclear and membrane stains."
        : "",
  ],
  [
    "score",
    "compare-borders",
    ({ dilation, tile }) =>
      `Borders were widened with a ${formatSetting(dilation)}-pixel square, and compared with the reference's in the whole image, in ${formatSetting(tile)}-pixel tiles, and in each cell's bounding box.`,
  ],
  [
    "ablate",
    "ablate-markers",
    ({ trees, pixels, side }) =>
      `For each set of markers, forests of ${formatSetting(trees)} trees were retrained on the same pixels (up to about ${formatNumericSetting(pixels, formatInteger)}), and one square of up to ${formatSetting(side)} pixels a side was segmented with the default settings and scored.`,
  ],
  [
    "autoencoder",
    "shape-autoencoder",
    ({ units, share: fraction }) =>
      `Each cell's mask was turned to lie flat and resized to 128 by 128, and a sparse autoencoder with ${formatSetting(units)} hidden units was trained on a random ${formatNumericSetting(fraction, formatPercent)} of the cells.`,
  ],
  [
    "marker_map",
    "tsne",
    ({ perplexity, most_cells: maxCells }, results) =>
      `t-SNE (perplexity ${formatSetting(perplexity)}) mapped ${maxCells ? `up to ${formatNumericSetting(maxCells, formatInteger)}` : "all"} cells by their ${formatSetting(results.pipeline.settings.transform?.method)} marker values.`,
  ],
  [
    "shape_map",
    "tsne",
    () => "Cells that the autoencoder had not been trained on were mapped by their shape codes too.",
  ],
];

export function createMiriamMethodsBlocks(results: ResultTables): DocumentBlock[] {
  const opening = "Cells were segmented with segflow, following MIRIAM (McKinley et al. 2022).";
  return createMethodsBlocks(results, METHOD_DESCRIPTIONS, { opening, citation: MIRIAM_CITATION });
}
