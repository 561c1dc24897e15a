import { Random, type Seed } from "../../numerics/random.ts";
import { drawWeightedIndex } from "../cell-types.ts";

export const COHORT_MARKERS = ["DNA", "panCK", "CD3", "CD8", "CD20", "CD68", "Ki67"] as const;
type Marker = (typeof COHORT_MARKERS)[number];

/** Marker levels that each cell type adds to the background. T cells and macrophages have no CD20. */
const TYPE_LEVELS = {
  Tumour: { panCK: 100, Ki67: 30 },
  "T cell": { CD3: 100, Ki67: 8 },
  "CD8 T": { CD3: 100, CD8: 100, Ki67: 8 },
  "B cell": { CD20: 100, Ki67: 8 },
  Macrophage: { CD68: 100, Ki67: 8 },
} satisfies Record<string, Partial<Record<Marker, number>>>;
type CohortType = keyof typeof TYPE_LEVELS;

/**
 * Relative abundance of each cell type in the tumor and in the lymphoid aggregates. The aggregates cover
 * `AGGREGATE_FRACTION` of the image.
 */
const ABUNDANCES: Record<CohortType, readonly [tumour: number, aggregate: number]> = {
  Tumour: [62, 0],
  "T cell": [8, 30],
  "CD8 T": [6, 10],
  "B cell": [3, 60],
  Macrophage: [21, 0],
};
const AGGREGATE_FRACTION = 0.2;
const BACKGROUND = 3;
const NUCLEAR_LEVEL = 100;
/** Standard deviations of the log-normal factors. */
const LOG_DEVIATIONS = { patientMix: 0.15, sampleMix: 0.08, patientStain: 0.08, cell: 0.25 };

interface PatientSettings {
  readonly seed: Seed;
  readonly patient: Seed;
  readonly sample: Seed;
  /** Multiplier of the abundance of CD8 T cells. */
  readonly cd8_factor: number;
  /** Whether the aggregate is one contiguous region. If false, cell types are spatially independent. */
  readonly aggregates: boolean;
}

export interface CohortCell {
  readonly type: CohortType;
  /** Marker levels, in the order of `COHORT_MARKERS`. */
  readonly levels: readonly number[];
}

/**
 * Generates the cells of a square grid in row-major order. Type abundances and staining vary between patients, and
 * abundances vary less between one patient's samples.
 */
export function generateCohortCells(
  { seed, patient, sample, cd8_factor, aggregates }: PatientSettings,
  gridSize: number,
): CohortCell[] {
  const [patientRandom, random] = [new Random([seed, patient]), new Random([seed, patient, sample])];
  const types = Object.keys(TYPE_LEVELS) as CohortType[];
  const drawLogNormal = (source: Random, sigma: number) => Math.exp(sigma * source.normal());
  const abundance = types.map(
    (type) =>
      (type === "CD8 T" ? cd8_factor : 1) *
      drawLogNormal(patientRandom, LOG_DEVIATIONS.patientMix) *
      drawLogNormal(random, LOG_DEVIATIONS.sampleMix),
  );
  const stainGains = COHORT_MARKERS.map(() => drawLogNormal(patientRandom, LOG_DEVIATIONS.patientStain));
  const zoneWeights = [0, 1].map((zone) => types.map((type, index) => ABUNDANCES[type][zone] * abundance[index]));
  const radius = gridSize * Math.sqrt(AGGREGATE_FRACTION / Math.PI);
  const [centerX, centerY] = [0, 1].map(() => random.uniform(radius, gridSize - radius));
  return Array.from({ length: gridSize * gridSize }, (_, cell) => {
    const distance = Math.hypot((cell % gridSize) + 0.5 - centerX, Math.floor(cell / gridSize) + 0.5 - centerY);
    const isAggregated = aggregates ? distance < radius : random.uniform() < AGGREGATE_FRACTION;
    const type = types[drawWeightedIndex(zoneWeights[Number(isAggregated)], random)];
    const typeLevels: Partial<Record<Marker, number>> = { DNA: NUCLEAR_LEVEL, ...TYPE_LEVELS[type] };
    const levels = COHORT_MARKERS.map(
      (marker, index) =>
        (BACKGROUND + (typeLevels[marker] ?? 0)) * stainGains[index] * drawLogNormal(random, LOG_DEVIATIONS.cell),
    );
    return { type, levels };
  });
}
