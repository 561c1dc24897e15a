import { InputError } from "../../../engine/module/index.ts";
import { hasDuplicateKeys } from "../../data/key-index.ts";
import { asText, type Column, fieldAt, numberColumn, renameColumn } from "../../data/table.ts";
import { getNameStem, IMAGE_NAME_ALIASES, KEY_ALIASES } from "./column-names.ts";
import { parseIntensityName } from "./intensity-names.ts";

/**
 * A function that formats a row's location (the file, and the line or row number) as the prefix of an error message.
 */
export type RowLocationFormatter = (row: number) => string;

/** Names that identify the cell only in a table of measurements that has no column of `KEY_ALIASES.cell`. */
const SECONDARY_CELL_ALIASES = [
  "cellsobjectnumber",
  "cellobjectnumber",
  "numberobjectnumber",
  "instanceid",
  "celllabelinimage",
];
/** The columns within which tools restart their cell ids, in order of precedence. */
const ID_SCOPE_ALIASES = [
  ...KEY_ALIASES.sample,
  ...IMAGE_NAME_ALIASES,
  ...["annotationid", "pos", "roi", "roiid", "region", "regionid", "analysisregion", "core", "slide", "slideid"],
  ...["patient", "patientid", "tile", "tilenum", "tilenr"],
];

/** Returns the columns that have one of `aliases` as their name, in the order of `aliases`. */
export function findColumnsByAlias(columns: readonly Column[], aliases: readonly string[]): Column[] {
  const columnsByStem = Map.groupBy(
    columns.filter(({ role, name }) => role !== "marker" && !/[+-]$/.test(name)),
    ({ name }) => getNameStem(name),
  );
  return aliases.flatMap((alias) => columnsByStem.get(alias) ?? []);
}

/** Returns the index of the first row whose value is blank or a non-integer number, or -1. */
function findInvalidKeyRow(column: Column): number {
  if ("codes" in column) return column.codes.indexOf(column.levels.indexOf(""));
  for (let row = 0; row < column.values.length; row++) if (!Number.isSafeInteger(column.values[row])) return row;
  return -1;
}

const isValidKey = (column: Column) => findInvalidKeyRow(column) < 0;

function toKeyColumn(column: Column, name: string, formatLocation: RowLocationFormatter): Column {
  const row = findInvalidKeyRow(column);
  if (row < 0) return { ...renameColumn(column, name), role: "key" };
  const field = fieldAt(column, row);
  const problem = field === "" || Number.isNaN(field) ? "is blank" : `is ${field}, which is not a whole number`;
  throw new InputError(
    `${formatLocation(row)}  "${column.name}" ${problem}. It names the row's ${name}, so every row needs one.`,
  );
}

/** Converts a column of integer strings to numbers, because AnnData stores ids as text and mask labels are numbers. */
function parseNumericIds(column: Column): Column {
  if ("values" in column || !column.levels.every((level) => /^\d{1,15}$/.test(level))) return column;
  const ids = column.levels.map(Number);
  const values = new Float64Array(column.codes).map((code) => ids[code]);
  return renameColumn(numberColumn(column.sourceName ?? column.name, values), column.name);
}

/**
 * Returns the `label` column if it contains cell ids, which are integers that are unique within each sample. Otherwise
 * `label` is a class label, and the result is undefined.
 */
function findLabelIdColumn(columns: readonly Column[], sample: Column | undefined): Column | undefined {
  const [label] = findColumnsByAlias(columns, ["label"]);
  if (!label || !("values" in label) || !isValidKey(label)) return undefined;
  return hasDuplicateKeys(sample ? [sample, label] : [label]) ? undefined : label;
}

/**
 * Returns the columns that make `keys` unique, if ids restart in each field or region: one column if it suffices, and
 * otherwise two. Returns no column if `keys` are unique already, or if no such columns exist.
 */
function findIdScopeColumns(columns: readonly Column[], keys: readonly Column[]): Column[] {
  const scopes = findColumnsByAlias(columns, ID_SCOPE_ALIASES).filter((column) => !keys.includes(column));
  if (scopes.length === 0 || !hasDuplicateKeys(keys)) return [];
  const validScopes = scopes.filter(isValidKey);
  const isUnique = (extraKeys: readonly Column[]) => !hasDuplicateKeys([...keys, ...extraKeys]);
  if (!isUnique(validScopes)) return [];
  const pairs = validScopes.flatMap((first, index) => validScopes.slice(index + 1).map((second) => [first, second]));
  return [...validScopes.map((scope) => [scope]), ...pairs].find(isUnique) ?? [];
}

/**
 * Finds the columns that identify the sample and the cell, renames them, and assigns them the role `key`.
 * `isMeasured` states that the table has measurements of cells, as opposed to labels or results.
 */
export function assignKeyRoles(
  columns: readonly Column[],
  isMeasured: boolean,
  formatLocation: RowLocationFormatter,
): Column[] {
  const findKey = (name: "sample" | "cell") =>
    columns.find((column) => column.name === name) ?? findColumnsByAlias(columns, KEY_ALIASES[name]).at(0);
  const findOptionalKey = (aliases: readonly string[]) => findColumnsByAlias(columns, aliases).find(isValidKey);
  const namedCell = findKey("cell") ?? (isMeasured ? findOptionalKey(SECONDARY_CELL_ALIASES) : undefined);
  const isCellTable = namedCell !== undefined || columns.some(({ name }) => parseIntensityName(name).compartment);
  const namedSample = findKey("sample") ?? (isCellTable ? findOptionalKey(IMAGE_NAME_ALIASES) : undefined);
  const cell = namedCell ?? (isMeasured ? findLabelIdColumn(columns, namedSample) : undefined);
  const declaredKeys = columns.filter(({ role }) => role === "key");
  const knownKeys = [namedSample, cell, ...declaredKeys].filter((key) => key !== undefined);
  const scopes = cell ? findIdScopeColumns(columns, knownKeys) : [];
  const sample = namedSample ?? scopes.at(0);
  return columns.map((column) => {
    if (column === sample) return toKeyColumn(asText(column), "sample", formatLocation);
    if (column === cell) return toKeyColumn(parseNumericIds(column), "cell", formatLocation);
    return scopes.includes(column) ? { ...column, role: "key" } : column;
  });
}
