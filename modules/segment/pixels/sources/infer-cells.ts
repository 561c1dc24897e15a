import { dilate, erode } from "../../../morphology/disk.ts";
import { computeDistanceTransform } from "../../../morphology/distance.ts";
import { findLabelBorders } from "../../../morphology/labels.ts";
import { countForeground, createBinaryPlane } from "../../../morphology/plane.ts";
import { computeWatershed } from "../../../morphology/watershed.ts";
import {
  assignPixelClasses,
  BACKGROUND_CLASS_CODE,
  CYTOPLASM_CLASS_CODE,
  computeMembraneBand,
  MEMBRANE_CLASS_CODE,
  NUCLEUS_CLASS_CODE,
} from "./cell-classes.ts";
import { type ImagePatch, MAX_FILTER_SCALE, type StainChannel } from "./image-patch.ts";
import { inferMembraneBoundaries } from "./infer-boundaries.ts";
import { inferNuclei } from "./infer-nuclei.ts";
import { UNLABELED_CLASS_CODE } from "./labeled-pixels.ts";

// Lengths are in micrometers. Ridge strengths are normalized so that 1 is the threshold for membrane.
const RIDGE_SCALE = 0.6;
const MIN_RIDGE = 0.045;
/**
 * This factor times the pixel noise, divided by the filter's sigma in pixels, is about five standard deviations of the
 * noise in the ridge strength.
 */
const RIDGE_NOISE_FACTOR = 1.2;
/**
 * Minimum ratio of a ridge's strength to the mean strength more than `CORE_DEPTH` inside the nuclei, where any ridge is
 * texture.
 */
const RIDGE_TEXTURE_FACTOR = 6;
const CORE_DEPTH = 1;
/**
 * A patch is outlined if ridges enclose more than these fractions of its nuclear pixels, with and without the texture
 * threshold. Texture alone can exceed the second fraction, but not the first.
 */
const [OUTLINED_FRACTION_ABOVE_TEXTURE, OUTLINED_FRACTION_ABOVE_NOISE] = [0.1, 0.6];
/**
 * Minimum ridge strength at which a pixel inside an inferred cell is labeled as membrane. Such a ridge indicates that
 * the inferred cell includes a second cell whose nucleus is out of plane.
 */
const STRONG_RIDGE = 2;
const MAX_RIDGE = 8;
const LEVELS_PER_RIDGE = 16;
/**
 * Watershed elevation per micrometer of distance from a nucleus, in units of normalized ridge strength. Where there is
 * no ridge, this term puts the borders midway between nuclei.
 */
const DISTANCE_WEIGHT = 0.3;
/** Local fraction of ridge pixels above which a gap near an enclosed cell may be a cell with no nucleus. */
const MAX_BACKGROUND_RIDGE_DENSITY = 0.1;
/** Distance from every nucleus and ridge beyond which a pixel is background. */
const BACKGROUND_DISTANCE = 6;
/** Distance by which a cell that is not enclosed by membrane extends past its nucleus, over unstained pixels. */
const RIM_WIDTH = 1.3;
/** The same distance over pixels where a membrane stain exceeds `MIN_CYTOPLASM_LEVEL`, as a cytoplasmic stain does. */
const STAINED_RIM_WIDTH = 3.5;
const MIN_CYTOPLASM_LEVEL = 0.6;
const MEMBRANE_SCALE = 0.4;
const CYTOPLASM_SCALE = 0.8;
/** Watershed elevation per micrometer and per unit of ridge strength, for cells that are not enclosed by membrane. */
const [RIM_LEVELS_PER_DISTANCE, RIM_LEVELS_PER_RIDGE] = [16, 8];
/**
 * Distance from a cell's border pixels within which its nucleus is labeled as membrane. With a narrower gap, the
 * classifier joins touching nuclei.
 */
const NUCLEAR_GAP = 0.6;

function computePixelwiseMax(planes: readonly Float32Array[], pixelCount: number): Float32Array {
  const maximum = new Float32Array(pixelCount);
  for (const plane of planes)
    for (let pixel = 0; pixel < pixelCount; pixel++) maximum[pixel] = Math.max(maximum[pixel], plane[pixel]);
  return maximum;
}

/**
 * Returns the local standard deviation of pixel noise, by Immerkær's estimator. Shot noise grows with the signal, so a
 * global estimate would be too low in the stained areas of a sparse image.
 */
