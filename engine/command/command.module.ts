import { existsSync, mkdirSync, realpathSync, statSync, writeFileSync } from "node:fs";
import { dirname, join, posix, sep } from "node:path";
import { quoteShellArgument } from "../common/format.ts";
import type { InstalledContainer } from "../environments/software.ts";
import { defineModule, named, optional, Type } from "../module/index.ts";
import type { CommandContext } from "./command-context.ts";
import { CommandError } from "./command-error.ts";
import { createCondaLaunch } from "./conda-launch.ts";
import { createContainerLaunch } from "./container-launch.ts";
import { fileType } from "./file.type.ts";
import { createHostLaunch, type Launch } from "./launch.ts";
import { readLogTail } from "./log-tail.ts";
import { runProcess } from "./process.ts";
import { collectSecrets, copyMaskedLog, createSecretMasker, listVariables, type Secrets } from "./secrets.ts";

/** Matches the messages of the C library, shells, Node, Python, R and Perl for a missing file or module. */
const MISSING_FILE_PATTERN =
  /no such file|not found|NotFoundError|no module named|(cannot|can't|could not) (find|open|locate)/i;
const MISSING_FILE_ADVICE =
  'The working directory contains only the command\'s inputs. If a file of yours is missing, such as a helper that a script imports, list the file or its directory under "inputs", as in "inputs: { lib: lib }".';
const BATCH_FILE_NAME = "batch.json";

const scalarSchema = Type.Unsafe<string | number | boolean>({ type: ["string", "number", "boolean"] });
const createArgumentListSchema = (description: string) => Type.Array(scalarSchema, { minItems: 1, description });

function formatFailure(failure: string, commandLine: readonly string[], logPath: string, secrets: Secrets): string {
  const stderrTail = readLogTail(logPath);
  const maskedArguments = commandLine.map(createSecretMasker(secrets));
  const lines = [`The command ${failure}:`, `  ${maskedArguments.map(quoteShellArgument).join(" ")}`];
  if (stderrTail) lines.push("The end of its error output:", stderrTail.replace(/^/gm, "  "));
  if (MISSING_FILE_PATTERN.test(stderrTail)) lines.push(MISSING_FILE_ADVICE);
  return lines.join("\n");
}

/** Writes each task's `batch` values to `BATCH_FILE_NAME`, by the name of its output directory. Returns those names. */
function writeBatchFile(directory: string, batchValues: readonly unknown[]): string[] {
  const entries = batchValues.map((values, index) => [`task-${index + 1}`, values] as const);
  const names = entries.map(([name]) => name);
  const conflict = [BATCH_FILE_NAME, ...names].find((name) => existsSync(join(directory, name)));
  if (conflict) throw new CommandError(`A command with "batch" can't have an input named "${conflict}".`);
  writeFileSync(join(directory, BATCH_FILE_NAME), JSON.stringify(Object.fromEntries(entries)));
  return names;
}

/** Returns why the output `name` in `directory` is unusable, or undefined if it is a regular file. */
function findOutputFault(name: string, directory: string, isContainer: boolean): string | undefined {
  const path = join(directory, name);
  if (!statSync(path, { throwIfNoEntry: false })?.isFile()) return `did not write the file "${name}"`;
  // A link to a file of the image would be read from the host.
  const isOutside = isContainer && !realpathSync(path).startsWith(realpathSync(directory) + sep);
  return isOutside ? `wrote "${name}" as a link to a file outside its working directory` : undefined;
}

const command = defineModule({
  name: "command",
  summary: "Runs an external program in a private working directory that contains only its declared inputs.",
  inputs: { inputs: optional(named(fileType)), program: optional(fileType), image: optional(fileType) },
  params: {
    run: createArgumentListSchema(
      "The program and its arguments. An argument that names a file or directory makes it an input.",
    ),
    outputs: Type.Record(Type.String(), Type.String(), {
      default: {},
      description: "For each output, the file that the program writes in its working directory.",
    }),
    env: Type.Record(Type.String(), scalarSchema, { default: {}, description: "Environment variables to set." }),
    inherit: Type.Array(Type.String(), {
      default: [],
      description: "Environment variables to inherit from the calling process. Their values are part of the cache key.",
    }),
    version: Type.Optional(
      createArgumentListSchema("A command whose output is part of the cache key, such as [python, --version]."),
    ),
    shell: Type.Boolean({
      default: false,
      description: "Run the first item of run with sh, and pass the other items as $1, $2 and so on.",
    }),
    // The key has what these two resolve to. Before a task runs, `PlanSoftware` replaces them with what it installed.
    conda: Type.Optional(
      Type.Unsafe<string>({
        type: ["string", "array", "object"],
        unkeyed: true,
        description: "The Conda environment to run in: packages, an environment file or a lock file.",
      }),
    ),
    container: Type.Optional(
      Type.Unsafe<InstalledContainer>({
        type: "string",
        unkeyed: true,
        description: "The container image to run in: a reference, or a .sif file.",
      }),
    ),
    batch: Type.Optional(
      Type.Record(Type.String(), Type.Unknown(), {
        description: "Values for the program to read from batch.json. Tasks that differ only in them share a process.",
      }),
    ),
  },
  outputs: { stdout: fileType },
  varying: ["batch"],
  async runBatch(tasks, taskContext) {
    const [{ run, program = [], inputs = new Map(), outputs, env, inherit, conda, container, batch }] = tasks;
    // The scheduler runs each task of a failed batch again alone.
    if (tasks.some((task) => !task.batch !== !batch))
      throw new CommandError('Tasks with and without "batch" can\'t share a process.');
    const context = taskContext as CommandContext;
    const directory = await context.createWorkingDirectory(inputs);
    const batchValues = tasks.map((task) => task.batch);
    const taskDirectories = batch ? writeBatchFile(directory, batchValues) : ["."];
    const outputNames = taskDirectories.flatMap((parent) =>
      Object.values(outputs).map((name) => posix.join(parent, name)),
    );
    for (const name of outputNames) mkdirSync(dirname(join(directory, name)), { recursive: true });

    const request = { commandLine: run.map(String), directory, declaredVariables: env, inheritedNames: inherit };
    const createLaunch = (): Launch => {
      if (!container) return conda ? createCondaLaunch(request, conda) : createHostLaunch(request, program[0]);
      // An input that is or contains an output stays writable. Like every input, it is a private copy.
      const isReadOnly = (input: string) => !outputNames.some((name) => `${name}/`.startsWith(`${input}/`));
      return createContainerLaunch({
        ...request,
        container,
        context,
        readOnlyNames: [...inputs.keys()].filter(isReadOnly),
      });
    };
    const secrets = collectSecrets(listVariables({ env, inherit }));
    const [stdoutPath, logPath] = [context.createTemporaryPath(), context.getLogPath()];
    // Unmasked output goes to a temporary file, which is removed even if this process is killed.
    const stderrPath = secrets.size > 0 ? context.createTemporaryPath() : logPath;
    const exitFailure = await runProcess({ ...createLaunch(), directory, stdoutPath, stderrPath }, context);
    if (stderrPath !== logPath) await copyMaskedLog(stderrPath, logPath, secrets);
    const failure =
      exitFailure ?? outputNames.map((name) => findOutputFault(name, directory, !!container)).find(Boolean);
    if (failure) throw new CommandError(formatFailure(failure, request.commandLine, logPath, secrets));
    return taskDirectories.map((parent) => ({
      ...Object.fromEntries(Object.entries(outputs).map(([port, name]) => [port, [join(directory, parent, name)]])),
      // The standard output of a batch depends on which tasks it has, so it is not a result of any of them.
      stdout: batch ? [] : [stdoutPath],
    }));
  },
});

export default { ...command, isCommand: true };
