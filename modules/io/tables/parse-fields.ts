import { InputError, parseNumber } from "../../../engine/module/index.ts";
import { unescapeFormula } from "../../../engine/tabular/escape-formula.ts";
import { type Column, numberColumn, type TextColumn } from "../../data/table.ts";
import { getNameStem, isGeometryColumnName, isMetadataColumnName, KEY_ALIASES } from "./column-names.ts";
import type { RowLocationFormatter } from "./key-columns.ts";

const MISSING_PATTERN = /^(|na|nan|n\/a|#n\/a|<na>|null|none)$/i;
const ZERO_PADDED_PATTERN = /^\s*0\d+\s*$/;
const INFINITY_PATTERN = /^\s*[-+]?inf(inity)?\s*$/i;

/**
 * Parses a number, including the tokens that R, pandas and spreadsheets write for missing and infinite values. Returns
 * undefined for other text.
 */
export function parseMeasurement(text: string, delimiter: string): number | undefined {
  const value = parseNumber(text, delimiter);
  if (value !== undefined) return value;
  if (MISSING_PATTERN.test(text.trim())) return Number.NaN;
  if (INFINITY_PATTERN.test(text)) return text.includes("-") ? -Infinity : Infinity;
  return undefined;
}

/** Parses a numeric field. Returns undefined for text and for a zero-padded code such as 007. */
export function parseNumberField(field: string, delimiter: string): number | undefined {
  return ZERO_PADDED_PATTERN.test(field) ? undefined : parseMeasurement(field, delimiter);
}

export const parseTextField = (field: string): string => unescapeFormula(field.trim());

/**
 * Matches numbers in a spreadsheet's display format: with thousands separators, a percent sign, or a different decimal
 * mark.
 */
const FORMATTED_NUMBER_PATTERN = /^[-+−(]?\d[\d\s.,'’]*[.,\s'’]\d+\)?$|^[-+−]?\d[\d.,]* ?%$/;

/** Returns the numeric column that has `numbers[code]` for each code of `column`. */
function decodeNumbers({ name, codes }: TextColumn, numbers: readonly (number | undefined)[]): Column {
  return numberColumn(
    name,
    Float64Array.from(codes, (code) => numbers[code] ?? Number.NaN),
  );
}

/**
 * Returns `column`, which was read as text, converted to numbers if it is inferred to be numeric. Throws for a mostly
 * numeric column with a non-numeric value, because a text column would be silently excluded from every analysis.
 */
export function inferColumnType(column: TextColumn, delimiter: string, formatLocation: RowLocationFormatter): Column {
  const { name, levels, codes } = column;
  const isCellId = KEY_ALIASES.cell.some((alias) => alias === getNameStem(name));
  const isMetadata = isMetadataColumnName(name) && !isCellId;
  if ((isMetadata || isGeometryColumnName(name)) && levels.some((level) => level.endsWith("%"))) {
    const percentages = levels.map((level) => parseMeasurement(level.replace(/%$/, ""), delimiter));
    const isPercentage = (level: string, code: number) => level.endsWith("%") || Number.isNaN(percentages[code]);
    if (!percentages.includes(undefined) && levels.every(isPercentage)) return decodeNumbers(column, percentages);
  }
  if (isMetadata) return column;
  const numbers = levels.map((level) => parseMeasurement(level, delimiter));
  if (!numbers.includes(undefined)) {
    const isCode = !isCellId && levels.every((level) => /^\d+$/.test(level) && level.length === levels[0].length);
    return isCode ? column : decodeNumbers(column, numbers);
  }
  // Each level scores 1 if it is numeric, -1 if it is text, and 0 if it is missing.
  const scores = numbers.map((value, code): number => {
    if (value === undefined) return FORMATTED_NUMBER_PATTERN.test(levels[code]) && !isCellId ? 1 : -1;
    return Number.isNaN(value) ? 0 : 1;
  });
  const levelScore = scores.reduce((sum, score) => sum + score, 0);
  const rowScore = codes.reduce((sum, code) => sum + scores[code], 0);
  if (levelScore <= 0 && rowScore < 0) return column;
  const row = codes.findIndex((code) => numbers[code] === undefined);
  throw new InputError(
    `${formatLocation(row)}  column "${name}" contains numbers, but here it has "${levels[codes[row]]}". ` +
      "Write a plain number such as 1234.5, or remove the row or the column.",
  );
}
