// Prunes candidates by projection. For a query group with center A and a candidate group with center B, the depth of a
// point x is key(x, A) - key(x, B), which is a constant plus x·(B - A). The depths of two points therefore differ by at
// most their distance times the separation of the centers. A query needs only the candidates up to some depth, and most
// queries need few or none.
import { dot } from "../../numerics/tile.as";
import { getListedQuery, getQuery } from "./candidate-list.as";
import { getCenterAddress, getMaxLane, getPointAddress, layout } from "./layout.as";

const BIN_COUNT: u32 = 64;

/**
 * Writes to `layout.bins` key(point, `center`) - key(point, the point's own center) for each position in [`first`,
 * `end`), and returns the maximum. The difference is the depth of a candidate, and the negated depth of a query.
 */
export function computeKeyDifferences(first: usize, end: usize, center: usize): i32 {
  const bytes = layout.pointBytes;
  const target = getCenterAddress(center);
  const halfNorm = i32x4.splat(dot(target, target, bytes) >> 1);
  let maxDifferences = i32x4.splat(0);
  let position = first;
  do {
    let a = i32x4.splat(0);
    let b = a;
    let c = a;
    let d = a;
    let centerAddress = target;
    let point = getPointAddress(position);
    do {
      const values = v128.load(centerAddress);
      a = i32x4.add(a, i32x4.dot_i16x8_s(values, v128.load(point)));
      b = i32x4.add(b, i32x4.dot_i16x8_s(values, v128.load(point + bytes)));
      c = i32x4.add(c, i32x4.dot_i16x8_s(values, v128.load(point + bytes * 2)));
      d = i32x4.add(d, i32x4.dot_i16x8_s(values, v128.load(point + bytes * 3)));
      centerAddress += 16;
      point += 16;
    } while (centerAddress !== target + bytes);
    const products = addAdjacentLanes(addAdjacentLanes(a, b), addAdjacentLanes(c, d));
    const keys = i32x4.sub(i32x4.add(halfNorm, v128.load(layout.halfNorms + position * 4)), products);
    const differences = i32x4.sub(keys, v128.load(layout.centerKeys + position * 4));
    v128.store(layout.bins + (position - first) * 4, differences);
    maxDifferences = i32x4.max_s(maxDifferences, differences);
    position += 4;
  } while (position < end);
  return getMaxLane(maxDifferences);
}

function addAdjacentLanes(a: v128, b: v128): v128 {
  return i32x4.add(i32x4.shuffle(a, b, 0, 2, 4, 6), i32x4.shuffle(a, b, 1, 3, 5, 7));
}

/**
 * Writes to `layout.unprunedQueries` the active queries whose radius extends to `minDepth`, and to `layout.depthRanges`
 * the depth by which each radius exceeds `minDepth`. Returns the number of those queries.
 */
export function findUnprunedQueries(first: usize, end: usize, center: usize, minDepth: f64, separation: f64): usize {
  computeKeyDifferences(first, end, center);
  const differences = layout.bins;
  const unprunedQueries = layout.unprunedQueries;
  const depthRanges = layout.depthRanges;
  let count: usize = 0;
  let index: usize = 0;
  do {
    const query = getQuery(index);
    const depthRange = query.radius * separation - f64(load<i32>(differences + index * 4)) - minDepth;
    store<usize>(unprunedQueries + count * 4, changetype<usize>(query));
    store<u32>(depthRanges + count * 4, roundToUint32(depthRange));
    count += usize(depthRange >= 0) & usize(query.isActive);
  } while (++index < end - first);
  return count;
}

/** Rounds `value` to a u32, saturating at the maximum. Adding 2^52 stores the integer in the low mantissa bits. */
function roundToUint32(value: f64): u32 {
  const capped = f64x2.pmin(f64x2.splat(value), f64x2.splat(u32.MAX_VALUE));
  return i32x4.extract_lane(f64x2.add(capped, f64x2.splat(2 ** 52)), 0);
}

/** Replaces each depth with its bin's byte offset, and writes each bin's start index in sorted order to `starts`. */
function assignBins(depths: usize, count: usize, minDepth: i32, shift: i32, starts: usize): void {
  const end = depths + count * 4;
  for (let address = depths; address < end; address += 16) {
    const bins = i32x4.shr_u(i32x4.sub(v128.load(address), i32x4.splat(minDepth)), shift);
    v128.store(address, i32x4.shl(i32x4.min_u(bins, i32x4.splat(BIN_COUNT - 1)), 2));
  }
  for (let offset: usize = 0; offset < BIN_COUNT * 4; offset += 16) v128.store(starts + offset, i32x4.splat(0));
  for (let address = depths; address < end; address += 4)
    store<u32>(starts + load<u32>(address), load<u32>(starts + load<u32>(address)) + 1);
  for (let address = starts, start: u32 = 0; address < starts + BIN_COUNT * 4; address += 4) {
    const size = load<u32>(address);
    store<u32>(address, start);
    start += size;
  }
}

function claimSlot(cursor: usize): usize {
  const slot = load<u32>(cursor);
  store<u32>(cursor, slot + 1);
  return slot;
}

/** Counting-sorts a group's points and the unpruned queries by depth, and sets each query's `candidateCount`. */
export function sortByDepth(queryCount: usize, first: usize, end: usize, center: usize, minDepth: i32): void {
  const range = u32(computeKeyDifferences(first, end, center) - minDepth);
  const shift = i32(clz(BIN_COUNT - 1) - clz(range | (BIN_COUNT - 1)));
  const bins = layout.bins;
  const candidates = layout.candidates;
  const ends = layout.buckets;
  assignBins(bins, end - first, minDepth, shift, ends);
  for (let position = first, binAddress = bins; position < end; position++, binAddress += 4) {
    store<u32>(candidates + claimSlot(ends + load<u32>(binAddress)) * 4, position);
  }
  const starts = ends + BIN_COUNT * 4;
  assignBins(layout.depthRanges, queryCount, 0, shift, starts);
  for (let index: usize = 0; index < queryCount; index++) {
    const bin = load<u32>(layout.depthRanges + index * 4);
    const query = getListedQuery(layout.unprunedQueries, index);
    query.candidateCount = load<u32>(ends + bin);
    store<usize>(layout.sortedQueries + claimSlot(starts + bin) * 4, changetype<usize>(query));
  }
}
