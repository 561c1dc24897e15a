import { createHash } from "node:crypto";
import { type Parallel, type RunStage, serial } from "../../../engine/module/index.ts";
import type { Mask } from "../../data/mask.ts";
import {
  type CellGeometry,
  computeCellGeometry,
  computeMedianRadius,
  hasSeparatedCells,
} from "../../data/mask-geometry.ts";
import { assertValidMask } from "../../data/mask-validation.ts";
import type { Strength } from "../../data/strength.ts";
import { allocateHeap, allocateScratchHeap } from "../../numerics/memory.ts";
import { Random, type Seed } from "../../numerics/random.ts";
import { BandAssembler } from "./band-assembler.ts";
import { PatchLayout } from "./patch-layout.ts";
import { CELLS_PER_CHUNK, FIRST_BAND_STAGE, perturbJob } from "./perturb-job.ts";
import { rasterizePatches } from "./rasterize-patches.ts";
import { allocateWarpWorkspace, forEachBandBatch, sortPatchesIntoBands, type WarpWorkspace } from "./workspace.ts";

/**
 * Minimum number of mask runs for multithreading. Perturbing a smaller mask takes less time than starting another
 * thread.
 */
const MIN_PARALLEL_RUNS = 100_000;

/**
 * The mask statistics that resolve the mask-dependent parameters of a Strength. A sample of cells uses the statistics
 * of the whole mask.
 */
export interface MaskStatistics {
  /** The median cell radius, in pixels. */
  readonly radius: number;
  readonly isSeparated: boolean;
}

export function computeMaskStatistics(mask: Mask, geometry: CellGeometry): MaskStatistics {
  return { radius: computeMedianRadius(geometry), isSeparated: hasSeparatedCells(mask) };
}

/**
 * Returns a hash of the mask, which is combined with every seed so that different masks get independent random streams.
 */
export function computeMaskFingerprint(mask: Mask, geometry: CellGeometry): string {
  return createHash("sha256").update(geometry.centerX).update(mask.firstRun).digest("hex");
}

/**
 * Generates perturbed masks from one mask, at strengths whose scale, halo and angles do not exceed those of
 * `maxStrength`.
 */
export class MaskPerturber {
  private readonly workspace: WarpWorkspace;
  private readonly parallel: Parallel;
  private readonly fingerprint: string;
  private readonly mask: Mask;
  private readonly statistics: MaskStatistics;

  constructor(
    mask: Mask,
    geometry: CellGeometry,
    statistics: MaskStatistics,
    maxStrength: Strength,
    parallel: Parallel,
    allocate = allocateHeap,
  ) {
    this.mask = mask;
    this.statistics = statistics;
    this.parallel = mask.runCell.length < MIN_PARALLEL_RUNS ? serial : parallel;
    const patches = new PatchLayout(mask, geometry);
    this.workspace = allocateWarpWorkspace(mask, geometry, patches, maxStrength, this.parallel.slots, allocate);
    rasterizePatches(this.workspace, mask, patches, this.parallel);
    this.fingerprint = computeMaskFingerprint(mask, geometry);
  }

  /**
   * Perturbs the mask once per element of `seeds`, passes each perturbed mask to `consume`, and returns the results.
   * The perturbed masks therefore need not be in memory at the same time.
   * @param shiftQuantiles For each seed, each cell's shift along x and y as quantiles from 0 to 1. By default, the seed
   * determines them.
   */
  generateMasks<Result>(
    strength: Strength,
    seeds: readonly Seed[],
    consume: (perturbed: Mask) => Result,
    shiftQuantiles?: readonly Float32Array[],
  ): Result[] {
    const { workspace, statistics } = this;
    const maxShift = strength.shift + strength.relative_shift * statistics.radius;
    const forceGaps = strength.gaps === "auto" ? statistics.isSeparated : strength.gaps === "always";
    const hasShiftQuantiles = shiftQuantiles !== undefined;
    return this.parallel.team(perturbJob, { workspace, strength, maxShift, forceGaps, hasShiftQuantiles }, (run) =>
      seeds.map((seed, index) => {
        if (shiftQuantiles) workspace.heap.shiftQuantiles.set(shiftQuantiles[index]);
        return consume(this.generateMask(seed, run));
      }),
    );
  }

  private generateMask(seed: Seed, run: RunStage): Mask {
    const { workspace } = this;
    const random = new Random([seed, this.fingerprint]);
    workspace.heap.key.set([random.uint32(), random.uint32()]);
    run(Math.ceil(workspace.cellCount / CELLS_PER_CHUNK));
    sortPatchesIntoBands(workspace);
    workspace.heap.hasRuns.fill(0);
    const assembler = new BandAssembler(this.mask);
    forEachBandBatch(workspace, (firstBand, bandCount) => {
      run(bandCount, FIRST_BAND_STAGE + firstBand);
      for (let bufferIndex = 0; bufferIndex < bandCount; bufferIndex++) assembler.add(workspace, bufferIndex);
    });
    return assembler.finish(workspace.heap.hasRuns);
  }
}

/** Returns one perturbed copy of `mask`, without validating `mask`. */
export function perturbMaskOnce(
  mask: Mask,
  geometry: CellGeometry,
  statistics: MaskStatistics,
  strength: Strength,
  seed: Seed,
  parallel: Parallel,
): Mask {
  const perturber = new MaskPerturber(mask, geometry, statistics, strength, parallel, allocateScratchHeap);
  return perturber.generateMasks(strength, [seed], (perturbed) => perturbed)[0];
}

/** Returns a copy of `mask` with a random affine transform applied to each cell. Labels and origin are preserved. */
export function perturbMask(mask: Mask, strength: Strength, seed: Seed, parallel: Parallel): Mask {
  const geometry = computeCellGeometry(mask);
  assertValidMask(mask, geometry);
  return perturbMaskOnce(mask, geometry, computeMaskStatistics(mask, geometry), strength, seed, parallel);
}
