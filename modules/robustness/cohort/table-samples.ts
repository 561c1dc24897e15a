import { formatTruncatedList } from "../../../engine/common/format.ts";
import { InputError, suggest } from "../../../engine/module/index.ts";
import { isColumnSpelling } from "../../../engine/tabular/match-column.ts";
import { findFirstOccurrences } from "../../data/key-index.ts";
import { computeBoundsArea } from "../../data/regions.ts";
import { type Column, fieldAt, type Table } from "../../data/table.ts";
import { computeBounds, findCentroids } from "./centroids.ts";
import { createSampleRecord, hasImage, type SampleRecord } from "./sample-record.ts";

/** A sample, and the indices of its rows in the table of cells. */
export interface TableSample {
  readonly record: SampleRecord & { readonly sample: string };
  readonly rows: Uint32Array;
}

/** A sample, and its name in a sample sheet, which several images of one sample share. */
type NamedTableSample = TableSample & { readonly sheetName: string };

const PATIENT_COLUMN_NAMES = [
  "patient",
  "subject",
  "donor",
  "participant",
  "individual",
  "animal",
  "mouse",
  "case",
  "mrn",
];
const IMAGE_COLUMN_NAMES = ["slide", "core", "roi", "fov", "image"];
/** Images have local coordinates if their summed area exceeds that of their samples by this factor. */
const MIN_OVERLAP_RATIO = 1.2;
const MAX_LISTED_SAMPLES = 6;

export const formatSampleNames = (names: readonly string[]) => formatTruncatedList(names, MAX_LISTED_SAMPLES);

const findColumns = (columns: readonly Column[], names: readonly string[]) =>
  names.flatMap((name) => columns.filter((column) => isColumnSpelling(column.name, name)));

function getText(column: Column, row: number): string {
  const field = fieldAt(column, row);
  return Number.isNaN(field) ? "" : String(field);
}

/** Groups the row indices by their values in `columns`. */
function groupRows(rowCount: number, columns: readonly Column[]): Uint32Array[] {
  const firstRows = columns.length > 0 ? findFirstOccurrences(columns) : new Uint32Array(rowCount);
  const groups = Map.groupBy(firstRows.keys(), (row) => firstRows[row]);
  return Array.from(groups.values(), (rows) => Uint32Array.from(rows));
}

function isConstant(column: Column, rows: Uint32Array): boolean {
  const values = "codes" in column ? column.codes : column.values;
  return rows.every((row) => Object.is(values[row], values[rows[0]]));
}

/** Returns the columns of `cells` that have one value in each sample, under their names in the table of samples. */
function findSampleColumns(
  cells: Table,
  rowGroups: readonly Uint32Array[],
  needsPatients: boolean,
): Map<string, Column> {
  const candidates = cells.columns.filter(
    ({ name, role }) => (role === "value" || role === "key") && name !== "sample" && name !== "cell",
  );
  const constants = candidates.filter((column) => rowGroups.every((rows) => isConstant(column, rows)));
  const [patient] = findColumns(candidates, PATIENT_COLUMN_NAMES);
  if (needsPatients && patient && !constants.includes(patient)) {
    throw new InputError(
      `The table's "${patient.name}" column has several values in one sample. ` +
        'Give each patient\'s cells their own "sample" name, or list the patients in a sample sheet.',
    );
  }
  const [area] = findColumns(candidates, ["area_mm2"]);
  if (area && !constants.includes(area)) {
    throw new InputError(
      `The table's "${area.name}" column is too large for the areas of cells, and has several values in one sample. ` +
        "Give it the sample's tissue area in every row, or rename it.",
    );
  }
  const standardNames = new Map([
    [patient, "patient"],
    [findColumns(constants, ["group"])[0], "group"],
    [area, "area_mm2"],
  ]);
  return new Map(constants.map((column) => [standardNames.get(column) ?? column.name, column]));
}

/**
 * Returns whether the table's `areas` are those of whole samples, and not of their images: the images of each sample
 * have the same value, and the samples do not.
 */
function hasSampleAreas(areas: Column, imagesBySample: readonly (readonly Uint32Array[])[]): boolean {
  const firstRows = imagesBySample.map((images) => images.map(([row]) => row));
  const hasOneValue = (rows: readonly number[]) => isConstant(areas, Uint32Array.from(rows));
  return firstRows.every(hasOneValue) && !hasOneValue(firstRows.flat());
}

/**
 * Returns the columns that separate the images of a sample: further keys, within which cell ids restart, and columns
 * such as `roi` if their centroids overlap. `nameColumns` are the columns that separate the samples.
 */
function findImageColumns(cells: Table, nameColumns: readonly Column[]): Column[] {
  const keys = cells.columns.filter(({ name, role }) => role === "key" && name !== "sample" && name !== "cell");
  const candidates = findColumns(cells.columns, IMAGE_COLUMN_NAMES).filter(
    (column) => column.role === "value" && !nameColumns.includes(column),
  );
  const centroids = findCentroids(cells);
  if (!centroids || candidates.length === 0) return keys;
  const sumAreas = (columns: readonly Column[]) =>
    groupRows(cells.rows, [...nameColumns, ...keys, ...columns]).reduce(
      (sum, rows) => sum + computeBoundsArea(computeBounds(centroids, rows)),
      0,
    );
  return sumAreas(candidates) > MIN_OVERLAP_RATIO * sumAreas([]) ? [...keys, ...candidates] : keys;
}

