import { InputError } from "../common/errors.ts";
import { countUsedFields, detectTableLayout, type TableLayout } from "./layout.ts";
import { type DelimitedRow, parseDelimitedRows, readTextBlocks } from "./split-rows.ts";
import { isWorkbookPath, openWorkbook } from "./xlsx/open.ts";

export { findColumn, parseNumber } from "./fields.ts";
export type { DelimitedRow } from "./split-rows.ts";

interface DelimitedOptions {
  /**
   * Column names that are used to detect the header row below any title rows. The table need not contain any of these
   * names.
   */
  readonly expect?: readonly string[];
}

export interface DelimitedTable<Rows = DelimitedRow[]> {
  /** The column names, without surrounding whitespace. */
  readonly header: string[];
  /** The data rows. Each row has one field for each column in `header`. */
  readonly rows: Rows;
  /** The field delimiter, which is a comma for a workbook. */
  readonly delimiter: string;
}

function openText(
  path: string,
  expectedColumns: readonly string[],
): { layout: TableLayout; rows(): Iterable<DelimitedRow> } {
  const [firstBlock] = readTextBlocks(path);
  const layout = detectTableLayout(path, firstBlock, expectedColumns);
  const onError = (line: number, message: string) => {
    if (line >= layout.headerLine) throw new InputError(`${path}:${line}  ${message}`);
  };
  return { layout, rows: () => parseDelimitedRows(readTextBlocks(path), layout.delimiter, onError) };
}

function* readDataRows(
  path: string,
  { delimiter, header, headerLine }: TableLayout,
  rows: Iterable<DelimitedRow>,
): Generator<DelimitedRow> {
  const createError = (line: number, message: string) => new InputError(`${path}:${line}  ${message}`);
  for (const row of rows) {
    const { line, fields } = row;
    if (line <= headerLine) continue;
    if (fields.length !== header.length) {
      const width = fields.length < header.length ? fields.length : countUsedFields(fields);
      if (fields.length < header.length || width > header.length) {
        const hint =
          width > header.length ? "Name every column, and quote any field" : "Look for a missing field or one";
        throw createError(
          line,
          `this row has ${width} field${width === 1 ? "" : "s"}, but the header on line ${headerLine} has ${header.length}. ` +
            `${hint} that contains ${JSON.stringify(delimiter)} or a line break.`,
        );
      }
      fields.length = header.length;
    }
    if (header.length > 1 && header.every((name, column) => fields[column].trim() === name)) {
      throw createError(line, "the header is repeated here, as when files are concatenated. Remove this row.");
    }
    yield row;
  }
}

/**
 * Opens a table for streaming, for files that are too large for `readDelimited`.
 *
 * @param path An .xlsx or .xlsm workbook, or a Unicode text file delimited by commas, semicolons or tabs.
 * @param options The expected column names.
 * @returns The header, delimiter and rows. Each iteration parses the rows again. Fields keep their surrounding
 * whitespace.
 * @throws {InputError} If the file is empty, has an invalid encoding, or has an invalid or ambiguous header. A
 * malformed row throws during iteration.
 */
export function openDelimited(path: string, options: DelimitedOptions = {}): DelimitedTable<Iterable<DelimitedRow>> {
  const { layout, rows } = (isWorkbookPath(path) ? openWorkbook : openText)(path, options.expect ?? []);
  const { header, delimiter } = layout;
  return { header, delimiter, rows: { [Symbol.iterator]: () => readDataRows(path, layout, rows()) } };
}

/**
 * Reads a table into memory.
 *
 * @param path An .xlsx or .xlsm workbook, or a Unicode text file delimited by commas, semicolons or tabs.
 * @param options The expected column names.
 * @returns The header, delimiter and rows. Every field is a string without surrounding whitespace.
 * @throws {InputError} If the file is empty, has an invalid encoding, has an invalid or ambiguous header, or has a
 * malformed row.
 */
export function readDelimited(path: string, options?: DelimitedOptions): DelimitedTable {
  const { header, rows, delimiter } = openDelimited(path, options);
  const trimmedRows = Array.from(rows, ({ line, fields }) => ({ line, fields: fields.map((field) => field.trim()) }));
  return { header, delimiter, rows: trimmedRows };
}

/** Opens a delimited text file for streaming, given a `layout` that the caller has detected. */
export function openDelimitedWithLayout(path: string, layout: TableLayout): DelimitedTable<Iterable<DelimitedRow>> {
  const { header, delimiter } = layout;
  const parseRows = () =>
    parseDelimitedRows(readTextBlocks(path), delimiter, (line, message) => {
      throw new InputError(`${path}:${line}  ${message}`);
    });
  return { header, delimiter, rows: { [Symbol.iterator]: () => readDataRows(path, layout, parseRows()) } };
}
