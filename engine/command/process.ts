import { closeSync, openSync, readFileSync, rmSync, statfsSync, writeFileSync } from "node:fs";
import { dirname } from "node:path";
import { quoteShellArgument } from "../common/format.ts";
import type { CommandContext } from "./command-context.ts";
import { PRIVATE_FILE_MODE } from "./secrets.ts";
import { CLEANUP_SCRIPT_SUFFIX } from "./watchdog.ts";

/**
 * Environment variables that programs need in order to start. Their values only locate resources, so they are excluded
 * from cache keys.
 */
const ALWAYS_INHERITED_VARIABLES = [
  "PATH",
  "HOME",
  "USER",
  "CUDA_VISIBLE_DEVICES",
  "SystemRoot",
  "PATHEXT",
  "USERPROFILE",
];
const KILL_TIMEOUT_MS = 1000;
const CLEANUP_TIMEOUT_MS = 30_000;
const MEMORY_SAMPLE_INTERVAL_MS = 200;

export interface Invocation {
  readonly program: string;
  readonly args: readonly string[];
  readonly directory: string;
  readonly env: Readonly<Record<string, string | undefined>>;
  readonly stdoutPath: string;
  readonly stderrPath: string;
  /** A command line that stops what the program started outside its process tree. It runs unless the program succeeds. */
  readonly cleanupCommand?: readonly string[];
}

/**
 * Returns the environment of a command: the values of `baseNames` and `inheritedNames` in this
 * process, overridden by `declaredVariables`.
 */
export function buildEnvironment(
  declaredVariables: Readonly<Record<string, unknown>>,
  inheritedNames: readonly string[],
  baseNames: readonly string[] = ALWAYS_INHERITED_VARIABLES,
): Invocation["env"] {
  const inheritedEntries = [...baseNames, ...inheritedNames].map((name) => [name, process.env[name]]);
  const declaredEntries = Object.entries(declaredVariables).map(([name, value]) => [name, String(value)]);
  // The locale and time zone are fixed, because sort order and date formatting depend on them.
  return { LANG: "C.UTF-8", TZ: "UTC", ...Object.fromEntries([...inheritedEntries, ...declaredEntries]) };
}

/** Returns the peak resident set size of the process `pid` from /proc, or 0 if it is unavailable. */
function readPeakMemoryBytes(pid: number | undefined): number {
  try {
    return 1024 * Number(/VmHWM:\s*(\d+)/.exec(readFileSync(`/proc/${pid}/status`, "latin1"))?.[1] ?? 0);
  } catch {
    return 0;
  }
}

function isDiskFull(directory: string): boolean {
  const { bavail, blocks } = statfsSync(directory);
  // Some FUSE file systems report no size.
  return blocks > 0 && bavail === 0;
}

/** Runs a program until it exits. Returns a description of the failure, or undefined on success. */
export async function runProcess(
  { program, args, directory, env, stdoutPath, stderrPath, cleanupCommand }: Invocation,
  context: CommandContext,
): Promise<string | undefined> {
  const { execa } = await import("execa");
  context.signal.throwIfAborted();
  const descriptors = [stdoutPath, stderrPath].map((path) => openSync(path, "w", PRIVATE_FILE_MODE));
  // The program runs in a separate process group, so that one signal is delivered to the program and all its
  // descendants.
  const hasProcessGroup = process.platform !== "win32";
  const { watchdog } = context.getWorkspace();
  // The watchdog runs the script if this process is killed.
  const cleanupPath = cleanupCommand && context.getWorkspace().createTemporaryPath() + CLEANUP_SCRIPT_SUFFIX;
  if (cleanupPath)
    writeFileSync(cleanupPath, cleanupCommand.map(quoteShellArgument).join(" "), { mode: PRIVATE_FILE_MODE });
  const stdio = ["ignore", ...descriptors] as unknown as "ignore";
  const child = execa(program, args, {
    cwd: directory,
    env,
    extendEnv: false,
    stdio,
    buffer: false,
    reject: false,
    detached: hasProcessGroup,
  });
  if (child.pid) watchdog?.setRunning(child.pid, true);
  descriptors.forEach(closeSync);

  const sendSignal = (signal: NodeJS.Signals) => {
    try {
      if (child.pid) process.kill(hasProcessGroup ? -child.pid : child.pid, signal);
    } catch {
      // The process has already exited.
    }
  };
  let killTimer: NodeJS.Timeout | undefined;
  const terminate = () => {
    if (watchdog && child.pid) watchdog.stopProcess(child.pid);
    else sendSignal("SIGTERM");
    killTimer = setTimeout(sendSignal, KILL_TIMEOUT_MS, "SIGKILL");
  };
  context.signal.addEventListener("abort", terminate);
  const samplingTimer = setInterval(
    () => context.recordMemoryUsage(readPeakMemoryBytes(child.pid)),
    MEMORY_SAMPLE_INTERVAL_MS,
  );
  const { failed, exitCode, signal, originalMessage } = await child;
  clearInterval(samplingTimer);
  clearTimeout(killTimer);
  context.signal.removeEventListener("abort", terminate);
  if (hasProcessGroup) sendSignal("SIGKILL");
  if (child.pid) watchdog?.setRunning(child.pid, false);
  if (cleanupPath) {
    if (failed) await execa("/bin/sh", [cleanupPath], { reject: false, stdio: "ignore", timeout: CLEANUP_TIMEOUT_MS });
    rmSync(cleanupPath, { force: true });
  }

  if (!failed) return undefined;
  const exitReason =
    exitCode === undefined ? `could not be started (${originalMessage})` : `exited with status ${exitCode}`;
  // On a full disk, the program's own error message is lost, because its log cannot be written either.
  const diskClause = isDiskFull(dirname(stdoutPath)) ? ", with no space left on device" : "";
  return `${signal ? `was stopped by ${signal}` : exitReason}${diskClause}`;
}
