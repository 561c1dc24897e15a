import {
  addWeightedSquare,
  BLOCK_CELLS,
  convertKeysToScores,
  getExponent,
  getRecordBytes,
  getTopBit,
  layout,
  minKeyRatio,
  PAIR_KEY_FACTOR,
  PAIR_SIZE_MEAN,
  SINGLE_KEY_FACTOR,
  SINGLE_SIZE_MEAN,
  SIZE_PRECISION,
} from "./layout.as";

// These functions score a tile of 16 cells against every component, with one cell in each vector lane. `layout.scores`
// has one record per profile: for each of the tile's four vectors, the single-sized component and then the pair.
export const TILE_CELLS: usize = 16;
const TILE_SCORE_BYTES: usize = 128;

function transposeTile(cells: usize): void {
  const rowBytes = layout.rowBytes;
  let output = layout.transposedCells;
  for (let offset: usize = 0; offset < rowBytes; offset += 4) {
    for (let cell: usize = 0; cell < TILE_CELLS; cell++, output += 4)
      store<u32>(output, load<u32>(cells + cell * rowBytes + offset));
  }
}

function storeKeys(keys: usize, distances: v128, sizes: v128, fields: usize): void {
  const precision = v128.load32_splat(fields, SIZE_PRECISION);
  const single = addWeightedSquare(distances, sizes, v128.load32_splat(fields, SINGLE_SIZE_MEAN), precision);
  const pair = addWeightedSquare(distances, sizes, v128.load32_splat(fields, PAIR_SIZE_MEAN), precision);
  v128.store(keys, f32x4.mul(single, v128.load32_splat(fields, SINGLE_KEY_FACTOR)));
  v128.store(keys, f32x4.mul(pair, v128.load32_splat(fields, PAIR_KEY_FACTOR)), 16);
}

/** Writes the keys of the tile at `cells` and `sizes` to `layout.scores`. */
export function computeTileKeys(cells: usize, sizes: usize): void {
  transposeTile(cells);
  const rowBytes = layout.rowBytes;
  const markerBytes = layout.markerCount * 4;
  const transposed = layout.transposedCells;
  const degreesOfFreedom = f32x4.splat(f32(layout.degreesOfFreedom));
  const end = layout.scores + layout.profileCount * TILE_SCORE_BYTES;
  for (let keys = layout.scores, profile = layout.profiles; keys < end; keys += TILE_SCORE_BYTES) {
    let a = degreesOfFreedom;
    let b = a;
    let c = a;
    let d = a;
    let values = transposed;
    let marker = profile;
    do {
      const mean = v128.load32_splat(marker);
      const precision = v128.load32_splat(marker + rowBytes);
      a = inline.always(addWeightedSquare(a, v128.load(values), mean, precision));
      b = inline.always(addWeightedSquare(b, v128.load(values, 16), mean, precision));
      c = inline.always(addWeightedSquare(c, v128.load(values, 32), mean, precision));
      d = inline.always(addWeightedSquare(d, v128.load(values, 48), mean, precision));
      values += 64;
      marker += 4;
    } while (marker < profile + markerBytes);
    const fields = profile + 2 * rowBytes;
    inline.always(storeKeys(keys, a, v128.load(sizes), fields));
    inline.always(storeKeys(keys + 32, b, v128.load(sizes, 16), fields));
    inline.always(storeKeys(keys + 64, c, v128.load(sizes, 32), fields));
    inline.always(storeKeys(keys + 96, d, v128.load(sizes, 48), fields));
    profile += getRecordBytes();
  }
}

/**
 * Converts the keys of a tile to relative scores. Writes three arrays of 16 values to `layout.cellStates`: each cell's
 * minimum key, its total score, and the part of that total from pairs.
 */
export function computeTileScores(): void {
  const exponent = getExponent();
  const topBit = getTopBit(exponent);
  const minRatio = f32x4.splat(minKeyRatio);
  const end = layout.scores + layout.profileCount * TILE_SCORE_BYTES;
  for (let vector: usize = 0; vector < 4; vector++) {
    const start = layout.scores + vector * 32;
    let minKeys = f32x4.splat(Infinity);
    for (let keys = start; keys < end; keys += TILE_SCORE_BYTES)
      minKeys = i32x4.min_s(minKeys, i32x4.min_s(v128.load(keys), v128.load(keys, 16)));
    let totals = f32x4.splat(0);
    let pairTotals = totals;
    for (let keys = start; keys < end; keys += TILE_SCORE_BYTES) {
      totals = f32x4.add(totals, inline.always(convertKeysToScores(keys, minKeys, minRatio, exponent, topBit)));
      pairTotals = f32x4.add(pairTotals, v128.load(keys, 16));
    }
    const states = layout.cellStates + vector * 16;
    v128.store(states, minKeys);
    v128.store(states, totals, 64);
    v128.store(states, pairTotals, 128);
  }
}

