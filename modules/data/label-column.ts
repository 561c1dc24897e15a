import { formatTruncatedList } from "../../engine/common/format.ts";
import { InputError } from "../../engine/module/index.ts";
import { type Column, type Table, type TextColumn, textColumn } from "./table.ts";

/** Returns the column `label` or, if there is none, the table's only column of text or integers besides its keys. */
function findLabelColumn({ columns }: Table): Column {
  const namedColumn = columns.find(({ name }) => name === "label");
  if (namedColumn) return namedColumn;
  const otherColumns = columns.filter(({ name, role }) => role !== "key" && role !== "geometry" && name !== "index");
  const [column] = otherColumns;
  const isCategorical = (value: number) => Number.isInteger(value) || Number.isNaN(value);
  if (otherColumns.length === 1 && ("codes" in column || column.values.every(isCategorical))) return column;
  const names = formatTruncatedList(
    columns.map(({ name }) => name),
    20,
  );
  throw new InputError(`The table has no column "label". Rename the column that holds the labels. It has: ${names}.`);
}

/**
 * Returns the table's labels as a text column named `label`, converting numeric cluster labels. Throws an InputError if
 * a label is missing.
 */
export function getLabelColumn(table: Table): TextColumn {
  const column = { ...findLabelColumn(table), name: "label" };
  const missingRow =
    "codes" in column ? column.codes.indexOf(column.levels.indexOf("")) : column.values.findIndex(Number.isNaN);
  if (missingRow >= 0)
    throw new InputError(`Row ${missingRow + 1} of the table has no label. Assign a label, or remove the row.`);
  return "codes" in column ? column : textColumn("label", Array.from(column.values, String));
}
