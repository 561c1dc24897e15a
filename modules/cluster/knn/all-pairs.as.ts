// Computes each distance between two groups of points once, and updates the candidate lists of both groups. In this
// file, the index of a query equals its position.
import { dot, fillTile, findMutualHits, PANEL_SIZE, TILE_SIZE } from "../../numerics/tile.as";
import { compactList, getQuery, initializeQuery, REJECT_ALL_LIMIT } from "./candidate-list.as";
import { getPointAddress, layout, loadPositions } from "./layout.as";
import {
  ACCEPTED_COUNTER_INDEX,
  COMPARED_COUNTER_INDEX,
  FALSE_POSITIVE_COUNTER_INDEX,
  incrementCounter,
  SLICE_SIZE,
} from "./scan.as";

/**
 * Slice size for comparing a group with itself. That comparison runs first, while the limits decrease rapidly and would
 * become stale in a longer slice.
 */
const SELF_SLICE_SIZE: usize = 32;

function getSlotLimitAddress(slot: usize): usize {
  return layout.limits + (TILE_SIZE + slot) * 4;
}

/** Appends a candidate to the list of query `queryIndex`, and returns that query's updated limit. */
function addCandidate(queryIndex: usize, position: usize, key: i32): i32 {
  const query = getQuery(queryIndex);
  store<i32>(query.list + query.count * 4, key);
  store<u32>(query.list + (layout.listCapacity + query.count) * 4, position);
  if (++query.count >= query.trimThreshold) compactList(query);
  return query.limit;
}

/**
 * Computes each hit's key on all coordinates. Each point of the pair receives the other as a candidate if the key is
 * within its own limit.
 */
export function checkMutualHits(tileFirst: usize, tileEnd: usize, otherFirst: usize, endSlot: usize, end: usize): void {
  const bytes = layout.pointBytes;
  const points = layout.points;
  const halfNorms = layout.halfNorms;
  const limits = layout.limits;
  let acceptedCount: usize = 0;
  let hit = layout.hits;
  do {
    // The remaining pairs of a hit are appended to the queue, as in scan.as.ts.
    const pairMask: usize = load<u32>(hit, 4);
    const remainingPairs = pairMask & (pairMask - 1);
    store<u32>(end, load<u32>(hit));
    store<u32>(end, remainingPairs, 4);
    end += usize(remainingPairs !== 0) * 8;

    const lane = ctz(pairMask) / PANEL_SIZE;
    const slot = load<u32>(hit) + (ctz(pairMask) % PANEL_SIZE);
    hit += 8;
    const tilePosition = tileFirst + lane;
    if (slot >= endSlot || tilePosition >= tileEnd) continue;
    const otherPosition = otherFirst + slot;
    const product = inline.always(dot(points + tilePosition * bytes, points + otherPosition * bytes, bytes));
    const key = load<i32>(halfNorms + tilePosition * 4) + load<i32>(halfNorms + otherPosition * 4) - product;
    const tileLimit = limits + lane * 4;
    const otherLimit = limits + (TILE_SIZE + slot) * 4;
    if (key > max(load<i32>(tileLimit), load<i32>(otherLimit))) continue;
    acceptedCount++;
    if (key <= load<i32>(tileLimit)) store<i32>(tileLimit, addCandidate(tilePosition, otherPosition, key));
    if (key <= load<i32>(otherLimit)) store<i32>(otherLimit, addCandidate(otherPosition, tilePosition, key));
  } while (hit < end);
  incrementCounter(ACCEPTED_COUNTER_INDEX, acceptedCount);
  incrementCounter(FALSE_POSITIVE_COUNTER_INDEX, (end - layout.hits) / 8 - acceptedCount);
}

export function initializeQueries(first: usize, end: usize): void {
  for (let position = first; position < end; position++) {
    initializeQuery(position, position);
    if (!getQuery(position).isActive) getQuery(position).limit = REJECT_ALL_LIMIT;
  }
}

function loadTile(first: usize, end: usize, quadCount: usize): void {
  const point = getPointAddress(first);
  const bytes = layout.pointBytes;
  fillTile(layout.tile, point, point + bytes, point + bytes * 2, point + bytes * 3, i32x4.splat(0), quadCount);
  for (let lane: usize = 0; lane < TILE_SIZE; lane++) {
    store<i32>(layout.limits + lane * 4, first + lane < end ? getQuery(first + lane).limit : REJECT_ALL_LIMIT);
  }
}

/** Compares two groups. Within one group each pair occurs twice, so only the tile's queries receive candidates. */
export function compareGroupPair(first: usize, end: usize, otherFirst: usize, otherEnd: usize, quadCount: usize): void {
  const count = otherEnd - otherFirst;
  const isSameGroup = first === otherFirst;
  const sliceSize = isSameGroup ? SELF_SLICE_SIZE : SLICE_SIZE;
  loadPositions(otherFirst, otherEnd, quadCount);
  for (let slot: usize = 0; slot < count + PANEL_SIZE; slot++) {
    store<i32>(
      getSlotLimitAddress(slot),
      isSameGroup || slot >= count ? REJECT_ALL_LIMIT : getQuery(otherFirst + slot).limit,
    );
  }
  for (let tileFirst = first; tileFirst < end; tileFirst += TILE_SIZE) {
    loadTile(tileFirst, end, quadCount);
    for (let sliceStart: usize = 0; sliceStart < count; sliceStart += sliceSize) {
      const sliceEnd = min(sliceStart + sliceSize, count);
      const hitsEnd = findMutualHits(
        layout.tile,
        layout.panels,
        sliceStart,
        sliceEnd,
        quadCount,
        layout.hits,
        layout.limits,
      );
      if (hitsEnd > layout.hits) checkMutualHits(tileFirst, end, otherFirst, sliceEnd, hitsEnd);
    }
  }
  incrementCounter(COMPARED_COUNTER_INDEX, count * (end - first));
}
