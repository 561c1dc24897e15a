import { dot, fillTile, TILE_SIZE } from "../../numerics/tile.as";
import {
  compareCandidates,
  computeKey,
  getCenterAddress,
  getLaneKeysAddress,
  getMaxLane,
  getPointAddress,
  getRowIndex,
  layout,
  loadPositions,
  setLayout,
} from "./layout.as";

export function attachLayout(address: usize): void {
  setLayout(address);
}

/** Copies the quantized rows listed in `order` to the positions `first` to `end`, and computes their half norms. */
export function gatherPoints(first: usize, end: usize): void {
  const bytes = layout.pointBytes;
  for (let position = first; position < end; position++) {
    const source = layout.quantized + getRowIndex(position) * bytes;
    const point = getPointAddress(position);
    for (let offset: usize = 0; offset < bytes; offset += 16) v128.store(point + offset, v128.load(source + offset));
    store<i32>(layout.halfNorms + position * 4, dot(source, source, bytes) >> 1);
  }
}

/**
 * Returns the address of the keys between the loaded positions and `center`. Successive calls must pass consecutive
 * values of `center`, starting at 0.
 */
function computeKeysToCenter(center: usize, count: usize): usize {
  if (center % TILE_SIZE === 0) {
    const point = getCenterAddress(center);
    const bytes = layout.pointBytes;
    fillTile(layout.tile, point, point + bytes, point + bytes * 2, point + bytes * 3, i32x4.splat(0), layout.quadCount);
    compareCandidates(0, count);
  }
  return getLaneKeysAddress(center % TILE_SIZE);
}

/** Writes to `labels` the index of the nearest center for each position in [`first`, `end`). */
export function assignToCenters(first: usize, end: usize, centerCount: usize, labels: usize): void {
  const bytes = (end - first) * 4;
  const minKeys = layout.bins;
  loadPositions(first, end, layout.quadCount);
  labels += first * 4;
  for (let offset: usize = 0; offset < bytes; offset += 16) v128.store(minKeys + offset, i32x4.splat(i32.MAX_VALUE));
  for (let center: usize = 0; center < centerCount; center++) {
    const keys = computeKeysToCenter(center, end - first);
    const label = i32x4.splat(i32(center));
    for (let offset: usize = 0; offset < bytes; offset += 16) {
      const key = v128.load(keys + offset);
      const best = v128.load(minKeys + offset);
      // Center indices increase, so the maximum selects the most recent label.
      v128.store(labels + offset, i32x4.max_s(v128.load(labels + offset), v128.and(label, i32x4.lt_s(key, best))));
      v128.store(minKeys + offset, i32x4.min_s(key, best));
    }
  }
}

/**
 * Moves each center to the mean of its points among the first `pointCount`. A center with no points stays. `sums` is
 * scratch space for `width` + 1 i64 values per center.
 */
export function updateCenters(
  pointCount: usize,
  points: usize,
  width: usize,
  labels: usize,
  centerCount: usize,
  sums: usize,
  centers: usize,
): void {
  const sumBytes = (width + 1) * 8;
  memory.fill(sums, 0, centerCount * sumBytes);
  for (let position: usize = 0; position < pointCount; position++) {
    let sum = sums + load<u32>(labels + position * 4) * sumBytes;
    for (const end = points + width * 2; points < end; points += 2, sum += 8)
      store<i64>(sum, load<i64>(sum) + i64(load<i16>(points)));
    store<i64>(sum, load<i64>(sum) + 1);
  }
  for (let center: usize = 0; center < centerCount; center++, sums += sumBytes, centers += width * 2) {
    const count = f64(load<i64>(sums + width * 8));
    for (let axis: usize = 0; count > 0 && axis < width; axis++)
      store<i16>(centers + axis * 2, i32(f64(load<i64>(sums + axis * 8)) / count));
  }
}

/**
 * Writes to `layout.centerKeys` the key between each point of a group and `groupCenter`, and to `output` the group's
 * minimum depth (see depths.as.ts) relative to each center.
 */
export function computeMinDepths(
  first: usize,
  end: usize,
  groupCenter: usize,
  centerCount: usize,
  output: usize,
): void {
  const centerKeys = layout.centerKeys + first * 4;
  const halfNorm = dot(getCenterAddress(groupCenter), getCenterAddress(groupCenter), layout.pointBytes) >> 1;
  for (let position = first; position < ((end + 3) & ~3); position++) {
    store<i32>(layout.centerKeys + position * 4, computeKey(position, getCenterAddress(groupCenter), halfNorm));
  }
  loadPositions(first, end, layout.quadCount);
  for (let center: usize = 0; center < centerCount; center++) {
    const keys = computeKeysToCenter(center, end - first);
    let maxDifferences = i32x4.splat(i32.MIN_VALUE);
    for (let offset: usize = 0; offset < (end - first) * 4; offset += 16) {
      maxDifferences = i32x4.max_s(maxDifferences, i32x4.sub(v128.load(centerKeys + offset), v128.load(keys + offset)));
    }
    store<i32>(output + center * 4, -getMaxLane(maxDifferences));
  }
}
