import { join } from "node:path";
import type { InstalledContainer } from "../environments/software.ts";
import type { CommandContext } from "./command-context.ts";
import { buildEnvironment, type Invocation } from "./process.ts";

/** A command line with its working directory, before it is wrapped to run in a Conda environment or a container. */
export interface LaunchRequest {
  readonly commandLine: readonly string[];
  readonly directory: string;
  /** The variables of `env`. */
  readonly declaredVariables: Readonly<Record<string, unknown>>;
  /** The names in `inherit`. */
  readonly inheritedNames: readonly string[];
}

export interface ContainerLaunchRequest extends LaunchRequest {
  readonly container: InstalledContainer;
  /** The paths, relative to `directory`, to mount read-only. */
  readonly readOnlyNames: readonly string[];
  readonly context: CommandContext;
}

export type Launch = Omit<Invocation, "directory" | "stdoutPath" | "stderrPath">;

/** Returns the launch of a command on the host. `installedProgram` is undefined for a script in the working directory. */
export function createHostLaunch(
  { commandLine: [name, ...args], directory, declaredVariables, inheritedNames }: LaunchRequest,
  installedProgram: string | undefined,
): Launch {
  const env = { TMPDIR: directory, ...buildEnvironment(declaredVariables, inheritedNames) };
  return { program: installedProgram ?? join(directory, name), args, env };
}

/**
 * Returns the variables of a command that has its own software. Unlike a command on the host, it gets neither the user's
 * `PATH` nor their `HOME`, through which Python and R would load packages and settings that are not in the cache key.
 */
export function buildIsolatedEnvironment(
  { declaredVariables, inheritedNames }: LaunchRequest,
  defaults: Readonly<Record<string, string>>,
): Record<string, string> {
  const env = buildEnvironment(declaredVariables, inheritedNames, ["USER", "CUDA_VISIBLE_DEVICES"]);
  const definedEntries = Object.entries(env).filter(([, value]) => value !== undefined);
  return { ...defaults, ...(Object.fromEntries(definedEntries) as Record<string, string>) };
}
