import { InputError } from "../../common/errors.ts";
import { MAX_COLUMN_COUNT } from "../layout.ts";
import { type DelimitedRow, isBlankField } from "../split-rows.ts";
import type { WorkbookArchive } from "./archive.ts";
import { CellTextBuilder, unescapeCellText, type Workbook } from "./workbook.ts";

const RANGE_PATTERN = /^([A-Z]{1,3})(\d+):[A-Z]{1,3}(\d+)$/;

interface MergedRange {
  readonly column: number;
  readonly lastLine: number;
}

/** Returns the 0-based column index of a cell address such as `AB12`. */
function parseColumnIndex(address: string): number {
  let column = 0;
  for (let index = 0; address.charCodeAt(index) >= 65; index++) column = 26 * column + address.charCodeAt(index) - 64;
  return column - 1;
}

/**
 * Returns the merged ranges, keyed by the number of their first row. The range list follows the rows in the XML, so
 * only the end of `part` is parsed.
 */
function readMergedRanges(archive: WorkbookArchive, part: Uint8Array): Map<number, MergedRange[]> {
  const merges = new Map<number, MergedRange[]>();
  const bytes = Buffer.from(part.buffer, part.byteOffset, part.length);
  const rowsEnd = bytes.lastIndexOf("sheetData>");
  const [startOffset, endOffset] = [bytes.indexOf("mergeCells", rowsEnd), bytes.lastIndexOf("mergeCells>")];
  if (rowsEnd < 0 || startOffset < 0 || endOffset <= startOffset) return merges;
  const mergeListXml = bytes.subarray(bytes.lastIndexOf("<", startOffset), endOffset + "mergeCells>".length);
  Array.from(
    archive.parseInBlocks(mergeListXml, {
      open(name, getAttribute) {
        const [, letters, firstRow, lastRow] =
          (name === "mergeCell" && RANGE_PATTERN.exec(getAttribute("ref") ?? "")) || [];
        if (!letters) return;
        const merge = { column: parseColumnIndex(letters), lastLine: Number(lastRow) };
        if (!merges.get(Number(firstRow))?.push(merge)) merges.set(Number(firstRow), [merge]);
      },
    }),
  );
  return merges;
}

/** Copies the value of each vertically merged range, which is stored only in its first row, to its other rows. */
function* fillMergedCells(
  archive: WorkbookArchive,
  part: Uint8Array,
  rows: Iterable<DelimitedRow>,
): Generator<DelimitedRow> {
  const merges = readMergedRanges(archive, part);
  const activeRanges = new Map<number, { lastLine: number; field: string }>();
  for (const row of rows) {
    const { line, fields } = row;
    for (const [column, { lastLine, field }] of activeRanges) {
      if (line > lastLine) activeRanges.delete(column);
      else {
        while (fields.length < column) fields.push("");
        fields[column] = field;
      }
    }
    for (const { column, lastLine } of merges.get(line) ?? [])
      if (fields[column]) activeRanges.set(column, { lastLine, field: fields[column] });
    yield row;
  }
}

/** Returns the nonempty rows of a sheet, without trailing blank fields. `line` is the row number. */
export function readSheetRows(archive: WorkbookArchive, workbook: Workbook, part: Uint8Array): Iterable<DelimitedRow> {
  return fillMergedCells(archive, part, readStoredRows(archive, workbook, part));
}

function* readStoredRows(
  archive: WorkbookArchive,
  { strings, formats, needsRecalculation }: Workbook,
  part: Uint8Array,
): Generator<DelimitedRow> {
  const completedRows: DelimitedRow[] = [];
  const text = new CellTextBuilder();
  let row: DelimitedRow = { line: 0, fields: [] };
  let cell = { column: -1, kind: "n", style: 0, isFormula: false };

  function decodeCellValue(storedValue: string): string {
    const { kind, style, isFormula } = cell;
    if (isFormula && kind !== "str" && (storedValue === "" || (storedValue === "0" && needsRecalculation))) {
      throw new InputError(
        `${archive.path}:${row.line}  a formula has no stored result. Open the workbook in a spreadsheet and save it.`,
      );
    }
    if (storedValue === "") return "";
    if (kind === "b") return storedValue === "1" ? "TRUE" : "FALSE";
    if (kind !== "n" && kind !== "s") return unescapeCellText(storedValue);
    const value = Number(storedValue);
    const field = kind === "s" ? strings[value] : Number.isNaN(value) ? undefined : (formats[style] ?? String)(value);
    if (field === undefined) throw archive.createCorruptionError(`a cell in row ${row.line} has no valid value`);
    return field;
  }

  function appendField(field: string): void {
    if (isBlankField(field)) return;
    const { fields, line } = row;
    if (cell.column < fields.length || cell.column >= MAX_COLUMN_COUNT)
      throw archive.createCorruptionError(`row ${line} is out of order`);
    while (fields.length < cell.column) fields.push("");
    fields.push(field);
  }

  const blocks = archive.parseInBlocks(part, {
    open(name, getAttribute) {
      if (name === "c") {
        const address = getAttribute("r");
        const column = address ? parseColumnIndex(address) : cell.column + 1;
        cell = { column, kind: getAttribute("t") ?? "n", style: Number(getAttribute("s") ?? 0), isFormula: false };
      } else if (name === "row") {
        row = { line: Number(getAttribute("r") ?? row.line + 1), fields: [] };
        if (!(row.line >= 1)) throw archive.createCorruptionError("a row has no valid number");
        cell.column = -1;
      } else if (name === "f") cell.isFormula = true;
      else text.handleTag(name, true);
    },
    close(name) {
      if (name === "c") appendField(decodeCellValue(text.flush()));
      else if (name === "row" && row.fields.length > 0) completedRows.push(row);
      else text.handleTag(name, false);
    },
    text: (fragment) => text.add(fragment),
  });
  for (const _ of blocks) yield* completedRows.splice(0);
}
