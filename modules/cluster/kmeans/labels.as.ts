import { prefetchRange } from "../../numerics/prefetch.as";
import {
  computeSquaredDistance,
  getCenterAddress,
  getGridMargin,
  getGridScale,
  getRowAddress,
  KEY_STRIDE,
  layout,
  TILE_LIMIT,
  writeCenterKeys,
} from "./layout.as";

/**
 * A row's nearest and second-nearest centers, and its Hamerly bounds. `gapToSecond` and `gapToOthers` are lower bounds
 * on how much farther the second center and the other centers are than the nearest, in grid units.
 */
class RowState {
  label: u32;
  secondLabel: u32;
  gapToSecond: f32;
  gapToOthers: f32;
}

export function getRowState(row: usize): RowState {
  return changetype<RowState>(layout.states + row * offsetof<RowState>());
}

/**
 * Updates the bounds, lists the rows whose label may have changed, and returns their count. As in Hamerly's algorithm,
 * a center that moves by s changes a distance by at most s. The second-nearest center has a separate bound, so that the
 * movement of other centers does not reduce the smallest gap.
 */
export function findRowsToReassign(first: usize, end: usize, maxShift: f32): usize {
  const shifts = layout.shifts;
  const states = layout.states;
  let next = layout.list;
  let row = first;
  do {
    const state = changetype<RowState>(states + row * offsetof<RowState>());
    const assignedShift = load<f32>(shifts + state.label * 4);
    const secondBound = state.gapToSecond - assignedShift - load<f32>(shifts + state.secondLabel * 4);
    const othersBound = state.gapToOthers - assignedShift - maxShift;
    state.gapToSecond = secondBound;
    state.gapToOthers = othersBound;
    store<u32>(next, row);
    next += (usize(secondBound <= 0) | usize(othersBound <= 0)) * 4;
  } while (++row < end);
  return (next - layout.list) / 4;
}

function decodeDistances(taggedKeys: v128): v128 {
  const squares = f32x4.add(f32x4.add(taggedKeys, taggedKeys), f32x4.splat(f32(TILE_LIMIT * 2 + 1)));
  return f32x4.sqrt(f32x4.pmax(squares, f32x4.splat(0)));
}

/**
 * Overwrites the first four keys of four rows with the fields of their `RowState`. Keys are converted to floats whose
 * low `tagBits` bits contain the center index, so min and max operations suffice to find the three nearest centers.
 * `maxError` must include the precision lost to the tag.
 */
export function rankCentersForFourRows(keys: usize, clusterCount: usize, tagBits: u32, maxError: f32): void {
  const tagMask = i32x4.splat((1 << tagBits) - 1);
  const one = i32x4.splat(1);
  let best = f32x4.splat(2 ** 100);
  let second = best;
  let third = second;
  let center = i32x4.splat(0);
  let address = keys;
  do {
    const tagged = v128.or(v128.andnot(f32x4.convert_i32x4_s(v128.load(address)), tagMask), center);
    third = i32x4.min_s(third, i32x4.max_s(second, tagged));
    second = i32x4.min_s(second, i32x4.max_s(best, tagged));
    best = i32x4.min_s(best, tagged);
    center = i32x4.add(center, one);
    address += KEY_STRIDE;
  } while (address < keys + clusterCount * KEY_STRIDE);
  const upperBound = f32x4.add(decodeDistances(best), f32x4.splat(2 * maxError));
  v128.store(keys, v128.and(best, tagMask));
  v128.store(keys, v128.and(second, tagMask), KEY_STRIDE);
  v128.store(keys, f32x4.sub(decodeDistances(second), upperBound), 2 * KEY_STRIDE);
  v128.store(keys, f32x4.sub(decodeDistances(third), upperBound), 3 * KEY_STRIDE);
}

/**
 * Ranks the two nearest centers of `row` in double precision, when they are indistinguishable on the grid. Ties resolve
 * to the lower label.
 */
