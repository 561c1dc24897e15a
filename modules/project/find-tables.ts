import { basename, dirname, resolve } from "node:path";
import { isDirectory } from "../../engine/common/paths.ts";
import { InputError } from "../../engine/module/index.ts";
import { asText, type Column, type ColumnHeader, type Table } from "../data/table.ts";
import { isTablePath } from "../io/tables/table-path.ts";
import { countCodes } from "../numerics/gather.ts";
import { readTable } from "../ports/table.type.ts";
import { findCentroids, standardizeCentroids } from "../robustness/cohort/centroids.ts";
import { splitIntoSamples } from "../robustness/cohort/table-samples.ts";
import { listTableFiles } from "./files.ts";
import { type ProjectSheet, readProjectSheet } from "./project-sheet.ts";

/** The properties of one table of cells that are required to set up a study. */
export interface CellTableFile {
  readonly path: string;
  readonly cellCount: number;
  readonly columns: readonly ColumnHeader[];
  readonly hasCentroids: boolean;
  readonly hasNegativeMarkers: boolean;
  /** The samples that the table's own columns name. The array is empty if no column does. */
  readonly samples: readonly { readonly sample: string; readonly patient: string; readonly group: string }[];
  /** The number of cells with each label, for each column that may have cell types, with the likeliest column first. */
  readonly labelCounts: ReadonlyMap<string, ReadonlyMap<string, number>>;
}

export type TableParam = "table" | "marker_table" | "label_table";

/** The cell tables of a directory. Paths are absolute. */
export interface TableProject {
  readonly directory: string;
  readonly sheet: ProjectSheet;
  /** The files for each param. The files at one index describe the same cells. */
  readonly tables: { readonly table: readonly CellTableFile[] } & Partial<Record<TableParam, readonly CellTableFile[]>>;
  /** The other tables of cells. */
  readonly unused: readonly string[];
  /** The error message of each table that cannot be read. */
  readonly errors: readonly string[];
}

/** Matches the files that describe samples, channels or gates. */
const SHEET_NAME_PATTERN = /^(samples|panel|images|manual_gates)\.|workflow\.|^markers\.csv$|^~\$/i;
/** A table without centroids needs this many rows per sample to count as a table of cells. */
const MIN_CELLS_PER_SAMPLE = 20;
const MAX_LABEL_COUNT = 100;
/** Patterns for the name of a column of cell types, in order of preference. */
const LABEL_NAME_PATTERNS = [
  /cell.?type|phenotype/i,
  /(?<!(object|mask|sample|tissue).?)type|lineage|population/i,
  /^label$|class|annotation$/i,
  /cluster|leiden|louvain/i,
];

function countLabels({ columns }: Table): CellTableFile["labelCounts"] {
  const getRank = ({ name }: Column) => LABEL_NAME_PATTERNS.findIndex((pattern) => pattern.test(name));
  const entries = columns
    .filter((column) => column.role === "value" && getRank(column) >= 0)
    .sort((a, b) => getRank(a) - getRank(b))
    .map(asText)
    .filter(({ levels }) => levels.length > 1 && levels.length <= MAX_LABEL_COUNT)
    .map(({ name, levels, codes }) => {
      const counts = countCodes(codes, levels.length);
      return [name, new Map(levels.map((level, code) => [level, counts[code]]))] as const;
    });
  return new Map(entries);
}

export const listMarkerNames = ({ columns }: CellTableFile) =>
  columns.flatMap(({ name, role }) => (role === "marker" ? name : []));

/** Reads the table at `path`. Returns undefined if its rows are not cells. */
async function describeCellTable(path: string): Promise<CellTableFile | undefined> {
  const table = standardizeCentroids(await readTable(path));
  if (table.rows === 0 || !table.columns.some(({ name }) => name === "cell")) return undefined;
  const { samples, hasSampleNames } = splitIntoSamples(table, undefined, undefined);
  const sampleColumns = new Set(Object.keys(samples[0].record));
  const file: CellTableFile = {
    path,
    cellCount: table.rows,
    columns: table.columns.map(({ name, role, unit, ambiguity }) => ({ name, role, unit, ambiguity })),
    hasCentroids: findCentroids(table) !== undefined,
    hasNegativeMarkers: table.columns.some(
      (column) => column.role === "marker" && "values" in column && column.values.some((value) => value < 0),
    ),
    samples: [...Map.groupBy(hasSampleNames ? samples : [], ({ sheetName }) => sheetName)].map(
      ([sample, [{ record }]]) => ({ sample, patient: record.patient, group: record.group }),
    ),
    labelCounts: countLabels({ ...table, columns: table.columns.filter(({ name }) => !sampleColumns.has(name)) }),
  };
  const hasValues = listMarkerNames(file).length > 0 || file.labelCounts.size > 0;
  return file.hasCentroids || (hasValues && table.rows >= MIN_CELLS_PER_SAMPLE * samples.length) ? file : undefined;
}

export const getTableStem = (path: string) => basename(path).replace(/\.\w+(\.gz)?$/i, "");
const countCells = (files: readonly CellTableFile[]) => files.reduce((sum, { cellCount }) => sum + cellCount, 0);

/**
 * Groups `files` into sets that have the same keys, geometry and markers, with one file for each sample. A table that
 * was saved in several formats counts once. Directories whose files have the same names are alternative sets.
 */
