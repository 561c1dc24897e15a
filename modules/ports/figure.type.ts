import { writeFile } from "node:fs/promises";
import { defineType } from "../../engine/module/index.ts";
import type { Figure } from "../data/figure.ts";
import { convertSvgToPdf } from "../io/render/pdf.ts";
import { convertSvgToPng } from "../io/render/png.ts";
import { writeCsv } from "../io/tables/write-delimited.ts";

export const figure = defineType<Figure>({
  name: "figure",
  summary: "A graphic of one or more panels, with its title, caption and data.",
  write: {
    ".svg": ({ svg }, path) => writeFile(path, svg),
    ".png": async ({ svg }, path) => writeFile(path, await convertSvgToPng(svg)),
    ".pdf": async ({ svg, title }, path) => writeFile(path, await convertSvgToPdf(svg, title)),
    ".csv": ({ data }, path) => writeCsv(data, path),
  },
});