function rankTwoCentersExactly(row: usize): void {
  const state = getRowState(row);
  const low = min(state.label, state.secondLabel);
  const high = max(state.label, state.secondLabel);
  const squaredToLow = computeSquaredDistance(getRowAddress(row), getCenterAddress(low));
  const squaredToHigh = computeSquaredDistance(getRowAddress(row), getCenterAddress(high));
  state.label = squaredToLow <= squaredToHigh ? low : high;
  state.secondLabel = squaredToLow <= squaredToHigh ? high : low;
  state.gapToSecond = f32(abs(sqrt(squaredToHigh) - sqrt(squaredToLow)) * getGridScale());
}

/** Ranks all centers in double precision, when three or more are indistinguishable on the grid. */
export function rankCentersExactly(row: usize, clusterCount: usize): void {
  const state = getRowState(row);
  let best = f64.MAX_VALUE;
  let second = best;
  let third = best;
  for (let center: usize = 0; center < clusterCount; center++) {
    const squared = computeSquaredDistance(getRowAddress(row), getCenterAddress(center));
    if (squared >= third) continue;
    if (squared < second) state.secondLabel = squared < best ? state.label : u32(center);
    if (squared < best) state.label = u32(center);
    third = max(second, squared);
    second = min(second, max(best, squared));
    best = min(best, squared);
  }
  state.gapToSecond = f32((sqrt(second) - sqrt(best)) * getGridScale());
  state.gapToOthers = f32((sqrt(third) - sqrt(best)) * getGridScale());
}

/** Loads the values of the rows that will be ranked in double precision, so that their cache misses overlap. */
function prefetchAmbiguousRows(list: usize, count: usize): void {
  const rowBytes = layout.columns * 8;
  for (let start: usize = 0; start < count; start += 32) {
    let bits: u32 = 0;
    for (let slot: usize = 0; slot < 32; slot += 4)
      bits |= u32(i32x4.bitmask(v128.load(layout.keys + (start + slot) * 4, 2 * KEY_STRIDE))) << u32(slot);
    for (bits &= u32.MAX_VALUE >> u32(32 - min(32, count - start)); bits !== 0; bits &= bits - 1) {
      const values = getRowAddress(load<usize>(list + (start + ctz(bits)) * 4));
      inline.always(prefetchRange(values, rowBytes));
    }
  }
}

/**
 * Labels the `count` rows in `list`, and returns the number of changed labels. The changed rows are compacted to the
 * start of `list`, and their previous labels to the start of `layout.keys`.
 */
export function labelBatch(list: usize, count: usize, clusterCount: usize): usize {
  const keys = layout.keys;
  writeCenterKeys(layout.listPanels, 0, count, clusterCount);
  const tagBits = 32 - clz(u32(clusterCount));
  // A key determines a distance to within 1, and a distance of up to 2^16 retains 24 - `tagBits` bits.
  const maxError = f32(getGridMargin()) + 1 + f32(1 << tagBits) / 128;
  for (let slot: usize = 0; slot < count; slot += 4)
    rankCentersForFourRows(keys + slot * 4, clusterCount, tagBits, maxError);
  prefetchAmbiguousRows(list, count);
  let changedCount: usize = 0;
  for (let offset: usize = 0; offset < count * 4; offset += 4) {
    const row = load<usize>(list + offset);
    const state = getRowState(row);
    const previousLabel = state.label;
    state.label = load<u32>(keys + offset);
    state.secondLabel = load<u32>(keys + offset, KEY_STRIDE);
    state.gapToSecond = load<f32>(keys + offset, 2 * KEY_STRIDE);
    state.gapToOthers = load<f32>(keys + offset, 3 * KEY_STRIDE);
    if (state.gapToOthers <= 0) rankCentersExactly(row, clusterCount);
    else if (state.gapToSecond <= 0) rankTwoCentersExactly(row);
    store<usize>(list + changedCount * 4, row);
    store<u32>(keys + changedCount * 4, previousLabel);
    changedCount += usize(state.label !== previousLabel);
  }
  return changedCount;
}
