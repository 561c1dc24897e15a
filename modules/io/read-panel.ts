import { InputError, suggest } from "../../engine/module/index.ts";
import { findColumn, parseNumber, readDelimited } from "../../engine/tabular/delimited.ts";
import { unescapeFormula } from "../../engine/tabular/escape-formula.ts";
import { deduplicateChannelNames } from "../data/image.ts";
import { CHANNEL_ROLES, type Panel, type PanelRow } from "../data/panel.ts";

const COLUMNS = ["channel", "name", "marker_name", "role", "keep", "remove", "channel_number"] as const;
type FieldGetter = (column: (typeof COLUMNS)[number]) => string | undefined;

function parseFlag(column: string, text: string, delimiter: string, location: string): boolean {
  const flag = parseNumber(text, delimiter) ?? text.toLowerCase();
  if ([1, "true", "yes"].includes(flag)) return true;
  if ([0, "false", "no"].includes(flag)) return false;
  throw new InputError(`${location}  ${column} is "${text}". Write 1 or 0.`);
}

function parseRow(getField: FieldGetter, delimiter: string, location: string): PanelRow {
  const name = getField("name") || getField("marker_name");
  const channel = getField("channel") || name;
  if (!channel) throw new InputError(`${location}  this row has neither a channel nor a name.`);
  const roleText = getField("role") || "marker";
  const role = CHANNEL_ROLES.find((candidate) => candidate === roleText.toLowerCase());
  if (!role) throw new InputError(`${location}  "${roleText}" is not a role. ${suggest(roleText, CHANNEL_ROLES)}`);
  const row = { channel, name: name || channel, role };
  const isKept =
    parseFlag("keep", getField("keep") ?? "1", delimiter, location) &&
    !parseFlag("remove", getField("remove")?.replace(/^(NA|NaN)$/i, "") || "0", delimiter, location);
  return isKept ? row : { ...row, role: "ignore", dropped: true };
}

/** Sorts `rows` by `numbers` if the numbers are consecutive, and otherwise keeps the file's order. */
function sortByChannelNumber(rows: PanelRow[], numbers: number[]): PanelRow[] {
  const order = [...rows.keys()].sort((a, b) => numbers[a] - numbers[b]);
  return order.every((row, rank) => numbers[row] === numbers[order[0]] + rank) ? order.map((row) => rows[row]) : rows;
}

/**
 * Adds a numeric suffix to duplicate channel and marker names, as for an image's channels. Ignored rows produce no
 * column, so their marker names are excluded from deduplication.
 */
function deduplicateNames(rows: PanelRow[]): PanelRow[] {
  const channels = deduplicateChannelNames(rows.map(({ channel }) => channel));
  const names = deduplicateChannelNames(rows.filter(({ role }) => role !== "ignore").map(({ name }) => name));
  let nameIndex = 0;
  return rows.map((row, index) => ({
    ...row,
    channel: channels[index],
    name: row.role === "ignore" ? row.name : names[nameIndex++],
  }));
}

/** Reads a segflow panel, steinbock's `panel.csv` or MCMICRO's `markers.csv`. */
export function readPanel(path: string): Panel {
  const sheet = readDelimited(path, { expect: [...COLUMNS, "marker name"] });
  const { rows, delimiter } = sheet;
  const header = sheet.header.map((column) => column.trim().replace(/[ .-]+/g, "_"));
  if (["channel", "name", "marker_name"].every((column) => findColumn(header, column) < 0)) {
    throw new InputError(
      `${path} has no "channel", "name" or "marker_name" column. Its columns are: ${sheet.header.join(", ")}.`,
    );
  }
  if (rows.length === 0) throw new InputError(`${path} lists no channels. Add a row for each.`);
  const fields = rows.map(
    ({ fields }): FieldGetter =>
      (column) =>
        fields.map(unescapeFormula)[findColumn(header, column)],
  );
  const panelRows = rows.map(({ line }, row) => parseRow(fields[row], delimiter, `${path}:${line}`));
  const numbers = fields.map((getField) => Number(getField("channel_number") || getField("channel") || Number.NaN));
  const sortedRows = sortByChannelNumber(panelRows, numbers);
  // MCMICRO's columns are in the image's order, which numbered rows record, unless `channel` has the channels' names.
  const isOrderedList =
    ["marker_name", "channel_number"].some((column) => findColumn(header, column) >= 0) &&
    fields.every((getField) => /^\d*$/.test(getField("channel") ?? ""));
  return {
    rows: deduplicateNames(
      isOrderedList ? sortedRows.map((row, index) => ({ ...row, channel: String(index + 1) })) : sortedRows,
    ),
  };
}
