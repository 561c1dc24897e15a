import { layout, setLayout } from "./layout.as";

const HASH_FACTOR: u64 = 0x2545f491;

export function attachLayout(address: usize): void {
  setLayout(address);
}

/**
 * For each row in [`first`, `end`), writes its distance from `origin` to `norms` and a hash of its values to `hashes`.
 */
export function computeNormsAndHashes(first: usize, end: usize, origin: usize, norms: usize, hashes: usize): void {
  const bytes = layout.columns * 8;
  for (let row = first; row < end; row++) {
    const values = layout.values + row * bytes;
    let squared: f64 = 0;
    let hash: u64 = 0;
    for (let byteOffset: usize = 0; byteOffset < bytes; byteOffset += 8) {
      const value = load<f64>(values + byteOffset);
      const offset = value - load<f64>(origin + byteOffset);
      squared += offset * offset;
      // Adding zero normalizes -0 to 0, so that equal values have equal hashes.
      hash = rotl<u64>((hash ^ reinterpret<u64>(value + 0)) * HASH_FACTOR, 29);
    }
    store<f64>(norms + row * 8, sqrt(squared));
    store<u32>(hashes + row * 4, u32(((hash ^ (hash >> 32)) * HASH_FACTOR) >> 24));
  }
}

function roundToGrid(low: v128, high: v128): v128 {
  const rounded = i32x4.trunc_sat_f64x2_s_zero(f64x2.nearest(low));
  return i64x2.shuffle(rounded, i32x4.trunc_sat_f64x2_s_zero(f64x2.nearest(high)), 0, 2);
}

/** Projects the first `count` offsets (a multiple of 8) onto the columns of `axes`, and rounds them into `point`. */
export function rotateToAxes(offsets: usize, axes: usize, count: usize, point: usize): void {
  for (let axis: usize = 0; axis < count; axis += 8) {
    let a = f64x2.splat(0);
    let b = a;
    let c = a;
    let d = a;
    for (
      let address = offsets, weights = axes + axis * 8;
      address < offsets + count * 8;
      address += 8, weights += count * 8
    ) {
      const offset = v128.load64_splat(address);
      a = f64x2.add(a, f64x2.mul(offset, v128.load(weights)));
      b = f64x2.add(b, f64x2.mul(offset, v128.load(weights, 16)));
      c = f64x2.add(c, f64x2.mul(offset, v128.load(weights, 32)));
      d = f64x2.add(d, f64x2.mul(offset, v128.load(weights, 48)));
    }
    v128.store(
      point + axis * 2,
      i16x8.narrow_i32x4_s(inline.always(roundToGrid(a, b)), inline.always(roundToGrid(c, d))),
    );
  }
}

/**
 * Quantizes the rows in [`first`, `end`) into `layout.quantized`. The first `rotatedCount` columns in `columnOrder` are
 * projected onto `axes`.
 */
export function quantizeRows(
  first: usize,
  end: usize,
  origin: usize,
  columnOrder: usize,
  axes: usize,
  rotatedCount: usize,
  offsets: usize,
): void {
  const columns = layout.columns;
  const scale = layout.scale;
  for (let row = first; row < end; row++) {
    const values = layout.values + row * columns * 8;
    const point = layout.quantized + row * layout.pointBytes;
    for (let column: usize = 0; column < columns; column++) {
      const source = load<u32>(columnOrder + column * 4) * 8;
      store<f64>(offsets + column * 8, (load<f64>(values + source) - load<f64>(origin + source)) * scale);
    }
    rotateToAxes(offsets, axes, rotatedCount, point);
    for (let column = rotatedCount; column < columns; column++) {
      store<i16>(point + column * 2, i32(nearest(load<f64>(offsets + column * 8))));
    }
  }
}
