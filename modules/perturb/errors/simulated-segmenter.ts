import type { Parallel } from "../../../engine/module/index.ts";
import type { ErrorModel } from "../../data/error-model.ts";
import type { Mask } from "../../data/mask.ts";
import { type CellGeometry, computeCellGeometry } from "../../data/mask-geometry.ts";
import { assertValidMask } from "../../data/mask-validation.ts";
import { expandScalarStrength, type Strength } from "../../data/strength.ts";
import { type CellContacts, findCellContacts } from "../../masks/contacts.ts";
import { Random, type Seed } from "../../numerics/random.ts";
import {
  computeMaskFingerprint,
  computeMaskStatistics,
  type MaskStatistics,
  perturbMaskOnce,
} from "../warp/perturb.ts";
import { applyCellErrors } from "./apply-cell-errors.ts";
import { sampleCellErrors } from "./cell-errors.ts";
import { type RegionPredicate, sampleSpuriousCells } from "./spurious-cells.ts";

/** Maximum number of background pixels between two cells that can be merged. */
export const MERGE_GAP = 2;

type OutlineErrors = Pick<ErrorModel, "boundary" | "size" | "size_spread">;

/**
 * Converts a model's boundary and size errors to a Strength. A `size` below 1 multiplies `scale`. A `size` above 1 sets
 * `halo`, because in dense tissue a larger scale only transfers area between cells.
 */
function toBoundaryStrength({ boundary, size, size_spread }: OutlineErrors): Strength {
  const spread = 0.2 * boundary + size_spread;
  const computeScale = (change: number) => Math.max(Math.min(size, 1) * (1 + change), 0.5);
  return {
    ...expandScalarStrength(boundary),
    scale: [computeScale(-spread), computeScale(spread)],
    halo: Math.max(size, 1),
    gaps: "auto",
  };
}

/** Applies boundary and size errors to each cell of `mask`, and preserves its labels. */
export function warpOutlines(
  mask: Mask,
  errors: OutlineErrors,
  statistics: MaskStatistics,
  seed: Seed,
  parallel: Parallel,
): Mask {
  const preservesOutlines = errors.boundary === 0 && errors.size === 1 && errors.size_spread === 0;
  if (preservesOutlines || mask.labels.length === 0) return mask;
  return perturbMaskOnce(mask, computeCellGeometry(mask), statistics, toBoundaryStrength(errors), seed, parallel);
}

/** Generates simulated segmentations of one reference mask, for any error model. */
export class SimulatedSegmenter {
  readonly geometry: CellGeometry;
  readonly statistics: MaskStatistics;
  private readonly contacts: CellContacts;
  private readonly fingerprint: string;
  readonly reference: Mask;
  readonly parallel: Parallel;

  constructor(reference: Mask, parallel: Parallel) {
    this.reference = reference;
    this.parallel = parallel;
    this.geometry = computeCellGeometry(reference);
    assertValidMask(reference, this.geometry);
    this.statistics = computeMaskStatistics(reference, this.geometry);
    this.contacts = findCellContacts(reference, MERGE_GAP);
    this.fingerprint = computeMaskFingerprint(reference, this.geometry);
  }

  /**
   * Returns a simulated segmentation, whose labels are unrelated to the reference's. Spurious cells are placed only
   * where `isInRegion` is true.
   */
  segment(model: ErrorModel, seed: Seed, isInRegion: RegionPredicate = () => true): Mask {
    const { reference, geometry, statistics } = this;
    // Each stage has its own random stream, so that changing one rate leaves most other errors unchanged.
    const createRandom = (stage: string) => new Random([seed, this.fingerprint, stage]);
    const cellErrors = sampleCellErrors(geometry.area, this.contacts, model, createRandom("fates"));
    const spuriousRuns = sampleSpuriousCells(this, isInRegion, model.invent, createRandom("invent"));
    const editedMask = applyCellErrors(reference, geometry, cellErrors, spuriousRuns, createRandom("cuts"));
    return warpOutlines(editedMask, model, statistics, seed, this.parallel);
  }
}
