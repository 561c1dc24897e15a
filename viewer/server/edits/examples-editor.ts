import { existsSync } from "node:fs";
import { extname, join, parse } from "node:path";
import type { RecordedSource } from "../../../engine/records/run-graph.ts";
import { readDelimited } from "../../../engine/tabular/delimited.ts";
import { unescapeFormula } from "../../../engine/tabular/escape-formula.ts";
import { getLabelColumn } from "../../../modules/data/label-column.ts";
import { asText, columnNamed, fieldAt, tableFromRecords } from "../../../modules/data/table.ts";
import { writeCsv } from "../../../modules/io/tables/write-delimited.ts";
import { findColumn } from "../align-rows.ts";
import type { OptionOverride } from "../command-line.ts";
import type { EditableFile, ProjectFiles } from "./project-files.ts";
import { findUsablePath, getFileVersion, saveFile } from "./save-file.ts";

const COLUMNS = ["sample", "cell", "label", "x", "y"];

/** A cell that the user labeled. `x` and `y` are its centroid, and are null in an imported table that has none. */
export interface CellExample {
  readonly sample: string;
  readonly cell: string;
  readonly label: string;
  readonly x: number | null;
  readonly y: number | null;
}

/** Returns whether the file has exactly the viewer's columns, so that rewriting it loses nothing. */
function hasViewerFormat(path: string): boolean {
  try {
    return extname(path) === ".csv" && String(readDelimited(path).header) === String(COLUMNS);
  } catch {
    return false;
  }
}

/** Edits the table of labeled cells. A table in any other format is left unchanged, and its rows are copied. */
export class ExamplesEditor {
  private readonly files: ProjectFiles;
  private readonly sources: readonly RecordedSource[];
  private readonly sourcePath?: string;

  /** `sources` are the run's own examples, if any. */
  constructor(files: ProjectFiles, sources: readonly RecordedSource[] = []) {
    this.files = files;
    this.sources = sources;
    this.sourcePath = files.run.findInputPath(sources[0]);
  }

  async load(defaultSample: string): Promise<EditableFile<CellExample[]>> {
    const path = await this.findTargetPath();
    const version = getFileVersion(path);
    const contents = existsSync(path) ? this.readExamples(path) : await this.loadRunExamples(defaultSample);
    return { path: this.files.formatRelativePath(path), version, contents };
  }

  async save(examples: readonly CellExample[], version: string): Promise<void> {
    const records = examples.map(({ x, y, ...example }) => ({ ...example, x: x ?? Number.NaN, y: y ?? Number.NaN }));
    await saveFile(await this.findTargetPath(), version, (path) => writeCsv(tableFromRecords(records, COLUMNS), path));
  }

  /** Returns the options that pass the saved examples to a rerun. If none remain, the options unbind the input. */
  async listOverrides(): Promise<OptionOverride[]> {
    const path = await this.findTargetPath();
    if (!existsSync(path)) return [];
    const overrides = this.files.createOverrides("examples", path);
    if (this.readExamples(path).length > 0) return path === this.sourcePath ? [] : overrides;
    return this.sources.length > 0 ? overrides.map((override) => ({ ...override, path: "null" })) : [];
  }

  private readExamples(path: string): CellExample[] {
    const parseCoordinate = (text: string) => (text !== "" && Number.isFinite(Number(text)) ? Number(text) : null);
    return readDelimited(path).rows.map(({ fields }) => {
      const [sample, cell, label] = fields.map(unescapeFormula);
      return { sample, cell, label, x: parseCoordinate(fields[3]), y: parseCoordinate(fields[4]) };
    });
  }

  private async loadRunExamples(defaultSample: string): Promise<CellExample[]> {
    if (this.sources.length === 0) return [];
    const table = await this.files.run.loadTable(this.sources);
    const [samples, cells] = [findColumn(table, "sample"), columnNamed(table, "cell")];
    const labels = asText(findColumn(table, "label") ?? getLabelColumn(table));
    return Array.from({ length: table.rows }, (_, row) => ({
      sample: samples ? String(fieldAt(samples, row)) : defaultSample,
      cell: String(fieldAt(cells, row)),
      label: String(fieldAt(labels, row)),
      ...{ x: null, y: null },
    })).filter(({ label }) => label !== "");
  }

  private async findTargetPath(): Promise<string> {
    const { sourcePath } = this;
    if (sourcePath && hasViewerFormat(sourcePath)) return sourcePath;
    const name = sourcePath ? `${parse(sourcePath).name}-edited.csv` : "examples.csv";
    return findUsablePath(join(this.files.directory, name), hasViewerFormat);
  }
}
