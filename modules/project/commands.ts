import { type Command, Option } from "commander";
import type { Catalog } from "../../engine/catalog/catalog.ts";
import { collectOptionValues, createNumberParser } from "../../engine/cli/option-parsers.ts";

const parsePixelSize = createNumberParser(
  (text) => (Number(text) > 0 && Number(text) <= 100 ? Number(text) : Number.NaN),
  "Expected a size in micrometers, such as 0.65.",
);

/** Prints lines with control characters replaced, so that a file name cannot inject terminal escape sequences. */
const printLines = (lines: readonly string[]) => console.log(lines.join("\n").replace(/[^\P{Cc}\n]/gu, "?"));

/** Registers `init` and `inspect`. Their implementations are imported on demand, to keep the CLI's startup time low. */
export function addProjectCommands(program: Command, { pipelines }: Catalog): void {
  program
    .command("init <path>")
    .description(
      "write a sample sheet, gates, claims and configs for a directory of images or cell tables, or for one table",
    )
    .option("--out <dir>", "the output directory", "study")
    .option("--mask <name>", "the masks to study, if there are several kinds")
    .option("--pixel-size <micrometers>", "for images that don't record it", parsePixelSize)
    .action(async (directory, options) => {
      const { initProject } = await import("./init/init.ts");
      printLines(await initProject(directory, options, pipelines));
    });
  program
    .command("inspect <path>")
    .description("describe an image, a mask, a table or a project directory")
    .addOption(new Option("--as <kind>", "the type to read the path as").choices(["image", "mask", "table", "project"]))
    .option("--mask <file>", "a mask of this image", collectOptionValues)
    .option("--draw <file>", "draw the masks' outlines over a crop of the image, as .png or .svg")
    .option("--channel <name>", "a channel to draw, of up to three", collectOptionValues)
    .option("--sample <name>", "the project's sample to draw (default: the first)")
    .option("--ranges", "read every pixel, however large the image is")
    .action(async (path, options) => {
      const { inspectPath } = await import("./inspect/inspect.ts");
      for await (const lines of inspectPath(path, options)) printLines(lines);
    });
}
