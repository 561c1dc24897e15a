import type { Window } from "../../../data/image.ts";
import { labelsInWindow, type Mask } from "../../../data/mask.ts";
import { labelPlaneComponents } from "../../../morphology/components.ts";
import { computeDistanceTransform } from "../../../morphology/distance.ts";
import { findLabelBorders } from "../../../morphology/labels.ts";
import { countForeground, createBinaryPlane } from "../../../morphology/plane.ts";
import { splitIntoTiles } from "../features/tiles.ts";
import type { ImageSample } from "../image-sample.ts";
import { AnnotatedRegion } from "./annotated-region.ts";
import { assignPixelClasses, computeMembraneBand } from "./cell-classes.ts";
import { ImagePatch } from "./image-patch.ts";
import { LabeledPixels, UNLABELED_CLASS_CODE } from "./labeled-pixels.ts";
import { listStains, selectTrainingTiles } from "./tile-sampling.ts";

/** Sigma for smoothing the nuclear stain, in micrometers. */
const NUCLEAR_SIGMA = 0.7;
/**
 * Peak stain level below which a cell's nucleus is out of plane. A level is the square root of the normalized
 * intensity, and is 1 in a typical nucleus.
 */
const MIN_NUCLEAR_PEAK = 0.35;
/** Nucleus threshold, relative to the cell's peak level. It corresponds to about half the peak intensity. */
const NUCLEAR_PEAK_FRACTION = 0.7;
/** Stain level above which a pixel between annotated cells belongs to an unannotated cell. */
const TYPICAL_NUCLEAR_LEVEL = 0.9;
/**
 * Fraction of the bright nuclear pixels that may lie between annotated cells. Above this fraction, the annotation is
 * treated as sparse.
 */
const MAX_UNANNOTATED_FRACTION = 0.4;
/**
 * Without a nuclear stain, a pixel is labeled as nucleus if its distance to the cell border is at least this fraction
 * of the maximum distance in its cell.
 */
const CORE_DEPTH_FRACTION = 0.4;

/**
 * Returns a binary plane of the pixels whose entry in `values` is at least `fraction` of their cell's maximum, in cells
 * whose maximum is at least `minPeak`.
 */
function thresholdByCellPeak(cells: Uint32Array, values: Float32Array, fraction: number, minPeak: number): Uint8Array {
  const peaks = new Float32Array(cells.reduce((maxLabel, cell) => Math.max(maxLabel, cell)) + 1);
  for (let pixel = 0; pixel < cells.length; pixel++) peaks[cells[pixel]] = Math.max(peaks[cells[pixel]], values[pixel]);
  return createBinaryPlane(
    cells.length,
    (pixel) => peaks[cells[pixel]] >= minPeak && values[pixel] >= fraction * peaks[cells[pixel]],
  );
}

function labelPatch(patch: ImagePatch, labels: Uint32Array, annotated: Uint8Array, stain?: Float32Array): Uint8Array {
  const cells = labelPlaneComponents(labels, patch.width).labels;
  const membrane = computeMembraneBand(cells, patch);
  // Spillover from neighboring nuclei crosses the cell border, so the peak search excludes the membrane.
  const interiors = cells.map((cell, pixel) => (membrane[pixel] ? 0 : cell));
  const nuclei = stain
    ? thresholdByCellPeak(interiors, stain, NUCLEAR_PEAK_FRACTION, MIN_NUCLEAR_PEAK)
    : thresholdByCellPeak(
        interiors,
        computeDistanceTransform(findLabelBorders(cells, patch.width), patch.width),
        CORE_DEPTH_FRACTION,
        0,
      );
  const isUnannotatedNucleus = (pixel: number) =>
    cells[pixel] === 0 && !membrane[pixel] && stain && stain[pixel] > TYPICAL_NUCLEAR_LEVEL;
  return assignPixelClasses(cells, membrane, nuclei).map((classCode, pixel) =>
    annotated[pixel] && !isUnannotatedNucleus(pixel) ? classCode : UNLABELED_CLASS_CODE,
  );
}

interface SampledTile {
  readonly tile: Window;
  readonly patch: ImagePatch;
  readonly labels: Uint32Array;
  readonly stain?: Float32Array;
}

function sampleTiles(sample: ImageSample, mask: Mask, region: AnnotatedRegion): SampledTile[] {
  const nuclearStains = listStains(sample, "nuclear");
  const allTiles = splitIntoTiles(mask);
  const annotatedAreas = allTiles.map((tile) => countForeground(region.read(tile)));
  return selectTrainingTiles(
    allTiles.filter((_, index) => annotatedAreas[index] > 0),
    annotatedAreas.filter(Boolean),
  ).map((tile) => {
    const patch = new ImagePatch(sample.image, tile, sample.pixelSize);
    const stain =
      nuclearStains.length > 0 ? patch.smoothPlane(patch.readMean(nuclearStains), NUCLEAR_SIGMA) : undefined;
    return { tile, patch, labels: labelsInWindow(mask, patch.window), stain };
  });
}

function hasCellsInGaps(sampledTiles: readonly SampledTile[], region: AnnotatedRegion): boolean {
  let excess = 0;
  for (const { patch, labels, stain = [] } of sampledTiles) {
    const annotated = region.read(patch.window);
    for (let pixel = 0; pixel < stain.length; pixel++) {
      if (annotated[pixel] && stain[pixel] > TYPICAL_NUCLEAR_LEVEL)
        excess += Number(labels[pixel] === 0) - MAX_UNANNOTATED_FRACTION;
    }
  }
  return excess > 0;
}

/**
 * Labels the membrane, nucleus and cytoplasm of the cells of `mask`. The gaps between the cells are labeled as
 * background, unless the gaps contain unannotated cells.
 */
export function labelPixelsFromMask(
  sample: ImageSample,
  mask: Mask,
): { labeledPixels: LabeledPixels; region: AnnotatedRegion } {
  const regionWithGaps = new AnnotatedRegion(mask, "with gaps");
  const sampledTiles = sampleTiles(sample, mask, regionWithGaps);
  const region = hasCellsInGaps(sampledTiles, regionWithGaps)
    ? new AnnotatedRegion(mask, "cells only")
    : regionWithGaps;
  const labeledPixels = new LabeledPixels("complete");
  for (const { tile, patch, labels, stain } of sampledTiles) {
    labeledPixels.addWindow(labelPatch(patch, labels, region.read(patch.window), stain), patch.window, tile);
  }
  return { labeledPixels, region };
}
