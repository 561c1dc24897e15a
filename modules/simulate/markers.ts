import type { ChannelRole } from "../data/panel.ts";
import type { CellType } from "./cell-types.ts";

/** Weights of a stain in the membrane, the nucleus and the cytoplasm. */
type Localization = readonly [membrane: number, nucleus: number, cytoplasm: number];
export const SURFACE_LOCALIZATION: Localization = [1.6, 0, 0.2];
export const NUCLEAR_LOCALIZATION: Localization = [0, 1.6, 0.03];
export const CYTOPLASMIC_LOCALIZATION: Localization = [0.1, 0, 0.85];
export const MIXED_LOCALIZATION: Localization = [0.8, 0, 0.5];

/** A latent factor that drives graded markers. Markers that share a program are correlated. */
export type ExpressionProgram = "activation" | "proliferation" | "zonation";

export interface Marker {
  readonly name: string;
  readonly role?: ChannelRole;
  readonly localization: Localization;
  /** Photon count of a pixel at level 1. */
  readonly brightness: number;
  /** Median level of each cell type. Other types have `defaultLevel`, or 0. */
  readonly levels: Partial<Record<CellType, number>>;
  readonly defaultLevel?: number;
  /** The standard deviation of the log level among cells of one type. */
  readonly logDeviation?: number;
  readonly program?: readonly [ExpressionProgram, strength: number];
  /** Level in the extracellular matrix of the stroma. */
  readonly matrix?: number;
}

export const createUniformLevels = (level: number, ...types: CellType[]) =>
  Object.fromEntries(types.map((type) => [type, level]));
const T_CELLS: CellType[] = ["T cell", "MAIT", "CD8 T", "CD4 T", "Treg"];
const LYMPHOID: CellType[] = [...T_CELLS, "B cell", "NK cell"];
const MACROPHAGES: CellType[] = ["Kupffer", "M2 macrophage"];
const MYELOID: CellType[] = [...MACROPHAGES, "Dendritic", "Neutrophil"];
const HEPATOCYTE = "Hepatocyte/tumour";
const VASCULAR = "Vascular endothelial";

/** The two structural stains and the markers of the liver gating tree, with levels that agree with its rules. */
// biome-ignore format: one marker a line
export const CORE_LIVER_MARKERS: readonly Marker[] = [
  { name: "DAPI", role: "nuclear", localization: [0, 1, 0.04], brightness: 700, levels: {}, defaultLevel: 1, logDeviation: 0.27 },
  { name: "NaKATPase", role: "membrane", localization: [1.5, 0, 0.13], brightness: 500, levels: { Biliary: 1.3, [HEPATOCYTE]: 1 }, defaultLevel: 0.45, logDeviation: 0.3 },
  { name: "CD45", localization: SURFACE_LOCALIZATION, brightness: 520, levels: { ...createUniformLevels(1, ...LYMPHOID), ...createUniformLevels(0.95, ...MYELOID) }, logDeviation: 0.38 },
  { name: "HNFalpha", localization: [0, 2.6, 0.22], brightness: 380, levels: { [HEPATOCYTE]: 1 }, logDeviation: 0.38 },
  { name: "CD3", localization: SURFACE_LOCALIZATION, brightness: 480, levels: createUniformLevels(1, ...T_CELLS), logDeviation: 0.38 },
  { name: "CD15", localization: MIXED_LOCALIZATION, brightness: 700, levels: { Neutrophil: 1, Biliary: 0.06 } },
  { name: "CD19", localization: SURFACE_LOCALIZATION, brightness: 340, levels: { "B cell": 1 } },
  { name: "CD56", localization: SURFACE_LOCALIZATION, brightness: 300, levels: { "NK cell": 1, MAIT: 0.08, Biliary: 0.1 } },
  { name: "TCRVa", localization: SURFACE_LOCALIZATION, brightness: 260, levels: { MAIT: 1 } },
  { name: "CD161", localization: SURFACE_LOCALIZATION, brightness: 280, levels: { MAIT: 1, "NK cell": 0.5 } },
  { name: "CD8", localization: SURFACE_LOCALIZATION, brightness: 620, levels: { "CD8 T": 1, MAIT: 0.6, "NK cell": 0.08 } },
  { name: "CD4", localization: SURFACE_LOCALIZATION, brightness: 380, levels: { "CD4 T": 1, Treg: 1, ...createUniformLevels(0.14, ...MACROPHAGES, "Dendritic"), LSEC: 0.08 } },
  { name: "FoxP3", localization: NUCLEAR_LOCALIZATION, brightness: 280, levels: { Treg: 1 } },
  { name: "CD25", localization: SURFACE_LOCALIZATION, brightness: 280, levels: { Treg: 1, "CD4 T": 0.05 }, program: ["activation", 0.15] },
  { name: "CD66b", localization: MIXED_LOCALIZATION, brightness: 560, levels: { Neutrophil: 1 } },
  { name: "CD68", localization: CYTOPLASMIC_LOCALIZATION, brightness: 640, levels: { Kupffer: 1, "M2 macrophage": 0.75, Dendritic: 0.08 } },
  { name: "CD163", localization: MIXED_LOCALIZATION, brightness: 520, levels: { "M2 macrophage": 1, Kupffer: 0.07 } },
  { name: "CD11c", localization: MIXED_LOCALIZATION, brightness: 400, levels: { Dendritic: 1, ...createUniformLevels(0.1, ...MACROPHAGES, "Neutrophil") } },
  { name: "HLADR", localization: MIXED_LOCALIZATION, brightness: 560, levels: { Dendritic: 1, "B cell": 0.6, ...createUniformLevels(0.2, ...MACROPHAGES), ...createUniformLevels(0.03, ...T_CELLS) }, program: ["activation", 0.15] },
  { name: "pancytokeratin", localization: MIXED_LOCALIZATION, brightness: 800, levels: { Biliary: 1, [HEPATOCYTE]: 0.14 } },
  { name: "EPCAM", localization: SURFACE_LOCALIZATION, brightness: 560, levels: { Biliary: 1, [HEPATOCYTE]: 0.03 } },
  { name: "CD34", localization: MIXED_LOCALIZATION, brightness: 560, levels: { [VASCULAR]: 1, LSEC: 0.1 } },
  { name: "aSMA", localization: CYTOPLASMIC_LOCALIZATION, brightness: 700, levels: { [VASCULAR]: 1, LSEC: 0.1 }, matrix: 0.14 },
  { name: "LYVE-1", localization: MIXED_LOCALIZATION, brightness: 400, levels: { [VASCULAR]: 1 } },
];

