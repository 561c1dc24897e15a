import { readdirSync, readFileSync } from "node:fs";
import { dirname, join, relative, sep } from "node:path";
import type { Catalog } from "../../../engine/catalog/catalog.ts";
import { InputError } from "../../../engine/common/errors.ts";
import { getRunDirectory } from "../../../engine/records/run-record.ts";
import type { OptionOverride } from "../command-line.ts";
import { relocatePath } from "../find-run.ts";
import type { RecordedRun } from "../recorded-run.ts";

/** The state of a file that the page edits. A save must pass `version` back. */
export type EditableFile<Contents> =
  | { readonly path: string; readonly version: string; readonly contents: Contents; readonly error?: undefined }
  | { readonly error: string };

/** Returns the result of `load`, or the message of its `InputError`, so that one invalid file disables only its editor. */
export function catchInputError<Value>(load: () => Promise<Value>): Promise<Value | { readonly error: string }> {
  return load().catch((error) => {
    if (error instanceof InputError) return { error: error.message };
    throw error;
  });
}

/** The location of a run's editable files, and the options through which its pipeline reads them. */
export class ProjectFiles {
  readonly run: RecordedRun;
  readonly catalog: Catalog;
  readonly sheetPath?: string;
  /** The directory in which new files are saved: that of the sample sheet, or else the run's working directory. */
  readonly directory: string;

  constructor(run: RecordedRun, catalog: Catalog) {
    this.run = run;
    this.catalog = catalog;
    const sheet = run.sampleAxis?.sheet;
    this.sheetPath = sheet && relocatePath(run.location, sheet);
    this.directory = this.sheetPath ? dirname(this.sheetPath) : run.location.workingDirectory;
  }

  /** Returns `path` as it appears in the run's command line. */
  formatRelativePath(path: string): string {
    return relative(this.run.location.workingDirectory, path).replaceAll(sep, "/");
  }

  /** Returns the names of the steps that have an input port `port`, whether or not the port is bound. */
  listStepsWithInput(port: string): string[] {
    return [...new Set(this.run.tasks.flatMap(({ step, inputTypes }) => (step && port in inputTypes ? step : [])))];
  }

  /** Returns the options that bind the input `port` of every step to the file at `path`. */
  createOverrides(port: string, path: string): OptionOverride[] {
    const relativePath = this.formatRelativePath(path);
    if (Object.hasOwn(this.run.location.record.pipeline.params, port))
      return [{ option: "param", name: port, path: relativePath }];
    return this.listStepsWithInput(port).map((step) => ({
      option: "set",
      name: `${step}.${port}`,
      path: relativePath,
    }));
  }

  /** Returns whether one of the run's YAML files refers to the sample sheet's column `column`. */
  readsSheetColumn(column: string): boolean {
    const { cacheDirectory, record } = this.run.location;
    const directory = join(getRunDirectory(cacheDirectory, record.id), "workflow");
    const pattern = new RegExp(`\\$\\w+\\.${column}\\b`);
    return readdirSync(directory).some((name) => pattern.test(readFileSync(join(directory, name), "utf8")));
  }
}
