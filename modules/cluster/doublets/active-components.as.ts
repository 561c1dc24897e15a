import { sumLanesOfFour } from "../../numerics/f32x4.as";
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

// These functions run the E step on one block of cells, one profile at a time. The block's active lists are a u16 count
// of groups for each profile, followed by the groups. A group is the u16 indices of four cells. A profile's last group
// is padded with the index `BLOCK_CELLS`, whose cell has a weight of 0.
const GROUP_BYTES: usize = 8;

// `layout.cellStates` has one record per cell, with the fields at these offsets.
const STATE_BYTES: usize = 16;
const SIZE: usize = 0;
const MIN_KEY: usize = 4;
const TOTAL_SCORE: usize = 8;

// `layout.scores` has one record of five vectors per group: the keys or scores of the two components, their values of
// ν + D, and the cells' sizes. The first vector is finally replaced by the cells' weights.
const GROUP_SCORE_BYTES: usize = 80;

function getCellAddress(base: usize, stride: usize, group: usize, lane: usize): usize {
  return base + <usize>load<u16>(group + lane * 2) * stride;
}

function gatherLanes(a: usize, b: usize, c: usize, d: usize, field: usize): v128 {
  const low = v128.load32_lane(b + field, v128.load32_zero(a + field), 1);
  return v128.load32_lane(d + field, v128.load32_lane(c + field, low, 2), 3);
}

function scatterLanes(a: usize, b: usize, c: usize, d: usize, field: usize, values: v128): void {
  v128.store32_lane(a + field, values, 0);
  v128.store32_lane(b + field, values, 1);
  v128.store32_lane(c + field, values, 2);
  v128.store32_lane(d + field, values, 3);
}

/** Writes the records of the groups from `group` to `end` for `profile`, and lowers their cells' minimum keys. */
export function computeGroupKeys(cells: usize, profile: usize, group: usize, end: usize, record: usize): void {
  const rowBytes = layout.rowBytes;
  const states = layout.cellStates;
  const fields = profile + 2 * rowBytes;
  const degreesOfFreedom = f32x4.splat(f32(layout.degreesOfFreedom));
  do {
    const rowA = inline.always(getCellAddress(cells, rowBytes, group, 0));
    const rowB = inline.always(getCellAddress(cells, rowBytes, group, 1));
    const rowC = inline.always(getCellAddress(cells, rowBytes, group, 2));
    const rowD = inline.always(getCellAddress(cells, rowBytes, group, 3));
    let sumA = f32x4.splat(0);
    let sumB = sumA;
    let sumC = sumA;
    let sumD = sumA;
    let offset: usize = 0;
    do {
      const mean = v128.load(profile + offset);
      const precision = v128.load(profile + offset + rowBytes);
      sumA = inline.always(addWeightedSquare(sumA, v128.load(rowA + offset), mean, precision));
      sumB = inline.always(addWeightedSquare(sumB, v128.load(rowB + offset), mean, precision));
      sumC = inline.always(addWeightedSquare(sumC, v128.load(rowC + offset), mean, precision));
      sumD = inline.always(addWeightedSquare(sumD, v128.load(rowD + offset), mean, precision));
      offset += 16;
    } while (offset < rowBytes);
    const distances = f32x4.add(inline.always(sumLanesOfFour(sumA, sumB, sumC, sumD)), degreesOfFreedom);
    const a = inline.always(getCellAddress(states, STATE_BYTES, group, 0));
    const b = inline.always(getCellAddress(states, STATE_BYTES, group, 1));
    const c = inline.always(getCellAddress(states, STATE_BYTES, group, 2));
    const d = inline.always(getCellAddress(states, STATE_BYTES, group, 3));
    const sizes = inline.always(gatherLanes(a, b, c, d, SIZE));
    const precision = v128.load32_splat(fields, SIZE_PRECISION);
    const single = addWeightedSquare(distances, sizes, v128.load32_splat(fields, SINGLE_SIZE_MEAN), precision);
    const pair = addWeightedSquare(distances, sizes, v128.load32_splat(fields, PAIR_SIZE_MEAN), precision);
    const singleKeys = f32x4.mul(single, v128.load32_splat(fields, SINGLE_KEY_FACTOR));
    const pairKeys = f32x4.mul(pair, v128.load32_splat(fields, PAIR_KEY_FACTOR));
    v128.store(record, singleKeys);
    v128.store(record, pairKeys, 16);
    v128.store(record, single, 32);
    v128.store(record, pair, 48);
    v128.store(record, sizes, 64);
    const minKeys = i32x4.min_s(i32x4.min_s(singleKeys, pairKeys), inline.always(gatherLanes(a, b, c, d, MIN_KEY)));
    inline.always(scatterLanes(a, b, c, d, MIN_KEY, minKeys));
    record += GROUP_SCORE_BYTES;
    group += GROUP_BYTES;
  } while (group < end);
}