/** Returns a bit mask of the four cells whose two `scores` sum to at least `thresholds`. */
function compareScores(scores: usize, thresholds: v128): u32 {
  return i32x4.bitmask(f32x4.ge(f32x4.add(v128.load(scores), v128.load(scores, 16)), thresholds));
}

/**
 * Writes, for each profile, a u16 mask of the tile's cells in `cellMask` whose posterior is at least `minPosterior`.
 */
export function markActiveCells(bits: usize, cellMask: u32, minPosterior: f32): void {
  const a = f32x4.mul(v128.load(layout.cellStates, 64), f32x4.splat(minPosterior));
  const b = f32x4.mul(v128.load(layout.cellStates, 80), f32x4.splat(minPosterior));
  const c = f32x4.mul(v128.load(layout.cellStates, 96), f32x4.splat(minPosterior));
  const d = f32x4.mul(v128.load(layout.cellStates, 112), f32x4.splat(minPosterior));
  const end = layout.scores + layout.profileCount * TILE_SCORE_BYTES;
  for (let scores = layout.scores; scores < end; scores += TILE_SCORE_BYTES, bits += BLOCK_CELLS / 8) {
    const low = compareScores(scores, a) | (compareScores(scores + 32, b) << 4);
    const high = compareScores(scores + 64, c) | (compareScores(scores + 96, d) << 4);
    store<u16>(bits, (low | (high << 8)) & cellMask);
  }
}

/** Converts `layout.activeBits` to the `activeLists` that active-components.as.ts describes. */
export function writeActiveLists(activeLists: usize): void {
  let entry = activeLists + layout.profileCount * 2;
  for (let profile: usize = 0, word = layout.activeBits; profile < layout.profileCount; profile++) {
    const start = entry;
    for (let firstCell: usize = 0; firstCell < BLOCK_CELLS; firstCell += 64, word += 8) {
      for (let bits = load<u64>(word); bits !== 0; bits &= bits - 1, entry += 2)
        store<u16>(entry, firstCell + usize(ctz(bits)));
    }
    const groupCount = (entry - start + 7) / 8;
    store<u64>(entry, u64(BLOCK_CELLS) * 0x0001000100010001);
    store<u16>(activeLists + profile * 2, groupCount);
    entry = start + groupCount * 8;
  }
}

/**
 * Scores a block of `cellCount` cells against every component, and writes to `activeLists` the cells for which each
 * profile has a posterior of at least `minPosterior`. Returns the log likelihood up to a constant.
 */
export function selectActiveCells(
  cells: usize,
  sizes: usize,
  cellCount: usize,
  minPosterior: f32,
  activeLists: usize,
): f64 {
  memory.fill(layout.activeBits, 0, (layout.profileCount * BLOCK_CELLS) / 8);
  let logLikelihood: f64 = 0;
  for (let first: usize = 0; first < cellCount; first += TILE_CELLS) {
    const count = min(TILE_CELLS, cellCount - first);
    computeTileKeys(cells + first * layout.rowBytes, sizes + first * 4);
    computeTileScores();
    markActiveCells(layout.activeBits + first / 8, (1 << u32(count)) - 1, minPosterior);
    // The product of four keys, each below 2^128, fits in double precision.
    for (let cell: usize = 0; cell < count;) {
      let keyProduct: f64 = 1;
      let totalProduct: f64 = 1;
      for (const end = min(cell + 4, count); cell < end; cell++) {
        keyProduct *= load<f32>(layout.cellStates + cell * 4);
        totalProduct *= load<f32>(layout.cellStates + cell * 4, 64);
      }
      logLikelihood += Math.log(totalProduct) - (Math.log(keyProduct) * getExponent()) / 2;
    }
  }
  writeActiveLists(activeLists);
  return logLikelihood;
}

/** Writes the index of each cell's single component with the minimum key to `labels`, for a whole tile. */
function writeLabels(labels: usize): void {
  for (let vector: usize = 0; vector < 4; vector++) {
    let minKeys = f32x4.splat(Infinity);
    let best = i32x4.splat(0);
    for (let cluster: usize = 0; cluster < layout.clusterCount; cluster++) {
      const keys = v128.load(layout.scores + cluster * TILE_SCORE_BYTES + vector * 32);
      best = v128.bitselect(i32x4.splat(i32(cluster)), best, f32x4.lt(keys, minKeys));
      minKeys = f32x4.pmin(minKeys, keys);
    }
    v128.store(labels + vector * 16, best);
  }
}

/** Writes the `labels` and the doublet `probabilities` of a tile. */
export function classifyTile(cells: usize, sizes: usize, labels: usize, probabilities: usize): void {
  computeTileKeys(cells, sizes);
  writeLabels(labels);
  computeTileScores();
  for (let cell: usize = 0; cell < TILE_CELLS; cell++) {
    const state = layout.cellStates + cell * 4;
    store<f64>(probabilities + cell * 8, f64(load<f32>(state, 128)) / f64(load<f32>(state, 64)));
  }
}
