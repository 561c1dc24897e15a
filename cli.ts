#!/usr/bin/env node
import { enableCompileCache } from "node:module";
import { join } from "node:path";
import { loadBuiltInCatalog } from "./built-in.ts";
import type { GraphRenderers } from "./engine/cli/graph.ts";
import { runCli } from "./engine/cli/main.ts";
import { restartIfAddressSpaceLimited } from "./engine/common/address-space.ts";
import type { OutputComparer } from "./engine/records/diff-outputs.ts";
import { addProjectCommands } from "./modules/project/commands.ts";
import { addViewCommand } from "./viewer/command.ts";

const createGraphRenderer: (extension: string) => GraphRenderers[string] = (extension) => async (graph) => {
  const { renderWorkflowFile } = await import("./modules/plot/pictures/workflow-file.ts");
  return renderWorkflowFile(graph, extension);
};

const compareTables: OutputComparer = async (before, after) =>
  (await import("./modules/compare/diff/compare-table-outputs.ts")).compareTableOutputs(before, after);

restartIfAddressSpaceLimited();
// Bytecode is cached in the package, because Node's default directory may be writable by other users. If the package is
// read-only, nothing is cached.
enableCompileCache(process.env.NODE_COMPILE_CACHE || join(import.meta.dirname, "../node_modules/.cache/node"));
const flushStdout = process.stdout.write.bind(process.stdout, "");
process.exitCode = await runCli(process.argv, loadBuiltInCatalog(import.meta.url), {
  imageRenderers: { ".svg": createGraphRenderer(".svg"), ".png": createGraphRenderer(".png") },
  outputComparers: { ".csv": compareTables, ".tsv": compareTables, ".parquet": compareTables, ".h5ad": compareTables },
  addCommands(program, catalog) {
    addProjectCommands(program, catalog);
    addViewCommand(program, catalog);
  },
});
// Forces an exit if a user module left a timer or a connection open.
setTimeout(() => flushStdout("utf8", () => process.exit()), 200).unref();