/** Converts the keys of all groups to relative scores, and adds those to their cells' totals. */
export function computeGroupScores(group: usize, end: usize): void {
  const states = layout.cellStates;
  const exponent = getExponent();
  const topBit = getTopBit(exponent);
  const minRatio = f32x4.splat(minKeyRatio);
  let record = layout.scores;
  do {
    const a = inline.always(getCellAddress(states, STATE_BYTES, group, 0));
    const b = inline.always(getCellAddress(states, STATE_BYTES, group, 1));
    const c = inline.always(getCellAddress(states, STATE_BYTES, group, 2));
    const d = inline.always(getCellAddress(states, STATE_BYTES, group, 3));
    const minKeys = inline.always(gatherLanes(a, b, c, d, MIN_KEY));
    const scores = inline.always(convertKeysToScores(record, minKeys, minRatio, exponent, topBit));
    const totals = f32x4.add(scores, inline.always(gatherLanes(a, b, c, d, TOTAL_SCORE)));
    inline.always(scatterLanes(a, b, c, d, TOTAL_SCORE, totals));
    record += GROUP_SCORE_BYTES;
    group += GROUP_BYTES;
  } while (group < end);
}

/**
 * Replaces the first vector of each record with the cells' weights: the sum over both components of the posterior times
 * the Student's t weight. Adds each component's sums of posteriors, weights, and weighted size residuals and their
 * squares to `sums`.
 */
export function accumulateSizes(fields: usize, group: usize, end: usize, record: usize, sums: usize): void {
  const states = layout.cellStates;
  const exponent = f32x4.splat(f32(getExponent()));
  let singlePosteriors = f32x4.splat(0);
  let singleWeights = singlePosteriors;
  let singleResiduals = singlePosteriors;
  let singleSquares = singlePosteriors;
  let pairPosteriors = singlePosteriors;
  let pairWeights = singlePosteriors;
  let pairResiduals = singlePosteriors;
  let pairSquares = singlePosteriors;
  do {
    const a = inline.always(getCellAddress(states, STATE_BYTES, group, 0));
    const b = inline.always(getCellAddress(states, STATE_BYTES, group, 1));
    const c = inline.always(getCellAddress(states, STATE_BYTES, group, 2));
    const d = inline.always(getCellAddress(states, STATE_BYTES, group, 3));
    const inverseTotals = inline.always(gatherLanes(a, b, c, d, TOTAL_SCORE));
    let posterior = f32x4.mul(v128.load(record), inverseTotals);
    const singleWeight = f32x4.div(f32x4.mul(posterior, exponent), v128.load(record, 32));
    let residual = f32x4.sub(v128.load(record, 64), v128.load32_splat(fields, SINGLE_SIZE_MEAN));
    singlePosteriors = f32x4.add(singlePosteriors, posterior);
    singleWeights = f32x4.add(singleWeights, singleWeight);
    singleResiduals = f32x4.add(singleResiduals, f32x4.mul(singleWeight, residual));
    singleSquares = f32x4.add(singleSquares, f32x4.mul(f32x4.mul(singleWeight, residual), residual));
    posterior = f32x4.mul(v128.load(record, 16), inverseTotals);
    const pairWeight = f32x4.div(f32x4.mul(posterior, exponent), v128.load(record, 48));
    residual = f32x4.sub(v128.load(record, 64), v128.load32_splat(fields, PAIR_SIZE_MEAN));
    pairPosteriors = f32x4.add(pairPosteriors, posterior);
    pairWeights = f32x4.add(pairWeights, pairWeight);
    pairResiduals = f32x4.add(pairResiduals, f32x4.mul(pairWeight, residual));
    pairSquares = f32x4.add(pairSquares, f32x4.mul(f32x4.mul(pairWeight, residual), residual));
    v128.store(record, f32x4.add(singleWeight, pairWeight));
    record += GROUP_SCORE_BYTES;
    group += GROUP_BYTES;
  } while (group < end);
  const singleSums = inline.always(sumLanesOfFour(singlePosteriors, singleWeights, singleResiduals, singleSquares));
  const pairSums = inline.always(sumLanesOfFour(pairPosteriors, pairWeights, pairResiduals, pairSquares));
  v128.store(sums, f32x4.add(v128.load(sums), singleSums));
  v128.store(sums, f32x4.add(v128.load(sums, 16), pairSums), 16);
}

