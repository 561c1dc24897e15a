import { dirname } from "node:path";
import { type Diagnostics, formatPath, SourceError, type SourceLocation } from "../common/diagnostics.ts";
import { suggest } from "../common/errors.ts";
import { formatList } from "../common/format.ts";
import { DecimalMarkValidator, readTextColumn } from "../tabular/decimal-marks.ts";
import { type DelimitedTable, findColumn, parseNumber, readDelimited } from "../tabular/delimited.ts";
import { unescapeFormula } from "../tabular/escape-formula.ts";
import { isColumnSpelling, isSimilarColumn } from "../tabular/match-column.ts";
import type { Axis } from "./model.ts";
import {
  createNullNode,
  createScalarNode,
  type DataNode,
  getNodeEntries,
  getSourceText,
  type ScalarNode,
} from "./node.ts";

interface SheetSettings {
  readonly key: string;
  readonly files: readonly string[];
  readonly optional: readonly string[];
  /** Maps an optional column to the nouns that a sheet may use in place of its name. */
  readonly synonyms: ReadonlyMap<string, readonly string[]>;
  /** Maps the name of each file column that a param specifies to the name of that param. */
  readonly paramByColumn: ReadonlyMap<string, string>;
}

type ColumnReaders = Required<Pick<Axis, "readColumn" | "readOtherColumns">>;

/** Returns the items of `headers` that are not a spelling of a column that `settings` declares. */
function listUndeclaredColumns(headers: readonly string[], { key, files, optional }: SheetSettings): string[] {
  return headers.filter((header) =>
    [key, ...files, ...optional].every((name) => !isColumnSpelling(header, name, files.includes(name))),
  );
}

/**
 * Returns the index of the column `name`, or -1 if the sheet lacks it. Another spelling of `name` is used only if the
 * column is missing or entirely blank. Throws if several columns match, or if an optional column is missing and another
 * column may have been meant, because the missing column's default would silently replace the user's values.
 */
function resolveColumn(
  { header, rows }: DelimitedTable,
  name: string,
  settings: SheetSettings,
  location: SourceLocation,
): number {
  const hasValues = (index: number) => rows.some(({ fields }) => fields[index]);
  const exactIndex = findColumn(header, name);
  if (hasValues(exactIndex)) return exactIndex;
  const declaredNames = [settings.key, ...settings.files, ...settings.optional];
  const candidates = header.filter((candidate, index) => findColumn(declaredNames, candidate) < 0 && hasValues(index));
  const spellings = candidates.filter((candidate) => isColumnSpelling(candidate, name, settings.files.includes(name)));
  if (spellings.length === 1) return header.indexOf(spellings[0]);
  const similarNames = settings.optional.includes(name)
    ? candidates.filter((candidate) => isSimilarColumn(candidate, name, settings.synonyms.get(name) ?? []))
    : [];
  const quotedNames = [...new Set([...spellings, ...similarNames])].map((candidate) => `"${candidate}"`);
  if (quotedNames.length === 0) return exactIndex;
  throw new SourceError(
    location,
    `column "${name}" is ${exactIndex < 0 ? "missing" : "blank"}, but the sheet has ${formatList(quotedNames)}. ` +
      `If that is the same information, put it in a column named "${name}". Otherwise rename or remove it.`,
  );
}

/**
 * Reads the sample sheet at `path`, and returns functions that read its columns. Each field is a string until it is
 * coerced to a parameter's type.
 */
export function openSheet(path: string, settings: SheetSettings, diagnostics: Diagnostics): ColumnReaders {
  const sheetLocation = { source: formatPath(path), directory: dirname(path) };
  const table = readDelimited(path, { expect: [settings.key, ...settings.files] });
  const { header, rows, delimiter } = table;
  if (rows.length === 0) throw new SourceError(sheetLocation, "the sheet has no rows.");

  // Decimal marks are validated only in columns that are coerced to numbers, because an ID may have any format.
  const validatedColumns = new Set<number>();
  const validateDecimalMarks = (index: number) => {
    if (delimiter === "," || validatedColumns.has(index)) return;
    validatedColumns.add(index);
    const validator = new DecimalMarkValidator(sheetLocation.source, delimiter);
    for (const { line, fields } of rows) validator.addNumber(fields[index], line);
    validator.assertUnambiguous();
  };

  const createFieldNode = (text: string, index: number, location: SourceLocation): ScalarNode => ({
    ...createScalarNode(text, location),
    coerce(type) {
      const isNumeric = type === "number" || type === "integer";
      const booleanValue = type === "boolean" && /^(true|false)$/i.test(text) ? /^true$/i.test(text) : undefined;
      const value = isNumeric ? parseNumber(text, delimiter) : booleanValue;
      if (typeof value === "number") validateDecimalMarks(index);
      return value === undefined ? undefined : createScalarNode(value, location);
    },
  });

  const readColumn = (name: string) => {
    const index = resolveColumn(table, name, settings, sheetLocation);
    const isOptional = settings.optional.includes(name);
    if (index < 0 && !isOptional) {
      const param = settings.paramByColumn.get(name);
      const hint = param ? ` Set param "${param}" to the columns to use.` : "";
      throw new SourceError(sheetLocation, `the sheet has no column "${name}".${hint} ${suggest(name, header)}`);
    }
    return rows.map(({ line, fields }) => {
      const location = { ...sheetLocation, line };
      const text = unescapeFormula(fields[index]?.trim() ?? "");
      if (!text && !isOptional) diagnostics.add(location, `column "${name}" is blank.`);
      if (!text) return createNullNode(location, `column "${name}" is ${index < 0 ? "missing" : "blank"}`);
      // Backslashes are converted so that a sheet written on Windows works on every platform.
      return settings.files.includes(name)
        ? { ...createScalarNode(text.replaceAll("\\", "/"), location), isFile: true }
        : createFieldNode(text, index, location);
    });
  };

  const readOtherColumn = (name: string) =>
    readTextColumn(sheetLocation.source, table, header.indexOf(name)).map((text, row) =>
      createScalarNode(text, { ...sheetLocation, line: rows[row].line }),
    );
  const readOtherColumns = () =>
    new Map(listUndeclaredColumns(header.filter(Boolean), settings).map((name) => [name, readOtherColumn(name)]));
  return { readColumn, readOtherColumns };
}

/** Returns readers of the columns of `rows`, which are written inline in the pipeline. A missing field is null. */
export function openInlineRows(rows: readonly DataNode[], settings: SheetSettings): ColumnReaders {
  const readColumn = (name: string) =>
    rows.map((row) => {
      const value = getNodeEntries(row).get(name)?.value ?? createScalarNode(null, row.location);
      if (value.kind !== "scalar")
        throw new SourceError(value.location, `column "${name}" must contain a number or a string.`);
      if (value.value === null) return value;
      return name === settings.key
        ? createScalarNode(getSourceText(value), value.location)
        : { ...value, isFile: settings.files.includes(name) };
    });
  const headers = [...new Set(rows.flatMap((row) => [...getNodeEntries(row).keys()]))];
  const readOtherColumn = (name: string) =>
    readColumn(name).map((field) => createScalarNode(field.value === null ? "" : getSourceText(field), field.location));
  const readOtherColumns = () =>
    new Map(listUndeclaredColumns(headers, settings).map((name) => [name, readOtherColumn(name)]));
  return { readColumn, readOtherColumns };
}
