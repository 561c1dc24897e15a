import type { Command } from "commander";
import type { Catalog } from "../engine/catalog/catalog.ts";
import { createNumberParser, parseWorkersOption } from "../engine/cli/option-parsers.ts";

const parsePort = createNumberParser(
  (text) => (/^\d+$/.test(text) && Number(text) <= 65_535 ? Number(text) : Number.NaN),
  "Expected a port from 0 to 65535.",
);

/** Registers `view`. The server is imported on demand, so no other command loads it. */
export function addViewCommand(program: Command, catalog: Catalog): void {
  program
    .command("view [results]")
    .description("show a run's cells on the tissue in a browser, and edit gates, cell types and outlines")
    .option("--cache <dir>", "cache directory (default: the nearest .segflow)")
    .option("--run <run>", "a number or an ID from segflow runs (default: the last run that wrote the results)")
    .option("--port <n>", "the port on 127.0.0.1 (default: a free port)", parsePort)
    .option("--workers <n>", "maximum concurrent tasks in a rerun (default: one per core)", parseWorkersOption)
    .option("--no-open", "print the address without opening a browser")
    .action(async (results, options) => {
      const { serveViewer } = await import("./server/serve-viewer.ts");
      await serveViewer({ results, ...options }, catalog);
    });
}
