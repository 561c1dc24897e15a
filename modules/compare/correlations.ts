import { roundUp } from "../numerics/distances.ts";
import { allocateHeap } from "../numerics/memory.ts";
import { mean } from "../numerics/statistics.ts";
import kernel from "./correlations.wasm.ts";

/** Number of rows whose products are summed at a time. It is not a power of two, which would cause conflict misses. */
const BLOCK_ROW_COUNT = 520;

/** Returns the Pearson correlation of each column with each earlier column. A constant column has correlation 0. */
export function computeCorrelations(columns: readonly Float64Array[]): number[] {
  const width = roundUp(columns.length, 2);
  const { memory, block, products } = allocateHeap({
    block: [Float64Array, width * BLOCK_ROW_COUNT],
    products: [Float64Array, width * width],
  });
  const { addColumnProducts, subtractCenter } = kernel(memory);
  // Rounding error in the mean would give a constant column a nonzero variance.
  const centers = columns.map((values) => (values.every((value) => value === values[0]) ? values[0] : mean(values)));
  const getColumnAddress = (column: number) => block.byteOffset + 8 * column * BLOCK_ROW_COUNT;
  for (let firstRow = 0; firstRow < columns[0].length; firstRow += BLOCK_ROW_COUNT) {
    const rowCount = Math.min(BLOCK_ROW_COUNT, columns[0].length - firstRow);
    if (rowCount < BLOCK_ROW_COUNT) block.fill(0);
    for (const [column, values] of columns.entries()) {
      block.set(values.subarray(firstRow, firstRow + rowCount), column * BLOCK_ROW_COUNT);
      subtractCenter(getColumnAddress(column), rowCount, centers[column]);
    }
    for (let first = 0; first < width; first += 2) {
      for (let second = 0; second <= first; second += 2) {
        const address = products.byteOffset + 8 * (first * width + second);
        addColumnProducts(getColumnAddress(first), getColumnAddress(second), 8 * BLOCK_ROW_COUNT, address, 8 * width);
      }
    }
  }
  const norms = columns.map((_, column) => Math.sqrt(products[column * width + column]) || 1);
  return norms.flatMap((norm, first) =>
    norms.slice(0, first).map((otherNorm, second) => products[first * width + second] / norm / otherNorm),
  );
}
