import { InputError } from "../../common/errors.ts";
import { formatTruncatedList } from "../../common/format.ts";
import { detectHeaderRow, type TableLayout, validateTableLayout } from "../layout.ts";
import type { DelimitedRow } from "../split-rows.ts";
import { WorkbookArchive } from "./archive.ts";
import { readSheetRows } from "./rows.ts";
import { readWorkbook } from "./workbook.ts";

const MAX_SHEETS = 100;

export const isWorkbookPath = (path: string): boolean => /\.xls[xm]$/i.test(path);

/** Opens the only visible sheet of a workbook, or the sheet whose header matches the most `expectedColumns`. */
export function openWorkbook(
  path: string,
  expectedColumns: readonly string[],
): { layout: TableLayout; rows(): Iterable<DelimitedRow> } {
  const archive = new WorkbookArchive(path);
  const workbook = readWorkbook(archive);
  const hint = "Save the sheet to read as a separate file, or hide the others.";
  if (workbook.sheets.length > MAX_SHEETS) throw new InputError(`${path}  has over ${MAX_SHEETS} sheets. ${hint}`);
  let best: { names: string[]; bytes: Uint8Array; candidate: TableLayout & { matchCount: number } } | undefined;
  for (const { name, part } of workbook.sheets) {
    const bytes = archive.extractPart(part);
    const candidate = detectHeaderRow(readSheetRows(archive, workbook, bytes), ",", expectedColumns);
    if (!candidate) continue;
    if (candidate.matchCount === best?.candidate.matchCount) best.names.push(`"${name}"`);
    else if (!best || candidate.matchCount > best.candidate.matchCount)
      best = { names: [`"${name}"`], bytes, candidate };
  }
  if (!best) throw new InputError(`${path}  is empty. It needs a row of column names, and rows below it.`);
  const { names, bytes, candidate } = best;
  if (names.length > 1)
    throw new InputError(
      `${path}  has several sheets that match equally well: ${formatTruncatedList(names, 5)}. ${hint}`,
    );
  return {
    layout: validateTableLayout(path, candidate, expectedColumns),
    *rows() {
      for (const row of readSheetRows(archive, workbook, bytes)) {
        while (row.fields.length < candidate.header.length) row.fields.push("");
        yield row;
      }
    },
  };
}
