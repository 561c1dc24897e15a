import { InputError, readDelimited, suggest } from "../../../engine/module/index.ts";
import { DecimalMarkValidator } from "../../../engine/tabular/decimal-marks.ts";
import type { DelimitedRow, DelimitedTable } from "../../../engine/tabular/delimited.ts";
import { unescapeFormula } from "../../../engine/tabular/escape-formula.ts";
import { type Gates, SCIMAP_KEYWORDS } from "../../data/gates.ts";
import { parseMeasurement } from "../tables/parse-fields.ts";
import { YamlEntryError } from "../yaml-file.ts";
import { parseGates } from "./parse-gates.ts";

const CONDITION_KEYWORDS: readonly string[] = SCIMAP_KEYWORDS;
const HEADER_KEYWORDS = ["markers", "marker", "gate", "gates", "parent", "phenotype"];
const ROOT_NAME = "all";
/** Suffix of the parent that contains the cells of a type that match none of its subtypes. */
const REST_SUFFIX = "-rest";
const MAX_ROWS = 500;
/** Maximum gate value on the log1p scale. This bound exceeds the natural logarithm of any 32-bit pixel value. */
const MAX_LOG_GATE = 23;

type RowErrorFactory = (row: DelimitedRow, message: string) => InputError;
type TypeMap = Map<string, Map<string, unknown>>;

/** Returns the markers of each keyword in a workflow's `row`. */
function parseRowRule(
  header: readonly string[],
  row: DelimitedRow,
  createError: RowErrorFactory,
): Map<string, string[]> {
  const rule = new Map<string, string[]>();
  for (const [column, marker] of header.entries()) {
    const keyword = row.fields[column].toLowerCase();
    if (column < 2 || keyword === "") continue;
    if (marker === "") throw createError(row, `column ${column + 1} has "${keyword}", and no marker's name above it.`);
    if (!CONDITION_KEYWORDS.includes(keyword))
      throw createError(
        row,
        `"${row.fields[column]}" under ${marker} is not a condition. ${suggest(keyword, CONDITION_KEYWORDS)}`,
      );
    rule.set(keyword, [...(rule.get(keyword) ?? []), marker]);
  }
  if (rule.size === 0) throw createError(row, `"${row.fields[1]}" has no condition. Write pos or neg under a marker.`);
  return rule;
}

/**
 * Converts a scimap phenotype workflow to a gating tree. Each row has a parent, a cell type, and a condition keyword in
 * the column of each marker that the type's rule uses. As in scimap, a parent is identified by name, so a type that
 * occurs under several parents has the same subtypes under each.
 */
function parseWorkflow({ header, rows }: DelimitedTable, createError: RowErrorFactory): Map<string, unknown> {
  const typeNames = new Set(rows.map(({ fields }) => fields[1]));
  const isRootName = (name: string) => name.toLowerCase() === ROOT_NAME && !typeNames.has(name);
  // scimap applies the first row's parent to all cells, regardless of its name.
  const rootName = rows.some(({ fields }) => isRootName(fields[0])) ? ROOT_NAME : rows[0].fields[0];
  const rootTypes: TypeMap = new Map();
  const subtypesByParent = new Map([...typeNames].map((name): [string, TypeMap] => [name, new Map()]));

  const getSubtypes = (parent: string, row: DelimitedRow): TypeMap => {
    const subtypes = subtypesByParent.get(parent);
    if (subtypes) return subtypes;
    if (parent.toLowerCase() === rootName.toLowerCase()) return rootTypes;
    if (!parent.endsWith(REST_SUFFIX))
      throw createError(row, `the parent "${parent}" is not a phenotype. ${suggest(parent, [rootName, ...typeNames])}`);
    const siblings = getSubtypes(parent.slice(0, -REST_SUFFIX.length), row);
    const restTypes: TypeMap = new Map();
    siblings.set(parent, new Map<string, unknown>().set("rest", true).set("types", restTypes));
    subtypesByParent.set(parent, restTypes);
    return restTypes;
  };

  const definitions = rows.map((row) => {
    const [parent, name] = row.fields;
    if (!name) throw createError(row, "this row has no phenotype in its second column.");
    const siblings = getSubtypes(parent, row);
    if (siblings.has(name)) throw createError(row, `two types under "${parent}" are named "${name}".`);
    const definition = new Map<string, unknown>([["rule", parseRowRule(header, row, createError)]]);
    siblings.set(name, definition);
    return definition;
  });
  for (const [index, row] of rows.entries()) {
    const [parent, name] = row.fields;
    const subtypes = getSubtypes(name, row);
    if (subtypes.size > 0) definitions[index].set("types", subtypes);
    // The iteration of a Set includes the elements that are added during the iteration.
    const descendants = new Set([name]);
    for (const descendant of descendants)
      for (const subtype of subtypesByParent.get(descendant)?.keys() ?? []) descendants.add(subtype);
    if (descendants.has(parent)) throw createError(row, `the parents of "${name}" form a cycle.`);
  }
  return new Map([["types", rootTypes]]);
}

