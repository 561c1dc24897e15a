import type { RecordedOutput } from "../../../engine/records/diff-outputs.ts";
import { openDelimited } from "../../../engine/tabular/delimited.ts";
import type { Table } from "../../data/table.ts";
import { readAnnData } from "../../io/anndata/read.ts";
import { readParquetTable } from "../../io/parquet/read.ts";
import { readDelimitedTable } from "../../io/tables/read-delimited.ts";
import { table } from "../../ports/table.type.ts";
import { diffTables } from "./diff-tables.ts";

async function readOutputFile({ storedPath, extension }: RecordedOutput): Promise<Table> {
  if (extension === ".parquet") return readParquetTable(storedPath);
  if (extension === ".h5ad") return readAnnData(storedPath);
  const { rows, columns } = readDelimitedTable(storedPath);
  // The reader numbers the rows of a file without a cell column. Those numbers identify nothing.
  const hasCellColumn = openDelimited(storedPath).header.includes("cell");
  return { rows, columns: columns.filter(({ name, sourceName }) => name !== "cell" || sourceName || hasCellColumn) };
}

/**
 * Describes how two versions of a table output differ. The stored values are preferred to the files, because they have
 * the roles of their columns and the origins of their masks.
 */
export async function compareTableOutputs(before: RecordedOutput, after: RecordedOutput): Promise<string[]> {
  const first = await before.loadValue(table);
  const second = first && (await after.loadValue(table));
  const axisColumns = [...before.axisColumns, ...after.axisColumns];
  if (first && second) return diffTables(first, second, axisColumns);
  return diffTables(await readOutputFile(before), await readOutputFile(after), axisColumns);
}
