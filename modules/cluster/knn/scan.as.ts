// Scans candidates for a tile of queries. If many candidates are within the radius, computing every key is fastest. If
// few are, a filter on the leading coordinates rejects most pairs, and the rest are checked individually.
import { dot, fillTile, findHits, PANEL_SIZE, TILE_SIZE } from "../../numerics/tile.as";
import { appendCandidates, compactList, getListedQuery } from "./candidate-list.as";
import { compareCandidates, getLaneKeysAddress, layout } from "./layout.as";

/** Number of candidates scanned between checks of the list lengths. It must match `SLICE_SIZE` in sizes.ts. */
export const SLICE_SIZE: usize = 256;

export function incrementCounter(counter: usize, amount: usize): void {
  store<f64>(layout.filterCounters + counter * 8, load<f64>(layout.filterCounters + counter * 8) + f64(i32(amount)));
}
export const COMPARED_COUNTER_INDEX: usize = 0;
export const ACCEPTED_COUNTER_INDEX: usize = 1;
export const FALSE_POSITIVE_COUNTER_INDEX: usize = 2;

/** Computes each hit's key on all coordinates, and appends the candidates that are within the query's limit. */
export function checkHits(queries: usize, end: usize, endSlot: usize): void {
  const bytes = layout.pointBytes;
  const positionsOffset = layout.listCapacity * 4;
  const candidates = layout.candidates;
  const halfNorms = layout.halfNorms;
  const points = layout.points;
  let falsePositiveCount: usize = 0;
  let hit = layout.hits;
  do {
    // The remaining pairs of a hit are appended to the queue, which avoids an unpredictable branch.
    const panel: usize = load<u32>(hit);
    const pairMask: usize = load<u32>(hit, 4);
    const remainingPairs = pairMask & (pairMask - 1);
    store<u32>(end, panel);
    store<u32>(end, remainingPairs, 4);
    end += usize(remainingPairs !== 0) * 8;

    const query = getListedQuery(queries, ctz(pairMask) / PANEL_SIZE);
    const slot = panel + (ctz(pairMask) % PANEL_SIZE);
    const position: usize = load<u32>(candidates + slot * 4);
    const point = query.point;
    const product = inline.always(dot(point, points + position * bytes, bytes));
    const key = query.halfNorm + load<i32>(halfNorms + position * 4) - product;
    const count = query.count;
    const isFalsePositive = usize(key > query.limit) | usize(slot >= endSlot);
    store<i32>(query.list + count * 4, key);
    store<u32>(query.list + count * 4 + positionsOffset, position);
    query.count = count + 1 - isFalsePositive;
    falsePositiveCount += isFalsePositive;
    hit += 8;
  } while (hit < end);
  incrementCounter(FALSE_POSITIVE_COUNTER_INDEX, falsePositiveCount);
  incrementCounter(ACCEPTED_COUNTER_INDEX, (end - layout.hits) / 8 - falsePositiveCount);
}

function loadQueries(queries: usize, limits: v128, quadCount: usize): void {
  const a = getListedQuery(queries, 0).point;
  const b = getListedQuery(queries, 1).point;
  fillTile(layout.tile, a, b, getListedQuery(queries, 2).point, getListedQuery(queries, 3).point, limits, quadCount);
}

function scanFiltered(queries: usize, first: usize, end: usize, quadCount: usize): void {
  const low = i32x4.replace_lane(i32x4.splat(getListedQuery(queries, 0).limit), 1, getListedQuery(queries, 1).limit);
  const high = i32x4.replace_lane(i32x4.splat(getListedQuery(queries, 2).limit), 1, getListedQuery(queries, 3).limit);
  loadQueries(queries, i64x2.shuffle(low, high, 0, 2), quadCount);
  const hitsEnd = findHits(layout.tile, layout.panels, first, end, quadCount, layout.hits);
  if (hitsEnd > layout.hits) checkHits(queries, hitsEnd, end);
}

function scanUnfiltered(queries: usize, first: usize, end: usize): void {
  loadQueries(queries, i32x4.splat(0), layout.quadCount);
  compareCandidates(first, end);
  let acceptedCount: usize = 0;
  for (let lane: usize = 0; lane < TILE_SIZE; lane++) {
    acceptedCount += appendCandidates(
      getListedQuery(queries, lane),
      getLaneKeysAddress(lane),
      layout.candidates + first * 4,
      end - first,
    );
  }
  incrementCounter(ACCEPTED_COUNTER_INDEX, acceptedCount);
}

/**
 * Scans the first `count` candidates for the four `queries`. If `quadCount` is less than `layout.quadCount`, pairs are
 * first filtered on the leading `quadCount` quads.
 */
export function scanTile(queries: usize, count: usize, quadCount: usize): void {
  for (let first: usize = 0; first < count; first += SLICE_SIZE) {
    const end = min(first + SLICE_SIZE, count);
    if (quadCount < layout.quadCount) scanFiltered(queries, first, end, quadCount);
    else scanUnfiltered(queries, first, end);
    for (let lane: usize = 0; lane < TILE_SIZE; lane++) {
      const query = getListedQuery(queries, lane);
      if (query.count >= query.trimThreshold) compactList(query);
    }
  }
  incrementCounter(COMPARED_COUNTER_INDEX, count * TILE_SIZE);
}
