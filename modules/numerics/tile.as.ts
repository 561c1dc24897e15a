// Computes distances between points on the 16-bit grid of distances.ts, in exact integer arithmetic. A key is half of a
// squared distance D², computed from half norms that were rounded down, so 2·key ≤ D² ≤ 2·key + 2. A quad is four
// consecutive coordinates. The inner loop compares a tile of four points with a panel of eight. Tiles and panels are
// stored as one line of per-point constants, followed by one line per pair of coordinates. A slot is the index of a
// point in an array of panels.

export const TILE_SIZE: usize = 4;
export const PANEL_SIZE: usize = 8;
const TILE_LINE_BYTES: usize = TILE_SIZE * 4;
const PANEL_LINE_BYTES: usize = PANEL_SIZE * 4;

export function getTileBytes(quadCount: usize): usize {
  return (quadCount * 2 + 1) * TILE_LINE_BYTES;
}

export function getPanelAddress(panels: usize, slot: usize, quadCount: usize): usize {
  return panels + (slot / PANEL_SIZE) * (quadCount * 2 + 1) * PANEL_LINE_BYTES;
}

function addDotProduct(sum: v128, a: v128, b: v128): v128 {
  return i32x4.add(sum, i32x4.dot_i16x8_s(a, b));
}

export function sumInt32Lanes(lanes: v128): i32 {
  const halves = i32x4.add(lanes, i32x4.shuffle(lanes, lanes, 2, 3, 2, 3));
  return i32x4.extract_lane(i32x4.add(halves, i32x4.shuffle(halves, halves, 1, 1, 1, 1)), 0);
}

export function dot(a: usize, b: usize, pointBytes: usize): i32 {
  let sum = i32x4.dot_i16x8_s(v128.load(a), v128.load(b));
  for (let offset: usize = 16; offset < pointBytes; offset += 16) {
    sum = i32x4.add(sum, i32x4.dot_i16x8_s(v128.load(a + offset), v128.load(b + offset)));
  }
  return inline.always(sumInt32Lanes(sum));
}

/** Interleaves four points' first `quadCount` quads after `destination`, and returns their half squared norms. */
function interleavePoints(
  a: usize,
  b: usize,
  c: usize,
  d: usize,
  quadCount: usize,
  destination: usize,
  lineBytes: usize,
): v128 {
  let squares = i32x4.splat(0);
  let offset: usize = 0;
  do {
    const ab = i32x4.shuffle(v128.load64_zero(a + offset), v128.load64_zero(b + offset), 0, 4, 1, 5);
    const cd = i32x4.shuffle(v128.load64_zero(c + offset), v128.load64_zero(d + offset), 0, 4, 1, 5);
    const first = i64x2.shuffle(ab, cd, 0, 2);
    const second = i64x2.shuffle(ab, cd, 1, 3);
    v128.store(destination + lineBytes, first);
    destination += 2 * lineBytes;
    v128.store(destination, second);
    squares = addDotProduct(addDotProduct(squares, first, first), second, second);
    offset += 8;
  } while (offset < quadCount * 8);
  return i32x4.shr_s(squares, 1);
}

/** Packs four points into `tile`. Each point's constant is its limit minus half of its squared norm. */
export function fillTile(tile: usize, a: usize, b: usize, c: usize, d: usize, limits: v128, quadCount: usize): void {
  v128.store(tile, i32x4.sub(limits, inline.always(interleavePoints(a, b, c, d, quadCount, tile, TILE_LINE_BYTES))));
}

/**
 * Packs the `count` points indexed by `list` into `panels`. Pads `list` with copies of its last entry to fill the last
 * panel.
 */
