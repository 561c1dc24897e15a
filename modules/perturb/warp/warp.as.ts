import { FULL_WEIGHT, gatherCorners, interpolateBilinear, packCorners, toFixedPoint } from "./bilinear.as";
import { openBitmap } from "./opening.as";
import {
  BLOCK_STRIDE,
  BODY_FLAG,
  countBlocks,
  DEPTH_KEY_OFFSET,
  PATCH_BYTES,
  PATCH_HEIGHT_OFFSET,
  PATCH_WIDTH_OFFSET,
  PATCH_X_OFFSET,
  PATCH_Y_OFFSET,
  SOURCE_ROW_OFFSET,
  WARPED_HEIGHT_OFFSET,
  WARPED_ROW_OFFSET,
  WARPED_WIDTH_OFFSET,
  WARPED_X_OFFSET,
  WARPED_Y_OFFSET,
} from "./patch.as";
import { generateRandomBits, sampleSymmetric, sampleUniform, seedStream } from "./random.as";

const OCTAGON_RADIUS = 4;
/**
 * Minimum threshold on interpolated values. It exceeds the fixed-point rounding error, so a requested threshold of 0
 * selects only pixels whose exact value is nonzero.
 */
const MIN_THRESHOLD = 1e-4;

// Globals are per WebAssembly instance, and each thread has its own instance.
let cells: usize, firstPatch: usize, patches: usize, sourceRows: usize, warpedRows: usize, corners: usize;
let cellBits: u32;
/** `FULL_WEIGHT` is stored in a variable, because V8 would rebuild a constant vector at every use. */
let fullWeight: i32;
let scaleLow: f64, scaleHigh: f64, shift: f64, rotation: f64, shear: f64, threshold: f64, openingFraction: f64;
let halo: f64, haloPatches: usize, shiftQuantiles: usize;
let wholePixels: bool, octagon: bool;

// The current cell's affine transform maps p to newCenter + [xx xy; yx yy] (p - center).
let xx: f64, xy: f64, yx: f64, yy: f64, centerX: f64, centerY: f64, newCenterX: f64, newCenterY: f64;

/** Sets this instance's buffer addresses. `cellData` has three f64 values per cell: centroid x, centroid y and area. */
export function bindBuffers(
  cellData: usize,
  patchStarts: usize,
  patchData: usize,
  source: usize,
  warped: usize,
  scratch: usize,
  indexBits: u32,
): void {
  cells = cellData;
  firstPatch = patchStarts;
  patches = patchData;
  sourceRows = source;
  warpedRows = warped;
  corners = scratch;
  cellBits = indexBits;
  fullWeight = FULL_WEIGHT;
}

/** Sets the ranges of the random transform. `maxShift` is in pixels, and the angles are in radians. */
export function setRanges(low: f64, high: f64, maxShift: f64, maxRotation: f64, maxShear: f64): void {
  scaleLow = low;
  scaleHigh = high;
  shift = maxShift;
  rotation = maxRotation;
  shear = maxShear;
}

export function setSamplingOptions(
  integerShifts: bool,
  requestedThreshold: f64,
  radiusFraction: f64,
  fixedOctagon: bool,
): void {
  wholePixels = integerShifts;
  threshold = max(requestedThreshold, MIN_THRESHOLD);
  openingFraction = radiusFraction;
  octagon = fixedOctagon;
}

/** Enables halos with the scale `factor` and the patch records at `patchData`. Halos are disabled by default. */
export function setHalo(factor: f64, patchData: usize): void {
  halo = factor;
  haloPatches = patchData;
}

/** Takes each cell's shifts from the two f32 quantiles per cell at `address`. By default, they are drawn at random. */
export function setShiftQuantiles(address: usize): void {
  shiftQuantiles = address;
}

/**
 * Applies the warp and the morphological opening to the cells in [`startCell`, `endCell`). A cell's random numbers
 * depend only on its index and the 64 bits at address `key`, so any thread can process any cell.
 */