function estimateLocalNoise(patch: ImagePatch, stain: Float32Array): Float32Array {
  const { width, pixelCount } = patch;
  const computeCurvature = (pixel: number) => stain[pixel - 1] - 2 * stain[pixel] + stain[pixel + 1];
  const residuals = new Float32Array(pixelCount);
  for (let pixel = width + 1; pixel < pixelCount - width - 1; pixel++) {
    const residual = computeCurvature(pixel - width) - 2 * computeCurvature(pixel) + computeCurvature(pixel + width);
    residuals[pixel] = (Math.abs(residual) * Math.sqrt(Math.PI / 2)) / 6;
  }
  return patch.smoothPlane(residuals, MAX_FILTER_SCALE);
}

/** Returns the ridge `strengths` of `stain`, and the thresholds that exceed its local noise and its texture. */
function measureRidges(patch: ImagePatch, stain: Float32Array, nuclearCores: Uint8Array) {
  const strengths = patch.computeRidges(stain, RIDGE_SCALE);
  const coreRidgeSum = strengths.reduce((sum, ridge, pixel) => sum + ridge * nuclearCores[pixel], 0);
  const noiseFactor = RIDGE_NOISE_FACTOR / patch.getGaussian(RIDGE_SCALE).sigma;
  return {
    strengths,
    noiseThresholds: estimateLocalNoise(patch, stain).map((noise) =>
      Math.sqrt(MIN_RIDGE ** 2 + (noiseFactor * noise) ** 2),
    ),
    textureThreshold: (RIDGE_TEXTURE_FACTOR * coreRidgeSum) / Math.max(countForeground(nuclearCores), 1),
  };
}

interface CellEvidence {
  readonly nuclei: Uint32Array;
  readonly nucleusDistances: Float32Array;
  readonly ridges: Float32Array;
  readonly onRidge: Uint8Array;
}

/** Expands each nucleus by `RIM_WIDTH`, or by `STAINED_RIM_WIDTH` over pixels that are stained in `membrane`. */
function expandNuclei(
  patch: ImagePatch,
  { nuclei, nucleusDistances, ridges }: CellEvidence,
  membrane: Float32Array,
): Uint32Array {
  const { pixelCount, width, pixelSize } = patch;
  const cytoplasm = patch.smoothPlane(membrane, CYTOPLASM_SCALE);
  const allowed = createBinaryPlane(pixelCount, (pixel) => {
    const rimWidth = cytoplasm[pixel] > MIN_CYTOPLASM_LEVEL ? STAINED_RIM_WIDTH : RIM_WIDTH;
    return nucleusDistances[pixel] <= Math.max(1, rimWidth / pixelSize);
  });
  const computeElevation = (pixel: number) =>
    RIM_LEVELS_PER_DISTANCE * nucleusDistances[pixel] * pixelSize +
    RIM_LEVELS_PER_RIDGE * Math.min(ridges[pixel], MAX_RIDGE);
  const elevation = allowed.map((_, pixel) => (nuclei[pixel] ? 0 : Math.min(255, computeElevation(pixel))));
  return computeWatershed(nuclei.slice(), elevation, allowed, width);
}

/**
 * Expands each nucleus to the ridges. Returns the cell labels of the basins that the ridges enclose (`enclosedCells`),
 * and whether they enclose each nucleus (`isEnclosed`).
 */
function findEnclosedCells(patch: ImagePatch, { nuclei, nucleusDistances, ridges, onRidge }: CellEvidence) {
  const { pixelCount, width, pixelSize } = patch;
  const nearRidge = dilate(onRidge, width, BACKGROUND_DISTANCE / pixelSize);
  const backgroundLabel = nuclei.reduce((maximum, nucleus) => Math.max(maximum, nucleus)) + 1;
  const seeds = nuclei.map((nucleus, pixel) =>
    nearRidge[pixel] || nucleusDistances[pixel] * pixelSize < BACKGROUND_DISTANCE ? nucleus : backgroundLabel,
  );
  const computeElevation = (pixel: number) =>
    Math.min(ridges[pixel], MAX_RIDGE) +
    DISTANCE_WEIGHT * Math.min(nucleusDistances[pixel] * pixelSize, BACKGROUND_DISTANCE);
  const elevation = onRidge.map((_, pixel) =>
    nuclei[pixel] ? 0 : Math.min(255, LEVELS_PER_RIDGE * computeElevation(pixel)),
  );
  const basins = computeWatershed(seeds, elevation, new Uint8Array(pixelCount).fill(1), width);
  const { isEnclosed, cellLabels } = inferMembraneBoundaries(basins, nuclei, dilate(onRidge, width, 1), width);
  const enclosedCells = basins.map((basin) => (basin !== backgroundLabel && isEnclosed[basin] ? cellLabels[basin] : 0));
  return { enclosedCells, isEnclosed };
}

