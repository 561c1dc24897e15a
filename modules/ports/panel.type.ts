import { defineType } from "../../engine/module/index.ts";
import type { Panel } from "../data/panel.ts";
import { tableFromRecords } from "../data/table.ts";
import { validatePanel } from "../data/validate-values.ts";
import { readPanel } from "../io/read-panel.ts";
import { writeCsv } from "../io/tables/write-delimited.ts";

function writePanel({ rows }: Panel, path: string): void {
  const records = rows.map(({ channel, name, role, dropped }) => ({ channel, name, role, keep: Number(!dropped) }));
  const keepColumn = rows.some(({ dropped }) => dropped) ? ["keep"] : [];
  writeCsv(tableFromRecords(records, ["channel", "name", "role", ...keepColumn]), path);
}

/**
 * The port type of `Panel` values. It reads a spreadsheet or delimited text file, and writes CSV. Its sketch is the
 * whole panel.
 */
export const panel = defineType<Panel, Panel>({
  name: "panel",
  summary: "The name and role of each image channel: a sheet with channel, name and role columns.",
  sketch: (panel) => panel,
  read: readPanel,
  write: { ".csv": writePanel },
  validate: validatePanel,
});
