import { choice, defineModule } from "../../engine/module/index.ts";
import { cofactorParam, TRANSFORM_METHODS } from "../features/transform.ts";
import { table } from "../ports/table.type.ts";
import { compareCells } from "./compare-cells.ts";

export default defineModule({
  name: "compare-cells",
  summary: "Measures the deviation of each marker, and of the correlations between markers, from the reference.",
  inputs: { reference: table, cells: table },
  params: {
    method: choice(TRANSFORM_METHODS, {
      default: "log1p",
      description: "The scale on which raw markers are compared. Transformed tables are compared as they are.",
    }),
    cofactor: cofactorParam,
  },
  outputs: { markers: table, scores: table },
  run: ({ reference, cells, method, cofactor }) => compareCells(reference, cells, method, cofactor),
});
