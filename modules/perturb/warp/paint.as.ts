import {
  BLOCK_STRIDE,
  BODY_FLAG,
  countBlocks,
  DEPTH_KEY_OFFSET,
  PATCH_BYTES,
  WARPED_HEIGHT_OFFSET,
  WARPED_ROW_OFFSET,
  WARPED_WIDTH_OFFSET,
  WARPED_X_OFFSET,
  WARPED_Y_OFFSET,
} from "./patch.as";

// Globals are per WebAssembly instance, and each thread has its own instance.
let patches: usize, warpedRows: usize, canvas: usize, stride: usize;
let width: i32, cellMask: u32;

/**
 * Sets this instance's buffer addresses and dimensions. The canvas stores the depth keys of one band, one padding row
 * above and one below the band, and a scratch row. The row stride is `rowBytes` bytes, and each row is padded with one
 * zero pixel on the left and at least 64 on the right. The canvas is all zeros before each band is painted.
 */
export function bindBuffers(
  patchData: usize,
  warped: usize,
  firstPixel: usize,
  rowBytes: usize,
  columnCount: i32,
  indexBits: u32,
): void {
  patches = patchData;
  warpedRows = warped;
  canvas = firstPixel;
  stride = rowBytes;
  width = columnCount;
  cellMask = (1 << indexBits) - 1;
}

/**
 * Paints the `count` patches in `patchList`, clipped to rows [`top`, `bottom`), onto a canvas whose first row is image
 * row `canvasTop`.
 */
export function paintPatches(patchList: usize, count: i32, canvasTop: i32, top: i32, bottom: i32): void {
  for (let i = 0; i < count; i++) {
    const patch = patches + PATCH_BYTES * load<u32>(patchList + 4 * i);
    const y = load<i32>(patch, WARPED_Y_OFFSET);
    const height = load<i32>(patch, WARPED_HEIGHT_OFFSET);
    const columnCount = load<i32>(patch, WARPED_WIDTH_OFFSET);
    const first = max(y, top);
    for (let block = 0; block < countBlocks(columnCount); block++) {
      paintBlock(
        warpedRows + 8 * (load<u32>(patch, WARPED_ROW_OFFSET) + block * height + first - y),
        min(y + height, bottom) - first,
        load<i32>(patch, WARPED_X_OFFSET) + block * BLOCK_STRIDE,
        min(columnCount - block * BLOCK_STRIDE, 64),
        canvas + stride * (first - canvasTop),
        load<u32>(patch, DEPTH_KEY_OFFSET),
      );
    }
  }
}

/**
 * Paints one block with a depth test. Keeping the maximum key makes the result independent of the order of the patches.
 */
function paintBlock(rows: usize, height: i32, x: i32, columnCount: i32, rowAddress: usize, depthKey: u32): void {
  const left = max(x, 0);
  const visibleWidth = min(x + columnCount, width) - left;
  if (visibleWidth <= 0) return;
  const visibleBits = ~(<u64>0) >> (64 - visibleWidth);
  const depthKeys = i32x4.splat(depthKey);
  const laneBits = i32x4(1, 2, 4, 8);
  const rowBytes = stride;
  for (let y = 0; y < height; y++) {
    let bits = (load<u64>(rows + 8 * y) >> (left - x)) & visibleBits;
    const start = rowAddress + rowBytes * y + 4 * left;
    for (let pixel = start; pixel < start + 4 * visibleWidth; pixel += 16) {
      const covered = i32x4.eq(v128.and(i32x4.splat(<i32>bits), laneBits), laneBits);
      v128.store(pixel, i32x4.max_u(v128.load(pixel), v128.and(covered, depthKeys)));
      bits >>= 4;
    }
  }
}

/** Clears `BODY_FLAG` in the canvas, so that each cell's body and halo have the same depth key. */
export function mergeHalos(rowCount: i32): void {
  const end = canvas + stride * (rowCount + 2);
  for (let pixel = canvas; pixel < end; pixel += 16)
    v128.store(pixel, v128.and(v128.load(pixel), i32x4.splat(~BODY_FLAG)));
}

/**
 * Returns a mask of the lanes of `keys` whose pixel must be cleared because the adjacent pixel at address `neighbors`
 * belongs to another cell. A hash of both depth keys selects which pixel of each pair is cleared.
 */
