import { writeFile } from "node:fs/promises";
import { defineType } from "../../engine/module/index.ts";
import type { Picture } from "../data/picture.ts";
import { convertSvgToPng } from "../io/render/png.ts";
import { renderSvgDocument } from "../io/render/svg.ts";

export const picture = defineType<Picture>({
  name: "picture",
  summary: "A prerendered panel for a figure.",
  write: {
    ".svg": (value, path) => writeFile(path, renderSvgDocument(value)),
    ".png": async (value, path) => writeFile(path, await convertSvgToPng(renderSvgDocument(value))),
  },
});
