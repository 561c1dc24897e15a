import type { Parallel } from "../../../../engine/module/index.ts";
import { assertSameSize } from "../../../data/dimension-checks.ts";
import type { ErrorModel } from "../../../data/error-model.ts";
import type { Mask } from "../../../data/mask.ts";
import { assertValidMask } from "../../../data/mask-validation.ts";
import { PairIndex } from "../../../numerics/pair-index.ts";
import type { Seed } from "../../../numerics/random.ts";
import { type AnnotationCoverage, findAnnotatedRegion } from "../annotated-region.ts";
import { accumulateErrorCounts, createErrorCounts, type ErrorCounts } from "../error-counts.ts";
import { SimulatedSegmenter } from "../simulated-segmenter.ts";
import type { RegionPredicate } from "../spurious-cells.ts";

/**
 * A tile's side length, in median cell radii. Errors within a tile are correlated, so the bootstrap resamples tiles.
 */
const TILE_SIDE = 8;

/** A reference mask and a segmenter's mask of the same tissue, with the errors observed between them. */
export class MaskPair {
  /** The observed error counts of each tile. */
  readonly tileCounts: ErrorCounts[] = [];
  readonly isPartial: boolean;
  private readonly region: RegionPredicate;
  private readonly segmenter: SimulatedSegmenter;

  constructor(reference: Mask, mask: Mask, coverage: AnnotationCoverage, parallel: Parallel) {
    assertSameSize({ reference, mask });
    assertValidMask(mask);
    this.segmenter = new SimulatedSegmenter(reference, parallel);
    ({ region: this.region, isPartial: this.isPartial } = findAnnotatedRegion(reference, mask, coverage));
    const side = TILE_SIDE * this.segmenter.statistics.radius;
    const tileIndex = new PairIndex();
    accumulateErrorCounts(reference, this.segmenter.geometry, mask, this.region, (x, y) => {
      const tile = tileIndex.add(Math.floor(x / side), Math.floor(y / side));
      this.tileCounts[tile] ??= createErrorCounts();
      return this.tileCounts[tile];
    });
  }

  /** Simulates a segmentation with `model`, and counts its errors in the same region as the observed errors. */
  simulateCounts(model: ErrorModel, seed: Seed): ErrorCounts {
    const { segmenter, region } = this;
    const counts = createErrorCounts();
    accumulateErrorCounts(
      segmenter.reference,
      segmenter.geometry,
      segmenter.segment(model, seed, region),
      region,
      () => counts,
    );
    return counts;
  }
}
