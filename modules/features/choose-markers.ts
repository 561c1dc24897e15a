import { InputError, suggest, Type } from "../../engine/module/index.ts";
import type { Column, ColumnHeader, Table } from "../data/table.ts";

/** Returns the schema of an optional parameter that lists column names. */
export const createNamesParam = (description: string) => Type.Optional(Type.Array(Type.String(), { description }));

interface MarkerSelection {
  readonly markers?: readonly string[];
  readonly add?: readonly string[];
  readonly ignore?: readonly string[];
}

/** Assigns the role `marker` to the selected columns, which may be listed by their names in the file. */
export function assignMarkerRoles<T extends ColumnHeader>(columns: readonly T[], selection: MarkerSelection): T[] {
  const selectableColumns = columns.filter(({ role }) => role !== "key");
  const columnByName = new Map([
    ...selectableColumns.map((column) => [column.sourceName ?? column.name, column] as const),
    ...selectableColumns.map((column) => [column.name, column] as const),
  ]);
  const nameLists = [selection.markers ?? [], selection.add ?? [], selection.ignore ?? []];
  const errors = nameLists
    .flat()
    .filter((name) => !columnByName.has(name))
    .map((name) => `The table has no column "${name}". ${suggest(name, [...columnByName.keys()])}`);
  if (errors.length > 0) throw new InputError(errors.join("\n"));
  const [listed, added, ignored] = nameLists.map((names) => new Set(names.map((name) => columnByName.get(name))));
  return columns.map((column) => {
    const isListed = selection.markers ? listed.has(column) : column.role === "marker";
    const isMarker = (isListed || added.has(column)) && !ignored.has(column);
    if (!isMarker && !ignored.has(column) && !selection.markers) return column;
    const { ambiguity: _, ...resolvedColumn } = column;
    return { ...resolvedColumn, role: isMarker ? "marker" : column.role === "marker" ? "value" : column.role } as T;
  });
}

/** Returns `cells` with the selected columns as its markers. Throws an InputError if one of them holds text. */
export function chooseMarkers(cells: Table, selection: MarkerSelection): Table {
  const columns = assignMarkerRoles<Column>(cells.columns, selection);
  const textMarker = columns.find((column) => column.role === "marker" && "codes" in column);
  if (textMarker) throw new InputError(`Column "${textMarker.name}" holds text, so it cannot be a marker.`);
  return { ...cells, columns };
}
