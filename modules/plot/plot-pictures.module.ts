import { defineModule, named, optional } from "../../engine/module/index.ts";
import { figure } from "../ports/figure.type.ts";
import { picture } from "../ports/picture.type.ts";
import { table } from "../ports/table.type.ts";
import { drawFigure } from "./draw-figure.ts";
import { figureParams } from "./settings.ts";

// This module is separate from `plot` because a task is skipped only when a required input is null, and the two modules
// require different inputs.
export default defineModule({
  name: "plot-pictures",
  summary: "Arranges pictures, and charts of optional tables, as a figure of lettered panels.",
  inputs: { pictures: named(picture), tables: optional(named(table)) },
  params: figureParams,
  outputs: { figure },
  run: async ({ pictures, tables = new Map(), ...settings }) => ({
    figure: await drawFigure({ tables, pictures }, settings),
  }),
});