/**
 * Detects the ridges of `stains` and the cells that they enclose. Ridges must exceed the noise, and also the texture
 * unless the patch is outlined: membranes that outline most cells also cross some nuclei, which inflates the texture
 * threshold.
 */
function detectMembranes(patch: ImagePatch, stains: readonly Float32Array[], nuclei: Uint32Array) {
  const { pixelCount, width, pixelSize } = patch;
  const nucleusDistances = computeDistanceTransform(nuclei, width);
  const nuclearCores = erode(nuclei, width, CORE_DEPTH / pixelSize);
  const measurements = stains.map((stain) => measureRidges(patch, stain, nuclearCores));
  const applyThresholds = (shouldRejectTexture: boolean) => {
    const normalizedRidges = measurements.map(({ strengths, noiseThresholds, textureThreshold }) =>
      strengths.map(
        (strength, pixel) => strength / Math.max(noiseThresholds[pixel], shouldRejectTexture ? textureThreshold : 0),
      ),
    );
    const ridges = computePixelwiseMax(normalizedRidges, pixelCount);
    const onRidge = createBinaryPlane(pixelCount, (pixel) => ridges[pixel] >= 1);
    const evidence = { nuclei, nucleusDistances, ridges, onRidge };
    return { ...evidence, ...findEnclosedCells(patch, evidence) };
  };
  const computeEnclosedFraction = (enclosedCells: Uint32Array) =>
    countForeground(createBinaryPlane(pixelCount, (pixel) => nuclei[pixel] > 0 && enclosedCells[pixel] > 0)) /
    countForeground(nuclei);
  const aboveTexture = applyThresholds(true);
  if (computeEnclosedFraction(aboveTexture.enclosedCells) <= OUTLINED_FRACTION_ABOVE_TEXTURE) return aboveTexture;
  const aboveNoise = applyThresholds(false);
  return computeEnclosedFraction(aboveNoise.enclosedCells) > OUTLINED_FRACTION_ABOVE_NOISE ? aboveNoise : aboveTexture;
}

/**
 * Returns the class codes of `patch` from an approximate segmentation, with `UNLABELED_CLASS_CODE` for uncertain
 * pixels. Returns undefined if the patch has no nuclei.
 */
export function inferPixelClasses(
  patch: ImagePatch,
  nuclearStains: readonly StainChannel[],
  membraneStains: readonly StainChannel[],
): Uint8Array | undefined {
  const { pixelCount, width, pixelSize } = patch;
  // Different membrane stains may outline different cells, so the pixelwise maximum is used.
  const stains = membraneStains.map((stain) => patch.readStain(stain));
  const membrane = computePixelwiseMax(
    stains.map((stain) => patch.smoothPlane(stain, MEMBRANE_SCALE)),
    pixelCount,
  );
  const nuclei = inferNuclei(patch, patch.readMean(nuclearStains), membrane);
  if (!nuclei.some(Boolean)) return undefined;
  const evidence = detectMembranes(patch, stains, nuclei);
  const { ridges, onRidge, enclosedCells, isEnclosed } = evidence;
  const cells = expandNuclei(patch, evidence, membrane).map(
    (label, pixel) => enclosedCells[pixel] || (isEnclosed[label] ? 0 : label),
  );
  const nearEnclosedCell = dilate(enclosedCells, width, BACKGROUND_DISTANCE / pixelSize);
  const nearBorder = dilate(findLabelBorders(cells, width), width, NUCLEAR_GAP / pixelSize);
  const ridgeDensity = patch.smoothPlane(new Float32Array(onRidge), MAX_FILTER_SCALE);
  return assignPixelClasses(cells, computeMembraneBand(cells, patch), nuclei).map((classCode, pixel) => {
    if (classCode === NUCLEUS_CLASS_CODE && nearBorder[pixel]) return MEMBRANE_CLASS_CODE;
    if (classCode === CYTOPLASM_CLASS_CODE && onRidge[pixel])
      return ridges[pixel] >= STRONG_RIDGE ? MEMBRANE_CLASS_CODE : UNLABELED_CLASS_CODE;
    if (
      classCode === BACKGROUND_CLASS_CODE &&
      nearEnclosedCell[pixel] &&
      (onRidge[pixel] || ridgeDensity[pixel] > MAX_BACKGROUND_RIDGE_DENSITY)
    )
      return UNLABELED_CLASS_CODE;
    return classCode;
  });
}