export function warpCells(key: usize, startCell: i32, endCell: i32): void {
  for (let cell = startCell; cell < endCell; cell++) {
    seedStream(load<u64>(key), cell);
    sampleTransform(cell);
    const depthKey = (((<u32>(generateRandomBits() >> 32)) << cellBits) | (cell + 1)) & ~BODY_FLAG;
    // Stochastic rounding makes F1 decrease smoothly with strength, even if all cells have the same size.
    const scaledRadius = <i32>(openingFraction * sqrt(load<f64>(cells + 24 * cell, 16) / Math.PI) + sampleUniform());
    let radius = octagon ? OCTAGON_RADIUS : min(scaledRadius, OCTAGON_RADIUS);
    while (!warpCell(patches, cell, depthKey | BODY_FLAG, radius) && !octagon) radius--;
    if (haloPatches !== 0) {
      scaleTransform(halo);
      warpCell(haloPatches, cell, depthKey, radius);
    }
  }
}

function sampleShift(cell: i32, axis: i32): f64 {
  const quantile = shiftQuantiles === 0 ? sampleUniform() : <f64>load<f32>(shiftQuantiles + 8 * cell + 4 * axis);
  return wholePixels ? floor(quantile * (2 * floor(shift) + 1)) - floor(shift) : shift * (2 * quantile - 1);
}

/** Samples the cell's affine transform: a scale, then a shear along x, then a rotation, then a shift. */
function sampleTransform(cell: i32): void {
  const scaleX = scaleLow + (scaleHigh - scaleLow) * sampleUniform();
  const scaleY = scaleLow + (scaleHigh - scaleLow) * sampleUniform();
  const angle = sampleSymmetric(rotation);
  const sine = Math.sin(angle);
  const cosine = Math.cos(angle);
  const shearTangent = Math.tan(sampleSymmetric(shear));
  xx = scaleX * cosine;
  yx = scaleX * sine;
  xy = scaleY * (cosine * shearTangent - sine);
  yy = scaleY * (sine * shearTangent + cosine);
  centerX = load<f64>(cells + 24 * cell);
  centerY = load<f64>(cells + 24 * cell, 8);
  newCenterX = centerX + sampleShift(cell, 0);
  newCenterY = centerY + sampleShift(cell, 1);
}

function scaleTransform(factor: f64): void {
  xx *= factor;
  xy *= factor;
  yx *= factor;
  yy *= factor;
}

/**
 * Applies the warp and the morphological opening to all patches of `cell`. Returns false if the opening removed every
 * pixel, and always returns true if `radius` is 0.
 */
function warpCell(records: usize, cell: i32, depthKey: u32, radius: i32): bool {
  let hasPixels = false;
  for (let index = load<i32>(firstPatch + 4 * cell); index < load<i32>(firstPatch + 4 * cell, 4); index++) {
    const patch = records + PATCH_BYTES * index;
    store<u32>(patch, depthKey, DEPTH_KEY_OFFSET);
    computeWarpedBounds(patch);
    const source = sourceRows + 8 * load<u32>(patch, SOURCE_ROW_OFFSET);
    packCorners(source, load<i32>(patch, PATCH_WIDTH_OFFSET), load<i32>(patch, PATCH_HEIGHT_OFFSET), corners);
    const height = load<i32>(patch, WARPED_HEIGHT_OFFSET);
    for (let block = 0; block < countBlocks(load<i32>(patch, WARPED_WIDTH_OFFSET)); block++) {
      const rows = warpedRows + 8 * (load<u32>(patch, WARPED_ROW_OFFSET) + block * height);
      warpBlock(patch, block * BLOCK_STRIDE, rows);
      if (openBitmap(rows, height, radius)) hasPixels = true;
    }
  }
  return hasPixels;
}

/**
 * Stores the bounding box of the warped patch in the record at `patch`. Interpolated values fall below `threshold` at a
 * distance of `1 - threshold` pixels beyond the patch's outermost pixels.
 */
