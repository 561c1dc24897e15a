import { findColumn } from "../../../engine/tabular/fields.ts";
import { countUsedFields, type TableLayout } from "../../../engine/tabular/layout.ts";
import { type DelimitedRow, parseDelimitedRows } from "../../../engine/tabular/split-rows.ts";

const SAMPLE_ROW_COUNT = 50;
/** Matches the header that R's `write.table` writes by default: quoted names, separated by spaces. */
const R_SPACED_HEADER_PATTERN = /^"[^"\n]*"(?: "[^"\n]*"){1,16384}\n/;

/**
 * Joins CellProfiler's two header rows, of which the first names each column's object. Names get their object as a
 * prefix unless they belong to the table's only object.
 */
function joinCellProfilerHeader([objects, features]: readonly DelimitedRow[]): string[] | undefined {
  const isTwoRowHeader =
    objects.fields.length === features.fields.length &&
    features.fields.some((name) => /^(ImageNumber|ObjectNumber|Number_Object_Number)$/.test(name)) &&
    objects.fields.every((name) => /^\w+$/.test(name));
  if (!isTwoRowHeader) return undefined;
  const objectCount = new Set(objects.fields.filter((object) => object !== "Image")).size;
  return features.fields.map((name, index) => {
    const object = objects.fields[index];
    const isFirstImageNumber = name === "ImageNumber" && features.fields.indexOf(name) === index;
    return isFirstImageNumber || (object !== "Image" && objectCount === 1) ? name : `${object}_${name}`;
  });
}

/**
 * Returns whether each data row starts with an R row name, which has no field in the header. A header that lacks its
 * last name has the same shape, so unquoted row names are accepted only if they cannot be the first named column.
 */
function hasRowNames(text: string, rows: readonly DelimitedRow[], delimiter: string, keyNames: readonly string[]) {
  const [{ fields: header }, ...dataRows] = rows;
  const names = dataRows.map(({ fields }) => fields[0]);
  const hasExtraField =
    dataRows.every(({ fields }) => fields.length === header.length + 1) &&
    dataRows.some(({ fields }) => countUsedFields(fields) > header.length) &&
    countUsedFields(header) === header.length;
  if (!hasExtraField || new Set(names).size < names.length) return false;
  const isFirstRowQuoted = (pattern: RegExp) => pattern.test(text.split("\n", rows[1].line).at(-1) ?? "");
  const isKeyFirst = findColumn(keyNames, header[0]) >= 0 || /(id|name|number)$/i.test(header[0]);
  if (isFirstRowQuoted(/^"\d+"/) || (isFirstRowQuoted(/^"/) && (!isKeyFirst || isFirstRowQuoted(/^"[^"]*"."/))))
    return true;
  // In a comma-delimited file, the extra field may be the fraction of a number with a decimal comma.
  if (delimiter === "," || names.some((name) => /^-?\d*[.,]\d+$/.test(name))) return false;
  return !isKeyFirst || dataRows.every(({ fields }) => fields[0] === fields[1]);
}

/**
 * Detects the headers of R and CellProfiler that are not one row with a name for each column.
 *
 * @param text The start of the file.
 * @param keyNames The usual names of key columns.
 * @returns The layout, or undefined for any other header.
 */
export function detectExportLayout(text: string, keyNames: readonly string[]): TableLayout | undefined {
  const isSpaced = R_SPACED_HEADER_PATTERN.test(text);
  for (const delimiter of isSpaced ? [" "] : ["\t", ",", ";"]) {
    // The last line of `text` may be incomplete, and only the first lines are needed.
    const lines = text.split("\n", SAMPLE_ROW_COUNT);
    const head = (lines.length > 2 ? lines.slice(0, -1) : lines).join("\n");
    const rows = [...parseDelimitedRows([head], delimiter, () => {})];
    if (rows.length < 2 || rows[0].fields.length < 2) continue;
    const joinedHeader = joinCellProfilerHeader(rows);
    if (joinedHeader) return { delimiter, header: joinedHeader, headerLine: rows[1].line };
    const [{ fields, line }] = rows;
    const header = fields.map((name) => name.trim());
    if (hasRowNames(head, rows, delimiter, keyNames)) return { delimiter, header: ["", ...header], headerLine: line };
    return isSpaced ? { delimiter, header, headerLine: line } : undefined;
  }
  return undefined;
}
