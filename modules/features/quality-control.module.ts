import { defineModule, Type } from "../../engine/module/index.ts";
import { table } from "../ports/table.type.ts";
import { assertHasColumns } from "../ports/table-sketch.ts";
import { applyQualityControl, assignNuclearRoles } from "./quality-control.ts";

export default defineModule({
  name: "quality-control",
  summary: "Removes cells whose nuclear signal or area is an outlier, and counts them.",
  inputs: { cells: table },
  params: {
    nuclear: Type.Optional(
      Type.Array(Type.String(), {
        description: "The nuclear columns, which then stop being markers. By default, the panel's nuclear channels.",
      }),
    ),
    nuclear_mads: Type.Number({
      exclusiveMinimum: 0,
      default: 4,
      description:
        "The maximum deviation of the nuclear signal from its median, in unscaled median absolute deviations.",
    }),
    min_area_ratio: Type.Number({ minimum: 0, default: 0.1, description: "The minimum area, relative to the median." }),
    max_area_ratio: Type.Number({ minimum: 0, default: 5, description: "The maximum area, relative to the median." }),
    min_area: Type.Optional(
      Type.Number({ minimum: 0, description: "The minimum area in pixels. Overrides min_area_ratio." }),
    ),
    max_area: Type.Optional(
      Type.Number({ minimum: 0, description: "The maximum area in pixels. Overrides max_area_ratio." }),
    ),
  },
  outputs: { cells: table, counts: table },
  check({ cells, nuclear }, attempt) {
    attempt(() => assertHasColumns(cells, nuclear));
    return { cells: cells && { ...cells, columns: cells.columns && assignNuclearRoles(cells.columns, nuclear) } };
  },
  run: ({ cells, ...limits }) => applyQualityControl(cells, limits),
});
