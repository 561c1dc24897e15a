// Usage: npm run bench -- slow/knn-sweep. Set SEGFLOW_MAX_CELLS to skip the larger tables.
import type { BenchmarkRow } from "../benchmark.ts";
import { benchmarkKnnSearches } from "../knn-peer.ts";
import { generateSweepTables } from "./sweep-tables.ts";

const NEIGHBOR_COUNT = 15;
const TARGET_SPEEDUP = 2;
/** Maximum number of (query, point) pairs that the peer evaluates. This value limits the peer's query count. */
const MAX_PEER_PAIRS = 4e9;

export default async function* (): AsyncGenerator<BenchmarkRow> {
  for (const { name, matrix } of generateSweepTables())
    yield* benchmarkKnnSearches(
      name,
      matrix,
      [[NEIGHBOR_COUNT, TARGET_SPEEDUP]],
      Math.min(matrix.rows, MAX_PEER_PAIRS / matrix.rows),
    );
}
