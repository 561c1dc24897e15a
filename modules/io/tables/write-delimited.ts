import { escapeFormula } from "../../../engine/tabular/escape-formula.ts";
import type { Neighbors } from "../../data/neighbors.ts";
import type { Column, Table } from "../../data/table.ts";
import { TextWriter, toByteString, writeTextFile } from "../text-writer.ts";

/** The values of a numeric column, or else the codes of a text column and the formatted field of each level. */
interface FieldSource {
  readonly values: Float64Array | undefined;
  readonly codes: Uint32Array;
  readonly fields: readonly string[];
}

/**
 * Formats a text field as a byte string. Text that contains any supported delimiter is quoted, because readers have to detect the file's
 * delimiter.
 */
function formatTextField(text: string): string {
  const escapedText = escapeFormula(text);
  return toByteString(/[",;\t\r\n]/.test(escapedText) ? `"${escapedText.replaceAll('"', '""')}"` : escapedText);
}

function createFieldSource(column: Column): FieldSource {
  return "values" in column
    ? { values: column.values, codes: new Uint32Array(0), fields: [] }
    : { values: undefined, codes: column.codes, fields: column.levels.map(formatTextField) };
}

/** Writes the fields of `row`, separated by `delimiter`. A missing number is an empty field. */
function writeFields(writer: TextWriter, sources: readonly FieldSource[], row: number, delimiter: string): void {
  for (let index = 0; index < sources.length; index++) {
    const { values, codes, fields } = sources[index];
    if (index > 0) writer.write(delimiter);
    if (!values) writer.write(fields[codes[row]]);
    else if (!Number.isNaN(values[row])) writer.writeNumber(values[row]);
  }
}

/** Returns the column's name, followed by its physical unit if it has one, since delimited text has no metadata. */
const formatColumnName = ({ name, unit }: Column) =>
  unit ? `${name}_${unit.replace("µ", "u")}${name === "area" ? "2" : ""}` : name;

function writeTable(writer: TextWriter, { rows, columns }: Table, delimiter: string): void {
  const sources = columns.map(createFieldSource);
  writer.write(`${columns.map((column) => formatTextField(formatColumnName(column))).join(delimiter)}\n`);
  for (let row = 0; row < rows; row++) {
    writeFields(writer, sources, row, delimiter);
    writer.write("\n");
  }
}

export const writeCsv = (table: Table, path: string) => writeTextFile(path, (writer) => writeTable(writer, table, ","));
export const writeTsv = (table: Table, path: string) =>
  writeTextFile(path, (writer) => writeTable(writer, table, "\t"));

/** Returns a table as one CSV string, which is suitable only for small tables. */
export function formatCsv(table: Table): string {
  const blocks: Buffer[] = [];
  const writer = new TextWriter((bytes) => blocks.push(Buffer.from(bytes)));
  writeTable(writer, table, ",");
  writer.flush();
  return Buffer.concat(blocks).toString();
}

function writeNeighbors(writer: TextWriter, { cells, k, indices, distances }: Neighbors): void {
  const names = cells.columns.map(({ name }) => name);
  const header = [...names, "rank", ...names.map((name) => `neighbor_${name}`), "distance"];
  writer.write(`${header.map(formatTextField).join()}\n`);
  const sources = cells.columns.map(createFieldSource);
  const writeKeys = (row: number) => {
    writeFields(writer, sources, row, ",");
    if (sources.length > 0) writer.write(",");
  };
  for (let entry = 0; entry < cells.rows * k; entry++) {
    writeKeys(Math.floor(entry / k));
    writer.write(`${(entry % k) + 1},`);
    writeKeys(indices[entry]);
    // The distances are single-precision, so digits beyond the seventh are rounding error.
    writer.writeNumber(Number(distances[entry].toPrecision(7)));
    writer.write("\n");
  }
}

/**
 * Streams one CSV line per cell and neighbor, because the equivalent table for a whole slide would not fit in memory.
 */
export const writeNeighborsCsv = (neighbors: Neighbors, path: string) =>
  writeTextFile(path, (writer) => writeNeighbors(writer, neighbors));