function groupIntoSets(files: readonly CellTableFile[]): CellTableFile[][] {
  const getSignature = ({ columns }: CellTableFile) =>
    JSON.stringify(columns.flatMap(({ name, role }) => (role === "value" ? [] : name)).sort());
  return [...Map.groupBy(files, getSignature).values()].flatMap((similarFiles) => {
    const formatsByName = Map.groupBy(similarFiles, ({ path }) => resolve(dirname(path), getTableStem(path)));
    const distinctFiles = Array.from(formatsByName.values(), ([file]) => file);
    const filesByDirectory = [...Map.groupBy(distinctFiles, ({ path }) => dirname(path)).values()];
    const hasRepeatedNames = new Set(distinctFiles.map(({ path }) => getTableStem(path))).size < distinctFiles.length;
    return hasRepeatedNames && filesByDirectory.every(({ length }) => length > 1) ? filesByDirectory : [distinctFiles];
  });
}

/**
 * Returns the files of `candidates` in the order of the `files` whose cells they describe, or undefined if they describe
 * other cells. One file may cover only some samples of another. Several must have equal row counts, in the order of
 * their paths, and are then joined by their cell ids in the run.
 */
function alignSet(
  files: readonly CellTableFile[],
  candidates: readonly CellTableFile[],
): readonly CellTableFile[] | undefined {
  if (candidates.length !== files.length) return undefined;
  if (files.every(({ cellCount }, index) => cellCount === candidates[index].cellCount)) return candidates;
  const sampleNames = new Set(files[0].samples.map(({ sample }) => sample));
  const [{ samples }] = candidates;
  return files.length === 1 && samples.length > 0 && samples.every(({ sample }) => sampleNames.has(sample))
    ? candidates
    : undefined;
}

/** Selects the set with centroids and the most cells, and the sets that supply the markers and labels that it lacks. */
function selectTables(files: readonly CellTableFile[]): TableProject["tables"] {
  const [table, ...otherSets] = groupIntoSets(files).sort(
    (a, b) => Number(b[0].hasCentroids) - Number(a[0].hasCentroids) || countCells(b) - countCells(a),
  );
  const alignedSets = otherSets.map((set) => alignSet(table, set)).filter((set) => set !== undefined);
  const hasMarkers = ([file]: readonly CellTableFile[]) => listMarkerNames(file).length > 0;
  const hasLabels = ([file]: readonly CellTableFile[]) => file.labelCounts.size > 0;
  const markerTable = hasMarkers(table) ? undefined : alignedSets.find(hasMarkers);
  const labelTable =
    hasLabels(table) || (markerTable && hasLabels(markerTable)) ? undefined : alignedSets.find(hasLabels);
  return { table, marker_table: markerTable, label_table: labelTable };
}

/** Returns the tables that the project's sheet lists for every sample, or undefined if it lacks a `table` for one. */
async function readListedTables({ files }: ProjectSheet): Promise<TableProject["tables"] | undefined> {
  const readColumn = async (param: TableParam) => {
    if (files.size === 0 || !files.values().every((paths) => paths[param])) return undefined;
    return Array.fromAsync(files, async ([sample, paths]) => {
      const file = await describeCellTable(paths[param]);
      if (!file)
        throw new InputError(
          `${paths[param]} is not a table of cells, because it has no centroids, markers or labels.`,
        );
      const listedSample = file.samples.find((other) => other.sample === sample) ?? file.samples[0];
      return { ...file, samples: [{ patient: listedSample?.patient ?? "", group: listedSample?.group ?? "", sample }] };
    });
  };
  const table = await readColumn("table");
  return (
    table && { table, marker_table: await readColumn("marker_table"), label_table: await readColumn("label_table") }
  );
}

/**
 * Finds the cell tables in the directory `path`, which may also be one table. Returns undefined if there is none. If
 * `isRequired` is set and no table of cells can be read, throws the readers' errors instead.
 */
export async function findCellTables(path: string, isRequired: boolean): Promise<TableProject | undefined> {
  const isOneTable = isTablePath(path) || !isDirectory(path);
  const directory = isOneTable ? dirname(resolve(path)) : resolve(path);
  const sheet = readProjectSheet(directory);
  if (isOneTable) {
    const file = await describeCellTable(resolve(path));
    return file && { directory, sheet, tables: { table: [file] }, unused: [], errors: [] };
  }
  const listedTables = await readListedTables(sheet);
  if (listedTables) return { directory, sheet, tables: listedTables, unused: [], errors: [] };
  const files: CellTableFile[] = [];
  const errors: string[] = [];
  for (const tablePath of listTableFiles(directory).filter((file) => !SHEET_NAME_PATTERN.test(basename(file)))) {
    try {
      const file = await describeCellTable(tablePath);
      if (file) files.push(file);
    } catch (error) {
      if (!(error instanceof InputError)) throw error;
      errors.push(error.message.includes(tablePath) ? error.message : `${tablePath}: ${error.message}`);
    }
  }
  if (files.length === 0 && isRequired && errors.length > 0) throw new InputError(errors.join("\n"));
  if (files.length === 0) return undefined;
  const tables = selectTables(files);
  const usedFiles = new Set(Object.values(tables).flat());
  return { directory, sheet, tables, unused: files.flatMap((file) => (usedFiles.has(file) ? [] : file.path)), errors };
}
