import type { Window } from "../../../data/image.ts";
import { selectEvenlySpacedRows } from "../../../numerics/distances.ts";
import { sum } from "../../../numerics/statistics.ts";
import { type Blob, findBlobs } from "./blobs.ts";
import type { Stain } from "./stain.ts";

/** The sigma and the strength of a typical nucleus's blob. */
export type NuclearScale = Pick<Blob, "sigma" | "strength">;

/** The scale space, in pixels, with three sigmas per octave. Blobs are found at all but the first and the last. */
const SIGMAS = [1.26, 1.59, 2, 2.52, 3.17, 4, 5.04, 6.35, 8, 10.1, 12.7, 16, 20.2, 25.4, 32];
const WINDOW_SIZE = 512;
const MAX_CANDIDATES_PER_AXIS = 8;
const MAX_WINDOWS = 3;
/** A blob is a cluster of nuclei if it contains a blob that is this many times stronger, and as many times smaller. */
const CLUSTER_RATIO = 2;

function excludeClusters(blobs: readonly Blob[]): Blob[] {
  const isPartOf = (part: Blob, blob: Blob) =>
    CLUSTER_RATIO * part.sigma < blob.sigma &&
    part.strength > CLUSTER_RATIO * blob.strength &&
    (part.x - blob.x) ** 2 + (part.y - blob.y) ** 2 < blob.sigma ** 2;
  return blobs.filter((blob) => blob.sigma <= CLUSTER_RATIO * SIGMAS[1] || !blobs.some((part) => isPartOf(part, blob)));
}

/**
 * Returns up to `MAX_WINDOWS` windows from a regular grid over the image, evenly spaced in rank among those with at
 * least the mean amount of stain. This excludes both empty glass and a bias toward the brightest artifacts.
 */
function selectStainedWindows(stain: Stain): Window[] {
  const [columns, rows] = [stain.image.width, stain.image.height].map((length) => {
    const count = Math.ceil(length / WINDOW_SIZE);
    const size = Math.floor(length / count);
    return Array.from(selectEvenlySpacedRows(count, MAX_CANDIDATES_PER_AXIS), (index) => [index * size, size]);
  });
  const candidates = rows
    .flatMap(([y, height]) => columns.map(([x, width]) => ({ x, y, width, height })))
    .map((window) => ({ window, total: sum(stain.readWindow(window)) }))
    .sort((a, b) => b.total - a.total);
  const meanTotal = sum(candidates.map(({ total }) => total)) / candidates.length;
  const stained = candidates.filter(({ total }) => total >= meanTotal);
  return Array.from(selectEvenlySpacedRows(stained.length, MAX_WINDOWS), (index) => stained[index].window);
}

/**
 * Estimates the scale of the nuclei by geometric means that are weighted toward strong and large blobs, since chromatin
 * texture gives many weak and small ones. Both fields are NaN if no blob exceeds the noise.
 */
export function estimateNuclearScale(stain: Stain): NuclearScale {
  const blobs = selectStainedWindows(stain).flatMap((window) =>
    excludeClusters(findBlobs(stain.readWindow(window), window.width, SIGMAS)),
  );
  const weights = blobs.map(({ strength, sigma }) => strength ** 2 * sigma);
  const computeGeometricMean = (field: keyof NuclearScale) =>
    Math.exp(sum(blobs.map((blob, index) => weights[index] * Math.log(blob[field]))) / sum(weights));
  return { sigma: computeGeometricMean("sigma"), strength: computeGeometricMean("strength") };
}
