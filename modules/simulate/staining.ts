import type { Anatomy } from "./anatomy.ts";
import type { Cell } from "./cell.ts";
import { CELL_MORPHOLOGIES } from "./cell-types.ts";
import type { ExpressionProgram, Marker } from "./markers.ts";
import { hashIntegers, hashToNormal, sampleRotatedNoise } from "./noise.ts";

export interface StainingSettings {
  /** One marker per channel. */
  readonly markers: readonly Marker[];
  readonly autofluorescence: number;
  readonly crosstalk: number;
  readonly unevenness: number;
}

const DEFAULT_LOG_DEVIATION = 0.42;
/** Photon count of a pixel of typical unstained cytoplasm. */
const AUTOFLUORESCENCE = 7;
/** Marker level caused by nonspecific antibody binding. */
const NONSPECIFIC_LEVEL = 0.027;
/** Number of dyes per imaging cycle. Each dye leaks into the next dye's channel. */
const DYES_PER_CYCLE = 3;

/**
 * Returns the photons per pixel of membrane, nucleus, cytoplasm and matrix in `channel`: four values for the
 * extracellular space, followed by four for each cell.
 */
export function computeStainAmounts(
  anatomy: Anatomy,
  cells: readonly Cell[],
  channel: number,
  staining: StainingSettings,
): Float32Array {
  const { role, brightness, matrix = 0 } = staining.markers[channel];
  const amounts = new Float32Array(4 * (cells.length + 1));
  // Autofluorescence is strongest at the shortest wavelength.
  const autofluorescence = staining.autofluorescence * AUTOFLUORESCENCE * [1.5, 1, 0.6][channel % DYES_PER_CYCLE];
  const nonspecific = role ? 0 : NONSPECIFIC_LEVEL * brightness;
  amounts[3] = matrix * brightness + 1.2 * autofluorescence + nonspecific;
  cells.forEach((cell, index) => {
    const offset = 4 * (index + 1);
    const addStain = (source: number, fraction: number) => {
      const photons = fraction * computePhotons(anatomy, cell, source, staining);
      for (let compartment = 0; compartment < 3; compartment++)
        amounts[offset + compartment] += photons * staining.markers[source].localization[compartment];
    };
    addStain(channel, 1);
    if (channel % DYES_PER_CYCLE !== 1 && !role) addStain(channel - 1, staining.crosstalk);
    const cellAutofluorescence =
      autofluorescence * CELL_MORPHOLOGIES[cell.type].autofluorescence * Math.exp(0.25 * hashToNormal(cell.key, -3));
    const cellNonspecific =
      nonspecific * Math.exp(0.55 * hashToNormal(cell.key, channel, 1) + 0.3 * hashToNormal(cell.key, -4));
    amounts[offset + 1] += 0.5 * cellNonspecific;
    amounts[offset + 2] += cellAutofluorescence + cellNonspecific;
    amounts[offset + 3] =
      0.6 * amounts[offset] + 0.25 * amounts[offset + 1] + amounts[offset + 2] - cellAutofluorescence;
  });
  return amounts;
}

function computePhotons(
  anatomy: Anatomy,
  cell: Cell,
  channel: number,
  { markers, unevenness }: StainingSettings,
): number {
  const {
    role,
    levels,
    defaultLevel = 0,
    brightness,
    logDeviation = DEFAULT_LOG_DEVIATION,
    program,
  } = markers[channel];
  const level = levels[cell.type] ?? defaultLevel;
  if (level === 0) return 0;
  // The first term models fixation and section thickness, which affect all stains. The second term is specific to the
  // antibody.
  const spatialEffect =
    0.7 * sampleRotatedNoise(anatomy.key + 11, cell.x, cell.y, 260) +
    0.7 * sampleRotatedNoise(hashIntegers(anatomy.key, channel), cell.x, cell.y, 170);
  const cellEffect = 0.9 * hashToNormal(cell.key, channel) + 0.44 * hashToNormal(cell.key, -4);
  const programEffect = program ? program[1] * computeProgramScore(anatomy, cell, program[0]) : 0;
  const density = role === "nuclear" ? CELL_MORPHOLOGIES[cell.type].chromatinDensity : 1;
  return (
    brightness * level * density * Math.exp(logDeviation * cellEffect + unevenness * spatialEffect + programEffect)
  );
}

/** Returns a cell's score for `program`. The scores are approximately standard normal over all cells. */
function computeProgramScore(anatomy: Anatomy, { key, x, y }: Cell, program: ExpressionProgram): number {
  switch (program) {
    case "activation":
      return 0.8 * hashToNormal(key, -5) + 0.6 * sampleRotatedNoise(anatomy.key + 12, x, y, 140);
    case "proliferation":
      return Math.min(hashToNormal(key, -6) + 1.2 * anatomy.computeTumorFraction(x, y), 2.7);
    case "zonation":
      return Math.max(1.5 + anatomy.computeDepths(x, y).stroma / 30, -1.5) - anatomy.computeTumorFraction(x, y);
  }
}