function computeWarpedBounds(patch: usize): void {
  const halfWidth = 0.5 * (load<i32>(patch, PATCH_WIDTH_OFFSET) - 1);
  const halfHeight = 0.5 * (load<i32>(patch, PATCH_HEIGHT_OFFSET) - 1);
  const offsetX = load<i32>(patch, PATCH_X_OFFSET) + halfWidth - centerX;
  const offsetY = load<i32>(patch, PATCH_Y_OFFSET) + halfHeight - centerY;
  const x = newCenterX + xx * offsetX + xy * offsetY;
  const y = newCenterY + yx * offsetX + yy * offsetY;
  const extentX = abs(xx) * (halfWidth + 1 - threshold) + abs(xy) * (halfHeight + 1 - threshold);
  const extentY = abs(yx) * (halfWidth + 1 - threshold) + abs(yy) * (halfHeight + 1 - threshold);
  store<i32>(patch, <i32>ceil(x - extentX), WARPED_X_OFFSET);
  store<i32>(patch, <i32>ceil(y - extentY), WARPED_Y_OFFSET);
  store<i32>(patch, <i32>(floor(x + extentX) - ceil(x - extentX) + 1), WARPED_WIDTH_OFFSET);
  store<i32>(patch, <i32>(floor(y + extentY) - ceil(y - extentY) + 1), WARPED_HEIGHT_OFFSET);
}

/** Returns the fixed-point lanes `first`, `first + step`, `first + 2 * step` and `first + 3 * step`. */
function createRamp(first: f64, step: f64): v128 {
  return i32x4.add(i32x4.splat(toFixedPoint(first)), i32x4.mul(i32x4.splat(toFixedPoint(step)), i32x4(0, 1, 2, 3)));
}

/** Warps one block by inverse mapping: each output pixel is mapped to source coordinates (u, v) and sampled there. */
function warpBlock(patch: usize, firstColumn: i32, rows: usize): void {
  const inverseDeterminant = 1 / (xx * yy - xy * yx);
  const x = load<i32>(patch, WARPED_X_OFFSET) + firstColumn - newCenterX;
  const y = load<i32>(patch, WARPED_Y_OFFSET) - newCenterY;
  let topU = inline.always(
    createRamp(
      (yy * x - xy * y) * inverseDeterminant + centerX - load<i32>(patch, PATCH_X_OFFSET) + 1,
      yy * inverseDeterminant,
    ),
  );
  let topV = inline.always(
    createRamp(
      (xx * y - yx * x) * inverseDeterminant + centerY - load<i32>(patch, PATCH_Y_OFFSET) + 1,
      -yx * inverseDeterminant,
    ),
  );
  const uRowStep = i32x4.splat(toFixedPoint(-xy * inverseDeterminant));
  const vRowStep = i32x4.splat(toFixedPoint(xx * inverseDeterminant));
  const lastU = i32x4.splat(load<i32>(patch, PATCH_WIDTH_OFFSET) + 1);
  const lastV = i32x4.splat(load<i32>(patch, PATCH_HEIGHT_OFFSET) + 1);
  const thresholds = i32x4.splat(<i32>(threshold * FULL_WEIGHT * FULL_WEIGHT));
  const fullWeights = i32x4.splat(fullWeight);
  const width = min(load<i32>(patch, WARPED_WIDTH_OFFSET) - firstColumn, 64);
  const end = rows + 8 * load<i32>(patch, WARPED_HEIGHT_OFFSET);
  const packed = corners;
  for (let row = rows; row < end; row += 8) store<u64>(row, 0);
  for (let column = 0; column < width; column += 4) {
    for (let row = rows, u = topU, v = topV; row < end; row += 8) {
      const codes = inline.always(gatherCorners(packed, u, v, lastU, lastV));
      const insideBits = i32x4.bitmask(
        i32x4.gt_s(inline.always(interpolateBilinear(codes, u, v, fullWeights)), thresholds),
      );
      store<u64>(row, load<u64>(row) | ((<u64>insideBits) << column));
      u = i32x4.add(u, uRowStep);
      v = i32x4.add(v, vRowStep);
    }
    topU = i32x4.add(topU, i32x4.splat(toFixedPoint(4 * yy * inverseDeterminant)));
    topV = i32x4.add(topV, i32x4.splat(toFixedPoint(-4 * yx * inverseDeterminant)));
  }
}
