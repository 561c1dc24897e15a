import { columnNamed, fieldAt, numbersNamed, type Table } from "../../data/table.ts";
import { sum } from "../../numerics/statistics.ts";

/** The origin of an own F1: the user's parameter, alternative masks, or a constant if the image yields no such masks. */
export type OwnF1Source = "given" | "estimated" | "assumed";

/**
 * Summarizes the `accuracy` tables of `assess-mask`, for one or many samples. `f1` is the mean in percent, weighted by
 * cell count. `source` is `assumed` if the value of any sample is.
 */
export function summarizeOwnF1(accuracy: Table): { f1: number; source: OwnF1Source } {
  const cellCounts = numbersNamed(accuracy, "cells");
  const f1 = sum(numbersNamed(accuracy, "own_f1").map((value, row) => value * cellCounts[row])) / sum(cellCounts);
  const sources = Array.from(cellCounts, (_, row) => fieldAt(columnNamed(accuracy, "source"), row) as OwnF1Source);
  return { f1, source: sources.includes("assumed") ? "assumed" : sources[0] };
}