/**
 * Converts scimap's manual gates to a gating tree with one type per marker. Each row has a marker and its log1p gate
 * for each image. A single column of gates applies to all cells, unless its header is the name of a sample.
 */
function parseManualGates(
  { header, rows, delimiter }: DelimitedTable,
  path: string,
  createError: RowErrorFactory,
): Map<string, unknown> {
  // pandas writes its row index as an unnamed first column.
  const markerColumn = header[0] === "" && rows.every(({ fields }) => /^\d+$/.test(fields[0])) ? 1 : 0;
  const images = header.slice(markerColumn + 1);
  const decimalMarks = new DecimalMarkValidator(path, delimiter);
  const [types, thresholds, bySample] = [new Map(), new Map(), new Map()];
  for (const row of rows) {
    const [marker, ...texts] = row.fields.slice(markerColumn);
    if (!marker) throw createError(row, "this row has no marker in its first column.");
    if (types.has(`${marker}+`)) throw createError(row, `"${marker}" is listed twice.`);
    types.set(`${marker}+`, [`${marker}+`]);
    const imageGates = texts.flatMap((text, index) => {
      const gate = parseMeasurement(text, delimiter);
      if (Number.isNaN(gate)) return [];
      if (delimiter !== ",") decimalMarks.addNumber(text, row.line);
      if (gate !== undefined && gate >= 0 && gate <= MAX_LOG_GATE) return [[images[index], Math.expm1(gate)] as const];
      throw createError(
        row,
        `the gate "${text}" must be a number from 0 to ${MAX_LOG_GATE}: log1p of an intensity, as in scimap.`,
      );
    });
    if (imageGates.length === 0) continue;
    if (images.length === 1) thresholds.set(marker, imageGates[0][1]);
    else bySample.set(marker, new Map(imageGates));
  }
  return new Map<string, unknown>([
    ["types", types],
    ["thresholds", thresholds],
    ["sample_thresholds", bySample],
    ["sample", images.length === 1 && !["", "gate", "gates"].includes(images[0]) ? images[0] : undefined],
  ]);
}

/** Reads a scimap phenotype workflow or manual gates table as a gating tree. */
export function readGateSheet(path: string): Gates {
  const sheet = readDelimited(path, { expect: HEADER_KEYWORDS });
  const header = sheet.header.map(unescapeFormula);
  const rows = sheet.rows.map(({ line, fields }) => ({ line, fields: fields.map(unescapeFormula) }));
  if (rows.length === 0 || rows.length > MAX_ROWS || header.length < 2) {
    throw new InputError(
      `${path}  must have 1 to ${MAX_ROWS} rows, each of a parent, a phenotype and conditions, or of a marker and its gate.`,
    );
  }
  const createError: RowErrorFactory = ({ line }, message) => new InputError(`${path}:${line}  ${message}`);
  const isWorkflow = rows.some(
    ({ fields }) =>
      fields[0].toLowerCase() === ROOT_NAME ||
      fields.slice(2).some((word) => CONDITION_KEYWORDS.includes(word.toLowerCase())),
  );
  try {
    return parseGates(
      isWorkflow
        ? parseWorkflow({ ...sheet, header, rows }, createError)
        : parseManualGates({ ...sheet, header, rows }, path, createError),
    );
  } catch (error) {
    if (!(error instanceof YamlEntryError)) throw error;
    const row = rows.findLast(({ fields }) => error.path.includes(fields[isWorkflow ? 1 : 0]));
    throw row ? createError(row, error.message) : new InputError(`${path}  ${error.message}`);
  }
}
