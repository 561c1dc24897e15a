import { imageFromPlanes, splitIntoBands, type Window } from "../../../data/image.ts";
import type { Mask } from "../../../data/mask.ts";
import { MaskBuilder } from "../../../data/mask-builder.ts";
import { padWindow } from "../../../data/windows.ts";
import { type Blob, findBlobs } from "./blobs.ts";
import { estimateNuclearScale, type NuclearScale } from "./nuclear-scale.ts";
import { smoothStain } from "./smooth-stain.ts";
import type { Stain } from "./stain.ts";

// Lengths and intensities are multiples of the image's `NuclearScale`, unless stated otherwise.
const SIGMA_FACTORS = [0.4, 0.5, 0.63, 0.79, 1, 1.26, 1.59, 2];
const MIN_STRENGTH = 0.25;
/** Maximum trace of a blob's `shape`, which is 2 for a disk. A more elongated blob is usually a part of a nucleus. */
const MAX_SHAPE_TRACE = 2.6;
/** Blobs overlap if their distance is below this multiple of the sum of their sigmas. */
const OVERLAP_DISTANCE = 1.2;
/** Blobs within this multiple of the sum of their sigmas are distinct only if the stain has a minimum between them. */
const NEIGHBOR_DISTANCE = 2.6;
const MIN_SADDLE_DEPTH = 0.6;
const PROFILE_SIGMA = 0.3;
const PROFILE_STEP_COUNT = 12;
/** Radius of a nucleus's core, as a multiple of its own sigma. This is about 80% of the nucleus's radius. */
const CORE_RADIUS = 1.25;
/** Margin around a tile, which covers the blur of the largest sigma and the neighbors of a blob. */
const TILE_MARGIN = 10;
/** Nuclei this near to the edge of the image are omitted, because many segmenters drop the cells there. */
const EDGE_MARGIN = 5;
const TILE_SIZE = 512;

/** Returns how far `smoothed` falls below the dimmer of two blobs, on the line between them. */
function measureSaddleDepth(smoothed: Float32Array, width: number, first: Blob, second: Blob): number {
  const profile = Array.from({ length: PROFILE_STEP_COUNT + 1 }, (_, step) => {
    const interpolate = (from: number, to: number) => Math.round(from + ((to - from) * step) / PROFILE_STEP_COUNT);
    return smoothed[interpolate(first.y, second.y) * width + interpolate(first.x, second.x)];
  });
  return Math.min(profile[0], profile[PROFILE_STEP_COUNT]) - Math.min(...profile);
}

/** Returns one blob per distinct nucleus in `pixels`, by greedy non-maximum suppression. */
function findTileNuclei(pixels: Float32Array, width: number, scale: NuclearScale): Blob[] {
  const sigmas = SIGMA_FACTORS.map((factor) => factor * scale.sigma);
  const smoothed = smoothStain(pixels, width, PROFILE_SIGMA * scale.sigma);
  const isSameNucleus = (first: Blob, second: Blob) => {
    const distance = Math.sqrt((first.x - second.x) ** 2 + (first.y - second.y) ** 2) / (first.sigma + second.sigma);
    if (distance >= NEIGHBOR_DISTANCE) return false;
    return (
      distance < OVERLAP_DISTANCE ||
      measureSaddleDepth(smoothed, width, first, second) < MIN_SADDLE_DEPTH * scale.strength
    );
  };
  // The weak dependence on sigma lets a whole nucleus suppress a clump of its own chromatin.
  const getPriority = ({ strength, sigma }: Blob) => strength * Math.sqrt(Math.sqrt(sigma));
  const candidates = findBlobs(pixels, width, sigmas)
    .filter(
      ({ strength, shape: [xx, , yy] }) => strength >= MIN_STRENGTH * scale.strength && xx + yy <= MAX_SHAPE_TRACE,
    )
    .sort((a, b) => getPriority(b) - getPriority(a));
  const nuclei: Blob[] = [];
  for (const blob of candidates) if (!nuclei.some((nucleus) => isSameNucleus(blob, nucleus))) nuclei.push(blob);
  return nuclei;
}

/** Returns the nuclei whose centers are in `band`, in image coordinates. The band is read once, and searched by tile. */
function findBandNuclei(stain: Stain, band: Window, scale: NuclearScale): Blob[] {
  const margin = Math.ceil(TILE_MARGIN * scale.sigma);
  const paddedBand = padWindow(band, margin, stain.image);
  const bandImage = imageFromPlanes({ ...paddedBand, channels: ["stain"] }, [stain.readWindow(paddedBand)]);
  const isNearEdge = ({ x, y }: Blob) =>
    Math.min(x, y, band.width - 1 - x, stain.image.height - 1 - y) < EDGE_MARGIN * scale.sigma;
  return Array.from({ length: Math.ceil(band.width / TILE_SIZE) }, (_, column) => {
    const left = column * TILE_SIZE;
    const tile = padWindow({ ...band, x: left, width: TILE_SIZE }, margin, stain.image);
    return findTileNuclei(bandImage.read(0, { ...tile, y: 0 }) as Float32Array, tile.width, scale)
      .map((blob) => ({ ...blob, x: blob.x + tile.x, y: blob.y + tile.y }))
      .filter(({ x, y }) => x >= left && x < left + TILE_SIZE && y >= band.y && y < band.y + band.height);
  })
    .flat()
    .filter((blob) => !isNearEdge(blob));
}

/** Returns the label plane of `band` with the elliptical cores of `nuclei`, which are labeled from `firstLabel`. */
function rasterizeCores(nuclei: readonly Blob[], firstLabel: number, band: Window): Uint32Array {
  const labels = new Uint32Array(band.width * band.height);
  for (const [index, { x, y, sigma, shape }] of nuclei.entries()) {
    const [xx, xy, yy] = shape;
    const radius = CORE_RADIUS * sigma;
    const extent = Math.ceil(radius * Math.sqrt(MAX_SHAPE_TRACE));
    for (let dy = Math.max(-extent, band.y - y); dy <= Math.min(extent, band.y + band.height - 1 - y); dy++) {
      for (let dx = Math.max(-extent, -x); dx <= Math.min(extent, band.width - 1 - x); dx++) {
        if (xx * dx * dx + 2 * xy * dx * dy + yy * dy * dy <= radius * radius)
          labels[(y + dy - band.y) * band.width + x + dx] ||= firstLabel + index;
      }
    }
  }
  return labels;
}

/**
 * Returns a mask with the core of each distinct nucleus in `stain`, found by scale-space blob detection. Nuclei that
 * are faint, elongated or inseparable from a neighbor are omitted. The mask is empty if the stain has no blobs.
 */
export function detectNuclei(stain: Stain): Mask {
  const scale = estimateNuclearScale(stain);
  const bands = splitIntoBands(stain.image, TILE_SIZE);
  const findNuclei = (band?: Window) => (band && scale.sigma > 0 ? findBandNuclei(stain, band, scale) : []);
  const builder = new MaskBuilder(stain.image.width);
  let [previous, current, firstLabel] = [[] as Blob[], findNuclei(bands[0]), 1];
  for (const [index, band] of bands.entries()) {
    // A core may extend into the adjacent bands.
    const next = findNuclei(bands[index + 1]);
    builder.addRows(rasterizeCores([...previous, ...current, ...next], firstLabel, band));
    [previous, current, firstLabel] = [current, next, firstLabel + previous.length];
  }
  return builder.finish();
}
