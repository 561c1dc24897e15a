import { statSync } from "node:fs";
import { extname } from "node:path";
import { defineType, InputError } from "../../engine/module/index.ts";
import { isWorkbookPath } from "../../engine/tabular/xlsx/open.ts";
import type { Table } from "../data/table.ts";
import { stackTables } from "../data/table-stack.ts";
import { validateTable } from "../data/validate-table.ts";
import { readAnnData, readAnnDataStore } from "../io/anndata/read.ts";
import { writeAnnData } from "../io/anndata/write.ts";
import { findAnnDataStore } from "../io/anndata/zarr-elements.ts";
import { readParquetTable } from "../io/parquet/read.ts";
import { writeParquet } from "../io/parquet/write.ts";
import { PathFragment } from "../io/path-fragment.ts";
import { readDelimitedTable } from "../io/tables/read-delimited.ts";
import { isGzipFile, readGzipTable } from "../io/tables/read-gzip.ts";
import { listTableNotes } from "../io/tables/table-notes.ts";
import { DELIMITED_EXTENSION_PATTERN } from "../io/tables/table-path.ts";
import { writeCsv, writeTsv } from "../io/tables/write-delimited.ts";
import { sketchTable, sketchTableSize, stackTableSketches, type TableSketch } from "./table-sketch.ts";

/**
 * Reads a table, and infers the role of each column.
 * @param path A .csv, .tsv or .txt file, which may end in .gz; an .xlsx, .xlsm, .parquet or .h5ad file; or the
 * directory of an AnnData object in a Zarr store. The extension selects the format.
 * @returns A promise of the table.
 * @throws {InputError} As a rejection, if the extension is unsupported or the file is malformed.
 */
export async function readTable(path: string): Promise<Table> {
  new PathFragment(path).assertAllUsed();
  if (statSync(path, { throwIfNoEntry: false })?.isDirectory()) return readAnnDataStore(findAnnDataStore(path));
  const extension = extname(path).toLowerCase();
  if (extension === ".parquet") return readParquetTable(path);
  if (extension === ".h5ad") return readAnnData(path);
  if (isWorkbookPath(path)) return readDelimitedTable(path);
  if (DELIMITED_EXTENSION_PATTERN.test(path)) return isGzipFile(path) ? readGzipTable(path) : readDelimitedTable(path);
  const remedy =
    extension === ".gz" ? "Decompress it with gunzip" : "Save it as .csv, .tsv, .txt, .xlsx, .parquet or .h5ad";
  throw new InputError(`${path}  is not a table that can be read. ${remedy}.`);
}

/**
 * The port type of `Table` values. It reads the formats of `readTable`, and writes CSV, TSV, Parquet and AnnData.
 * Gathered tables are concatenated, with a key column for each axis.
 */
export const table = defineType<Table, TableSketch>({
  name: "table",
  summary: "Rows of cells or of results.",
  read: readTable,
  listNotes: listTableNotes,
  containers: true,
  write: { ".csv": writeCsv, ".tsv": writeTsv, ".parquet": writeParquet, ".h5ad": writeAnnData },
  merge: stackTables,
  sketch: sketchTable,
  sketchNumbers: sketchTableSize,
  mergeSketches: stackTableSketches,
  validate: validateTable,
});
