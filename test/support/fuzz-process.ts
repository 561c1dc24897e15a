// Entry point of the child process of `fuzzReader`. The process prints each mutation before testing it, so that a crash
// can be attributed to a mutation, and prints the `FuzzOutcome` as its last line.
import { cpSync, readdirSync, readFileSync, statSync, writeFileSync, writeSync } from "node:fs";
import { basename, join } from "node:path";
import { pathToFileURL } from "node:url";
import { Worker } from "node:worker_threads";
import { InputError } from "../../engine/common/errors.ts";
import { Random } from "../../modules/numerics/random.ts";
import { REPOSITORY_ROOT } from "./directories.ts";
import { mutateBytes } from "./mutations.ts";

const MAX_RSS_BYTES = 2 ** 30;
const MAX_CPU_SECONDS = 10;
const MAX_UNEXPECTED_ERRORS = 10;

/**
 * The source of a watchdog that enforces `MAX_RSS_BYTES` and `MAX_CPU_SECONDS`. It runs in a worker thread, because a
 * reader in an infinite loop blocks the main thread.
 */
const WATCHDOG_SOURCE = `
  const { workerData: trials } = require("node:worker_threads");
  const getCpuSeconds = () => Object.values(process.cpuUsage()).reduce((sum, part) => sum + part) / 1e6;
  let [trial, started] = [0, getCpuSeconds()];
  setInterval(() => {
    if (trials[0] !== trial) [trial, started] = [trials[0], getCpuSeconds()];
    const isSlow = trial > 0 && getCpuSeconds() - started > ${MAX_CPU_SECONDS};
    if (!isSlow && process.memoryUsage.rss() < ${MAX_RSS_BYTES}) return;
    require("node:fs").writeSync(2, isSlow ? "CPU time limit exceeded." : "Memory limit exceeded.");
    process.kill(process.pid, "SIGKILL");
  }, 20);
`;

async function loadReader(reader: string): Promise<(path: string) => unknown> {
  const [file, names] = reader.split("#");
  const exported = await import(pathToFileURL(join(REPOSITORY_ROOT, file)).href);
  return names.split(".").reduce((owner, name) => owner[name], exported);
}

function listFiles(path: string): string[] {
  if (statSync(path).isFile()) return [path];
  return readdirSync(path)
    .sort()
    .flatMap((name) => listFiles(join(path, name)));
}

const { reader, samples, trials, seed, directory } = JSON.parse(process.argv[2]);
const startedTrialCount = new Int32Array(new SharedArrayBuffer(4));
new Worker(WATCHDOG_SOURCE, { eval: true, execArgv: [], workerData: startedTrialCount }).unref();
const readSample = await loadReader(reader);
const outcome = { readCount: 0, rejectedCount: 0, unexpectedErrors: [] as string[] };

for (const [index, sample] of (samples as string[]).entries()) {
  const copyPath = join(directory, `${index}`, basename(sample));
  cpSync(sample, copyPath, { recursive: true });
  writeSync(1, `${basename(sample)}, unmodified\n`);
  await readSample(copyPath);
  const random = new Random(seed + index);
  const files = listFiles(copyPath);
  for (let trial = 0; trial < trials && outcome.unexpectedErrors.length < MAX_UNEXPECTED_ERRORS; trial++) {
    const file = files[random.below(files.length)];
    const originalBytes = readFileSync(file);
    const { bytes, description } = mutateBytes(originalBytes, random);
    const label = `${file.slice(directory.length + 1)}, ${description}`;
    writeSync(1, `${label}\n`);
    writeFileSync(file, bytes);
    startedTrialCount[0]++;
    try {
      await readSample(copyPath);
      outcome.readCount++;
    } catch (error) {
      if (error instanceof InputError && error.message.includes(basename(sample))) outcome.rejectedCount++;
      else outcome.unexpectedErrors.push(`${label}: ${String((error as Error)?.stack ?? error).slice(0, 500)}`);
    }
    writeFileSync(file, originalBytes);
  }
}
writeSync(1, `${JSON.stringify(outcome)}\n`);
