import { join } from "node:path";
import { execa } from "execa";
import { expect } from "vitest";
import { createTempDirectory, REPOSITORY_ROOT } from "./directories.ts";

export interface FuzzOptions {
  /** The number of mutated copies of each sample. */
  readonly trials?: number;
  readonly seed?: number;
}

export interface FuzzOutcome {
  readonly readCount: number;
  readonly rejectedCount: number;
  /**
   * The mutation and the error text of each unexpected error. An error is expected only if it is an `InputError` that
   * names the file.
   */
  readonly unexpectedErrors: string[];
}

/**
 * Runs `reader` on mutated copies of valid files or directories, in a child process with memory and CPU time limits.
 * The environment variable SEGFLOW_FUZZ multiplies the number of trials.
 * @param reader A source file and a function in it that takes a path, such as `modules/ports/mask.type.ts#mask.read`.
 */
export async function fuzzReader(
  reader: string,
  samples: readonly string[],
  { trials = 100, seed = 0 }: FuzzOptions = {},
): Promise<FuzzOutcome> {
  const job = {
    reader,
    samples,
    seed,
    trials: trials * Number(process.env.SEGFLOW_FUZZ ?? 1),
    directory: createTempDirectory(),
  };
  const script = join(import.meta.dirname, "fuzz-process.ts");
  const { stdout, stderr, failed } = await execa(process.execPath, [script, JSON.stringify(job)], {
    cwd: REPOSITORY_ROOT,
    reject: false,
  });
  const lastLine = stdout.slice(stdout.lastIndexOf("\n") + 1);
  return failed
    ? { readCount: 0, rejectedCount: 0, unexpectedErrors: [`${lastLine}: the process exited. ${stderr}`] }
    : JSON.parse(lastLine);
}

/** Asserts that fuzzing causes at least one error, and that every error is an `InputError` that names the file. */
export async function expectOnlyInputErrors(...args: Parameters<typeof fuzzReader>): Promise<void> {
  const { unexpectedErrors, rejectedCount } = await fuzzReader(...args);
  expect(unexpectedErrors).toEqual([]);
  expect(rejectedCount).toBeGreaterThan(0);
}
