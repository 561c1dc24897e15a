import { splitIntoBands } from "../../data/image.ts";
import { cellAreas, type Mask } from "../../data/mask.ts";
import { relabelRuns } from "../../data/mask-builder.ts";
import { quantile } from "../../numerics/statistics.ts";
import type { StainReader } from "./stains.ts";

/** The lowest mean stain of a nucleus, relative to that of the nucleus at `REFERENCE_QUANTILE`. */
const [MIN_RELATIVE_STAIN, REFERENCE_QUANTILE] = [0.2, 0.75];
const BAND_HEIGHT = 256;

/**
 * Drops the nuclei that have almost no nuclear stain. The network tends to mark the center of any outlined cell as a
 * nucleus, even if that cell's nucleus is outside the section.
 */
export function dropUnstainedNuclei(nuclei: Mask, stains: StainReader): Mask {
  const { width, firstRun, runStart, runEnd, runCell, labels } = nuclei;
  const sums = new Float64Array(labels.length);
  for (const band of splitIntoBands(nuclei, BAND_HEIGHT)) {
    const stain = stains.readStain(0, nuclei, band);
    for (let row = 0; row < band.height; row++) {
      for (let run = firstRun[band.y + row]; run < firstRun[band.y + row + 1]; run++)
        for (let x = runStart[run]; x < runEnd[run]; x++) sums[runCell[run]] += stain[row * width + x];
    }
  }
  const means = cellAreas(nuclei).map((area, nucleus) => sums[nucleus] / area);
  const minMean = MIN_RELATIVE_STAIN * quantile(means, REFERENCE_QUANTILE);
  return relabelRuns(nuclei, (run) => (means[runCell[run]] >= minMean ? labels[runCell[run]] : 0), nuclei.origin);
}
