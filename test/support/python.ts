import { join } from "node:path";
import { execa } from "execa";
import { REPOSITORY_ROOT } from "./directories.ts";

export const PYTHON_EXECUTABLE = process.env.SEGFLOW_PYTHON ?? join(REPOSITORY_ROOT, ".peers/bin/python");

/**
 * Runs Python with the reference libraries, and parses its stdout as JSON. `args` is a script path, or `-c` and code.
 */
export async function runPython<Result>(...args: string[]): Promise<Result> {
  // These variables are unset because they can force OpenBLAS to use slow kernels, which would bias benchmarks.
  const env = { OPENBLAS_CORETYPE: undefined, OPENBLAS_L2_SIZE: undefined };
  return JSON.parse((await execa(PYTHON_EXECUTABLE, args, { env })).stdout);
}
