// This kernel splits one node of a decision tree. A sample is two u32: the address of its feature row, and 4 * class +
// 256 * weight. A class count vector is four i32. Each candidate feature has a histogram of 256 such vectors, one per
// code, and 256 occupancy bytes that mark the codes present. Histograms and occupancy are zero between calls.

const SAMPLE_BYTES: usize = 8;
const CODE_COUNT: usize = 256;

/** Sums the lanes pairwise, which rounds differently from the sequential `sumLanes` of f32x4.as.ts. */
function sumLanesPairwise(counts: v128): f32 {
  const pairs = f32x4.add(counts, f32x4.shuffle(counts, counts, 2, 3, 0, 1));
  return f32x4.extract_lane(f32x4.add(pairs, f32x4.shuffle(pairs, pairs, 1, 0, 3, 2)), 0);
}

export function countClasses(first: usize, end: usize, counts: usize): void {
  v128.store(counts, i32x4.splat(0));
  for (let sample = first; sample < end; sample += SAMPLE_BYTES) {
    const address = counts + load<u8>(sample, 4);
    store<u32>(address, load<u32>(address) + (load<u32>(sample, 4) >> 8));
  }
}

/** Builds the candidates' histograms sample by sample, because one sample's features span few cache lines. */
function accumulateHistograms(
  first: usize,
  end: usize,
  candidates: usize,
  candidateCount: usize,
  histograms: usize,
  occupancy: usize,
): void {
  const lastCandidate = candidates + candidateCount * 4;
  for (let sample = first; sample < end; sample += SAMPLE_BYTES) {
    const row = load<usize>(sample);
    const classHistograms = histograms + load<u8>(sample, 4);
    const weight = load<u32>(sample, 4) >> 8;
    let bins: usize = 0;
    let candidate = candidates;
    do {
      const bin = bins + load<u8>(row + load<usize>(candidate));
      store<u32>(classHistograms + bin * 16, load<u32>(classHistograms + bin * 16) + weight);
      store<u8>(occupancy + bin, 255);
      bins += CODE_COUNT;
      candidate += 4;
    } while (candidate !== lastCandidate);
  }
}

/** Returns the occupancy bytes of 64 codes as a bit set, and zeroes them. */
function takeOccupancyBits(address: usize): u64 {
  let bits: u64 = 0;
  for (let offset: usize = 0; offset < 64; offset += 16) {
    bits |= u64(i8x16.bitmask(v128.load(address + offset))) << u64(offset);
    v128.store(address + offset, i32x4.splat(0));
  }
  return bits;
}

/**
 * Returns the split of minimum Gini impurity with a weight of at least `minLeafSize` on each side, or -1 if there is
 * none. A split is encoded as 256 * feature + threshold. The threshold is the highest code of the left child, and is
 * midway between the nearest codes present on the two sides.
 */
export function findBestSplit(
  first: usize,
  end: usize,
  counts: usize,
  candidates: usize,
  candidateCount: usize,
  histograms: usize,
  occupancy: usize,
  minLeafSize: f32,
): i32 {
  accumulateHistograms(first, end, candidates, candidateCount, histograms, occupancy);
  const classCounts = f32x4.convert_i32x4_s(v128.load(counts));
  const weight = inline.always(sumLanesPairwise(classCounts));
  let bestPurity: f32 = 0;
  let split = -1;
  for (let candidate: usize = 0; candidate < candidateCount; candidate++) {
    let left = f32x4.splat(0);
    let previousCode: usize = 0;
    for (let base: usize = 0; base < CODE_COUNT; base += 64) {
      for (
        let bits = inline.always(takeOccupancyBits(occupancy + candidate * CODE_COUNT + base));
        bits;
        bits &= bits - 1
      ) {
        const code = base + usize(ctz(bits));
        const right = f32x4.sub(classCounts, left);
        const leftWeight = inline.always(sumLanesPairwise(left));
        const rightWeight = weight - leftWeight;
        const leftTerm = f32x4.mul(f32x4.mul(left, left), f32x4.splat(rightWeight));
        const rightTerm = f32x4.mul(f32x4.mul(right, right), f32x4.splat(leftWeight));
        const purity = inline.always(sumLanesPairwise(f32x4.add(leftTerm, rightTerm))) / (leftWeight * rightWeight);
        if (purity > bestPurity && leftWeight >= minLeafSize && rightWeight >= minLeafSize) {
          bestPurity = purity;
          split = i32(load<usize>(candidates + candidate * 4) * CODE_COUNT + ((previousCode + code - 1) >> 1));
        }
        const bin = histograms + (candidate * CODE_COUNT + code) * 16;
        left = f32x4.add(left, f32x4.convert_i32x4_s(v128.load(bin)));
        v128.store(bin, i32x4.splat(0));
        previousCode = code;
      }
    }
  }
  return split;
}

/** Stably partitions the samples by `split`, and returns the address of the first sample of the right child. */
export function partitionSamples(first: usize, end: usize, split: usize, scratch: usize): usize {
  let left = first;
  let right = scratch;
  for (let sample = first; sample < end; sample += SAMPLE_BYTES) {
    const record = load<u64>(sample);
    const goesRight = usize(usize(load<u8>(usize(record) + (split >> 8))) > (split & 255));
    store<u64>(left, record);
    store<u64>(right, record);
    left += (1 - goesRight) * SAMPLE_BYTES;
    right += goesRight * SAMPLE_BYTES;
  }
  memory.copy(left, scratch, right - scratch);
  return left;
}
