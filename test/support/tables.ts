import { join } from "node:path";
import type { Coordinates, Part } from "../../engine/module/index.ts";
import { type ColumnRole, fieldAt, numberColumn, type Table, textColumn } from "../../modules/data/table.ts";
import { createTempDirectory } from "./directories.ts";

const ROLES: Record<string, ColumnRole> = {
  sample: "key",
  cell: "key",
  area: "geometry",
  DNA1: "nuclear",
  DNA2: "nuclear",
};

/** Creates a table from column arrays. A numeric column has the role `marker` unless `ROLES` lists its name. */
export function createTable(
  columns: Record<string, ArrayLike<number> | string[]>,
  overrides: Partial<Table> = {},
): Table {
  return {
    rows: Object.values(columns)[0].length,
    columns: Object.entries(columns).map(([name, values]) =>
      typeof values[0] === "string"
        ? textColumn(name, values as string[], ROLES[name])
        : numberColumn(name, values as ArrayLike<number>, ROLES[name] ?? "marker"),
    ),
    ...overrides,
  };
}

export function toColumnArrays({ rows: rowCount, columns }: Table): Record<string, (number | string)[]> {
  return Object.fromEntries(
    columns.map((column) => [column.name, Array.from({ length: rowCount }, (_, row) => fieldAt(column, row))]),
  );
}

export const listColumnRoles = (table: Table): string[] => table.columns.map(({ name, role }) => `${name}:${role}`);

export const createTablePart = (table: Table, coordinates: Coordinates = []): Part<Table> => ({
  at: coordinates,
  load: async () => table,
});

export const writeTempFile = (contents: string | Uint8Array, name = "cells.csv"): string =>
  join(createTempDirectory({ [name]: contents }), name);

/**
 * Creates a label table in which the label of cell `i` is the `i`th character of `letters`, counting from 1. A "."
 * character omits that cell.
 */
export function createLabelTable(letters: string): Table {
  const cell = [...letters].flatMap((letter, index) => (letter === "." ? [] : index + 1));
  return createTable({ cell, label: cell.map((cellId) => letters[cellId - 1]) });
}
