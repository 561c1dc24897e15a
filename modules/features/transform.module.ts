import { choice, defineModule } from "../../engine/module/index.ts";
import { table } from "../ports/table.type.ts";
import { cofactorParam, TRANSFORM_METHODS, transformMarkers } from "./transform.ts";

export default defineModule({
  name: "transform",
  summary: "Rescales each marker, and leaves the other columns unchanged.",
  inputs: { cells: table },
  params: {
    method: choice(TRANSFORM_METHODS, { default: "log1p", description: "The transform to apply to the markers." }),
    cofactor: cofactorParam,
  },
  outputs: { cells: table },
  hasExactSketches: true,
  check: ({ cells }) => ({ cells }),
  run: ({ cells, method, cofactor }) => ({ cells: transformMarkers(cells, method, cofactor) }),
});
