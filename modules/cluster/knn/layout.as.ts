// A point is a quantized row (see grid.ts), and a position is the index of a point in the current order.
import { dot, fillPanels, writeKeys } from "../../numerics/tile.as";

/** Sizes and addresses for one thread, documented in workspace.ts and sizes.ts. `writeLayout` uses this field order. */
export class Layout {
  margin: f64;
  scale: f64;

  columns: usize;
  quadCount: usize;
  pointBytes: usize;
  neighborCount: usize;
  listGrowth: usize;
  maxListCount: usize;
  listCapacity: usize;
  keysStride: usize;

  values: usize;
  settled: usize;
  quantized: usize;
  order: usize;
  points: usize;
  halfNorms: usize;
  centerKeys: usize;
  centers: usize;

  tile: usize;
  panels: usize;
  candidates: usize;
  tileKeys: usize;
  hits: usize;
  bins: usize;
  unprunedQueries: usize;
  depthRanges: usize;
  sortedQueries: usize;
  queries: usize;
  lists: usize;
  ranks: usize;
  buckets: usize;
  shuffles: usize;
  filterCounters: usize;
  limits: usize;
}

/** The current thread's layout. Each thread has its own kernel instance, and therefore its own globals. */
export let layout: Layout = changetype<Layout>(0);

export function setLayout(address: usize): void {
  layout = changetype<Layout>(address);
}

export function getPointAddress(position: usize): usize {
  return layout.points + position * layout.pointBytes;
}

export function getCenterAddress(center: usize): usize {
  return layout.centers + center * layout.pointBytes;
}

export function getRowIndex(position: usize): usize {
  return load<u32>(layout.order + position * 4);
}

/** Returns half of the squared norm of the point at `position`, rounded down. */
export function getHalfNorm(position: usize): i32 {
  return load<i32>(layout.halfNorms + position * 4);
}

export function computeKey(position: usize, point: usize, halfNorm: i32): i32 {
  return getHalfNorm(position) + halfNorm - dot(getPointAddress(position), point, layout.pointBytes);
}

export function getMaxLane(lanes: v128): i32 {
  const halves = i32x4.max_s(lanes, i32x4.shuffle(lanes, lanes, 2, 3, 2, 3));
  return max(i32x4.extract_lane(halves, 0), i32x4.extract_lane(halves, 1));
}

export function loadCandidates(count: usize, quadCount: usize): void {
  fillPanels(layout.panels, layout.candidates, count, layout.points, layout.pointBytes, quadCount);
}

export function loadPositions(first: usize, end: usize, quadCount: usize): void {
  for (let slot: usize = 0; slot < end - first; slot++) store<u32>(layout.candidates + slot * 4, first + slot);
  loadCandidates(end - first, quadCount);
}

/**
 * Writes the keys between the tile and the candidates in slots [`first`, `end`). `getLaneKeysAddress` returns the
 * address of each tile lane's keys.
 */
export function compareCandidates(first: usize, end: usize): void {
  writeKeys(layout.tile, layout.panels, first, end, layout.quadCount, layout.tileKeys, layout.keysStride);
}

export function getLaneKeysAddress(lane: usize): usize {
  return layout.tileKeys + lane * layout.keysStride;
}