export function fillPanels(
  panels: usize,
  list: usize,
  count: usize,
  points: usize,
  pointBytes: usize,
  quadCount: usize,
): void {
  const last = v128.load32_splat(list + (count - 1) * 4);
  v128.store(list + count * 4, last);
  v128.store(list + count * 4, last, 16);
  for (let slot: usize = 0; slot < ((count + PANEL_SIZE - 1) & ~(PANEL_SIZE - 1)); slot += 4) {
    const indexAddress = list + slot * 4;
    const destination = getPanelAddress(panels, slot, quadCount) + (slot % PANEL_SIZE) * 4;
    const a = points + load<usize>(indexAddress) * pointBytes;
    const b = points + load<usize>(indexAddress, 4) * pointBytes;
    const c = points + load<usize>(indexAddress, 8) * pointBytes;
    const d = points + load<usize>(indexAddress, 12) * pointBytes;
    v128.store(destination, inline.always(interleavePoints(a, b, c, d, quadCount, destination, PANEL_LINE_BYTES)));
  }
}

/** Returns the sign bits of 16 lanes. Narrowing saturates, so it preserves each sign. */
function extractSignBits(a: v128, b: v128, c: v128, d: v128): u32 {
  return i8x16.bitmask(i8x16.narrow_i16x8_s(i16x8.narrow_i32x4_s(a, b), i16x8.narrow_i32x4_s(c, d)));
}

function storeNegated(address: usize, low: v128, high: v128): void {
  v128.store(address, i32x4.neg(low));
  v128.store(address, i32x4.neg(high), 16);
}

function addMax(sum: v128, a: v128, b: v128): v128 {
  return i32x4.add(sum, i32x4.max_s(a, b));
}

/**
 * Computes limit - key on the first `quadCount` quads, for each point of the tile and each slot from `first` to `end`.
 * If `isMutual`, the limit of a pair is the maximum of its two entries in `limits`, which contains the tile's limits
 * followed by one limit per slot.
 */
function compareTileWithPanels(
  tile: usize,
  panels: usize,
  first: usize,
  end: usize,
  quadCount: usize,
  output: usize,
  stride: usize,
  writesHits: bool,
  isMutual: bool = false,
  limits: usize = 0,
): usize {
  const tileEnd = tile + quadCount * 2 * TILE_LINE_BYTES;
  let line = getPanelAddress(panels, first, quadCount);
  let slot = first;
  // V8 hoists loop invariants only from a loop that is guaranteed to execute.
  do {
    let low = v128.load(line);
    let high = v128.load(line, 16);
    let query = v128.load32_splat(tile);
    let a0 = i32x4.sub(query, low);
    let a1 = i32x4.sub(query, high);
    query = v128.load32_splat(tile, 4);
    let b0 = i32x4.sub(query, low);
    let b1 = i32x4.sub(query, high);
    query = v128.load32_splat(tile, 8);
    let c0 = i32x4.sub(query, low);
    let c1 = i32x4.sub(query, high);
    query = v128.load32_splat(tile, 12);
    let d0 = i32x4.sub(query, low);
    let d1 = i32x4.sub(query, high);
    if (isMutual) {
      low = v128.load(limits + slot * 4, TILE_LINE_BYTES);
      high = v128.load(limits + slot * 4, TILE_LINE_BYTES + 16);
      query = v128.load32_splat(limits);
      a0 = addMax(a0, query, low);
      a1 = addMax(a1, query, high);
      query = v128.load32_splat(limits, 4);
      b0 = addMax(b0, query, low);
      b1 = addMax(b1, query, high);
      query = v128.load32_splat(limits, 8);
      c0 = addMax(c0, query, low);
      c1 = addMax(c1, query, high);
      query = v128.load32_splat(limits, 12);
      d0 = addMax(d0, query, low);
      d1 = addMax(d1, query, high);
    }
    let queries = tile;
    do {
      line += PANEL_LINE_BYTES;
      queries += TILE_LINE_BYTES;
      low = v128.load(line);
      high = v128.load(line, 16);
      query = v128.load32_splat(queries);
      a0 = addDotProduct(a0, query, low);
      a1 = addDotProduct(a1, query, high);
      query = v128.load32_splat(queries, 4);
      b0 = addDotProduct(b0, query, low);
      b1 = addDotProduct(b1, query, high);
      query = v128.load32_splat(queries, 8);
      c0 = addDotProduct(c0, query, low);
      c1 = addDotProduct(c1, query, high);
      query = v128.load32_splat(queries, 12);
      d0 = addDotProduct(d0, query, low);
      d1 = addDotProduct(d1, query, high);
    } while (queries !== tileEnd);
    if (writesHits) {
      const pairMask = ~(extractSignBits(a0, a1, b0, b1) | (extractSignBits(c0, c1, d0, d1) << 16));
      store<u32>(output, slot);
      store<u32>(output, pairMask, 4);
      output += usize(pairMask !== 0) * 8;
    } else {
      storeNegated(output, a0, a1);
      storeNegated(output + stride, b0, b1);
      storeNegated(output + 2 * stride, c0, c1);
      storeNegated(output + 3 * stride, d0, d1);
      output += PANEL_LINE_BYTES;
    }
    line += PANEL_LINE_BYTES;
    slot += PANEL_SIZE;
  } while (slot < end);
  return output;
}

