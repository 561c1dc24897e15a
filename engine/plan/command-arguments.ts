import { basename, isAbsolute } from "node:path";
import { SourceError } from "../common/diagnostics.ts";
import { type EvaluatedValue, listValueMembers } from "../pipeline/evaluate.ts";
import { createScalarNode, getSourceText, type ScalarNode } from "../pipeline/node.ts";
import { hasShebang, type ProgramResolver } from "./program-resolver.ts";
import { rewriteShellScript } from "./shell-script-paths.ts";
import { rewriteSoftwareArguments } from "./software-arguments.ts";
import { getMapEntries, WorkingDirectoryFiles } from "./working-directory-files.ts";

/** Splits an argument such as `--option=PATH`, `key=PATH` or `-I/PATH` before its path. */
const OPTION_PATTERN = /^([\w.-]+=|-[A-Za-z](?=\/))(.+)$/s;

/** Returns the arguments of a command line, with lists and gathers flattened and nulls omitted. */
function flattenArguments(value: EvaluatedValue, argumentNodes: ScalarNode[] = []): ScalarNode[] {
  const members = listValueMembers(value);
  if (members) for (const member of members) flattenArguments(member, argumentNodes);
  else if (value.kind === "scalar" && getSourceText(value).includes("\0"))
    throw new SourceError(value.location, "a command line can't contain a NUL character.");
  else if (value.kind === "scalar") {
    if (value.value !== null) argumentNodes.push(value);
  } else
    throw new SourceError(
      value.location,
      `an item of "run" must be a string or a number. To pass a step's output, give it a file name under "inputs", and use that name here.`,
    );
  return argumentNodes;
}

/** Returns `argument` as the program receives it, and adds any file or directory that it names to `files`. */
function rewriteArgument(argument: ScalarNode, files: WorkingDirectoryFiles): string {
  const text = getSourceText(argument);
  if (typeof argument.value !== "string") return text;
  if (argument.isFile) return files.addTypedPath(argument);
  const [, option, value] = OPTION_PATTERN.exec(text) ?? [];
  const path = files.addIfUserPath(text, argument.location);
  return option ? option + files.addIfUserPath(value, argument.location) : path;
}

/** Returns the index of the script in a command line such as `bash -e -c SCRIPT`, or -1 if there is none. */
function findShellScriptIndex(commandLine: readonly ScalarNode[]): number {
  if (!/^(ba|da|z)?sh$/.test(basename(getSourceText(commandLine[0])))) return -1;
  const optionIndex = commandLine.findIndex((argument) => /^-[a-z]*c$/.test(getSourceText(argument)));
  const isShellOption = (argument: ScalarNode) => /^(-|pipefail$)/.test(getSourceText(argument));
  return optionIndex > 0 && commandLine.slice(1, optionIndex).every(isShellOption) ? optionIndex + 1 : -1;
}

/** Throws if `value`, which is part of `batch`, has an absolute path whose content would be missing from the key. */
function validateBatchValue(value: EvaluatedValue, files: WorkingDirectoryFiles): void {
  const members = listValueMembers(value) ?? Array.from(getMapEntries(value).values(), (entry) => entry.value);
  for (const member of members) validateBatchValue(member, files);
  if (value.kind !== "scalar" || typeof value.value !== "string" || !isAbsolute(value.value)) return;
  if (files.addIfUserPath(value.value, value.location) !== value.value)
    throw new SourceError(
      value.location,
      `"batch" can't have the path ${value.value}, since a change to its content would go unnoticed. List it under "inputs", and use that name here.`,
    );
}

/**
 * Rewrites a command's `args` so that the program and every file and directory on the command line become inputs, and
 * are therefore part of the cache key. `runDirectories` lists the real paths of the cache and the output directory.
 */
export function rewriteCommandArguments(
  args: ReadonlyMap<string, EvaluatedValue>,
  programs: ProgramResolver,
  runDirectories: readonly string[],
): Map<string, EvaluatedValue> {
  const run = args.get("run") as EvaluatedValue;
  const [programArgument, ...otherArguments] = flattenArguments(run);
  if (!programArgument) throw new SourceError(run.location, `"run" needs a program.`);
  const { location } = programArgument;
  const files = new WorkingDirectoryFiles(args, runDirectories);
  const shell = args.get("shell");
  const usesShell = shell?.kind === "scalar" && shell.value === true;
  const declaredPath = getMapEntries(args.get("env")).get("PATH")?.value;
  const searchPath = declaredPath?.kind === "scalar" ? getSourceText(declaredPath) : undefined;

  for (const { value } of getMapEntries(args.get("batch")).values()) validateBatchValue(value, files);
  const rewritten = new Map(args);
  rewriteSoftwareArguments(rewritten);
  const createArgument = (text: string) => createScalarNode(text, location);
  const commandLine = usesShell
    ? [createArgument("sh"), createArgument("-c"), programArgument, createArgument("sh"), ...otherArguments]
    : [programArgument, ...otherArguments];
  const programName = getSourceText(commandLine[0]);
  const isRelativePath = !isAbsolute(programName) && /[/\\]/.test(programName);
  // A program that a Conda environment or an image provides is in the cache key through that software.
  const isProvided = !isRelativePath && (args.has("container") || (args.has("conda") && !isAbsolute(programName)));
  const program = isProvided ? undefined : programs.resolve(programName, searchPath, location);
  // A user's script is staged like any other input. An installed program runs from its original path.
  const isUserScript = isRelativePath && (args.has("conda") || args.has("container") || hasShebang(program as string));
  if (program && !isUserScript) rewritten.set("program", { ...createArgument(program), isFile: true });

  const scriptIndex = findShellScriptIndex(commandLine);
  const items = commandLine.map((argument, index) => {
    if (index === scriptIndex)
      return createArgument(rewriteShellScript(getSourceText(argument), argument.location, files));
    const isProgramName = index === 0 ? !isUserScript : usesShell && index === scriptIndex + 1;
    return createArgument(isProgramName ? getSourceText(argument) : rewriteArgument(argument, files));
  });
  if (files.inputs.size > 0) rewritten.set("inputs", { kind: "map", location, entries: files.inputs });
  return rewritten.set("run", { kind: "list", location: run.location, items });
}
