/** A dense matrix in row-major order: element (i, j) is `values[i * columns + j]`. */
export interface Matrix {
  /** Number of rows, such as cells. */
  readonly rows: number;
  /** Number of columns, such as markers. */
  readonly columns: number;
  /** The `rows * columns` elements, row by row. */
  readonly values: Float64Array;
}

/** Number of rows in each tile of the blocked transpose. Reading row by row would cause cache conflict misses. */
const TILE_ROW_COUNT = 512;

/** Copies rows of `column` to every `stride`-th element of `output`, and returns whether they are all finite. */
function scatterRows(
  column: Float64Array,
  startRow: number,
  endRow: number,
  output: Float64Array,
  offset: number,
  stride: number,
): boolean {
  // A product with 0 is NaN exactly if the other factor is not finite.
  let sum = 0;
  for (let row = startRow; row < endRow; row++, offset += stride) {
    const value = column[row];
    output[offset] = value;
    sum += 0 * value;
  }
  return sum === 0;
}

/**
 * Fills `output` with the rows of `columns` from `firstRow`, in row-major order. Returns whether all values are finite.
 */
export function interleaveColumns(columns: readonly Float64Array[], output: Float64Array, firstRow = 0): boolean {
  const width = columns.length;
  const endRow = firstRow + output.length / width;
  let isAllFinite = true;
  for (let top = firstRow; top < endRow; top += TILE_ROW_COUNT) {
    const bottom = Math.min(endRow, top + TILE_ROW_COUNT);
    for (let index = 0; index < width; index++)
      if (!scatterRows(columns[index], top, bottom, output, (top - firstRow) * width + index, width))
        isAllFinite = false;
  }
  return isAllFinite;
}