function testConflict(keys: v128, neighbors: usize): v128 {
  const neighborKeys = v128.load(neighbors);
  const zero = i32x4.splat(0);
  const hashBit = i32x4.lt_s(i32x4.mul(v128.xor(keys, neighborKeys), i32x4.splat(0x2c1b3c6d)), zero);
  // Equal keys hash to 0 and do not compare as less, so a cell never clears its own pixels.
  return v128.andnot(v128.xor(hashBit, i32x4.lt_s(keys, neighborKeys)), i32x4.eq(neighborKeys, zero));
}

function testRowConflicts(keys: v128, pixel: usize): v128 {
  const sides = v128.or(inline.always(testConflict(keys, pixel - 4)), inline.always(testConflict(keys, pixel + 4)));
  return v128.or(sides, inline.always(testConflict(keys, pixel)));
}

/**
 * Copies the row at `rowAddress` to `target`, and clears the pixels that must be removed so that no two cells are
 * adjacent.
 */
function separateCells(rowAddress: usize, target: usize): void {
  for (let offset: usize = 0; offset < <usize>(4 * width); offset += 16) {
    let keys = v128.load(rowAddress + offset);
    if (v128.any_true(keys)) {
      const above = inline.always(testRowConflicts(keys, rowAddress + offset - stride));
      const below = inline.always(testRowConflicts(keys, rowAddress + offset + stride));
      keys = v128.andnot(
        keys,
        v128.or(v128.or(above, below), inline.always(testRowConflicts(keys, rowAddress + offset))),
      );
    }
    v128.store(target + offset, keys);
  }
}

function compareWithLeft(pixel: usize): v128 {
  const low = i32x4.eq(v128.load(pixel), v128.load(pixel - 4));
  return i16x8.narrow_i32x4_s(low, i32x4.eq(v128.load(pixel, 16), v128.load(pixel, 12)));
}

/**
 * Returns a bitmask of the 64 pixels that start at address `pixel`. A bit is set if its pixel's depth key differs from
 * that of the left neighbor.
 */
function findKeyChanges(pixel: usize): u64 {
  let equalBits: u64 = 0;
  for (let column = 0; column < 64; column += 16) {
    const address = pixel + 4 * column;
    const bytes = i8x16.narrow_i16x8_s(
      inline.always(compareWithLeft(address)),
      inline.always(compareWithLeft(address + 32)),
    );
    equalBits |= (<u64>i8x16.bitmask(bytes)) << column;
  }
  return ~equalBits;
}

/**
 * Appends a row's runs to the `count` existing runs, and returns the new count. Every key change starts a run; a
 * background run is overwritten by the next run.
 */
function addRuns(rowAddress: usize, starts: usize, ends: usize, cells: usize, count: i32): i32 {
  const localCellMask = cellMask;
  let runCount = count;
  let inCell = 0;
  for (let first = 0; first <= width; first += 64) {
    for (let bits = inline.always(findKeyChanges(rowAddress + 4 * first)); bits !== 0; bits &= bits - 1) {
      const x = first + <i32>ctz(bits);
      const depthKey = load<u32>(rowAddress + 4 * x);
      store<i32>(ends + 4 * runCount, x);
      runCount += inCell;
      store<i32>(starts + 4 * runCount, x);
      store<u32>(cells + 4 * runCount, (depthKey & localCellMask) - 1);
      inCell = <i32>(depthKey !== 0);
    }
  }
  return runCount;
}

/**
 * Sets `hasRuns[cell]` to 1 for each of the `count` cell indices in `cells`. The data race between threads is benign,
 * because all threads write the same value.
 */
export function markNonemptyCells(cells: usize, count: i32, hasRuns: usize): void {
  for (let run = 0; run < count; run++) store<u8>(hasRuns + load<u32>(cells + 4 * run), 1);
}

/** Run-length encodes the band, stores the cumulative run count of each row in `rowEnds`, and clears the canvas. */
export function encodeBand(
  rowCount: i32,
  forceGaps: bool,
  rowEnds: usize,
  starts: usize,
  ends: usize,
  cells: usize,
): void {
  const scratchRow = canvas + stride * (rowCount + 2);
  let count = 0;
  for (let y = 0; y < rowCount; y++) {
    const rowAddress = canvas + stride * (y + 1);
    if (forceGaps) separateCells(rowAddress, scratchRow);
    count = addRuns(forceGaps ? scratchRow : rowAddress, starts, ends, cells, count);
    store<i32>(rowEnds + 4 * y, count);
  }
  memory.fill(canvas, 0, stride * (rowCount + 2) + 4 * width);
}
