import { join } from "node:path";
import { execa } from "execa";
import { REPOSITORY_ROOT } from "./directories.ts";

export interface RunSummary {
  tasks: { total: number; ran: number; cached: number; failed: number };
  steps: Record<string, { ran: number; cached: number; seconds: number }>;
}

/** Spawns the built CLI in `cwd`. The promise resolves for any exit status. */
export function spawnSegflow(cwd: string, ...args: string[]) {
  return execa(process.execPath, [join(REPOSITORY_ROOT, "dist/cli.js"), ...args], { cwd, reject: false });
}

// Vitest already runs one test file per core, so additional worker threads would only repeat the compilation of the
// same code.
const DEFAULT_WORKER_ARGS = process.env.VITEST ? ["--workers", "1"] : [];

/**
 * Runs `segflow run --json`, and throws on a nonzero exit status. `seconds` is the wall time of the whole process.
 * In tests, the run has one worker unless `args` sets `--workers`.
 */
export async function runPipelineCli(
  cwd: string,
  ...args: string[]
): Promise<RunSummary & { seconds: number; stderr: string }> {
  const { exitCode, stdout, stderr, durationMs } = await spawnSegflow(
    cwd,
    "run",
    ...DEFAULT_WORKER_ARGS,
    ...args,
    "--json",
  );
  if (exitCode !== 0) throw new Error(`segflow exited with status ${exitCode}:\n${stderr}`);
  return { ...(JSON.parse(stdout) as RunSummary), seconds: durationMs / 1000, stderr };
}
