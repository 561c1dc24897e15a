import { InputError } from "../../../engine/module/index.ts";
import { DecimalMarkValidator } from "../../../engine/tabular/decimal-marks.ts";
import {
  type DelimitedRow,
  type DelimitedTable,
  openDelimited,
  openDelimitedWithLayout,
} from "../../../engine/tabular/delimited.ts";
import { unescapeFormula } from "../../../engine/tabular/escape-formula.ts";
import { validateTableLayout } from "../../../engine/tabular/layout.ts";
import { readTextBlocks } from "../../../engine/tabular/split-rows.ts";
import { isWorkbookPath } from "../../../engine/tabular/xlsx/open.ts";
import { type Column, numberColumn, type Table } from "../../data/table.ts";
import { type ColumnBuilder, NumberColumnBuilder, TextColumnBuilder } from "./column-builders.ts";
import { getNameStem, IMAGE_NAME_ALIASES, KEY_ALIASES } from "./column-names.ts";
import { detectExportLayout } from "./export-headers.ts";
import type { RowLocationFormatter } from "./key-columns.ts";
import { inferColumnType, parseNumberField, parseTextField } from "./parse-fields.ts";
import { recognizeColumns } from "./recognize-columns.ts";
import { scanSimpleRows } from "./scan-rows.ts";
import { assertTableSize } from "./table-size.ts";

const HEADER_KEYWORDS = [
  "sample",
  "imageid",
  "cell",
  "CellID",
  "Object",
  "ID",
  "label",
  "area",
  "Cell ID",
  "Object ID",
  "ObjectNumber",
  "fov",
];
const SAMPLE_NAMES = new Set<string>([...KEY_ALIASES.sample, ...IMAGE_NAME_ALIASES]);
const TOTAL_PATTERN = /^((grand )?totals?|sum):?$/i;
/**
 * Number of leading rows used to infer column types. A shorter file does not justify the setup cost of
 * `scanSimpleRows`.
 */
const INFERENCE_ROW_COUNT = 1000;

/** Parses all rows once. The builder of a numeric column in which text is found is set to undefined. */
function parseRows(path: string, rows: Iterable<DelimitedRow>, delimiter: string, isText: readonly boolean[]) {
  const builders = isText.map((text): ColumnBuilder | undefined =>
    text ? new TextColumnBuilder(path) : new NumberColumnBuilder(),
  );
  const decimalMarks = delimiter === "," ? undefined : new DecimalMarkValidator(path, delimiter);
  let rowCount = 0;
  for (const { line, fields } of rows) {
    assertTableSize(path, ++rowCount, fields.length);
    for (let column = 0; column < fields.length; column++) {
      const text = fields[column];
      if (builders[column] instanceof NumberColumnBuilder) {
        const value = parseNumberField(text, delimiter);
        if (value !== undefined) {
          decimalMarks?.addNumber(text, line);
          (builders[column] as NumberColumnBuilder).push(value);
          continue;
        }
        builders[column] = undefined;
      }
      (builders[column] as TextColumnBuilder | undefined)?.push(parseTextField(text));
    }
  }
  return { builders, decimalMarks };
}

function parseColumns(
  path: string,
  { header, rows, delimiter }: DelimitedTable<Iterable<DelimitedRow>>,
): ColumnBuilder[] {
  const firstRows: DelimitedRow[] = [];
  for (const row of rows) if (firstRows.push(row) === INFERENCE_ROW_COUNT) break;
  const isLong = firstRows.length === INFERENCE_ROW_COUNT;
  let isText = header.map(
    (name, column) =>
      SAMPLE_NAMES.has(getNameStem(name)) ||
      firstRows.some(({ fields }) => parseNumberField(fields[column], delimiter) === undefined),
  );
  // `scanSimpleRows` detects a repeated header only as text in a numeric column.
  const canDetectRepeatedHeader = header.some(
    (name, column) => !isText[column] && parseNumberField(name, delimiter) === undefined,
  );
  if (isLong && canDetectRepeatedHeader && ",;\t".includes(delimiter) && !isWorkbookPath(path)) {
    const scanned = scanSimpleRows(path, { delimiter, firstLine: firstRows[0].line, isText });
    if (scanned) return scanned;
  }
  for (;;) {
    const { builders, decimalMarks } = parseRows(path, isLong ? rows : firstRows, delimiter, isText);
    isText = builders.map((builder) => !(builder instanceof NumberColumnBuilder));
    if (!builders.every((builder) => builder !== undefined)) continue;
    decimalMarks?.assertUnambiguous();
    return builders;
  }
}

/** Returns the line number of a row by reading the file again, since only error messages need it. */
function findLineNumber(rows: Iterable<DelimitedRow>, rowIndex: number): number | undefined {
  let row = 0;
  for (const { line } of rows) if (row++ === rowIndex) return line;
}

/**
 * Drops unnamed columns that are empty, and throws for other unnamed columns. The exception is an unnamed first
 * non-empty column, which is treated as a pandas or R row index.
 */
function resolveUnnamedColumns(columns: readonly Column[], path: string): Column[] {
  const isEmpty = (column: Column) => "values" in column && column.values.every(Number.isNaN);
  const firstNonEmpty = columns.find((column) => !isEmpty(column));
  return columns.flatMap((column, index) => {
    if (column.name !== "") return column;
    if (isEmpty(column)) return [];
    if (column === firstNonEmpty)
      return columns.some(({ name }) => name === "index") ? [] : { ...column, name: "index" };
    throw new InputError(`${path}  column ${index + 1} has values but no name. Name it in the header, or remove it.`);
  });
}

/**
 * Throws if the last row contains spreadsheet totals, which would otherwise be read as one cell with very high
 * intensities or coordinates.
 */
function assertNoTotalRow({ rows, columns }: Table, formatLocation: RowLocationFormatter): void {
  if (rows < 3 || !columns.some(({ role }) => role === "marker" || role === "geometry")) return;
  for (const column of columns) {
    if ("values" in column) continue;
    const code = column.codes[rows - 1];
    if (!TOTAL_PATTERN.test(column.levels[code]) || column.codes.indexOf(code) < rows - 1) continue;
    throw new InputError(
      `${formatLocation(rows - 1)}  this row is named "${column.levels[code]}", so it is not a cell. Remove it.`,
    );
  }
}

function openTable(path: string): DelimitedTable<Iterable<DelimitedRow>> {
  const [firstBlock] = isWorkbookPath(path) ? [""] : readTextBlocks(path);
  const layout = detectExportLayout(firstBlock, HEADER_KEYWORDS);
  return layout
    ? openDelimitedWithLayout(path, validateTableLayout(path, layout, HEADER_KEYWORDS))
    : openDelimited(path, { expect: HEADER_KEYWORDS });
}

/** Reads a table from a delimited text file or an xlsx workbook. */
export function readDelimitedTable(path: string): Table {
  const sheet = openTable(path);
  const builders = parseColumns(path, sheet);
  const formatLocation = (row: number) => `${path}:${findLineNumber(sheet.rows, row)}`;
  const columns = builders.map((builder, index) => {
    const name = unescapeFormula(sheet.header[index]);
    if (builder instanceof TextColumnBuilder)
      return inferColumnType(builder.finish(name), sheet.delimiter, formatLocation);
    return numberColumn(name, builder.finish());
  });
  const table = recognizeColumns(builders[0].length, resolveUnnamedColumns(columns, path), formatLocation);
  assertNoTotalRow(table, formatLocation);
  return table;
}
