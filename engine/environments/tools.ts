import { basename, delimiter, resolve } from "node:path";
import { stripVTControlCharacters } from "node:util";
import { SourceError } from "../common/diagnostics.ts";
import { removeUrlCredentials } from "../common/url-credentials.ts";
import { isExecutableFile } from "../plan/program-resolver.ts";
import type { SoftwareContext } from "./software.ts";

const MAX_OUTPUT_LINES = 30;

function isInstalled(program: string): boolean {
  if (program.includes("/")) return isExecutableFile(program);
  const directories = (process.env.PATH ?? "").split(delimiter).filter(Boolean);
  return directories.some((directory) => isExecutableFile(resolve(directory, program)));
}

/**
 * Returns the program that the environment variable `variable` names, or else the first of `candidates` that is
 * installed. Throws an `InputError` that ends with `advice` if there is none.
 */
export function selectTool(
  variable: string,
  candidates: readonly (string | undefined)[],
  advice: string,
  { location, subject }: SoftwareContext,
): string {
  const override = process.env[variable];
  const program = (override ? [override] : candidates).find((candidate) => candidate && isInstalled(candidate));
  if (program) return program.includes("/") ? resolve(program) : program;
  throw new SourceError(
    location,
    override
      ? `${subject} needs the program "${override}", which ${variable} names, and it is not installed.`
      : `${subject} needs ${advice}, or set ${variable} to its path.`,
  );
}

export interface ToolOptions {
  /** Variables to set in addition to this process's. An undefined value removes a variable. */
  readonly env?: Readonly<Record<string, string | undefined>>;
  readonly cwd?: string;
  /** Returns the part of a failed program's standard output that explains the failure. */
  readonly explainFailure?: (stdout: string) => string;
}

/**
 * Runs a package manager or container engine with the user's environment, which holds proxy settings and credentials,
 * and returns its standard output. On failure, throws an `InputError` that says that it could not perform `action`.
 */
export async function runTool(
  action: string,
  [program, ...args]: readonly string[],
  { location, subject, signal }: SoftwareContext,
  { env, cwd, explainFailure }: ToolOptions = {},
): Promise<string> {
  const { execa } = await import("execa");
  const result = await execa(program, args, { env, cwd, cancelSignal: signal, stdin: "ignore", reject: false });
  if (!result.failed) return result.stdout;
  signal?.throwIfAborted();
  const { stdout = "", stderr = "", shortMessage = "" } = result;
  const output = `${stderr}\n${explainFailure?.(stdout) ?? stdout}`.trim() || shortMessage;
  const lines = removeUrlCredentials(stripVTControlCharacters(output)).split("\n");
  // Mamba logs an error once for each attempt, and again in its JSON.
  const distinctLines = [...new Map(lines.map((line) => [line.trim(), line])).values()].slice(-MAX_OUTPUT_LINES);
  throw new SourceError(
    location,
    [`${basename(program)} could not ${action} ${subject}:`, ...distinctLines].join("\n  "),
  );
}
