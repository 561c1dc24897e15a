import type { Parallel } from "../../../engine/module/index.ts";
import type { Image } from "../../data/image.ts";
import { cellAreas, type Mask } from "../../data/mask.ts";
import { computeMedianRadius } from "../../data/mask-geometry.ts";
import type { PanelChannel } from "../../data/panel-match.ts";
import { measureCells } from "../../features/featurize/measure.ts";
import { intersectCells } from "../../masks/cell-parts.ts";
import { computeMatchedF1 } from "../../masks/f1.ts";
import { median, sum } from "../../numerics/statistics.ts";
import { growNuclei } from "../../segment/baselines/grow-nuclei.ts";
import { computeWorkingSize } from "../../segment/network/predictor.ts";
import { type Segmenter, segmentImage } from "../../segment/network/segmenter.ts";
import { restrictToAnnotatedArea } from "../errors/annotated-region.ts";

/**
 * The zooms of the two alternatives, relative to that of `segment`. Neither is 1, so they also differ from a mask that
 * `segment` made. The coarse one merges and misses more cells, and the fine one splits and adds more.
 */
const RELATIVE_ZOOMS = [0.75, 1.25] as const;
/** Alternatives whose mutual F1 is below this percentage show that the network does not recognize the tissue. */
const MIN_MUTUAL_F1 = 40;
/** The points of F1 by which the alternatives' shared errors raise their mutual F1 above that of independent masks. */
const SHARED_ERROR_POINTS = 5;
/** A reference is a mask of nuclei if its F1 against nuclei exceeds that against whole cells by this factor. */
const MIN_NUCLEAR_ADVANTAGE = 2;
/** The relative fits below which the network's cells may be too small, and below which they are rejected. */
const [MIN_COMPARABLE_FIT, MIN_PLAUSIBLE_FIT] = [0.8, 0.5];
/** The network's cells may be too small if they cover less than this fraction of the reference's area. */
const MIN_RELATIVE_FOREGROUND = 0.7;

/** Two other segmentations of a reference mask's image. */
export interface AlternativeMasks {
  readonly coarse: Mask;
  readonly fine: Mask;
  /** The estimated F1 of the reference against an independent segmentation, in percent. */
  readonly ownF1: number;
}

/**
 * Estimates the F1 of `reference` as the lower of its mean F1 against the alternatives and their mutual F1. The second
 * term bounds the estimate for a reference that shares the network's errors.
 */
function compareAlternatives(reference: Mask, [coarse, fine]: readonly Mask[]) {
  const meanF1 = (computeMatchedF1(reference, coarse) + computeMatchedF1(reference, fine)) / 2;
  const mutualF1 = computeMatchedF1(coarse, fine);
  return { coarse, fine, meanF1, mutualF1, ownF1: Math.min(meanF1, mutualF1 - SHARED_ERROR_POINTS) };
}

/**
 * Returns the between-cell sum of squares of `alternative` over that of `reference`, as the median over the channels that
 * vary. It is low if the alternative mixes cells, or omits stained pixels, that the reference resolves.
 */
function computeRelativeFit(
  image: Image,
  channels: readonly PanelChannel[],
  masks: readonly [reference: Mask, alternative: Mask],
  parallel: Parallel,
): number {
  const indices = channels.map(({ index }) => index);
  const [referenceSums, alternativeSums] = measureCells(image, indices, masks, "mean", parallel).map(
    ({ intensities }, maskIndex) => {
      const areas = cellAreas(masks[maskIndex]);
      return intensities.map((means) => {
        const center = sum(means.map((value, cell) => value * areas[cell])) / sum(areas);
        return sum(means.map((value, cell) => (value - center) ** 2 * areas[cell]));
      });
    },
  );
  return median(alternativeSums.map((value, channel) => value / referenceSums[channel]).filter(Number.isFinite));
}

/** Grows the cells of `mask` by up to the reference's median cell radius, within the reference's foreground. */
function extendOverReference(mask: Mask, reference: Mask): Mask {
  const distance = computeMedianRadius({ area: cellAreas(reference) });
  return intersectCells(growNuclei({ ...mask, checked: true }, distance), reference);
}

/**
 * Segments the image at two scales, and returns the variant of the results that is comparable with `reference`: nuclei
 * for a mask of nuclei, and otherwise whole cells. If those are much smaller than the reference's, and either no membrane
 * stain sets their size or they fit the image worse, they are extended over the reference's cells. Returns undefined if
 * the variant is implausible.
 */
export function findAlternativeMasks(
  reference: Mask,
  segmenter: Segmenter,
  channels: readonly PanelChannel[],
  parallel: Parallel,
): AlternativeMasks | undefined {
  const segmentations = RELATIVE_ZOOMS.map((factor) => {
    const zoom = factor * segmenter.zoom;
    return segmentImage({ ...segmenter, zoom, size: computeWorkingSize(reference, zoom) });
  });
  const [cells, nuclei] = (["cells", "nuclei"] as const).map((compartment) =>
    compareAlternatives(
      reference,
      segmentations.map((masks) => restrictToAnnotatedArea(masks[compartment], reference)),
    ),
  );
  const computeFit = ({ fine }: AlternativeMasks) =>
    fine.labels.length > 0 ? computeRelativeFit(segmenter.stains.image, channels, [reference, fine], parallel) : 0;
  let selected = nuclei.meanF1 > MIN_NUCLEAR_ADVANTAGE * cells.meanF1 ? nuclei : cells;
  let fit = computeFit(selected);
  const isSizeUnreliable = fit < MIN_COMPARABLE_FIT || !channels.some(({ role }) => role === "membrane");
  if (isSizeUnreliable && sum(cellAreas(cells.fine)) < MIN_RELATIVE_FOREGROUND * sum(cellAreas(reference))) {
    selected = compareAlternatives(
      reference,
      [cells.coarse, cells.fine].map((mask) => extendOverReference(mask, reference)),
    );
    fit = computeFit(selected);
  }
  return selected.mutualF1 >= MIN_MUTUAL_F1 && fit >= MIN_PLAUSIBLE_FIT ? selected : undefined;
}
