import { accumulateBlock } from "./active-components.as";
import { classifyTile, selectActiveCells, TILE_CELLS } from "./all-components.as";
import { BLOCK_CELLS, layout, setLayout } from "./layout.as";

// Exporting these functions prevents inlining, so each has its own register allocation and is optimized once hot.
export { accumulateMarkers, accumulateSizes, computeGroupKeys, computeGroupScores } from "./active-components.as";
export { computeTileKeys, computeTileScores, markActiveCells, writeActiveLists } from "./all-components.as";

export function attachLayout(address: usize, minKeyRatio: f32): void {
  setLayout(address, minKeyRatio);
}

/**
 * Runs the E step on `cellCount` cells, and adds the sufficient statistics to `sums`. Each block of cells has
 * `listBytes` of `activeLists`. If `minPosterior` is positive, the active components are first selected from all
 * components, and the result is the log likelihood up to a constant. Otherwise, the result is 0.
 */
export function runExpectationStep(
  cells: usize,
  sizes: usize,
  cellCount: usize,
  activeLists: usize,
  listBytes: usize,
  minPosterior: f32,
  sums: usize,
): f64 {
  let logLikelihood: f64 = 0;
  for (let first: usize = 0; first < cellCount; first += BLOCK_CELLS, activeLists += listBytes) {
    const blockCells = cells + first * layout.rowBytes;
    const blockSizes = sizes + first * 4;
    const count = min(BLOCK_CELLS, cellCount - first);
    if (minPosterior > 0) logLikelihood += selectActiveCells(blockCells, blockSizes, count, minPosterior, activeLists);
    accumulateBlock(blockCells, blockSizes, activeLists, sums);
  }
  return logLikelihood;
}

/**
 * Writes to `labels` each cell's most probable single component, and to `probabilities` its total posterior over the
 * pairs. All arrays must be padded to a whole tile.
 */
export function classifyCells(cells: usize, sizes: usize, cellCount: usize, labels: usize, probabilities: usize): void {
  for (let first: usize = 0; first < cellCount; first += TILE_CELLS)
    classifyTile(cells + first * layout.rowBytes, sizes + first * 4, labels + first * 4, probabilities + first * 8);
}
