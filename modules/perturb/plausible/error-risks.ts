import { splitIntoBands } from "../../data/image.ts";
import type { Mask } from "../../data/mask.ts";
import { type CellGeometry, computeCellGeometry, computeMedianRadius } from "../../data/mask-geometry.ts";
import { padWindow } from "../../data/windows.ts";
import { findCellContacts } from "../../masks/contacts.ts";
import { fillIndices } from "../../numerics/gather.ts";
import type { StainReader } from "../../segment/network/stains.ts";
import { MERGE_GAP } from "../errors/simulated-segmenter.ts";

/**
 * How plausible the image makes each error, for each cell in the order of the mask's labels. The risks of one kind are
 * relative weights with a mean of about 1. The field names are the columns of the `risks` table.
 */
export interface ErrorRisks {
  readonly miss: Float64Array;
  readonly split: Float64Array;
  /** The direction, in radians from the x axis, along which a split separates the cell's two parts. */
  readonly split_angle: Float64Array;
  readonly merge: Float64Array;
  /** The index of the neighbor that the cell would be merged with, or -1 if it has no neighbor. */
  readonly merge_neighbor: Float64Array;
}
export const RISK_COLUMNS = ["miss", "split", "split_angle", "merge", "merge_neighbor"] as const;

/** The stains are smoothed by reducing the image until the median cell's radius is at most this many pixels. */
const REDUCED_RADIUS = 3;
/** The height of a band of the reduced image, and the margin that is read around it, in reduced pixels. */
const [BAND_HEIGHT, BAND_MARGIN] = [256, 6 * REDUCED_RADIUS];
/** The number of directions in which a cell is searched for two nuclear peaks. */
const DIRECTION_COUNT = 6;
/** The positions between two centroids, as fractions of their distance, at which a border is sought. */
const BORDER_POSITIONS = [0.35, 0.5, 0.65];
/** The normalized intensity that is added to a denominator, so that the noise of an unstained cell has no effect. */
const INTENSITY_FLOOR = 0.05;

/** Returns a normalized stain at a position in the pixels of the full image. */
type StainSampler = (x: number, y: number) => number;
const sampleBlank: StainSampler = () => 0;

/** Yields the nuclear and membrane stains of each band, with the range of image rows that the band covers. */
function* generateStainBands(mask: Mask, stains: StainReader | undefined, radius: number) {
  const zoom = Math.min(REDUCED_RADIUS / radius, 1);
  const size = { width: Math.ceil(mask.width * zoom), height: Math.ceil(mask.height * zoom) };
  const [scaleX, scaleY] = [size.width / mask.width, size.height / mask.height];
  for (const band of splitIntoBands(size, BAND_HEIGHT)) {
    const window = padWindow(band, BAND_MARGIN, size);
    const createSampler =
      (plane: Float32Array): StainSampler =>
      (x, y) => {
        const column = Math.min(Math.max(Math.floor((x + 0.5) * scaleX), 0), window.width - 1);
        const row = Math.min(Math.max(Math.floor((y + 0.5) * scaleY) - window.y, 0), window.height - 1);
        return Math.max(plane[row * window.width + column], 0);
      };
    const [nuclear, membrane] = stains?.read(size, window).map(createSampler) ?? [sampleBlank, sampleBlank];
    yield { nuclear, membrane, bottom: (band.y + band.height) / scaleY };
  }
}

/**
 * Finds the direction in which `cell` looks most like two nuclei. `score` is the dimmer of two opposite points, less half
 * the stain at the centroid. Without a stain, the direction is the cell's longer side.
 */
function findTwoPeaks(geometry: CellGeometry, cell: number, nuclear: StainSampler): { score: number; angle: number } {
  const [x, y] = [geometry.centerX[cell], geometry.centerY[cell]];
  const [width, height] = [geometry.right[cell] - geometry.left[cell], geometry.bottom[cell] - geometry.top[cell]];
  const best = { score: 0, angle: width >= height ? 0 : Math.PI / 2 };
  for (let direction = 0; direction < DIRECTION_COUNT; direction++) {
    const angle = (Math.PI * direction) / DIRECTION_COUNT;
    const [dx, dy] = [0.27 * width * Math.cos(angle), 0.27 * height * Math.sin(angle)];
    const score = Math.min(nuclear(x + dx, y + dy), nuclear(x - dx, y - dy)) - nuclear(x, y) / 2;
    if (score > best.score) Object.assign(best, { score, angle });
  }
  return best;
}

