import { defineModule, optional } from "../../engine/module/index.ts";
import { mask } from "../ports/mask.type.ts";
import { table } from "../ports/table.type.ts";
import { addRegionProperties, toMcmicroLayout } from "./mcmicro-table.ts";
import { sampleParam, selectSampleRows } from "./row-alignment.ts";

export default defineModule({
  name: "mcmicro-table",
  summary: "Converts a table of cells to MCMICRO's layout, for scimap and other tools that read its CSV files.",
  inputs: { cells: table, mask: optional(mask) },
  params: { sample: sampleParam },
  outputs: { table },
  run({ cells, mask, sample }) {
    const selectedCells = mask || sample !== undefined ? selectSampleRows(cells, sample) : cells;
    return { table: toMcmicroLayout(mask ? addRegionProperties(selectedCells, mask) : selectedCells) };
  },
});
