import { getCenterAddress, getGridScale, layout } from "./layout.as";

/** Factor by which shifts are overestimated, to cover the single-precision rounding of the bounds. */
const SHIFT_SAFETY_FACTOR = 1.001;

/** Writes to `totals` the elementwise sum of `chunkCount` consecutive arrays of `length` values, in chunk order. */
export function sumChunks(chunks: usize, chunkCount: usize, length: usize, totals: usize): void {
  memory.copy(totals, chunks, length * 8);
  for (let chunk: usize = 1; chunk < chunkCount; chunk++) {
    const values = chunks + chunk * length * 8;
    for (let offset: usize = 0; offset < length * 8; offset += 8)
      store<f64>(totals + offset, load<f64>(totals + offset) + load<f64>(values + offset));
  }
}

/**
 * Moves `center` to the mean of its rows, whose coordinate sums and count are at `totals`. Writes the displacement in
 * grid units to `layout.shifts`, and returns its square in unscaled units.
 */
export function moveCenter(center: usize, totals: usize): f64 {
  const bytes = layout.columns * 8;
  const coordinates = getCenterAddress(center);
  const size = load<f64>(totals + bytes);
  let squared: f64 = 0;
  for (let offset: usize = 0; offset < bytes; offset += 8) {
    const mean = load<f64>(layout.origin + offset) + load<f64>(totals + offset) / size;
    const difference = mean - load<f64>(coordinates + offset);
    squared += difference * difference;
    store<f64>(coordinates + offset, mean);
  }
  store<f32>(layout.shifts + center * 4, f32(sqrt(squared) * getGridScale() * SHIFT_SAFETY_FACTOR));
  return squared;
}
