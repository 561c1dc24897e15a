import { InputError } from "../../engine/module/index.ts";
import { filterRowIndices } from "../data/join.ts";
import { findFirstOccurrences } from "../data/key-index.ts";
import { asText, type Column, fieldAt, type Table, takeRows } from "../data/table.ts";
import { gatherOrMissing, leftJoinRows } from "./row-alignment.ts";

const MAX_PARTITIONS = 1000;

/**
 * Partitions `table` by the key columns that `cells` lacks, such as a gathered `k` axis. Returns each partition with
 * the suffix to append to its column names.
 */
function partitionByExtraKeys(cells: Table, name: string, table: Table): [suffix: string, part: Table][] {
  const isSharedKey = (key: Column) =>
    cells.columns.some((column) => column.role === "key" && column.name === key.name);
  const extraKeys = table.columns.filter((column) => column.role === "key" && !isSharedKey(column));
  if (extraKeys.length === 0) return [["", table]];
  const firstRows = findFirstOccurrences(extraKeys);
  const distinctRows = [...new Set(firstRows)];
  const varyingKeys = extraKeys.filter((key) => distinctRows.some((row) => fieldAt(key, row) !== fieldAt(key, 0)));
  const identityKey = varyingKeys.find((key) => key.name === "sample" || key.name === "cell");
  if (identityKey || distinctRows.length > MAX_PARTITIONS) {
    const key = (identityKey ?? varyingKeys[0]).name;
    throw new InputError(
      `"${name}" has rows for each ${key}, and "cells" has no such key. Gather both over the same axes.`,
    );
  }
  const suffixKeys = extraKeys.filter((key) => key.name !== "sample");
  return distinctRows.map((distinctRow) => [
    suffixKeys.map((key) => `_${fieldAt(key, distinctRow)}`).join(""),
    takeRows(
      table,
      filterRowIndices(table.rows, (row) => firstRows[row] === distinctRow),
    ),
  ]);
}

/**
 * Prepares a column for joining. Only `cells` contributes markers, so all roles except `geometry` become `value`. A
 * `label` column becomes text, because cluster numbers are categorical.
 */
function toJoinedColumn(column: Column): Column {
  const role = column.role === "geometry" ? column.role : "value";
  return { ...(column.name === "label" ? asText(column) : column), role };
}

/** Left-joins each of `tables` to `cells`. A cell that a table lacks has missing values in that table's columns. */
export function joinCells(cells: Table, tables: ReadonlyMap<string, Table>): Table {
  const columns = new Map(cells.columns.map((column) => [column.name, column]));
  const addColumn = (column: Column, candidateNames: readonly string[]) => {
    const name = candidateNames.find((candidate) => !columns.has(candidate));
    if (!name) throw new InputError(`Two columns would be named "${candidateNames[0]}". Rename that table.`);
    columns.set(name, { ...column, name });
  };
  for (const [name, table] of tables) {
    for (const [suffix, partition] of partitionByExtraKeys(cells, name, table)) {
      const rowIndices = leftJoinRows(cells, partition);
      if (partition.rows > 0 && rowIndices.every((row) => row < 0)) {
        throw new InputError(`"${name}" has no cell in common with "cells". Check that their sample names match.`);
      }
      const addedColumns = partition.columns.filter(({ role }) => role !== "key");
      for (const column of addedColumns) {
        const isMain = column.name === "label" || (addedColumns.length === 1 && column.role !== "geometry");
        const suffixedName = `${column.name}${suffix}`;
        const candidateNames = isMain
          ? [`${name}${suffix}`, `${name}_${suffixedName}`]
          : [suffixedName, `${name}_${suffixedName}`];
        addColumn(gatherOrMissing(toJoinedColumn(column), rowIndices), candidateNames);
      }
    }
  }
  return { ...cells, columns: [...columns.values()] };
}
