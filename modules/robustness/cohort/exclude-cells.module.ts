import { defineModule } from "../../../engine/module/index.ts";
import { findCentroidsOutside } from "../../data/regions.ts";
import { numbersNamed, takeRows } from "../../data/table.ts";
import { assertPixelUnits } from "../../data/table-units.ts";
import { regions } from "../../ports/regions.type.ts";
import { table } from "../../ports/table.type.ts";

export default defineModule({
  name: "exclude-cells",
  summary: "Removes the cells of one sample whose centroids are inside the regions.",
  inputs: { cells: table, regions },
  params: {},
  outputs: { cells: table },
  check: ({ cells }) => ({ cells }),
  run({ cells, regions }) {
    assertPixelUnits(cells.columns, ["centroid_x", "centroid_y"], "Excluding regions");
    const [xs, ys] = [numbersNamed(cells, "centroid_x"), numbersNamed(cells, "centroid_y")];
    return { cells: takeRows(cells, findCentroidsOutside(regions, xs, ys)) };
  },
});
