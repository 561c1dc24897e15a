import { writeFile } from "node:fs/promises";
import { defineType } from "../../engine/module/index.ts";
import type { Document } from "../data/document.ts";
import { renderDocumentHtml } from "../io/render/html.ts";
import { renderDocumentText } from "../io/render/text.ts";

export const document = defineType<Document>({
  name: "document",
  summary: "A report of text, tables and figures.",
  write: {
    ".html": (value, path) => writeFile(path, renderDocumentHtml(value)),
    ".txt": (value, path) => writeFile(path, renderDocumentText(value)),
  },
});
