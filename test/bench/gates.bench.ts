import { join } from "node:path";
import { createTempDirectory } from "../support/directories.ts";
import type { BenchmarkRow } from "./benchmark.ts";
import { createMarkerNames, formatMatrixCsv, simulateCytometry } from "./cytometry.ts";
import { benchmarkGating } from "./gates-peer.ts";

const CELL_COUNT = 100_000;
const MARKER_COUNT = 35;

export default async function* (): AsyncGenerator<BenchmarkRow> {
  const logMatrix = simulateCytometry(CELL_COUNT, MARKER_COUNT);
  const directory = createTempDirectory({
    "cells.csv": formatMatrixCsv({ ...logMatrix, values: logMatrix.values.map(Math.expm1) }),
  });
  for (const markers of [createMarkerNames(1), createMarkerNames(MARKER_COUNT)]) {
    yield {
      label: `Mixture gates, ${markers.length === 1 ? "one marker" : `${markers.length} markers`} of ${CELL_COUNT.toLocaleString("en")} simulated cells`,
      targetSpeedup: 10,
      ...(await benchmarkGating(join(directory, "cells.csv"), markers)),
    };
  }
}
