import { Resvg } from "@resvg/resvg-js";
import { describe, expect, test } from "vitest";
import { loadPipeline } from "../../../engine/pipeline/load.ts";
import { toPlainObject } from "../../../engine/pipeline/node.ts";
import type { Table } from "../../../modules/data/table.ts";
import { FONT_NAME, getFontPath } from "../../../modules/io/render/fonts.ts";
import type { FigureSettings } from "../../../modules/plot/settings.ts";
import { REPOSITORY_ROOT } from "../../support/directories.ts";
import { catalog } from "../../support/project.ts";
import { drawTestFigure } from "./draw.ts";
import { createSyntheticStudy, type StudyDesign } from "./synthetic-study.ts";

type PlotArguments = FigureSettings & { tables: Record<string, string> };

const { definition } = await loadPipeline(
  { pipeline: `${REPOSITORY_ROOT}/pipelines/error-study/figures.yaml` },
  catalog,
  Promise.reject,
);
const steps = [...definition.steps]
  .filter(([, { target }]) => target.kind === "module" && target.module.name === "plot")
  .map(([name, { args }]) => [name, toPlainObject(args) as PlotArguments] as const);

const DESIGNS: Record<string, StudyDesign> = {
  "one value on each axis": { f1: [85], replicates: 1, transforms: ["arcsinh"], k: [10], types: ["Unknown"] },
  "many values and long labels": {
    f1: [60, 70, 80, 90, 100],
    replicates: 2,
    transforms: ["raw", "log1p", "arcsinh", "zscore"],
    k: [10, 20, 30, 40, 50, 75, 100, 250],
    types: Array.from({ length: 8 }, (_, type) => `Tumour-associated macrophage of the invasive margin ${type}`),
  },
};

describe.each(Object.entries(DESIGNS))("with %s", (_, design) => {
  const study = createSyntheticStudy(design);

  test.each(steps)("no element of %s extends beyond the page", async (_, args) => {
    const tableEntries = Object.entries(args.tables).map(([name, param]) => [
      name,
      study.get(param.split(".")[1]) as Table,
    ]);
    const { svg } = await drawTestFigure(Object.fromEntries(tableEntries), args);
    expect(svg).not.toMatch(/NaN|Infinity|undefined/);
    const font = { loadSystemFonts: false, fontFiles: [false, true].map(getFontPath), defaultFontFamily: FONT_NAME };
    const page = new Resvg(svg, { font });
    // The background rectangle covers exactly the page, so any overflowing element enlarges the bounding box.
    const { x, y, width, height } = page.getBBox() ?? {};
    expect([x, y, width, height]).toEqual([0, 0, page.width, page.height]);
  });
});
