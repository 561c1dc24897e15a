import type { AsyncBuffer, FileMetaData, SchemaElement } from "hyparquet";
import { InputError } from "../../../engine/module/index.ts";
import { asText, type Column, numberColumn, type Table } from "../../data/table.ts";
import { RangedFile } from "../ranged-file.ts";
import type { RowLocationFormatter } from "../tables/key-columns.ts";
import { inferColumnType } from "../tables/parse-fields.ts";
import { recognizeColumns } from "../tables/recognize-columns.ts";
import { parseTableMetadata, TABLE_METADATA_KEY, type TableMetadata } from "../tables/table-metadata.ts";
import { assertTableSize } from "../tables/table-size.ts";
import { ParquetColumnReader } from "./column-reader.ts";
import { importParquetLibrary } from "./library.ts";

const getMetadataValue = (metadata: FileMetaData, name: string) =>
  metadata.key_value_metadata?.find(({ key }) => key === name)?.value;

/** Returns a column for each named RangeIndex, which pandas stores only in the file's metadata. */
function buildRangeIndexColumns(metadata: FileMetaData, rowCount: number): Column[] {
  const indexes: { kind?: string; name?: unknown; start: number; stop: number; step: number }[] =
    JSON.parse(getMetadataValue(metadata, "pandas") ?? "{}").index_columns ?? [];
  return indexes
    .filter(({ kind, name }) => kind === "range" && typeof name === "string")
    .filter(({ start, stop, step }) => Math.ceil((stop - start) / step) === rowCount)
    .map(({ name, start, step }) =>
      numberColumn(
        String(name),
        new Float64Array(rowCount).map((_, row) => start + row * step),
      ),
    );
}

/** Returns the names of the columns that pandas' metadata marks as categorical, such as numeric cluster labels. */
function listCategoricalColumns(metadata: FileMetaData): Set<string> {
  const columns: { field_name: string; pandas_type: string }[] =
    JSON.parse(getMetadataValue(metadata, "pandas") ?? "{}").columns ?? [];
  return new Set(columns.flatMap((column) => (column.pandas_type === "categorical" ? column.field_name : [])));
}

/**
 * Infers the type of a text column, which may contain measurements with a non-numeric entry. A column of integer
 * strings, such as cluster labels, remains a text column.
 */
function resolveTextColumn(column: Column, { roles }: TableMetadata, formatLocation: RowLocationFormatter): Column {
  if ("values" in column || roles.has(column.name) || column.levels.every((level) => /^\d*$/.test(level)))
    return column;
  return inferColumnType(column, ",", formatLocation);
}

/** Adapts `file` for hyparquet, whose own file reader streams each range in small chunks and then copies them. */
function toAsyncBuffer(file: RangedFile): AsyncBuffer {
  return {
    byteLength: file.size,
    slice: (start, end = file.size) => file.withOpenFile(() => file.read(start, end - start).buffer as ArrayBuffer),
  };
}

function readColumn(
  reader: ParquetColumnReader,
  metadata: FileMetaData,
  element: SchemaElement,
  index: number,
): Column {
  const chunks = metadata.row_groups.map(({ columns, num_rows: rowCount }) => {
    const chunk = columns[index]?.meta_data;
    if (chunk?.num_values === rowCount && rowCount >= 0 && chunk.type === element.type) return chunk;
    throw new Error(`"${element.name}" has the wrong length or type`);
  });
  try {
    return reader.readColumn(element, chunks, Number(metadata.num_rows));
  } catch (error) {
    if (error instanceof InputError) throw error;
    throw new Error(`a page of "${element.name}" is damaged: ${(error as Error).message}`);
  }
}

async function readColumns(path: string) {
  const library = await importParquetLibrary();
  const file = new RangedFile(path);
  const metadata = await library.parquetMetadataAsync(toAsyncBuffer(file));
  const rowCount = Number(metadata.num_rows);
  const { children: fields } = library.parquetSchema(metadata);
  if (metadata.row_groups.reduce((sum, group) => sum + Number(group.num_rows), 0) !== rowCount) {
    throw new Error("the row counts of its row groups do not sum to its total");
  }
  assertTableSize(path, rowCount, fields.length);
  const nestedName = fields.find(
    ({ element, children }) => children.length > 0 || element.repetition_type === "REPEATED",
  )?.element.name;
  if (nestedName !== undefined) {
    throw new InputError(
      `${path}  column "${nestedName}" contains lists or records. Store each value in a separate column.`,
    );
  }
  const reader = new ParquetColumnReader(library, file);
  const columns: Column[] = [];
  for (const [index, { element }] of fields.entries()) {
    if (columns.some(({ name }) => name === element.name)) {
      throw new InputError(`${path}  has two columns named "${element.name}". Rename or remove one.`);
    }
    columns.push(file.withOpenFile(() => readColumn(reader, metadata, element, index)));
  }
  const indexes = buildRangeIndexColumns(metadata, rowCount).filter(
    (index) => !columns.some(({ name }) => name === index.name),
  );
  const tableMetadata = parseTableMetadata(getMetadataValue(metadata, TABLE_METADATA_KEY));
  return {
    rowCount,
    columns: [...indexes, ...columns],
    tableMetadata,
    categoricals: listCategoricalColumns(metadata),
  };
}

export async function readParquetTable(path: string): Promise<Table> {
  const formatLocation = (row: number) => `${path}, row ${row + 1}`;
  const { rowCount, columns, tableMetadata, categoricals } = await readColumns(path).catch((error: Error) => {
    if (error instanceof InputError) throw error;
    throw new InputError(`${path}  cannot be read as Parquet (${error.message}). If it was truncated, copy it again.`);
  });
  return recognizeColumns(
    rowCount,
    columns.map((column) =>
      categoricals.has(column.name) ? asText(column) : resolveTextColumn(column, tableMetadata, formatLocation),
    ),
    formatLocation,
    tableMetadata,
  );
}
