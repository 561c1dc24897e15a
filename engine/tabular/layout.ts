import { InputError } from "../common/errors.ts";
import { formatCount } from "../common/format.ts";
import { findColumn, parseNumber } from "./fields.ts";
import { type DelimitedRow, isBlankField, parseDelimitedRows } from "./split-rows.ts";

export interface TableLayout {
  readonly delimiter: string;
  /** The column names, without surrounding whitespace or trailing unnamed columns. */
  readonly header: string[];
  readonly headerLine: number;
}

/** The layout that results from splitting the first rows of a file at one delimiter. */
interface LayoutCandidate extends TableLayout {
  readonly matchCount: number;
  readonly dataRows: readonly DelimitedRow[];
}

const DELIMITERS = [",", ";", "\t"];
const EXCEL_DELIMITER_PATTERN = /^"?sep=(.)"?[,;\t]*\n/i;
const SAMPLE_ROW_COUNT = 50;
/** Maximum number of columns in a table, equal to Excel's limit. */
export const MAX_COLUMN_COUNT = 16_384;

/** Returns the number of fields, excluding trailing blank fields. */
export const countUsedFields = (fields: readonly string[]): number =>
  fields.findLastIndex((field) => !isBlankField(field)) + 1;

/**
 * Returns, for each row, the number of names in `expectedColumns` that the row contains. In rows below the first row of
 * maximum width, a single match is counted as 0, because it is probably a data value.
 */
function countExpectedColumns(
  rows: readonly DelimitedRow[],
  widths: readonly number[],
  expectedColumns: readonly string[],
): number[] {
  const maxWidth = Math.max(...widths);
  return rows.map(({ fields }, row) => {
    const matchCount = new Set(fields.map((field) => findColumn(expectedColumns, field)).filter((index) => index >= 0))
      .size;
    return matchCount > 1 || maxWidth === 1 || row <= widths.indexOf(maxWidth) ? matchCount : 0;
  });
}

/**
 * Selects the most likely header among the first `SAMPLE_ROW_COUNT` rows of `allRows`. Returns undefined if there are
 * no rows.
 */
export function detectHeaderRow(
  allRows: Iterable<DelimitedRow>,
  delimiter: string,
  expectedColumns: readonly string[],
): LayoutCandidate | undefined {
  const rows: DelimitedRow[] = [];
  for (const row of allRows) if (rows.push(row) === SAMPLE_ROW_COUNT) break;
  if (rows.length === 0) return undefined;
  const widths = rows.map(({ fields }) => countUsedFields(fields));
  const counts = countExpectedColumns(rows, widths, expectedColumns);
  const matchCount = Math.max(...counts);
  // If no expected name matches, a row in which only the first field is non-blank is treated as a title.
  const scores = widths.map((width, row) =>
    matchCount > 0 ? (counts[row] === matchCount ? width : 0) : Math.min(width, 2),
  );
  const headerIndex = scores.indexOf(Math.max(...scores));
  const header = rows[headerIndex].fields.slice(0, widths[headerIndex]).map((name) => name.trim());
  return { delimiter, header, headerLine: rows[headerIndex].line, matchCount, dataRows: rows.slice(headerIndex + 1) };
}

const fitsHeader = ({ header }: LayoutCandidate, { fields }: DelimitedRow) =>
  fields.length >= header.length && countUsedFields(fields) <= header.length;

/**
 * Scoring functions that rank candidates lexicographically: a higher score is preferred, and each function breaks the
 * ties of the preceding ones.
 */
const RANKING_CRITERIA: readonly ((candidate: LayoutCandidate) => number | boolean)[] = [
  ({ matchCount }) => matchCount,
  ({ header, dataRows }) => header.length > 1 && (dataRows[0]?.fields.length ?? 2) > 1,
  ({ header }) => header.length > 1,
  ({ headerLine }) => -headerLine,
  (candidate) => candidate.dataRows.every((row) => fitsHeader(candidate, row)),
  ({ header, delimiter }) => header.length > 1 && delimiter === "\t",
  // A single column may be padded with empty columns, so the shortest column name is preferred.
  ({ header }) => header.length === 1 && -header[0].length,
];

/** Detects the delimiter and the header from `firstBlock`, the text at the start of the file. */
export function detectTableLayout(path: string, firstBlock: string, expectedColumns: readonly string[]): TableLayout {
  const declaredDelimiter = EXCEL_DELIMITER_PATTERN.exec(firstBlock)?.[1];
  const text = firstBlock.replace(EXCEL_DELIMITER_PATTERN, "\n");
  let candidates = (declaredDelimiter ? [declaredDelimiter] : DELIMITERS).flatMap(
    (delimiter) =>
      detectHeaderRow(
        parseDelimitedRows([text], delimiter, () => {}),
        delimiter,
        expectedColumns,
      ) ?? [],
  );
  if (candidates.length < (declaredDelimiter ? 1 : DELIMITERS.length)) {
    throw new InputError(`${path}  is empty. It needs a row of column names, and rows below it.`);
  }
  for (const criterion of RANKING_CRITERIA) {
    const bestScore = Math.max(...candidates.map((candidate) => Number(criterion(candidate))));
    candidates = candidates.filter((candidate) => Number(criterion(candidate)) === bestScore);
  }
  const [candidate] = candidates;
  if (candidates.length > 1 && candidate.header.length > 1) {
    throw new InputError(
      `${path}:${candidate.headerLine}  both "," and ";" could separate these columns. Add a first line "sep=," or "sep=;".`,
    );
  }
  return validateTableLayout(path, candidate, expectedColumns);
}

/** Returns the layout, or throws an InputError if its header is too wide, is numeric, or has duplicate names. */
export function validateTableLayout(
  path: string,
  { delimiter, header, headerLine }: TableLayout,
  expectedColumns: readonly string[],
): TableLayout {
  const createError = (message: string) => new InputError(`${path}:${headerLine}  ${message}`);
  if (header.length > MAX_COLUMN_COUNT)
    throw createError(`this row has over ${formatCount(MAX_COLUMN_COUNT, "column")}, which is the limit.`);
  if (header.every((name) => parseNumber(name, delimiter) !== undefined)) {
    throw createError("this row contains numbers where the column names should be. Add a row of names above it.");
  }
  // Names that differ only in letter case are distinct, except for expected names, which match case-insensitively.
  const canonicalNames = header.map((name) => expectedColumns[findColumn(expectedColumns, name)] ?? name);
  const duplicateName = canonicalNames.find((name, index) => name !== "" && canonicalNames.indexOf(name) < index);
  if (duplicateName !== undefined) throw createError(`two columns are named "${duplicateName}". Rename or remove one.`);
  return { delimiter, header, headerLine };
}
