import { strToU8, zipSync } from "fflate";

const RELATIONSHIP_NAMESPACE = "http://schemas.openxmlformats.org/officeDocument/2006/relationships";
const formatRelationships = (targets: [kind: string, target: string][]) =>
  `<Relationships>${targets.map(([kind, target], index) => `<Relationship Id="r${index}" Type="${RELATIONSHIP_NAMESPACE}/${kind}" Target="${target}"/>`).join("")}</Relationships>`;
const STYLES = `<styleSheet><numFmts><numFmt numFmtId="164" formatCode="000"/><numFmt numFmtId="165" formatCode="0.0&quot; mm&quot;;[Red]0"/></numFmts>
<cellStyleXfs><xf numFmtId="14"/></cellStyleXfs>
<cellXfs><xf numFmtId="0"/><xf numFmtId="14"/><xf numFmtId="164"/><xf numFmtId="165"/></cellXfs></styleSheet>`;

/**
 * A cell's content: a string, a number, null for an empty cell, or the raw XML that follows the cell's address
 * attribute. In raw XML, style 1 is a date format, style 2 is the zero-padded format `000`, and style 3 is a number
 * format with a unit suffix.
 */
export type WorkbookCell = string | number | null | { xml: string };

/** Builds an .xlsx file with Excel's part layout. A sheet whose name starts with a dot is hidden. */
export function buildWorkbook(
  sheets: Record<string, WorkbookCell[][]>,
  level: 0 | 6 = 6,
  { afterRows = "", afterSheets = "" } = {},
): Uint8Array {
  const strings: string[] = [];
  const formatCell = (cell: WorkbookCell, address: string) => {
    if (cell === null) return "";
    if (typeof cell === "object") return `<c r="${address}" ${cell.xml}</c>`;
    if (typeof cell === "number") return `<c r="${address}"><v>${cell.toPrecision(17)}</v></c>`;
    const escaped = cell.replaceAll("&", "&amp;").replaceAll("<", "&lt;");
    return `<c r="${address}" t="s"><v>${strings.push(`<si><t>${escaped}</t></si>`) - 1}</v></c>`;
  };
  const formatRow = (cells: WorkbookCell[], index: number) =>
    `<row r="${index + 1}">${cells.map((cell, column) => formatCell(cell, String.fromCharCode(65 + column) + (index + 1))).join("")}</row>`;
  const names = Object.keys(sheets);
  const entries = names.map(
    (name, index) => `<sheet name="${name}" state="${name[0] === "." ? "hidden" : "visible"}" r:id="r${index}"/>`,
  );
  const parts = {
    "_rels/.rels": formatRelationships([["officeDocument", "xl/workbook.xml"]]),
    "xl/workbook.xml": `<?xml version="1.0"?>\r\n<workbook><sheets>${entries.join("")}</sheets>${afterSheets}</workbook>`,
    "xl/_rels/workbook.xml.rels": formatRelationships([
      ...names.map((_, index): [string, string] => ["worksheet", `worksheets/${index}.xml`]),
      ["sharedStrings", "/xl/strings.xml"],
      ["styles", "styles.xml"],
    ]),
    ...Object.fromEntries(
      names.map((name, index) => [
        `xl/worksheets/${index}.xml`,
        `<worksheet><sheetData>${sheets[name].map(formatRow).join("")}</sheetData>${afterRows}</worksheet>`,
      ]),
    ),
    "xl/strings.xml": `<sst>${strings.join("")}</sst>`,
    "xl/styles.xml": STYLES,
  };
  const files = Object.fromEntries(Object.entries(parts).map(([name, xml]) => [name, strToU8(xml)]));
  return zipSync(files, { level, mtime: "2020-01-02" });
}
