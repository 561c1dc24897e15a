import { dot, TILE_SIZE } from "../../numerics/tile.as";
import { compareGroupPair, initializeQueries } from "./all-pairs.as";
import {
  getListedQuery,
  getQuery,
  initializePaddingQuery,
  initializeQuery,
  rankCandidates,
  trimCandidatesByKey,
  writeShuffleTable,
} from "./candidate-list.as";
import { findUnprunedQueries, sortByDepth } from "./depths.as";
import { getSortedRanksAddress, rankByExactDistance } from "./exact.as";
import { getCenterAddress, getRowIndex, layout, loadCandidates, setLayout } from "./layout.as";
import { scanTile } from "./scan.as";
import { getRankEntry, RANK_ENTRY_BYTES } from "./sort.as";

// Exporting these functions prevents inlining, so each has its own register allocation and is optimized once hot.
export { prefetchSink } from "../../numerics/prefetch.as";
export { fillPanels, findHits, findMutualHits, writeKeys } from "../../numerics/tile.as";
export { checkMutualHits } from "./all-pairs.as";
export { appendCandidates, compactList, trimCandidatesByKey } from "./candidate-list.as";
export { computeKeyDifferences, findUnprunedQueries, sortByDepth } from "./depths.as";
export { computeFourSquaredDistances, rankByExactDistance } from "./exact.as";
export { checkHits, scanTile } from "./scan.as";
export { sortRanks } from "./sort.as";

export function attachLayout(address: usize): void {
  setLayout(address);
  writeShuffleTable();
}

export function initializeGroup(first: usize, end: usize): void {
  for (let position = first; position < end; position++) initializeQuery(position - first, position);
  initializePaddingQuery(end - first);
}

export function computeSquaredSeparation(center: usize, other: usize): f64 {
  const a = getCenterAddress(center);
  const b = getCenterAddress(other);
  const bytes = layout.pointBytes;
  return f64(dot(a, a, bytes)) + f64(dot(b, b, bytes)) - 2 * f64(dot(a, b, bytes));
}

export function getMaxRadius(queryCount: usize): f64 {
  let maxRadius: f64 = 0;
  for (let index: usize = 0; index < queryCount; index++) {
    const query = getQuery(index);
    if (query.isActive && query.radius > maxRadius) maxRadius = query.radius;
  }
  return maxRadius;
}

/**
 * Scans positions [`otherFirst`, `otherEnd`) for the unpruned queries at positions [`first`, `end`), and returns the
 * number of pairs compared.
 */
export function scanGroup(
  first: usize,
  end: usize,
  center: usize,
  otherFirst: usize,
  otherEnd: usize,
  otherCenter: usize,
  minDepth: i32,
  separation: f64,
  quadCount: usize,
): f64 {
  const count = findUnprunedQueries(first, end, otherCenter, minDepth, separation);
  if (count === 0) return 0;
  sortByDepth(count, otherFirst, otherEnd, center, minDepth);
  const sortedQueries = layout.sortedQueries;
  loadCandidates(getListedQuery(sortedQueries, count - 1).candidateCount, quadCount);
  // Tiles are formed from the deepest query backward, so the tile with padding queries has the fewest candidates.
  v128.store(sortedQueries - TILE_SIZE * 4, i32x4.splat(changetype<i32>(getQuery(end - first))));
  let pairCount: usize = 0;
  for (let tileEnd = sortedQueries + count * 4; tileEnd > sortedQueries; tileEnd -= TILE_SIZE * 4) {
    const tile = tileEnd - TILE_SIZE * 4;
    scanTile(tile, getListedQuery(tile, TILE_SIZE - 1).candidateCount, quadCount);
    pairCount += TILE_SIZE * getListedQuery(tile, TILE_SIZE - 1).candidateCount;
  }
  return f64(pairCount);
}

export function processGroupPair(first: usize, end: usize, otherFirst: usize, otherEnd: usize, quadCount: usize): void {
  if (first === otherFirst) initializeQueries(first, end);
  compareGroupPair(first, end, otherFirst, otherEnd, quadCount);
}

/** Writes the row indices and distances of the neighbors of `position`, excluding `position` itself. */
function writeNeighbors(position: usize, sorted: usize, rows: usize, distances: usize): void {
  const queryRow = getRowIndex(position);
  const bytes = (layout.neighborCount - 1) * 4;
  for (let rank = sorted, offset: usize = 0; offset < bytes; rank += RANK_ENTRY_BYTES) {
    store<u32>(rows + offset, getRankEntry(rank).row);
    store<f32>(distances + offset, f32(sqrt(getRankEntry(rank).squared)));
    offset += usize(getRankEntry(rank).row !== queryRow) * 4;
  }
}

/** Ranks the candidates of query `index` exactly, and writes its neighbors to `rows` and `distances`. */
export function finishQuery(index: usize, rows: usize, distances: usize): void {
  const query = getQuery(index);
  trimCandidatesByKey(query, 2);
  writeNeighbors(query.position, rankCandidates(query), rows, distances);
}

/**
 * Returns the position of the most recently ranked query's nearest unsettled neighbor in [`first`, `end`), or `end` if
 * there is none.
 */
export function findNearestUnsettled(first: usize, end: usize): usize {
  for (
    let rank = getSortedRanksAddress(), last = rank + layout.neighborCount * RANK_ENTRY_BYTES;
    rank < last;
    rank += RANK_ENTRY_BYTES
  ) {
    const position = getRankEntry(rank).position;
    if (position - first < end - first && load<u8>(layout.settled + getRankEntry(rank).row) === 0) return position;
  }
  return end;
}

/** Writes the neighbors of `position`, selected from the `count` candidate positions at the start of `layout.lists`. */
export function finishFromCandidates(position: usize, count: usize, rows: usize, distances: usize): void {
  writeNeighbors(position, rankByExactDistance(position, layout.lists, count, f64.MAX_VALUE), rows, distances);
}