/** Adds the groups' weighted marker residuals from `profile`, and their squares, to `sums`. */
export function accumulateMarkers(
  cells: usize,
  profile: usize,
  group: usize,
  end: usize,
  record: usize,
  sums: usize,
): void {
  const rowBytes = layout.rowBytes;
  do {
    const rowA = inline.always(getCellAddress(cells, rowBytes, group, 0));
    const rowB = inline.always(getCellAddress(cells, rowBytes, group, 1));
    const rowC = inline.always(getCellAddress(cells, rowBytes, group, 2));
    const rowD = inline.always(getCellAddress(cells, rowBytes, group, 3));
    const weightA = v128.load32_splat(record);
    const weightB = v128.load32_splat(record, 4);
    const weightC = v128.load32_splat(record, 8);
    const weightD = v128.load32_splat(record, 12);
    let offset: usize = 0;
    do {
      const mean = v128.load(profile + offset);
      const a = f32x4.sub(v128.load(rowA + offset), mean);
      const b = f32x4.sub(v128.load(rowB + offset), mean);
      const c = f32x4.sub(v128.load(rowC + offset), mean);
      const d = f32x4.sub(v128.load(rowD + offset), mean);
      const weightedA = f32x4.mul(a, weightA);
      const weightedB = f32x4.mul(b, weightB);
      const weightedC = f32x4.mul(c, weightC);
      const weightedD = f32x4.mul(d, weightD);
      const residuals = f32x4.add(f32x4.add(weightedA, weightedB), f32x4.add(weightedC, weightedD));
      const squares = f32x4.add(
        f32x4.add(f32x4.mul(weightedA, a), f32x4.mul(weightedB, b)),
        f32x4.add(f32x4.mul(weightedC, c), f32x4.mul(weightedD, d)),
      );
      const address = sums + offset;
      v128.store(address, f32x4.add(v128.load(address), residuals));
      v128.store(address + rowBytes, f32x4.add(v128.load(address + rowBytes), squares));
      offset += 16;
    } while (offset < rowBytes);
    record += GROUP_SCORE_BYTES;
    group += GROUP_BYTES;
  } while (group < end);
}

/**
 * Scores the block at `cells` and `sizes` against its active components, and adds the sufficient statistics to `sums`.
 * `sums` has one record per profile: the weighted marker residuals, their squares, and the output of `accumulateSizes`.
 */
export function accumulateBlock(cells: usize, sizes: usize, activeLists: usize, sums: usize): void {
  const states = layout.cellStates;
  const recordBytes = getRecordBytes();
  const firstGroup = activeLists + layout.profileCount * 2;
  for (let cell: usize = 0; cell <= BLOCK_CELLS; cell++)
    v128.store(states + cell * STATE_BYTES, v128.load32_lane(sizes + cell * 4, f32x4(0, Infinity, 0, 0), 0));
  let group = firstGroup;
  for (let index: usize = 0; index < layout.profileCount; index++) {
    const end = group + <usize>load<u16>(activeLists + index * 2) * GROUP_BYTES;
    const record = layout.scores + ((group - firstGroup) / GROUP_BYTES) * GROUP_SCORE_BYTES;
    if (group < end) computeGroupKeys(cells, layout.profiles + index * recordBytes, group, end, record);
    group = end;
  }
  computeGroupScores(firstGroup, group);
  for (let state = states; state < states + BLOCK_CELLS * STATE_BYTES; state += STATE_BYTES)
    store<f32>(state, 1 / load<f32>(state, TOTAL_SCORE), TOTAL_SCORE);
  store<f32>(states + BLOCK_CELLS * STATE_BYTES, 0, TOTAL_SCORE);
  group = firstGroup;
  for (let index: usize = 0; index < layout.profileCount; index++) {
    const end = group + <usize>load<u16>(activeLists + index * 2) * GROUP_BYTES;
    if (group === end) continue;
    const record = layout.scores + ((group - firstGroup) / GROUP_BYTES) * GROUP_SCORE_BYTES;
    const profile = layout.profiles + index * recordBytes;
    const profileSums = sums + index * recordBytes;
    accumulateSizes(profile + 2 * layout.rowBytes, group, end, record, profileSums + 2 * layout.rowBytes);
    accumulateMarkers(cells, profile, group, end, record, profileSums);
    group = end;
  }
}
