import { formatCount, formatTable, formatTruncatedList } from "../../../engine/common/format.ts";
import { asText, COLUMN_ROLES, type Table } from "../../data/table.ts";
import { listTableNotes } from "../../io/tables/table-notes.ts";
import { countCodes } from "../../numerics/gather.ts";
import { getColumnNamesByRole } from "../../ports/table-sketch.ts";

const MAX_LISTED_COLUMNS = 100;

export function describeTable(table: Table): string[] {
  const isCellTable = table.columns.some(({ name }) => name === "cell");
  const lines = [
    `A table of ${formatCount(table.rows, isCellTable ? "cell" : "row")}, with ${formatCount(table.columns.length, "column")}.`,
  ];
  for (const role of COLUMN_ROLES) {
    const names = getColumnNamesByRole(table.columns, role);
    if (names.length > 0) lines.push(`  ${role} (${names.length}): ${formatTruncatedList(names, MAX_LISTED_COLUMNS)}`);
  }
  lines.push(...listTableNotes(table));
  const sampleColumn = table.columns.find(({ name }) => name === "sample");
  if (!sampleColumn || !isCellTable) return lines;
  const { levels, codes } = asText(sampleColumn);
  const cellCounts = countCodes(codes, levels.length);
  return [
    ...lines,
    formatTable([["sample", "cells"], ...levels.map((name, index) => [name, String(cellCounts[index])])], "  "),
  ];
}
