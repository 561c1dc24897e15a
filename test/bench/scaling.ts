// Runs a pipeline with an empty cache at each worker count, and checks that all runs write the same bytes.
// Usage: node test/bench/scaling.ts WORKER_COUNTS [CELL_COUNT | PIPELINE OPTION...]
// For example, `1,2,4,8,16 18000` runs the benchmark's error study on a simulated slide of 18,000 cells, and
// `1,16 robustness` runs that pipeline. The speedup is relative to the first worker count.

import { rmSync } from "node:fs";
import { join } from "node:path";
import { formatTable } from "../../engine/common/format.ts";
import { findRunRecord } from "../../engine/records/run-record.ts";
import { summarizeTiming } from "../../engine/records/timeline.ts";
import { runPipelineCli } from "../support/cli.ts";
import { createTempDirectory } from "../support/directories.ts";
import { createStudyProject, DEFAULT_DESIGN } from "./study-peer.ts";

const [workerCounts = "1,2", ...args] = process.argv.slice(2);
const cellCount = Number(args[0] ?? 18_000);
const { directory, runArgs } = cellCount
  ? await createStudyProject(cellCount, DEFAULT_DESIGN)
  : { directory: process.cwd(), runArgs: args };

const rows = [["workers", "seconds", "speedup", "task seconds", "critical path", "serial", "coordinator CPU", "bytes"]];
let baseline: { seconds: number; digests: Map<string, string> } | undefined;
for (const workers of workerCounts.split(",")) {
  const runDirectory = createTempDirectory();
  const [cache, out] = [join(runDirectory, "cache"), join(runDirectory, "out")];
  const { seconds } = await runPipelineCli(directory, ...runArgs, "--workers", workers, "--cache", cache, "--out", out);
  const record = findRunRecord(cache, "last");
  rmSync(runDirectory, { recursive: true });
  const digests = new Map(record.outputs.map(({ path, digest }) => [path, digest]));
  baseline ??= { seconds, digests };
  const expectedDigests = baseline.digests;
  const paths = new Set([...digests.keys(), ...expectedDigests.keys()]);
  const differentPaths = [...paths].filter((path) => digests.get(path) !== expectedDigests.get(path));
  if (differentPaths.length > 0) process.exitCode = 1;
  const { criticalPath, pathSeconds, activeSeconds } = summarizeTiming(record);
  const taskSeconds = record.executed.reduce((sum, task) => sum + (task.seconds ?? 0), 0);
  // The serial time is that before the first task and after the last one.
  const values = [seconds, baseline.seconds / seconds, taskSeconds, pathSeconds, seconds - activeSeconds];
  rows.push([
    workers,
    ...[...values, record.coordinatorSeconds ?? Number.NaN].map((value) => value.toFixed(1)),
    differentPaths.length > 0 ? `differ: ${differentPaths.join(", ")}` : "equal",
  ]);
  const pathTexts = criticalPath.map(({ step, label, started, ended }) => `${step ?? label} ${started}-${ended}`);
  console.error(`${workers} workers, ${seconds.toFixed(1)} s. Critical path: ${pathTexts.join(", ")}`);
}
console.log(formatTable(rows));
