import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";

export const REPOSITORY_ROOT = join(import.meta.dirname, "../..");

export function writeFiles(directory: string, files: Record<string, string | Uint8Array>): void {
  for (const [name, contents] of Object.entries(files)) {
    mkdirSync(dirname(join(directory, name)), { recursive: true });
    writeFileSync(join(directory, name), contents);
  }
}

/**
 * Creates a temporary directory that contains `files`. Under Vitest, the directory is removed when the test run ends.
 */
export function createTempDirectory(files: Record<string, string | Uint8Array> = {}): string {
  const directory = mkdtempSync(join(process.env.SEGFLOW_SCRATCH ?? tmpdir(), "segflow-"));
  writeFiles(directory, files);
  return directory;
}

/**
 * Creates the parent of all temporary directories, and returns a teardown function that removes it. Vitest's
 * `globalSetup` requires the name `setup`.
 */
export function setup(): () => void {
  const directory = createTempDirectory();
  process.env.SEGFLOW_SCRATCH = directory;
  return () => {
    rmSync(directory, { recursive: true, force: true });
    process.env.SEGFLOW_SCRATCH = dirname(directory);
  };
}

/** Indicates that a data set or program that a benchmark requires is not installed. */
export class MissingPrerequisiteError extends Error {}

/** Returns a path in the directory of public data sets, which docs/development.md describes. */
export function getDatasetPath(...names: string[]): string {
  if (!process.env.SEGFLOW_DATA)
    throw new MissingPrerequisiteError("Set SEGFLOW_DATA to the directory of real data sets.");
  return join(process.env.SEGFLOW_DATA, ...names);
}
