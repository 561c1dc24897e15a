import { posix } from "node:path";
import type { WorkbookArchive } from "./archive.ts";

/** Converts the numeric value of a cell to text. */
type NumberFormat = (value: number) => string;

const MS_PER_DAY = 86_400_000;
/** Day 0 of each date system. The 1900 epoch compensates for 29 February 1900, a nonexistent day that Excel counts. */
const EPOCHS = { 1900: Date.UTC(1899, 11, 30), 1904: Date.UTC(1904, 0, 1) };
type DateSystem = keyof typeof EPOCHS;

/** Returns whether `id` is a built-in date format, for which the file contains no format code. */
const isBuiltInDateFormat = (id: number) =>
  (id >= 14 && id <= 22) || (id >= 27 && id <= 36) || (id >= 45 && id <= 47) || (id >= 50 && id <= 58);

function formatSerialDate(days: number, system: DateSystem): string {
  const date = new Date(EPOCHS[system] + Math.round((days * MS_PER_DAY) / 1000) * 1000);
  return date.toJSON()?.replace(/(T00:00:00)?\.000Z$/, "") ?? "#DATE!";
}

/**
 * Returns the formatter for a format code. Only dates and zero-padded identifiers such as 001 are formatted specially.
 */
function createNumberFormat(id: number, code: string | undefined, system: DateSystem): NumberFormat {
  const symbols = code?.replace(/"[^"]*"|\[[^[\]]*\]|[\\_*]./g, "");
  if (symbols === undefined ? isBuiltInDateFormat(id) : /[ymdhs]/i.test(symbols.replace(/standard/i, ""))) {
    return (days) => formatSerialDate(days, system);
  }
  if (!code || !/^0{2,30}$/.test(code)) return String;
  return (value) => (Number.isInteger(value) && value >= 0 ? String(value).padStart(code.length, "0") : String(value));
}

export interface Workbook {
  /** The visible worksheets. Hidden sheets and chart sheets are excluded. */
  readonly sheets: readonly { readonly name: string; readonly part: string }[];
  /** The shared string table and the number formats, which cells refer to by index. */
  readonly strings: readonly string[];
  readonly formats: readonly NumberFormat[];
  /** Whether `fullCalcOnLoad` is set. XlsxWriter sets it, and stores 0 as a placeholder for every formula result. */
  readonly needsRecalculation: boolean;
}

/** Returns the relationships of `part`, each with the path of its target part. */
function readRelationships(archive: WorkbookArchive, part: string) {
  const directory = posix.dirname(part);
  const relationships: { id?: string; kind: string; part: string }[] = [];
  archive.parsePart(posix.join(directory, "_rels", `${posix.basename(part)}.rels`), {
    open(name, getAttribute) {
      if (name !== "Relationship") return;
      const target = posix.resolve("/", directory, getAttribute("Target") ?? "").slice(1);
      relationships.push({ id: getAttribute("Id"), kind: posix.basename(getAttribute("Type") ?? ""), part: target });
    },
  });
  return relationships;
}

/** Decodes escapes such as `_x000D_`, which represent control characters. */
export function unescapeCellText(text: string): string {
  return text.replace(/_x([0-9A-F]{4})_/gi, (_, code) => String.fromCharCode(Number.parseInt(code, 16)));
}

/** Concatenates the text of a cell value or of rich text runs, excluding phonetic runs. */
export class CellTextBuilder {
  private text = "";
  private isInTextElement = false;
  private isInPhoneticRun = false;

  handleTag(name: string, isOpen: boolean): void {
    if (name === "v" || name === "t") this.isInTextElement = isOpen && !this.isInPhoneticRun;
    else if (name === "rPh") this.isInPhoneticRun = isOpen;
  }

  add(fragment: string): void {
    if (this.isInTextElement) this.text += fragment;
  }

  flush(): string {
    const { text } = this;
    this.text = "";
    return text;
  }
}

function readSharedStrings(archive: WorkbookArchive, part: string): string[] {
  const strings: string[] = [];
  const text = new CellTextBuilder();
  archive.parsePart(part, {
    open: (name) => text.handleTag(name, true),
    close: (name) => (name === "si" ? strings.push(unescapeCellText(text.flush())) : text.handleTag(name, false)),
    text: (fragment) => text.add(fragment),
  });
  return strings;
}

function readFormats(archive: WorkbookArchive, part: string, system: DateSystem): NumberFormat[] {
  const codes = new Map<number, string | undefined>();
  const formats: NumberFormat[] = [];
  let isInCellFormats = false;
  archive.parsePart(part, {
    open(name, getAttribute) {
      const id = Number(getAttribute("numFmtId"));
      if (name === "numFmt") codes.set(id, getAttribute("formatCode"));
      if (name === "cellXfs") isInCellFormats = true;
      if (name === "xf" && isInCellFormats) formats.push(createNumberFormat(id, codes.get(id), system));
    },
    close(name) {
      if (name === "cellXfs") isInCellFormats = false;
    },
  });
  return formats;
}

const isTrue = (text = "") => text === "1" || text === "true";

export function readWorkbook(archive: WorkbookArchive): Workbook {
  const workbookPart = readRelationships(archive, "").find(({ kind }) => kind === "officeDocument")?.part;
  if (!workbookPart) throw archive.createCorruptionError("it has no workbook part");
  const relationships = readRelationships(archive, workbookPart);
  const worksheets = new Map(
    relationships.filter(({ kind }) => kind === "worksheet").map(({ id, part }) => [id, part]),
  );
  const sheets: { name: string; part: string }[] = [];
  let system: DateSystem = 1900;
  let needsRecalculation = false;
  archive.parsePart(workbookPart, {
    open(name, getAttribute) {
      if (name === "workbookPr" && isTrue(getAttribute("date1904"))) system = 1904;
      if (name === "calcPr") needsRecalculation = isTrue(getAttribute("fullCalcOnLoad"));
      const part =
        name === "sheet" && (getAttribute("state") ?? "visible") === "visible" && worksheets.get(getAttribute("id"));
      if (part) sheets.push({ name: getAttribute("name") ?? "", part });
    },
  });
  const [strings, styles] = ["sharedStrings", "styles"].map((relationshipKind) =>
    relationships.find(({ kind }) => kind === relationshipKind),
  );
  return {
    sheets,
    strings: strings ? readSharedStrings(archive, strings.part) : [],
    formats: styles ? readFormats(archive, styles.part, system) : [],
    needsRecalculation,
  };
}
