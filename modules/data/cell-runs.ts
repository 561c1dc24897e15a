import type { Mask } from "./mask.ts";

/** One cell's runs in row-major order. Contiguous runs within a row are merged. */
export interface CellRuns {
  /** Each run's row index. */
  readonly rows: readonly number[];
  /** Each run's start column (inclusive) and end column (exclusive), which are the cell's vertical edges. */
  readonly edges: readonly number[];
}

/** Indexes the mask's runs by cell, and returns a function that maps an index into `labels` to that cell's runs. */
export function indexRunsByCell({
  labels,
  height,
  firstRun,
  runStart,
  runEnd,
  runCell,
}: Mask): (cell: number) => CellRuns {
  const firstRunByCell = new Int32Array(labels.length).fill(-1);
  const nextRun = new Int32Array(runCell.length);
  const rowByRun = new Uint32Array(runCell.length);
  for (let y = 0; y < height; y++) rowByRun.fill(y, firstRun[y], firstRun[y + 1]);
  for (let run = runCell.length - 1; run >= 0; run--) {
    nextRun[run] = firstRunByCell[runCell[run]];
    firstRunByCell[runCell[run]] = run;
  }
  return (cell) => {
    const rows: number[] = [];
    const edges: number[] = [];
    for (let run = firstRunByCell[cell]; run >= 0; run = nextRun[run]) {
      if (rows.at(-1) === rowByRun[run] && edges.at(-1) === runStart[run]) {
        edges[edges.length - 1] = runEnd[run];
        continue;
      }
      rows.push(rowByRun[run]);
      edges.push(runStart[run], runEnd[run]);
    }
    return { rows, edges };
  };
}
