import { defineModule } from "../../engine/module/index.ts";
import { numberColumnsWithRole, tableFromRecords } from "../data/table.ts";
import { table } from "../ports/table.type.ts";

export default defineModule({
  name: "flat-markers",
  summary: "Lists the markers and nuclear stains that are constant across all cells, such as blank channels.",
  inputs: { cells: table },
  params: {},
  outputs: { markers: table },
  run({ cells }) {
    const records = [...numberColumnsWithRole(cells, "marker"), ...numberColumnsWithRole(cells, "nuclear")]
      .filter(({ values }) => values.length > 1 && values.every((value) => value === values[0]))
      .map(({ name, values }) => ({ marker: name, value: values[0] }));
    return { markers: tableFromRecords(records, ["marker", "value"]) };
  },
});
