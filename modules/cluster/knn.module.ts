import { defineModule, deviceParam, Type } from "../../engine/module/index.ts";
import { assertMarkersKnown, keyedLike, markerMatrix } from "../data/table.ts";
import { neighbors } from "../ports/neighbors.type.ts";
import { table } from "../ports/table.type.ts";
import { getColumnNamesByRole } from "../ports/table-sketch.ts";
import { findNeighborsOnDevice } from "./knn/gpu/gpu-search.ts";
import { assertEnoughRowsForK, assertSearchable } from "./knn/knn.ts";

export default defineModule({
  name: "knn",
  summary: "Finds each cell's exact nearest neighbors in marker space.",
  inputs: { cells: table },
  params: {
    k: Type.Integer({ minimum: 1, default: 15, description: "The number of neighbors per cell." }),
    device: deviceParam,
  },
  outputs: { neighbors },
  hasExactSketches: true,
  check({ cells, k }) {
    if (cells?.columns) assertMarkersKnown(cells.columns);
    if (cells) assertEnoughRowsForK(cells.mostRows, k, "has at most");
    // If the columns are unknown, the smallest possible workspace is checked.
    const markerCount = cells?.columns ? getColumnNamesByRole(cells.columns, "marker").length : 1;
    if (cells?.exact) assertSearchable({ rows: cells.exact.rows, columns: markerCount }, k, 1);
    return { neighbors: { k, exact: cells?.exact } };
  },
  run: async ({ cells, k, device }, task) => ({
    neighbors: { cells: keyedLike(cells), k, ...(await findNeighborsOnDevice(device, markerMatrix(cells), k, task)) },
  }),
});
