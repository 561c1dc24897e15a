import { InputError } from "../../../engine/module/index.ts";
import type { Mask } from "../../data/mask.ts";
import { computeCellGeometry } from "../../data/mask-geometry.ts";
import { type Table, tableFromRecords } from "../../data/table.ts";
import { IOU_THRESHOLDS } from "../../masks/compare-masks.ts";
import { mean } from "../../numerics/statistics.ts";
import { type AnnotationCoverage, findAnnotatedRegion } from "../../perturb/errors/annotated-region.ts";
import {
  accumulateErrorCounts,
  computeErrorStatistic,
  createErrorCounts,
  getReferenceCellCount,
} from "../../perturb/errors/error-counts.ts";

const RATE_COLUMNS = ["merged", "split", "missed", "invented", "cell_ratio", "area_ratio"];

/**
 * Computes each mask's F1 curve and error rates against `reference`. All masks are evaluated on the same region: the
 * whole image, unless every mask indicates that the reference is only partly annotated.
 */
export function countDifferences(
  reference: Mask,
  masks: readonly { name: string; mask: Mask }[],
  drawn: AnnotationCoverage,
): { curve: Table; counts: Table } {
  const regions = masks.map(({ mask }) => findAnnotatedRegion(reference, mask, drawn));
  const isPartlyAnnotated = regions.every((region) => region.isPartial);
  const geometry = computeCellGeometry(reference);
  const results = masks.map(({ name: segmentation, mask }) => {
    const matchCounts = createErrorCounts();
    accumulateErrorCounts(
      reference,
      geometry,
      mask,
      isPartlyAnnotated ? regions[0].region : () => true,
      () => matchCounts,
    );
    if (getReferenceCellCount(matchCounts) === 0)
      throw new InputError("Every reference cell is at the edge of the annotated region. Annotate a larger region.");
    const curve = IOU_THRESHOLDS.map((iou) => ({
      segmentation,
      iou,
      f1: computeErrorStatistic(`f1_at_${iou}`, matchCounts),
    }));
    const counts = {
      segmentation,
      reference_cells: getReferenceCellCount(matchCounts),
      drawn_in_part: Number(isPartlyAnnotated),
      mean_f1: mean(curve.map(({ f1 }) => f1)),
      ...Object.fromEntries(RATE_COLUMNS.map((name) => [name, computeErrorStatistic(name, matchCounts)])),
    };
    return { curve, counts };
  });
  return {
    curve: tableFromRecords(results.flatMap(({ curve }) => curve)),
    counts: tableFromRecords(results.map(({ counts }) => counts)),
  };
}
