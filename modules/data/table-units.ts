import { InputError } from "../../engine/module/index.ts";
import type { ColumnHeader } from "./table.ts";

/** Returns the unit of an area or coordinate column, as messages show it. */
export function formatUnit({ name, unit }: ColumnHeader): string {
  return unit ? `${unit}${name === "area" ? "²" : ""}` : "pixels";
}

/** Throws an InputError if one of the columns `names` has a physical unit. `subject` is what requires pixels. */
export function assertPixelUnits(columns: readonly ColumnHeader[], names: readonly string[], subject: string): void {
  const column = columns.find(({ name, unit }) => unit && names.includes(name));
  if (!column) return;
  throw new InputError(
    `${subject} needs "${column.name}" in pixels, and the table has it in ${formatUnit(column)}. ` +
      "Export or convert that column in pixels.",
  );
}

/** Throws an InputError unless `columns`, which are the same column of several tables, have one unit. */
export function assertSameUnit(columns: readonly ColumnHeader[]): void {
  const other = columns.find(({ unit }) => unit !== columns[0].unit);
  if (!other) return;
  throw new InputError(
    `"${other.name}" is in ${formatUnit(columns[0])} in one table and in ${formatUnit(other)} in another. ` +
      "Export both with the same unit.",
  );
}