/**
 * Writes a hit record for each panel that has a pair within its limit, and returns the end address of the records. A
 * record is the panel's first slot and a bitmask of those pairs, at bit 8 · tile lane + panel lane.
 */
export function findHits(tile: usize, panels: usize, first: usize, end: usize, quadCount: usize, hits: usize): usize {
  return inline.always(compareTileWithPanels(tile, panels, first, end, quadCount, hits, 0, true));
}

/** Writes hit records as `findHits` does, for pairs within either point's limit. The tile's own limits must be 0. */
export function findMutualHits(
  tile: usize,
  panels: usize,
  first: usize,
  end: usize,
  quadCount: usize,
  hits: usize,
  limits: usize,
): usize {
  return inline.always(compareTileWithPanels(tile, panels, first, end, quadCount, hits, 0, true, true, limits));
}

/** Writes key - limit for every pair to `keys`: one array per point of the tile, `stride` bytes apart. */
export function writeKeys(
  tile: usize,
  panels: usize,
  first: usize,
  end: usize,
  quadCount: usize,
  keys: usize,
  stride: usize,
): void {
  inline.always(compareTileWithPanels(tile, panels, first, end, quadCount, keys, stride, false));
}

/** Writes the array of `writeKeys` for one `lane` of the tile. */
export function writeLaneKeys(
  tile: usize,
  lane: usize,
  panels: usize,
  first: usize,
  end: usize,
  quadCount: usize,
  keys: usize,
): void {
  const point = tile + lane * 4;
  const pointEnd = point + quadCount * 2 * TILE_LINE_BYTES;
  let line = getPanelAddress(panels, first, quadCount);
  let slot = first;
  do {
    let low = i32x4.sub(v128.load32_splat(point), v128.load(line));
    let high = i32x4.sub(v128.load32_splat(point), v128.load(line, 16));
    let queries = point;
    do {
      const firstPair = v128.load32_splat(queries, TILE_LINE_BYTES);
      const secondPair = v128.load32_splat(queries, 2 * TILE_LINE_BYTES);
      low = addDotProduct(addDotProduct(low, firstPair, v128.load(line, 32)), secondPair, v128.load(line, 64));
      high = addDotProduct(addDotProduct(high, firstPair, v128.load(line, 48)), secondPair, v128.load(line, 80));
      line += 2 * PANEL_LINE_BYTES;
      queries += 2 * TILE_LINE_BYTES;
    } while (queries !== pointEnd);
    storeNegated(keys, low, high);
    keys += PANEL_LINE_BYTES;
    line += PANEL_LINE_BYTES;
    slot += PANEL_SIZE;
  } while (slot < end);
}
