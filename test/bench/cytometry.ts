import type { Matrix } from "../../modules/numerics/matrix.ts";
import { Random, type Seed } from "../../modules/numerics/random.ts";

const LINEAGE_COUNT = 6;
const TYPE_COUNT = 24;
/** Number of continuous cell states, such as activation, each of which shifts many markers. */
const STATE_COUNT = 8;
const STATE_EFFECT = 0.27;
const MARKER_NOISE = 0.35;
const MAX_SPILLOVER = 0.55;
const MEDIAN_PIXEL_COUNT = 7;

/**
 * Returns the log expression of each marker in each cell type. Types of one lineage have the same expression for most
 * markers.
 */
function drawTypeProfiles(markerCount: number, random: Random): number[][] {
  const brightness = Array.from({ length: markerCount }, () => random.uniform(-4, 0));
  const upregulateMarkers = (profile: number[], probability: number, maxIncrease: number) =>
    profile.map((level) => level + (random.uniform() < probability ? random.uniform(0.3, 1) * maxIncrease : 0));
  const lineages = Array.from({ length: LINEAGE_COUNT }, () => upregulateMarkers(brightness, 0.25, 3.5));
  return Array.from({ length: TYPE_COUNT }, (_, type) => upregulateMarkers(lineages[type % LINEAGE_COUNT], 0.15, 2));
}

/** Draws a cell type. The most frequent type has about 20% of the cells, and the rarest less than 1%. */
const drawType = (random: Random) => Math.floor(TYPE_COUNT * random.uniform() ** 2 * random.uniform() ** 0.25);

function samplePoisson(mean: number, random: Random): number {
  if (mean > 20) return Math.max(0, Math.round(mean + Math.sqrt(mean) * random.normal()));
  const limit = Math.exp(-mean);
  let count = 0;
  for (let product = random.uniform(); product > limit; product *= random.uniform()) count++;
  return count;
}

/**
 * Simulates log1p-transformed mass cytometry data: related cell types, some of them rare, with continuous variation in
 * expression, spillover from an adjacent cell, and Poisson noise that produces exact zeros for low-intensity markers.
 * `types` contains the true type index of each cell.
 */
export function simulateCytometry(
  cellCount: number,
  markerCount: number,
  seed: Seed = 0,
): Matrix & { types: Uint8Array } {
  const random = new Random(["cytometry", seed]);
  const profiles = drawTypeProfiles(markerCount, random);
  const expression = profiles.map((profile) => profile.map(Math.exp));
  const loadings = Array.from({ length: STATE_COUNT * markerCount }, () => STATE_EFFECT * random.normal());
  const values = new Float64Array(cellCount * markerCount);
  const types = new Uint8Array(cellCount);
  for (let cell = 0; cell < cellCount; cell++) {
    types[cell] = drawType(random);
    const cellExpression = expression[types[cell]];
    const neighborExpression = expression[drawType(random)];
    const spillover = MAX_SPILLOVER * random.uniform() ** 2;
    const pixelCount = MEDIAN_PIXEL_COUNT * Math.exp(0.4 * random.normal());
    const states = Array.from({ length: STATE_COUNT }, (_, state) => random.normal() / Math.sqrt(1 + state));
    for (let marker = 0; marker < markerCount; marker++) {
      let shift = MARKER_NOISE * random.normal();
      for (let state = 0; state < STATE_COUNT; state++) shift += states[state] * loadings[marker * STATE_COUNT + state];
      const mean =
        ((1 - spillover) * cellExpression[marker] + spillover * neighborExpression[marker]) * Math.exp(shift);
      values[cell * markerCount + marker] =
        Math.round(Math.log1p(samplePoisson(mean * pixelCount, random) / pixelCount) * 1e5) / 1e5;
    }
  }
  return { rows: cellCount, columns: markerCount, values, types };
}

export const createMarkerNames = (count: number) => Array.from({ length: count }, (_, marker) => `marker${marker + 1}`);

/** Formats a matrix as CSV with the columns `cell` (1-based), `marker1`, `marker2` and so on. */
export function formatMatrixCsv({ rows: rowCount, columns: columnCount, values }: Matrix): string {
  const lines = [["cell", ...createMarkerNames(columnCount)].join()];
  for (let row = 0; row < rowCount; row++)
    lines.push(`${row + 1},${values.subarray(row * columnCount, (row + 1) * columnCount)}`);
  return `${lines.join("\n")}\n`;
}

export function simulateCytometryCsv(cellCount: number, markerCount: number, seed: Seed = 0): string {
  return formatMatrixCsv(simulateCytometry(cellCount, markerCount, seed));
}
