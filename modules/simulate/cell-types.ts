import type { Random } from "../numerics/random.ts";

export const LIVER_CELL_TYPES = [
  "T cell",
  "B cell",
  "NK cell",
  "MAIT",
  "CD8 T",
  "CD4 T",
  "Treg",
  "Neutrophil",
  "Kupffer",
  "M2 macrophage",
  "Dendritic",
  "Hepatocyte/tumour",
  "Biliary",
  "Vascular endothelial",
  "LSEC",
] as const;
export type CellType = (typeof LIVER_CELL_TYPES)[number] | "Colonocyte" | "Goblet" | "Fibroblast" | "Plasma cell";

export const EPITHELIAL_CELL_TYPES: ReadonlySet<CellType> = new Set([
  "Hepatocyte/tumour",
  "Biliary",
  "Colonocyte",
  "Goblet",
]);

/** The typical morphology of a cell type in a section. */
interface CellMorphology {
  readonly radius: number;
  /** Ratio of length to width. */
  readonly aspectRatio: number;
  /** Maximum extent of the cell into unoccupied space, in radii. */
  readonly maxExtent: number;
  /** Amplitude of the noise that displaces the cell's outline. */
  readonly roughness: number;
  /** Ratio of the nucleus's radius to the cell's. */
  readonly nucleusRatio: number;
  /** Relative DNA density of the nucleus. */
  readonly chromatinDensity: number;
  readonly autofluorescence: number;
}

const LYMPHOCYTE = {
  radius: 3.5,
  aspectRatio: 1.15,
  maxExtent: 1.3,
  roughness: 0.3,
  nucleusRatio: 0.86,
  chromatinDensity: 1,
  autofluorescence: 0.7,
};
const MACROPHAGE = {
  radius: 4.6,
  aspectRatio: 1.6,
  maxExtent: 1.25,
  roughness: 1,
  nucleusRatio: 0.62,
  chromatinDensity: 0.85,
  autofluorescence: 1.3,
};
const FLAT_CELL = {
  radius: 3.5,
  aspectRatio: 4,
  maxExtent: 1.25,
  roughness: 0.45,
  nucleusRatio: 0.74,
  chromatinDensity: 0.9,
  autofluorescence: 0.9,
};

export const CELL_MORPHOLOGIES: Record<CellType, CellMorphology> = {
  "T cell": LYMPHOCYTE,
  "B cell": { ...LYMPHOCYTE, radius: 3.4 },
  "NK cell": { ...LYMPHOCYTE, radius: 3.8, nucleusRatio: 0.78 },
  MAIT: LYMPHOCYTE,
  "CD8 T": LYMPHOCYTE,
  "CD4 T": LYMPHOCYTE,
  Treg: LYMPHOCYTE,
  Neutrophil: {
    ...LYMPHOCYTE,
    radius: 4.2,
    maxExtent: 1.15,
    roughness: 0.45,
    nucleusRatio: 0.62,
    autofluorescence: 1.2,
  },
  Kupffer: MACROPHAGE,
  "M2 macrophage": MACROPHAGE,
  Dendritic: {
    ...MACROPHAGE,
    radius: 4.2,
    aspectRatio: 1.4,
    roughness: 1.15,
    nucleusRatio: 0.62,
    autofluorescence: 0.9,
  },
  "Hepatocyte/tumour": {
    radius: 8.4,
    aspectRatio: 1.15,
    maxExtent: 2,
    roughness: 0.4,
    nucleusRatio: 0.5,
    chromatinDensity: 0.75,
    autofluorescence: 2,
  },
  Biliary: {
    radius: 5,
    aspectRatio: 3,
    maxExtent: 3.2,
    roughness: 0.35,
    nucleusRatio: 0.64,
    chromatinDensity: 0.85,
    autofluorescence: 1,
  },
  "Vascular endothelial": { ...FLAT_CELL, maxExtent: 2.2, roughness: 0.2 },
  LSEC: FLAT_CELL,
  Colonocyte: {
    radius: 5.6,
    aspectRatio: 5,
    maxExtent: 3.2,
    roughness: 0.25,
    nucleusRatio: 0.78,
    chromatinDensity: 0.8,
    autofluorescence: 1,
  },
  Goblet: {
    radius: 9,
    aspectRatio: 2.5,
    maxExtent: 3.2,
    roughness: 0.25,
    nucleusRatio: 0.4,
    chromatinDensity: 0.9,
    autofluorescence: 0.5,
  },
  Fibroblast: FLAT_CELL,
  "Plasma cell": { ...LYMPHOCYTE, radius: 4.4, aspectRatio: 1.3, nucleusRatio: 0.66 },
};

export type Niche = "follicle" | "mantle" | "stroma" | "sinusoid" | "tumour" | "plate" | "lamina" | "apex";

/** Relative abundance of each cell type in each niche, for the cells that do not line a tubular structure. */
export const NICHE_ABUNDANCES: Record<Niche, Partial<Record<CellType, number>>> = {
  follicle: { "B cell": 80, "CD4 T": 11, "CD8 T": 2, Treg: 2, Dendritic: 4, "M2 macrophage": 1 },
  mantle: { "CD4 T": 38, "CD8 T": 24, "B cell": 11, Treg: 9, "T cell": 5, MAIT: 4, Dendritic: 7, "NK cell": 2 },
  // The gating tree has no fibroblast type and classifies the stroma's spindle cells as LSEC, so LSEC is their
  // ground-truth type.
  stroma: {
    LSEC: 36,
    "M2 macrophage": 15,
    "CD8 T": 11,
    "CD4 T": 10,
    Neutrophil: 7,
    Dendritic: 5,
    MAIT: 4,
    "T cell": 3,
    Treg: 3,
    "NK cell": 3,
    "B cell": 3,
  },
  sinusoid: {
    LSEC: 46,
    Kupffer: 28,
    "NK cell": 7,
    Neutrophil: 6,
    MAIT: 5,
    "CD8 T": 5,
    "T cell": 2,
    "M2 macrophage": 1,
  },
  tumour: { "M2 macrophage": 30, "CD8 T": 30, Treg: 12, Neutrophil: 12, LSEC: 10, "NK cell": 6 },
  plate: { "Hepatocyte/tumour": 1 },
  lamina: {
    Fibroblast: 34,
    "Plasma cell": 22,
    "CD4 T": 16,
    "CD8 T": 8,
    "M2 macrophage": 14,
    "B cell": 4,
    Neutrophil: 2,
  },
  apex: { Colonocyte: 75, Goblet: 25 },
};

/** Draws an index into `weights`, such as relative abundances, with a probability proportional to its weight. */
export function drawWeightedIndex(weights: readonly number[], random: Random): number {
  let remainingWeight = random.uniform() * weights.reduce((sum, weight) => sum + weight);
  for (let index = 0; index < weights.length; index++) {
    remainingWeight -= weights[index];
    if (remainingWeight < 0) return index;
  }
  return 0;
}
