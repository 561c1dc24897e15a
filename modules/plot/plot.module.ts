import { defineModule, named, optional } from "../../engine/module/index.ts";
import { figure } from "../ports/figure.type.ts";
import { picture } from "../ports/picture.type.ts";
import { table } from "../ports/table.type.ts";
import { drawFigure } from "./draw-figure.ts";
import { figureParams } from "./settings.ts";

export default defineModule({
  name: "plot",
  summary: "Draws charts of tables, and optional pictures, as a figure of lettered panels.",
  inputs: { tables: named(table), pictures: optional(named(picture)) },
  params: figureParams,
  outputs: { figure },
  run: async ({ tables, pictures = new Map(), ...settings }) => ({
    figure: await drawFigure({ tables, pictures }, settings),
  }),
});
