import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { dirname, join, relative, resolve, sep } from "node:path";
import Papa from "papaparse";
import { formatPath } from "../../../engine/common/diagnostics.ts";
import { InputError } from "../../../engine/common/errors.ts";
import { createTextDecoder } from "../../../engine/common/text-decoder.ts";
import { splitPart } from "../../../engine/module/split-part.ts";
import { escapeFileName } from "../../../engine/plan/output-paths.ts";
import { findColumn, readDelimited } from "../../../engine/tabular/delimited.ts";
import { unescapeFormula } from "../../../engine/tabular/escape-formula.ts";
import { isColumnSpelling } from "../../../engine/tabular/match-column.ts";
import { isWorkbookPath } from "../../../engine/tabular/xlsx/open.ts";
import type { ProjectFiles } from "./project-files.ts";
import { findUsablePath, getFileVersion, saveFile } from "./save-file.ts";

const EDITS_DIRECTORY_NAME = "edits";

function findSheetColumn(header: readonly string[], name: string, isFile: boolean): number {
  const index = findColumn(header, name);
  return index >= 0 ? index : header.findIndex((candidate) => isColumnSpelling(candidate, name, isFile));
}

/** Reads a sample sheet, and locates its key column and its file column `column`, whose index is -1 if it is absent. */
function readSheet(path: string, keyName: string, column: string) {
  if (!existsSync(path)) throw new InputError(`${formatPath(path)} was moved or deleted after this run. Restore it.`);
  const table = readDelimited(path, { expect: [keyName, "image", "mask"] });
  const keyIndex = findSheetColumn(table.header, keyName, false);
  if (keyIndex < 0) throw new InputError(`${formatPath(path)} has no column "${keyName}".`);
  return { ...table, keyIndex, columnIndex: findSheetColumn(table.header, column, true) };
}

/** Sets one field of a delimited sample sheet, adding the column if necessary. Every other field keeps its text. */
export async function setSheetField(
  path: string,
  keyName: string,
  sample: string,
  column: string,
  value: string,
): Promise<void> {
  const version = getFileVersion(path);
  const { header, delimiter, keyIndex, columnIndex } = readSheet(path, keyName, column);
  const bytes = readFileSync(path);
  const { data: rows, meta } = Papa.parse<string[]>(createTextDecoder(path)(bytes), { delimiter });
  const headerIndex = rows.findIndex((fields) => header.every((name, index) => fields[index]?.trim() === name));
  const sampleRow = rows
    .slice(headerIndex + 1)
    .find((fields) => unescapeFormula(fields[keyIndex]?.trim() ?? "") === sample);
  if (!sampleRow) throw new InputError(`${formatPath(path)} has no row for sample "${sample}".`);
  if (columnIndex < 0) {
    for (const fields of rows.slice(headerIndex)) if (fields.length >= header.length) fields[header.length] = "";
    rows[headerIndex][header.length] = column;
  }
  sampleRow[columnIndex < 0 ? header.length : columnIndex] = value;
  // Excel needs the byte order mark to recognize UTF-8. A file in UTF-16 always has one.
  const byteOrderMark = [0xef, 0xfe, 0xff].includes(bytes[0]) ? "\ufeff" : "";
  const text = byteOrderMark + Papa.unparse(rows, { delimiter, newline: meta.linebreak });
  await saveFile(path, version, (temporaryPath) => writeFileSync(temporaryPath, text));
}

/** The file that a sample's edit starts from, if any, and the file to which the edit is saved. */
export interface SampleFiles {
  readonly sourcePath?: string;
  readonly targetPath: string;
}

/**
 * A column of the sample sheet that names one GeoJSON file for each sample. Edits are saved in the directory `edits`,
 * so a file from another program is never rewritten: the sheet's field is changed instead.
 */
export class SheetFileColumn {
  private readonly files: ProjectFiles;
  private readonly column: string;
  private readonly keyName: string;

  constructor(files: ProjectFiles, column: string) {
    this.files = files;
    this.column = column;
    this.keyName = files.run.sampleAxis?.column ?? "sample";
  }

  async findFiles(sample: string): Promise<SampleFiles> {
    const { directory } = this.files;
    const listedPath = this.readListedPath(sample);
    const defaultPath = join(directory, EDITS_DIRECTORY_NAME, `${escapeFileName(sample)}.${this.column}.geojson`);
    const isListed = (path: string) => listedPath !== undefined && splitPart(listedPath).path === path;
    const targetPath = await findUsablePath(defaultPath, (path) => !this.getEditableSheetPath() || isListed(path));
    const sourcePath = existsSync(targetPath) && !isListed(targetPath) ? targetPath : listedPath;
    if (sourcePath && !existsSync(splitPart(sourcePath).path))
      throw new InputError(
        `${formatPath(sourcePath)} does not exist. Restore it, or clear its field in the sheet's "${this.column}" column.`,
      );
    return { sourcePath, targetPath };
  }

  /** Saves the sample's file, and lists it in the sheet, followed by `fragment`. */
  async save(
    sample: string,
    version: string,
    write: (path: string, files: SampleFiles) => unknown,
    fragment = "",
  ): Promise<void> {
    const sampleFiles = await this.findFiles(sample);
    const { targetPath } = sampleFiles;
    await saveFile(targetPath, version, (temporaryPath) => write(temporaryPath, sampleFiles));
    const sheetPath = this.getEditableSheetPath();
    if (!sheetPath || this.readListedPath(sample) === targetPath + fragment) return;
    const field = relative(dirname(sheetPath), targetPath).replaceAll(sep, "/") + fragment;
    await setSheetField(sheetPath, this.keyName, sample, this.column, field);
  }

  /** Returns why a rerun will not read the saved files, or undefined if it will. */
  explainUnused(): string | undefined {
    const remedy = `List the saved file in a sample sheet's "${this.column}" column.`;
    if (!this.files.sheetPath) return `This run has no sample sheet, so a rerun will not use this edit. ${remedy}`;
    if (!this.getEditableSheetPath())
      return `The sample sheet is a workbook, which the viewer does not modify. ${remedy}`;
    if (this.files.readsSheetColumn(this.column)) return undefined;
    return `This pipeline does not read the sheet's "${this.column}" column, so a rerun will not use this edit.`;
  }

  private getEditableSheetPath(): string | undefined {
    const { sheetPath } = this.files;
    return sheetPath && !isWorkbookPath(sheetPath) ? sheetPath : undefined;
  }

  private readListedPath(sample: string): string | undefined {
    const { sheetPath } = this.files;
    if (!sheetPath) return undefined;
    const { rows, keyIndex, columnIndex } = readSheet(sheetPath, this.keyName, this.column);
    const field = rows.find(({ fields }) => unescapeFormula(fields[keyIndex]) === sample)?.fields[columnIndex];
    return field ? resolve(dirname(sheetPath), unescapeFormula(field).replaceAll("\\", "/")) : undefined;
  }
}
