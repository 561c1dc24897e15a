// This kernel computes the binary opening, in place, of a bitmap with one 64-bit word per row. Pixels outside the
// bitmap are background.

function filterRow(row: u64, isDilation: bool): u64 {
  return isDilation ? row | (row << 1) | (row >> 1) : row & (row << 1) & (row >> 1);
}

/** Applies one erosion or dilation by a 3 by 3 cross or square. Returns the bitwise OR of the resulting rows. */
function applyMorphologyStep(rows: usize, height: i32, isDilation: bool, isSquare: bool): u64 {
  let above: u64 = 0;
  let current = load<u64>(rows);
  let union: u64 = 0;
  for (let y = 0; y < height; y++) {
    const below = select<u64>(load<u64>(rows + 8 * y, 8), 0, y + 1 < height);
    const vertical = isDilation ? above | current | below : above & current & below;
    const horizontal = inline.always(filterRow(isSquare ? vertical : current, isDilation));
    const result = isDilation ? vertical | horizontal : vertical & horizontal;
    store<u64>(rows + 8 * y, result);
    union |= result;
    above = current;
    current = below;
  }
  return union;
}

/**
 * Applies a morphological opening by an octagon of the given `radius` to the bitmap at `rows`, and returns whether any
 * pixel remains. The octagon is decomposed into crosses and one square, which produce structuring elements of 5, 21, 37
 * and 57 pixels for radii 1 to 4.
 */
export function openBitmap(rows: usize, height: i32, radius: i32): bool {
  for (let pass = 0; pass < radius; pass++) {
    if (inline.always(applyMorphologyStep(rows, height, false, pass === 1)) === 0) return false;
  }
  for (let pass = 0; pass < radius; pass++) inline.always(applyMorphologyStep(rows, height, true, pass === 1));
  return true;
}
