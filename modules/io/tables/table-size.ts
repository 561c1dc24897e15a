import { InputError } from "../../../engine/module/index.ts";

/**
 * Maximum number of values in a table. A table is loaded entirely, at 8 bytes per value, and a cached result must be
 * under 4 GiB.
 */
const MAX_VALUES = 500_000_000;
/** Maximum number of distinct values in a text column, slightly below the capacity of a Map. */
export const MAX_TEXT_COLUMN_LEVELS = 16_000_000;

export function assertTableSize(path: string, rowCount: number, columnCount: number): void {
  if (rowCount >= 0 && rowCount * Math.max(columnCount, 1) <= MAX_VALUES) return;
  const [rowText, columnText] = [rowCount, columnCount].map((count) => count.toLocaleString("en-US"));
  throw new InputError(
    `${path}  has ${rowText} rows or more of ${columnText} columns, and a table may contain 500 million values. ` +
      "Split it by sample, or remove columns.",
  );
}
