// Runs `cluster-table` at k = 50 on a simulated table of 40 markers, and fails if the process needs over 16 GB of memory.
// The cells vary along only four dimensions, so that the exact neighbor search takes minutes. Memory use depends little on that.
// Usage: node test/bench/whole-slide.ts [CELL_COUNT [OPTION...]]. It requires GNU time, and 5 kB of disk space per cell.

import { readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { execa } from "execa";
import { numberColumn, type Table } from "../../modules/data/table.ts";
import { Random } from "../../modules/numerics/random.ts";
import { table } from "../../modules/ports/table.type.ts";
import { createTempDirectory, REPOSITORY_ROOT } from "../support/directories.ts";
import { createMarkerNames } from "./cytometry.ts";

const [MARKER_COUNT, DIMENSION_COUNT, TYPE_COUNT, NEIGHBOR_COUNT] = [40, 4, 20, 50];
const MAX_RSS_BYTES = 16e9;

/** Simulates cell types as Gaussian clusters in a latent space, with each log intensity linear in that space. */
function simulateTable(cellCount: number): Table {
  const random = new Random("whole slide");
  const types = new Uint8Array(cellCount).map(() => random.below(TYPE_COUNT));
  const latentColumns = Array.from({ length: DIMENSION_COUNT }, () => {
    const centers = Array.from({ length: TYPE_COUNT }, () => 3 * random.normal());
    return new Float32Array(cellCount).map((_, cell) => centers[types[cell]] + random.normal());
  });
  const markers = createMarkerNames(MARKER_COUNT).map((name) => {
    const values = new Float64Array(cellCount).fill(5);
    for (const latent of latentColumns) {
      const loading = 0.1 * random.normal();
      for (let cell = 0; cell < cellCount; cell++) values[cell] += loading * latent[cell];
    }
    for (let cell = 0; cell < cellCount; cell++) values[cell] = Math.round(100 * Math.exp(values[cell])) / 100;
    return numberColumn(name, values, "marker");
  });
  const keys = new Float64Array(cellCount).map((_, cell) => cell + 1);
  return { rows: cellCount, columns: [numberColumn("cell", keys, "key"), ...markers] };
}

const [cellCount = "5000000", ...options] = process.argv.slice(2);
const directory = createTempDirectory();
try {
  await table.write?.[".parquet"](simulateTable(Number(cellCount)), join(directory, "cells.parquet"));
  const command = [process.execPath, join(REPOSITORY_ROOT, "dist/cli.js"), "run", "cluster-table", ...options];
  const params = ["--param", "table=cells.parquet", "--param", `k=${NEIGHBOR_COUNT}`];
  const timeOptions = ["--output", "usage.txt", "--format", "%M %e %U %S"];
  await execa("/usr/bin/time", [...timeOptions, ...command, ...params], { cwd: directory, stdio: "inherit" });
  const usage = readFileSync(join(directory, "usage.txt"), "utf8");
  const [maxRssKibibytes, seconds, userSeconds, systemSeconds] = usage.split(" ").map(Number);
  const maxRssBytes = 1024 * maxRssKibibytes;
  console.log(
    `${cellCount} cells: ${seconds} s, ${(userSeconds + systemSeconds).toFixed(0)} s of CPU time, ` +
      `peak memory ${(maxRssBytes / 1e9).toFixed(1)} GB`,
  );
  if (maxRssBytes > MAX_RSS_BYTES) process.exitCode = 1;
} finally {
  rmSync(directory, { recursive: true });
}
