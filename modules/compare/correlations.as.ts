/**
 * Adds to the 2 by 2 block at `products` the dot products of the columns at `first` and `first` + `columnBytes` with
 * the columns at `second` and `second` + `columnBytes`. A row of `products` has `rowBytes`.
 */
export function addColumnProducts(
  first: usize,
  second: usize,
  columnBytes: usize,
  products: usize,
  rowBytes: usize,
): void {
  let a = f64x2.splat(0);
  let b = a;
  let c = a;
  let d = a;
  const end = first + columnBytes;
  do {
    const top = v128.load(first);
    const bottom = v128.load(first + columnBytes);
    const left = v128.load(second);
    const right = v128.load(second + columnBytes);
    a = f64x2.add(a, f64x2.mul(top, left));
    b = f64x2.add(b, f64x2.mul(top, right));
    c = f64x2.add(c, f64x2.mul(bottom, left));
    d = f64x2.add(d, f64x2.mul(bottom, right));
    first += 16;
    second += 16;
  } while (first < end);
  const topRow = f64x2.add(f64x2.shuffle(a, b, 0, 2), f64x2.shuffle(a, b, 1, 3));
  const bottomRow = f64x2.add(f64x2.shuffle(c, d, 0, 2), f64x2.shuffle(c, d, 1, 3));
  v128.store(products, f64x2.add(v128.load(products), topRow));
  v128.store(products + rowBytes, f64x2.add(v128.load(products + rowBytes), bottomRow));
}

/** Subtracts `center` from each of `count` values. */
export function subtractCenter(values: usize, count: usize, center: f64): void {
  for (const end = values + count * 8; values < end; values += 8) store<f64>(values, load<f64>(values) - center);
}
