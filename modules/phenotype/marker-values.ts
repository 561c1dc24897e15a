import { InputError, suggest } from "../../engine/module/index.ts";
import type { NumberColumn, Table } from "../data/table.ts";

/** Returns log1p of `value`, extended to negative values as an odd function, so that it is increasing everywhere. */
export const computeSignedLog1p = (value: number): number => (value < 0 ? -Math.log1p(-value) : Math.log1p(value));

/** The inverse of `computeSignedLog1p`. */
export const computeSignedExpm1 = (value: number): number => (value < 0 ? -Math.expm1(-value) : Math.expm1(value));

/** Converts plain log1p values, as a table with that transform has them, to signed ones. Only negative values change. */
export function convertToSignedLog1p(logs: Float64Array): Float64Array {
  if (!logs.some((value) => value < 0)) return logs;
  return logs.map((value) => (value < 0 ? computeSignedLog1p(Math.expm1(value)) : value));
}

/** Returns the signed log1p values of each of `markers`, from a table that is either raw or already log1p-transformed. */
export function computeLog1pMarkers(cells: Table, markers: readonly string[]): Map<string, Float64Array> {
  const { transform = "raw" } = cells;
  if (transform !== "raw" && transform !== "log1p") {
    throw new InputError(
      `Gates need raw or log1p values, but the table has the transform ${transform}. Gate before that transform.`,
    );
  }
  const channels = cells.columns.filter(
    (column): column is NumberColumn => "values" in column && (column.role === "marker" || column.role === "nuclear"),
  );
  const columns = new Map(channels.map((column) => [column.name, column]));
  assertHasMarkers([...columns.keys()], markers);
  return new Map(
    markers.map((marker) => {
      const column = columns.get(marker) as NumberColumn;
      // A table's transform does not apply to its nuclear columns.
      const isTransformed = transform === "log1p" && column.role === "marker";
      return [marker, computeValidatedLog1p(column, isTransformed)];
    }),
  );
}

export function assertHasMarkers(available: string[], markers: readonly string[]): void {
  const missing = markers.filter((marker) => !available.includes(marker));
  if (missing.length > 0)
    throw new InputError(missing.map((name) => formatUnknownMarkerMessage(name, available)).join("\n"));
}

function formatUnknownMarkerMessage(name: string, markers: string[]): string {
  const isMissingSeparator = markers.some(
    (marker) => name.startsWith(marker) && /^[+\- ]/.test(name.slice(marker.length)),
  );
  const syntaxHint = isMissingSeparator ? " In a rule, each marker needs its sign and then a space." : "";
  // Prefix matches are preferred, because CD8 has the same edit distance to CD3 as to CD8a.
  const prefixMatches = markers.filter((marker) => marker.toLowerCase().startsWith(name.toLowerCase()));
  const suggestion = suggest(name, prefixMatches.length > 0 ? prefixMatches : markers);
  return `The gates reference the marker "${name}", which is not in the cell table. ${suggestion}${syntaxHint}`;
}

function createInvalidIntensityError(name: string, row: number): InputError {
  return new InputError(
    `Marker "${name}" is missing or infinite in row ${row + 1} of the table, so it cannot be gated. Drop such cells.`,
  );
}

/**
 * Validates a column and applies log1p in a single loop, because the JIT warm-up of a loop takes longer than one pass
 * over the column.
 */
function computeValidatedLog1p({ name, values }: NumberColumn, isTransformed: boolean): Float64Array {
  const logs = isTransformed ? values : new Float64Array(values.length);
  for (let row = 0; row < values.length; row++) {
    const value = values[row];
    if (!Number.isFinite(value)) throw createInvalidIntensityError(name, row);
    if (!isTransformed) logs[row] = computeSignedLog1p(value);
  }
  return isTransformed ? convertToSignedLog1p(logs) : logs;
}
