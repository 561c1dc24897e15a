import { defineModule } from "../../engine/module/index.ts";
import { table } from "../ports/table.type.ts";
import { assignMarkerRoles, chooseMarkers, createNamesParam } from "./choose-markers.ts";

export default defineModule({
  name: "choose-markers",
  summary: "Sets which columns of a table are markers. The other columns remain in the table.",
  inputs: { cells: table },
  params: {
    markers: createNamesParam("The marker columns. By default, the table's current markers."),
    add: createNamesParam("Further marker columns, which are added to `markers`."),
    ignore: createNamesParam("Columns that are not markers, such as nuclear stains and blanks."),
  },
  outputs: { cells: table },
  hasExactSketches: true,
  check: ({ cells, ...selection }) => ({
    cells: cells && { ...cells, columns: cells.columns && assignMarkerRoles(cells.columns, selection) },
  }),
  run: ({ cells, ...selection }) => ({ cells: chooseMarkers(cells, selection) }),
});