/** Throws an InputError if a sample of `sheet` has no cells. */
function assertSheetSamplesExist(sheet: readonly TableSample["record"][], tableNames: ReadonlySet<string>): void {
  const missingNames = sheet.map(({ sample }) => sample).filter((name) => !tableNames.has(name));
  if (missingNames.length === 0) return;
  throw new InputError(
    `The table has no cells of ${formatSampleNames(missingNames)}, which the sample sheet lists. ${suggest(missingNames[0], tableNames)}`,
  );
}

/**
 * Splits `cells` into samples. If there is a `sheet`, it selects the samples and their order, and its columns take
 * precedence over the table's. If a sample has several images, each of them becomes a sample of the same
 * patient, because the coordinates of different images are unrelated.
 */
export function splitIntoSamples(
  cells: Table,
  sheet: readonly TableSample["record"][] | undefined,
  pixelSize: number | undefined,
): { samples: NamedTableSample[]; hasSampleNames: boolean; notes: string[] } {
  const sampleColumn = cells.columns.find(({ name }) => name === "sample");
  const nameColumns = sampleColumn
    ? [sampleColumn]
    : findColumns(
        cells.columns.filter(({ role }) => role === "value"),
        [...PATIENT_COLUMN_NAMES, ...IMAGE_COLUMN_NAMES],
      );
  const imageColumns = findImageColumns(cells, nameColumns);
  if (imageColumns.length > 0 && sheet?.some(hasImage))
    throw new InputError(
      `Each "${imageColumns[0].name}" of the table is a separate image, but each sample has one mask. Give each image its own "sample" name.`,
    );
  const rowGroups = groupRows(cells.rows, [...nameColumns, ...imageColumns]);
  const joinTexts = (columns: readonly Column[], row: number) =>
    columns.map((column) => getText(column, row)).join(" ");
  const defaultName = sheet?.length === 1 ? sheet[0].sample : "all";
  const groupsByName = Map.groupBy(rowGroups, ([row]) => joinTexts(nameColumns, row) || defaultName);
  if (sheet) assertSheetSamplesExist(sheet, new Set(groupsByName.keys()));

  const { compare } = new Intl.Collator("en", { numeric: true });
  const tableNames = [...groupsByName.keys()].sort(compare);
  const records = sheet ?? tableNames.map((sample) => ({ sample, ...createSampleRecord({ pixelSize }) }));
  const hasPatients = records.some(({ patient }) => patient);
  const sampleColumns = findSampleColumns(cells, rowGroups, !hasPatients);
  // An area that was derived from an image yields to a stated one.
  const isStated = (record: SampleRecord, name: string) =>
    name === "area_mm2" ? record.area_source === "stated" : Boolean(record[name]);
  const addedColumns = [...sampleColumns].filter(([name]) => !records.some((record) => isStated(record, name)));
  const areas = sampleColumns.get("area_mm2");
  const hasImageAreas = areas && !hasSampleAreas(areas, [...groupsByName.values()]);
  const samples = records.flatMap((record) => {
    const groups = groupsByName.get(record.sample) ?? [];
    const images = groups.map((rows) => {
      const fields = Object.fromEntries(addedColumns.map(([name, column]) => [name, getText(column, rows[0])]));
      const { patient } = { ...record, ...fields };
      return {
        record: {
          ...record,
          ...fields,
          sample: groups.length > 1 ? `${record.sample} ${joinTexts(imageColumns, rows[0])}` : record.sample,
          patient: patient || (imageColumns.length > 0 && !hasPatients ? record.sample : ""),
          area_mm2: Number(fields.area_mm2 || record.area_mm2) / (fields.area_mm2 && hasImageAreas ? 1 : groups.length),
          area_source: fields.area_mm2 ? "stated" : record.area_source,
          pixel_size: Number(fields.pixel_size || record.pixel_size),
        },
        rows,
        sheetName: record.sample,
      };
    });
    return images.sort((a, b) => compare(a.record.sample, b.record.sample));
  });

  const listedNames = new Set(records.map(({ sample }) => sample));
  const unlistedNames = tableNames.filter((name) => !listedNames.has(name));
  const patientColumn = hasPatients ? undefined : sampleColumns.get("patient");
  const notes = [
    unlistedNames.length > 0 && `Left out ${formatSampleNames(unlistedNames)}, which the sample sheet does not list.`,
    patientColumn &&
      patientColumn.name !== "patient" &&
      `Patients are those of the table's "${patientColumn.name}" column.`,
    samples.length > records.length &&
      `Each "${imageColumns[0].name}" has its own cell ids or coordinates, so it is analyzed as a separate image of its patient.`,
  ];
  return { samples, hasSampleNames: nameColumns.length > 0, notes: notes.filter((note) => typeof note === "string") };
}
