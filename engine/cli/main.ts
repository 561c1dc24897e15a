import { Argument, Command, CommanderError } from "commander";
import type { Catalog } from "../catalog/catalog.ts";
import { InputError } from "../common/errors.ts";
import { parseByteSize, parseDurationSeconds } from "../pipeline/policy.ts";
import type { OutputDiffContext } from "../records/diff-outputs.ts";
import { EXIT_STATUS } from "./exit-status.ts";
import type { GraphRenderers } from "./graph.ts";
import { collectOptionValues, createNumberParser, parseWorkersOption } from "./option-parsers.ts";

// Each command imports its own code, so that startup loads neither the other commands nor their packages.
const importCacheCommands = () => import("./cache-commands.ts");
const importEnvCommands = () => import("./env-commands.ts");
const importListCommands = () => import("./list-commands.ts");
const importRecordCommands = () => import("./record-commands.ts");

const parseSizeOption = createNumberParser(parseByteSize, 'Expected a size such as "20GB".');
const parseAgeOption = createNumberParser(parseDurationSeconds, 'Expected an age such as "30d" or "12h".');

function addCacheCommand(parent: Command, name: string, description: string): Command {
  return parent.command(name).description(description).option("--cache <dir>", "cache directory (default: .segflow)");
}

function addJsonCommand(parent: Command, name: string, description: string): Command {
  return addCacheCommand(parent, name, description).option("--json", "print the result as JSON");
}

function addPipelineCommand(parent: Command, name: string, description: string): Command {
  return addJsonCommand(parent, name, description)
    .argument("<pipeline>", "a YAML file or a built-in name")
    .option("--config <file>", "merge a config into the pipeline: a file or a built-in name", collectOptionValues)
    .option("--param <name=value>", "set a param to a YAML value", collectOptionValues)
    .option("--use <step=module>", "replace a step's module", collectOptionValues)
    .option("--set <step.key=value>", "set one of a step's inputs or parameters", collectOptionValues)
    .option("--out <dir>", "output directory (default: results)")
    .option("--cache-size <size>", "evict keep: false results above this cache size (default: 16GB)", parseSizeOption)
    .option("--workers <n>", "maximum concurrent tasks (default: one per core)", parseWorkersOption)
    .option("--keep-going", "after a failure, run the tasks that don't depend on it");
}

function reportError(error: unknown): number {
  if (error instanceof CommanderError) return error.exitCode === 0 ? 0 : EXIT_STATUS["bad input"];
  const name = error instanceof Error && error.name;
  const isBadInput = error instanceof InputError || name === "CacheError";
  // System errors are printed without a stack trace, because the error message identifies the cause.
  const isExpectedError =
    error instanceof Error && (isBadInput || "syscall" in error || name === "StorageError" || name === "SqliteError");
  console.error(isExpectedError ? error.message : error);
  return EXIT_STATUS[isBadInput ? "bad input" : "failed"];
}

/** The domain-specific commands, graph renderers and output comparers that the entry point adds to the engine's CLI. */
export interface CliExtensions {
  readonly imageRenderers: GraphRenderers;
  readonly outputComparers: OutputDiffContext["comparers"];
  addCommands(program: Command, catalog: Catalog): void;
}

/** Parses `argv`, runs the selected command, and returns the exit status. */
export async function runCli(
  argv: string[],
  catalog: Catalog,
  { imageRenderers, outputComparers, addCommands }: CliExtensions,
): Promise<number> {
  let exitStatus = 0;
  const program = new Command("segflow")
    .description("Cached pipelines for multiplexed tissue imaging.")
    .version(catalog.version)
    .exitOverride();

  addCommands(program, catalog);
  addPipelineCommand(program, "run", "run a pipeline, reusing valid cached results").action(
    async (pipeline, options) => {
      const { runPipelineCommand } = await import("./run-command.ts");
      exitStatus = await runPipelineCommand({ pipeline, ...options }, catalog);
    },
  );
  addPipelineCommand(program, "plan", "validate a pipeline, and show which tasks would run and why")
    .option("--graph <file>", "write the step graph as .svg, .png, .dot or .mmd")
    .action(async (pipeline, options) =>
      (await import("./plan-command.ts")).printPlan({ pipeline, ...options }, catalog, imageRenderers),
    );
  addCacheCommand(program, "why <step>", "trace why a step last ran, and what has changed since").action(
    async (step, options) => (await import("./why-command.ts")).explainStep(step, options, catalog),
  );
  addJsonCommand(program, "runs", "list the recorded runs").action(async (options) =>
    (await importRecordCommands()).printRuns(options),
  );
  addJsonCommand(
    program,
    "diff [run] [run]",
    "show which settings, modules and scores differ (default: previous and last)",
  ).action(async (first = "previous", second = "last", options = {}) =>
    (await importRecordCommands()).printRunDiff(first, second, options, {
      storageDigest: catalog.storageDigest,
      comparers: outputComparers,
    }),
  );

  program
    .command("modules [name]")
    .description("list the modules, or describe one")
    .action(async (name) => (await importListCommands()).printModules(name, catalog));
  program
    .command("pipelines [name]")
    .description("list the built-in pipelines and configs, or describe a pipeline")
    .action(async (name) => (await importListCommands()).printPipelines(name, catalog));
  program
    .command("schema")
    .description("print a JSON Schema, for completion in editors")
    .addArgument(new Argument("[kind]").choices(["pipeline", "config"]).default("pipeline"))
    .action(async (kind) => {
      const { buildEditorSchema } = await import("../pipeline/editor-schema.ts");
      console.log(JSON.stringify(buildEditorSchema(kind, catalog), null, 2));
    });

  const envCommand = program
    .command("env")
    .description("install or lock the Conda environments and images of commands");
  addPipelineCommand(envCommand, "install", "install a pipeline's environments and images, without running it")
    .option("--update", "solve each environment and pull each tag again")
    .action(async (pipeline, options) =>
      (await importEnvCommands()).installSoftware({ pipeline, ...options }, catalog),
    );
  addCacheCommand(
    envCommand,
    "lock <step> [run]",
    "print a step's lock file or pinned image (default: of the last run)",
  )
    .option("--index <n>", "select one of several environments of the step", Number)
    .action(async (step, run = "last", options = {}) => (await importEnvCommands()).printLock(step, run, options));

  const cacheCommand = program.command("cache").description("measure, clean or verify the cache");
  addJsonCommand(cacheCommand, "size", "show the cache's size by category").action(async (options) =>
    (await importCacheCommands()).printCacheSize(options),
  );
  addJsonCommand(cacheCommand, "gc", "remove stored results; safe during a live run")
    .option(
      "--older-than <age>",
      "remove results and environments that have been unused for this long, such as 30d",
      parseAgeOption,
    )
    .option(
      "--max-size <size>",
      "remove the least recently used results down to this size, such as 20GB",
      parseSizeOption,
    )
    .option("--dry-run", "report what would be removed, without removing it")
    .action(async (options) => (await importCacheCommands()).cleanCache(options));
  addJsonCommand(cacheCommand, "verify", "hash every stored file, and remove those that are corrupt").action(
    async (options) => {
      exitStatus = (await (await importCacheCommands()).runCacheVerification(options)) ? 0 : EXIT_STATUS.failed;
    },
  );
  return program.parseAsync(argv).then(() => exitStatus, reportError);
}