/** Returns the evidence of a border between two cells: the relative depth of a nuclear gap plus that of a membrane ridge. */
function measureBorder(
  { centerX, centerY }: CellGeometry,
  cell: number,
  neighbor: number,
  nuclear: StainSampler,
  membrane: StainSampler,
): number {
  const sampleAt = (stain: StainSampler, position: number) =>
    stain(
      centerX[cell] + position * (centerX[neighbor] - centerX[cell]),
      centerY[cell] + position * (centerY[neighbor] - centerY[cell]),
    );
  const dimmerNucleus = Math.min(sampleAt(nuclear, 0), sampleAt(nuclear, 1));
  const gap = dimmerNucleus - Math.min(...BORDER_POSITIONS.map((position) => sampleAt(nuclear, position)));
  const ridgeLevel = Math.max(...BORDER_POSITIONS.map((position) => sampleAt(membrane, position)));
  const ridge = ridgeLevel - Math.max(sampleAt(membrane, 0), sampleAt(membrane, 1));
  return Math.max(gap, 0) / (dimmerNucleus + INTENSITY_FLOOR) + Math.max(ridge, 0) / (ridgeLevel + INTENSITY_FLOOR);
}

/**
 * Replaces each score with a weight that depends only on its rank, so that it is independent of the image's units and
 * noise. The weight is 4 times the cubed quantile, which gives the top quarter of the cells 68% of the total.
 */
function convertToWeights(scores: Float64Array): Float64Array {
  const sorted = scores.toSorted();
  const quantileByScore = new Map<number, number>();
  for (let start = 0, end = 0; start < sorted.length; start = end) {
    while (++end < sorted.length && sorted[end] === sorted[start]);
    quantileByScore.set(sorted[start], (start + end) / (2 * sorted.length));
  }
  return scores.map((score) => {
    const quantile = quantileByScore.get(score) as number;
    return 4 * quantile * quantile * quantile;
  });
}

/**
 * Scores where `mask` is most likely to be wrong: a miss where a cell is small and dim, a split where it is large and has
 * two nuclear peaks, and a merge across a long border that has no nuclear gap or membrane ridge.
 * @param stains The image's stains, if it has any usable ones. Otherwise only the geometry is used.
 * @param showsNuclei False if the first stain is a mixture of markers, which is then used only to score misses.
 */
export function computeErrorRisks(mask: Mask, stains: StainReader | undefined, showsNuclei: boolean): ErrorRisks {
  const geometry = computeCellGeometry(mask);
  const { area, centerX, centerY } = geometry;
  const { first, second, border } = findCellContacts(mask, MERGE_GAP);
  const [miss, split, splitAngles, merge, neighbors] = RISK_COLUMNS.map(() => new Float64Array(area.length));
  neighbors.fill(-1);
  const cells = fillIndices(new Uint32Array(area.length)).sort((a, b) => centerY[a] - centerY[b]);
  const pairs = fillIndices(new Uint32Array(border.length)).sort((a, b) => centerY[first[a]] - centerY[first[b]]);
  let [cellIndex, pairIndex] = [0, 0];
  for (const { nuclear: signal, membrane, bottom } of generateStainBands(mask, stains, computeMedianRadius(geometry))) {
    const nuclear = showsNuclei ? signal : sampleBlank;
    for (; cellIndex < cells.length && centerY[cells[cellIndex]] < bottom; cellIndex++) {
      const cell = cells[cellIndex];
      const { score, angle } = findTwoPeaks(geometry, cell, nuclear);
      miss[cell] = -Math.sqrt(area[cell]) * (signal(centerX[cell], centerY[cell]) + INTENSITY_FLOOR);
      split[cell] = area[cell] * (score + INTENSITY_FLOOR);
      splitAngles[cell] = angle;
    }
    for (; pairIndex < pairs.length && centerY[first[pairs[pairIndex]]] < bottom; pairIndex++) {
      const pair = pairs[pairIndex];
      const [a, b] = [first[pair], second[pair]];
      const evidence = measureBorder(geometry, a, b, nuclear, membrane);
      const score = border[pair] / Math.sqrt(area[a] + area[b]) / (1 + 10 * evidence);
      if (score > merge[a]) [merge[a], neighbors[a]] = [score, b];
      if (score > merge[b]) [merge[b], neighbors[b]] = [score, a];
    }
  }
  return {
    miss: convertToWeights(miss),
    split: convertToWeights(split),
    split_angle: splitAngles,
    merge: convertToWeights(merge),
    merge_neighbor: neighbors,
  };
}
