import type { SketchedPart } from "../../engine/module/index.ts";
import { findDuplicateCellKey } from "../data/join.ts";
import { type ColumnHeader, type ColumnRole, columnNamed, type Field, type Table } from "../data/table.ts";
import { assertSameMarkerNames } from "../data/table-markers.ts";
import { formatPartDescription } from "../data/table-stack.ts";

export type { ColumnHeader };

/** The metadata of a table for preflight validation. */
export interface TableSketch {
  /** An upper bound on the number of rows, which may be infinite. */
  readonly mostRows: number;
  /** The number of rows, if it is known. See `hasExactSketches` of a module. */
  readonly exact?: { readonly rows: number };
  /** The complete list of columns in any order, if it is known. */
  readonly columns?: readonly ColumnHeader[];
  /** The table's rows, if they can be derived from parameters and other sketches. */
  readonly records?: readonly Record<string, Field>[];
  /** All possible values of the `label` column, if they are known. */
  readonly labels?: readonly string[];
  /** A key that several rows of an input file have, which makes the table impossible to join. */
  readonly duplicateKey?: string;
}

export function getColumnNamesByRole(columns: readonly ColumnHeader[], ...roles: ColumnRole[]): string[] {
  return columns.filter(({ role }) => roles.includes(role)).map(({ name }) => name);
}

/** Throws the InputError of `columnNamed` if the sketch lists its columns and lacks one of `names`. */
export function assertHasColumns(sketch: TableSketch | null, names: readonly string[] = []): void {
  const columns = sketch?.columns;
  if (columns) for (const name of names) columnNamed({ columns }, name);
}

export function sketchTableSize({ rows }: { readonly rows?: number }): TableSketch {
  return rows === undefined ? { mostRows: Number.POSITIVE_INFINITY } : { mostRows: rows, exact: { rows } };
}

export function sketchTable(table: Table): TableSketch {
  const duplicateKey = findDuplicateCellKey(table);
  const headers = table.columns.map(({ name, role, sourceName, unit, ambiguity }) => ({
    name,
    role,
    ...(sourceName && { sourceName }),
    ...(unit && { unit }),
    ...(ambiguity && { ambiguity }),
  }));
  return { ...sketchTableSize(table), columns: headers, ...(duplicateKey && { duplicateKey }) };
}

/** Returns the sketch of the table that `stackTables` would return for the sketched parts. */
export function stackTableSketches(parts: readonly SketchedPart<TableSketch>[]): TableSketch {
  const maxRows = parts.reduce((sum, { sketch }) => sum + (sketch?.mostRows ?? Number.POSITIVE_INFINITY), 0);
  const knownParts = parts.flatMap((part, index) =>
    part.sketch?.columns ? [{ ...part, title: formatPartDescription(part, index), columns: part.sketch.columns }] : [],
  );
  const markers = knownParts.map(({ title, columns }) => [title, getColumnNamesByRole(columns, "marker")] as const);
  for (const otherMarkers of markers) assertSameMarkerNames(markers[0], otherMarkers);
  if (knownParts.length < parts.length) return { mostRows: maxRows };
  const columns = new Map<string, ColumnHeader>();
  for (const part of knownParts) {
    const axes = part.at.map(([name]): ColumnHeader => ({ name, role: "key" }));
    for (const column of part.columns) if (!columns.has(column.name)) columns.set(column.name, column);
    for (const axis of axes) if ((columns.get(axis.name)?.role ?? "value") === "value") columns.set(axis.name, axis);
  }
  const getPartRecords = ({ at: coordinates, sketch }: SketchedPart<TableSketch>) =>
    (sketch?.records ?? []).map((record) => ({
      ...Object.fromEntries(coordinates.map(([name, value]) => [name, String(value)])),
      ...record,
    }));
  const records = parts.every(({ sketch }) => sketch?.records) ? parts.flatMap(getPartRecords) : undefined;
  return { mostRows: maxRows, columns: [...columns.values()], records };
}
