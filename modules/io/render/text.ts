import type { Document, DocumentBlock, TableCell } from "../../data/document.ts";
import { replaceControlCharacters } from "./svg.ts";
import { wrapText } from "./wrap-text.ts";

const LINE_WIDTH = 100;
const LABEL_WIDTH = 14;

/** Wraps `text` with `prefix` on its first line, and indents the other lines by the width of `prefix`. */
function wrapWithHangingIndent(prefix: string, text: string): string {
  const lines = wrapText(replaceControlCharacters(text), LINE_WIDTH - prefix.length, (line) => line.length, Infinity);
  return prefix + lines.join(`\n${" ".repeat(prefix.length)}`);
}

const renderCell = (cell: TableCell) => replaceControlCharacters(typeof cell === "string" ? cell : cell.text);

function renderBlock(block: DocumentBlock): string[] {
  switch (block.kind) {
    case "verdicts":
      return block.items.map(({ label, title, text, answers = [] }) =>
        [
          wrapWithHangingIndent(label.toUpperCase().padEnd(LABEL_WIDTH), title),
          ...[text, ...answers.map((answer) => `${answer.label} ${answer.text}`)]
            .filter(Boolean)
            .map((line) => wrapWithHangingIndent(" ".repeat(LABEL_WIDTH), line)),
        ].join("\n"),
      );
    case "list":
      return [block.items.map((item) => wrapWithHangingIndent("- ", item)).join("\n")];
    case "table":
      return [[block.header, ...block.rows].map((cells) => cells.map(renderCell).join(" | ")).join("\n")];
    case "figure":
    case "gallery":
      return [];
    case "details":
      return [wrapWithHangingIndent("", block.summary), ...block.blocks.flatMap(renderBlock)];
    default:
      return [wrapWithHangingIndent("", block.text)];
  }
}

/** Renders a document as plain text, omitting its figures. */
export function renderDocumentText({ title, subtitle, blocks }: Document): string {
  const heading = [title, subtitle].map((line) => wrapWithHangingIndent("", line)).join("\n");
  return `${[heading, ...blocks.flatMap(renderBlock)].join("\n\n")}\n`;
}
