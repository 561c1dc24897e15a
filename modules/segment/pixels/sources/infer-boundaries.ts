import { PairIndex } from "../../../numerics/pair-index.ts";

/** A cell is enclosed by membrane if more than this fraction of its border lies on ridges. */
const ENCLOSED_FRACTION = 0.65;
/** A border is open if less than this fraction of it lies on ridges. */
const OPEN_FRACTION = 0.5;
/** Weight of each neighbor's score, because a stain that outlines one cell also outlines the adjacent cells. */
const NEIGHBOR_WEIGHT = 0.3;

/** The border between two watershed basins. Lengths are in pixels. */
interface Border {
  readonly basinA: number;
  readonly basinB: number;
  length: number;
  ridgeLength: number;
  nuclearLength: number;
}

function findBasinBorders(basins: Uint32Array, nuclei: Uint32Array, onRidge: Uint8Array, width: number): Border[] {
  const pairs = new PairIndex();
  const borders: Border[] = [];
  const visitPixelPair = (pixel: number, neighbor: number) => {
    if (basins[pixel] === basins[neighbor]) return;
    const [basinA, basinB] = [Math.min(basins[pixel], basins[neighbor]), Math.max(basins[pixel], basins[neighbor])];
    const pair = pairs.add(basinA, basinB);
    borders[pair] ??= { basinA, basinB, length: 0, ridgeLength: 0, nuclearLength: 0 };
    borders[pair].length++;
    borders[pair].ridgeLength += (onRidge[pixel] + onRidge[neighbor]) / 2;
    if (nuclei[pixel] && nuclei[neighbor]) borders[pair].nuclearLength++;
  };
  for (let pixel = 0; pixel < basins.length; pixel++) {
    if (pixel % width > 0) visitPixelPair(pixel, pixel - 1);
    if (pixel >= width) visitPixelPair(pixel, pixel - width);
  }
  return borders;
}

const mayCutNucleus = ({ length, ridgeLength, nuclearLength }: Border) =>
  nuclearLength > 0 && ridgeLength < OPEN_FRACTION * length;

function findEnclosedBasins(borders: readonly Border[], basinCount: number): boolean[] {
  const scores = new Float64Array(basinCount);
  for (const { basinA, basinB, length, ridgeLength } of borders.filter((border) => !mayCutNucleus(border))) {
    for (const basin of [basinA, basinB]) scores[basin] += ridgeLength - ENCLOSED_FRACTION * length;
  }
  const smoothedScores = scores.slice();
  for (const { basinA, basinB } of borders) {
    smoothedScores[basinA] += NEIGHBOR_WEIGHT * scores[basinB];
    smoothedScores[basinB] += NEIGHBOR_WEIGHT * scores[basinA];
  }
  return Array.from(smoothedScores, (sum) => sum > 0);
}

/**
 * Returns, for each basin, whether the membrane stain encloses it (`isEnclosed`) and its cell label (`cellLabels`). Two
 * enclosed basins are merged if their nuclei touch with no membrane between them, because those nuclei are parts of one
 * large nucleus.
 */
export function inferMembraneBoundaries(basins: Uint32Array, nuclei: Uint32Array, onRidge: Uint8Array, width: number) {
  const borders = findBasinBorders(basins, nuclei, onRidge, width);
  const isEnclosed = findEnclosedBasins(borders, basins.reduce((maxLabel, basin) => Math.max(maxLabel, basin)) + 1);
  const parent = [...isEnclosed.keys()];
  const findRoot = (basin: number): number => (parent[basin] === basin ? basin : findRoot(parent[basin]));
  for (const { basinA, basinB } of borders.filter(mayCutNucleus)) {
    if (isEnclosed[basinA] && isEnclosed[basinB]) parent[findRoot(basinB)] = findRoot(basinA);
  }
  return { isEnclosed, cellLabels: parent.map(findRoot) };
}
