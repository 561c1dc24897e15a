// Each query has a list of the candidates that may be among its nearest neighbors, including the query itself.

import { sumInt32Lanes } from "../../numerics/tile.as";
import { rankByExactDistance } from "./exact.as";
import { computeKey, getHalfNorm, getMaxLane, getPointAddress, getRowIndex, layout } from "./layout.as";
import { getRankEntry, RANK_ENTRY_BYTES } from "./sort.as";

/** A limit above every key, and small enough that subtracting a key of -1 does not overflow. */
const NO_LIMIT: i32 = i32.MAX_VALUE - 1;

/** A limit below every key, so that the query accepts no candidate. */
export const REJECT_ALL_LIMIT: i32 = -2;

/** A radius that exceeds every distance on the grid. */
const UNBOUNDED_RADIUS: f64 = 65_536;

class Query {
  /** Upper bound on the grid distance of a neighbor. */
  radius: f64;
  /** Upper bound on the exact squared distance of a neighbor. */
  exactLimit: f64;
  /** `radius`, converted to a key. */
  limit: i32;
  halfNorm: i32;
  position: usize;
  point: usize;
  /** Address of the candidate list: an array of keys, followed by an array of positions with the same capacity. */
  list: usize;
  count: usize;
  /** Value of `count` at which the list is next compacted. */
  trimThreshold: usize;
  /** Number of the current group's candidates to scan, in order of increasing depth. */
  candidateCount: usize;
  isActive: bool;
}
const QUERY_BYTES: usize = 64;

export function getQuery(index: usize): Query {
  return changetype<Query>(layout.queries + index * QUERY_BYTES);
}

/** Returns the query at `index` in an array of query addresses. */
export function getListedQuery(queries: usize, index: usize): Query {
  return load<Query>(queries + index * 4);
}

export function initializeQuery(index: usize, position: usize): void {
  const query = getQuery(index);
  query.radius = UNBOUNDED_RADIUS;
  query.isActive = load<u8>(layout.settled + getRowIndex(position)) === 0;
  query.exactLimit = f64.MAX_VALUE;
  query.limit = NO_LIMIT;
  query.halfNorm = getHalfNorm(position);
  query.position = position;
  query.point = getPointAddress(position);
  query.list = layout.lists + index * layout.listCapacity * 8;
  query.count = 0;
  query.trimThreshold = layout.neighborCount + layout.listGrowth;
}

/** Initializes a query that accepts no candidate, as padding for a tile. */
export function initializePaddingQuery(index: usize): void {
  initializeQuery(index, 0);
  getQuery(index).limit = REJECT_ALL_LIMIT;
}

/** Writes, for each 4-bit lane mask, the byte shuffle that compacts the selected lanes to the front of a vector. */
export function writeShuffleTable(): void {
  for (let lanes: usize = 0; lanes < 16; lanes++) {
    for (
      let remainingLanes = lanes, address = layout.shuffles + lanes * 16;
      remainingLanes !== 0;
      remainingLanes &= remainingLanes - 1, address += 4
    ) {
      store<u32>(address, 0x03020100 + ctz(remainingLanes) * 0x04040404);
    }
  }
}

/**
 * Appends to the list of `query` the candidates whose keys are within `query.limit`, and returns their count. `keys`
 * and `positions` may overlap the end of that list.
 */
export function appendCandidates(query: Query, keys: usize, positions: usize, count: usize): usize {
  const bound = i32x4.splat(query.limit + 1);
  const shuffles = layout.shuffles;
  const positionsOffset = layout.listCapacity * 4;
  const start = query.list + query.count * 4;
  v128.store(keys + count * 4, bound);
  let end = start;
  let offset: usize = 0;
  do {
    const keyVector = v128.load(keys + offset);
    const lanes: usize = i32x4.bitmask(i32x4.lt_s(keyVector, bound));
    const shuffle = v128.load(shuffles + lanes * 16);
    v128.store(end + positionsOffset, i8x16.swizzle(v128.load(positions + offset), shuffle));
    v128.store(end, i8x16.swizzle(keyVector, shuffle));
    end += popcnt(lanes) * 4;
    offset += 16;
  } while (offset < count * 4);
  query.count += (end - start) / 4;
  return (end - start) / 4;
}

function reduceRadius(query: Query, radius: f64): void {
  query.radius = min(query.radius, radius);
  query.limit = i32(min((query.radius * query.radius) / 2, f64(NO_LIMIT)));
}

/**
 * Returns, by bisection, an upper bound on the `neighborCount` smallest keys. Barring ties, at most `maxSurplus` other
 * keys are within the bound.
 */
function findKeyBound(query: Query, maxSurplus: usize): i32 {
  const list = query.list;
  const end = list + query.count * 4;
  v128.store(end, i32x4.splat(-1));
  let maxKeys = i32x4.splat(0);
  for (let address = list; address < end; address += 16) maxKeys = i32x4.max_s(maxKeys, v128.load(address));
  let high = getMaxLane(maxKeys);
  for (let low = -1; high - low > 1;) {
    const middle = low + ((high - low) >> 1);
    let lanes = i32x4.splat(0);
    for (let address = list; address < end; address += 16)
      lanes = i32x4.sub(lanes, i32x4.gt_s(v128.load(address), i32x4.splat(middle)));
    const surplus = i32(query.count - layout.neighborCount) - inline.always(sumInt32Lanes(lanes));
    if (u32(surplus) <= maxSurplus) return middle;
    low = select(middle, low, surplus < 0);
    high = select(high, middle, surplus < 0);
  }
  return high;
}

/**
 * Reduces `query.radius` using only keys, and removes the candidates outside that radius. At least `neighborCount`
 * points have a grid distance within `distanceBound`, so their exact distances are within `distanceBound` + margin. Any
 * row that is at least as near therefore has a grid distance within `distanceBound` + 2 · margin.
 */
export function trimCandidatesByKey(query: Query, maxSurplus: usize): void {
  const distanceBound = sqrt(2 * f64(findKeyBound(query, maxSurplus)) + 2);
  reduceRadius(query, distanceBound + 2 * layout.margin);
  const count = query.count;
  query.count = 0;
  appendCandidates(query, query.list, query.list + layout.listCapacity * 4, count);
}

export function rankCandidates(query: Query): usize {
  return rankByExactDistance(query.position, query.list + layout.listCapacity * 4, query.count, query.exactLimit);
}

/** Compacts a full list by keys, or by exact distances if the keys distinguish too few candidates. */
export function compactList(query: Query): void {
  const neighborCount = layout.neighborCount;
  trimCandidatesByKey(query, neighborCount / 16 + 1);
  query.trimThreshold = min(query.count + layout.listGrowth, layout.maxListCount);
  if (query.count < layout.maxListCount - 4) return;
  const sorted = rankCandidates(query);
  for (let index: usize = 0; index < neighborCount; index++) {
    const position = getRankEntry(sorted + index * RANK_ENTRY_BYTES).position;
    store<i32>(query.list + index * 4, computeKey(position, query.point, query.halfNorm));
    store<u32>(query.list + (layout.listCapacity + index) * 4, position);
  }
  query.count = neighborCount;
  query.trimThreshold = neighborCount + layout.listGrowth;
  query.exactLimit = getRankEntry(sorted + (neighborCount - 1) * RANK_ENTRY_BYTES).squared;
  reduceRadius(query, sqrt(query.exactLimit) * layout.scale + layout.margin);
}
