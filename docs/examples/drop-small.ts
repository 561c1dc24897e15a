import { defineModule, numbersNamed, Type, table, takeRows } from "segflow";

export default defineModule({
  name: "drop-small",
  summary: "Drops cells under a given area.",
  inputs: { cells: table },
  params: { min_area: Type.Number({ minimum: 0, default: 100, description: "In pixels." }) },
  outputs: { cells: table },
  run({ cells, min_area }) {
    const areas = numbersNamed(cells, "area");
    const rows = [...areas.keys()].filter((row) => areas[row] >= min_area);
    return { cells: takeRows(cells, rows) };
  },
});
