/** Matrix products for convolutional layers. Each computes tiles of 4 rows by 8 columns, which stay in registers. */

function multiplyAdd(sum: v128, a: v128, b: v128): v128 {
  return f32x4.add(sum, f32x4.mul(a, b));
}

/** Stores 8 sums, after adding the 8 values at `addend` and applying the lower bound `floor`. */
function storeRow(target: usize, addend: usize, low: v128, high: v128, floor: v128): void {
  v128.store(target, f32x4.pmax(f32x4.add(low, v128.load(addend)), floor));
  v128.store(target, f32x4.pmax(f32x4.add(high, v128.load(addend, 16)), floor), 16);
}

/**
 * Computes one row of a convolution: `target = max(floor, addend + bias + patches * weights)`. The patch of a pixel is
 * `segmentCount` contiguous segments of `segmentBytes`, which are `sourceRowBytes` apart. `weights` holds one panel for
 * each 8 columns. `pixelCount` is a multiple of 4, and `addend` may equal `target`.
 */
export function convolveRow(
  target: usize,
  targetPixelBytes: usize,
  addend: usize,
  addendPixelBytes: usize,
  source: usize,
  sourcePixelBytes: usize,
  sourceRowBytes: usize,
  segmentCount: i32,
  segmentBytes: usize,
  weights: usize,
  bias: usize,
  columnCount: i32,
  pixelCount: i32,
  floor: f32,
): void {
  for (let column = 0; column < columnCount; column += 8) {
    for (let pixel = 0; pixel < pixelCount; pixel += 4) {
      let low0 = v128.load(bias + 4 * column);
      let high0 = v128.load(bias + 4 * column, 16);
      let low1 = low0;
      let high1 = high0;
      let low2 = low0;
      let high2 = high0;
      let low3 = low0;
      let high3 = high0;
      let panel = weights + column * segmentCount * segmentBytes;
      for (let segment = 0; segment < segmentCount; segment++) {
        let source0 = source + pixel * sourcePixelBytes + segment * sourceRowBytes;
        let source1 = source0 + sourcePixelBytes;
        let source2 = source1 + sourcePixelBytes;
        let source3 = source2 + sourcePixelBytes;
        const end = source0 + segmentBytes;
        do {
          const low = v128.load(panel);
          const high = v128.load(panel, 16);
          let value = v128.load32_splat(source0);
          low0 = multiplyAdd(low0, value, low);
          high0 = multiplyAdd(high0, value, high);
          value = v128.load32_splat(source1);
          low1 = multiplyAdd(low1, value, low);
          high1 = multiplyAdd(high1, value, high);
          value = v128.load32_splat(source2);
          low2 = multiplyAdd(low2, value, low);
          high2 = multiplyAdd(high2, value, high);
          value = v128.load32_splat(source3);
          low3 = multiplyAdd(low3, value, low);
          high3 = multiplyAdd(high3, value, high);
          panel += 32;
          source0 += 4;
          source1 += 4;
          source2 += 4;
          source3 += 4;
        } while (source0 !== end);
      }
      const floors = f32x4.splat(floor);
      const targetTile = target + pixel * targetPixelBytes + 4 * column;
      const addendTile = addend + pixel * addendPixelBytes + 4 * column;
      storeRow(targetTile, addendTile, low0, high0, floors);
      storeRow(targetTile + targetPixelBytes, addendTile + addendPixelBytes, low1, high1, floors);
      storeRow(targetTile + 2 * targetPixelBytes, addendTile + 2 * addendPixelBytes, low2, high2, floors);
      storeRow(targetTile + 3 * targetPixelBytes, addendTile + 3 * addendPixelBytes, low3, high3, floors);
    }
  }
}

/**
 * Adds `transpose(left) * right` to the `rowCount` by `columnCount` matrix at `target`. The operands' rows come in
 * `blockCount` blocks of `blockLength`, so that they can be the pixels of several rows of an image.
 */
export function addTransposedProduct(
  target: usize,
  targetRowBytes: usize,
  rowCount: i32,
  columnCount: i32,
  left: usize,
  leftRowBytes: usize,
  leftBlockBytes: usize,
  right: usize,
  rightRowBytes: usize,
  rightBlockBytes: usize,
  blockCount: i32,
  blockLength: i32,
): void {
  for (let row = 0; row < rowCount; row += 4) {
    for (let column = 0; column < columnCount; column += 8) {
      let low0 = f32x4.splat(0);
      let high0 = low0;
      let low1 = low0;
      let high1 = low0;
      let low2 = low0;
      let high2 = low0;
      let low3 = low0;
      let high3 = low0;
      for (let block = 0; block < blockCount; block++) {
        let leftRow = left + block * leftBlockBytes + 4 * row;
        let rightRow = right + block * rightBlockBytes + 4 * column;
        const end = rightRow + blockLength * rightRowBytes;
        do {
          const low = v128.load(rightRow);
          const high = v128.load(rightRow, 16);
          let value = v128.load32_splat(leftRow);
          low0 = multiplyAdd(low0, value, low);
          high0 = multiplyAdd(high0, value, high);
          value = v128.load32_splat(leftRow, 4);
          low1 = multiplyAdd(low1, value, low);
          high1 = multiplyAdd(high1, value, high);
          value = v128.load32_splat(leftRow, 8);
          low2 = multiplyAdd(low2, value, low);
          high2 = multiplyAdd(high2, value, high);
          value = v128.load32_splat(leftRow, 12);
          low3 = multiplyAdd(low3, value, low);
          high3 = multiplyAdd(high3, value, high);
          leftRow += leftRowBytes;
          rightRow += rightRowBytes;
        } while (rightRow !== end);
      }
      const floors = f32x4.splat(-Infinity);
      let tile = target + row * targetRowBytes + 4 * column;
      storeRow(tile, tile, low0, high0, floors);
      tile += targetRowBytes;
      storeRow(tile, tile, low1, high1, floors);
      tile += targetRowBytes;
      storeRow(tile, tile, low2, high2, floors);
      tile += targetRowBytes;
      storeRow(tile, tile, low3, high3, floors);
    }
  }
}

/** Zeroes each of `count` values at `gradient` whose activation is not positive, which is the derivative of ReLU. */
export function maskGradient(gradient: usize, activation: usize, count: i32): void {
  for (let offset: usize = 0; offset < <usize>(4 * count); offset += 16) {
    const isActive = f32x4.gt(v128.load(activation + offset), f32x4.splat(0));
    v128.store(gradient + offset, v128.and(v128.load(gradient + offset), isActive));
  }
}

/** Adds each of `rowCount` consecutive rows of `count` values at `source` to the values at `target`, in order. */
export function addRows(target: usize, source: usize, count: i32, rowCount: i32): void {
  for (let row = 0; row < rowCount; row++) {
    for (let offset: usize = 0; offset < <usize>(4 * count); offset += 16, source += 16)
      v128.store(target + offset, f32x4.add(v128.load(target + offset), v128.load(source)));
  }
}