/** Graded markers that no gate uses, in the order in which they are added. */
// biome-ignore format: one marker a line
const FUNCTIONAL_MARKERS: readonly Marker[] = [
  { name: "Ki67", localization: NUCLEAR_LOCALIZATION, brightness: 400, levels: { [HEPATOCYTE]: 0.05, "B cell": 0.06 }, defaultLevel: 0.025, logDeviation: 0.4, program: ["proliferation", 1.3] },
  { name: "PD1", localization: SURFACE_LOCALIZATION, brightness: 240, levels: { ...createUniformLevels(0.25, ...T_CELLS), "CD8 T": 0.45 }, logDeviation: 0.45, program: ["activation", 0.7] },
  { name: "CD45RO", localization: SURFACE_LOCALIZATION, brightness: 380, levels: { ...createUniformLevels(0.6, ...T_CELLS), ...createUniformLevels(0.2, ...MYELOID) }, logDeviation: 0.4, program: ["activation", 0.5] },
  { name: "Vimentin", localization: CYTOPLASMIC_LOCALIZATION, brightness: 520, levels: { ...createUniformLevels(1, "LSEC", VASCULAR), ...createUniformLevels(0.6, ...MYELOID), ...createUniformLevels(0.3, ...LYMPHOID) }, logDeviation: 0.5, matrix: 0.15 },
  { name: "Arginase1", localization: CYTOPLASMIC_LOCALIZATION, brightness: 420, levels: { [HEPATOCYTE]: 0.7, Neutrophil: 0.5 }, logDeviation: 0.3, program: ["zonation", 0.5] },
  { name: "CollagenIV", localization: SURFACE_LOCALIZATION, brightness: 450, levels: { [VASCULAR]: 0.8, LSEC: 0.45 }, logDeviation: 0.45, matrix: 0.8 },
  { name: "GranzymeB", localization: CYTOPLASMIC_LOCALIZATION, brightness: 360, levels: { "NK cell": 0.8, "CD8 T": 0.25, MAIT: 0.15 }, logDeviation: 0.6, program: ["activation", 0.6] },
  { name: "PDL1", localization: SURFACE_LOCALIZATION, brightness: 220, levels: { ...createUniformLevels(0.4, ...MYELOID), [HEPATOCYTE]: 0.1 }, logDeviation: 0.5, program: ["activation", 0.6] },
  { name: "CYP2E1", localization: CYTOPLASMIC_LOCALIZATION, brightness: 460, levels: { [HEPATOCYTE]: 0.5 }, logDeviation: 0.35, program: ["zonation", -0.8] },
  { name: "CD44", localization: SURFACE_LOCALIZATION, brightness: 480, levels: { ...createUniformLevels(0.7, ...LYMPHOID, ...MYELOID), Biliary: 0.3 }, defaultLevel: 0.08, logDeviation: 0.5, program: ["activation", 0.3] },
  { name: "PCNA", localization: NUCLEAR_LOCALIZATION, brightness: 320, levels: { [HEPATOCYTE]: 0.25 }, defaultLevel: 0.1, logDeviation: 0.45, program: ["proliferation", 0.7] },
  { name: "CD38", localization: SURFACE_LOCALIZATION, brightness: 340, levels: { ...createUniformLevels(0.25, ...LYMPHOID, ...MACROPHAGES), "NK cell": 0.6 }, logDeviation: 0.7, program: ["activation", 0.5] },
  { name: "Ecadherin", localization: SURFACE_LOCALIZATION, brightness: 440, levels: { Biliary: 1, [HEPATOCYTE]: 0.5 }, logDeviation: 0.3, program: ["zonation", 0.35] },
];

export const LIVER_MARKERS = [...CORE_LIVER_MARKERS, ...FUNCTIONAL_MARKERS];
