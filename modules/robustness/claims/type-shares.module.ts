import { defineModule, InputError } from "../../../engine/module/index.ts";
import { tableFromRecords } from "../../data/table.ts";
import { table } from "../../ports/table.type.ts";
import type { ColumnHeader } from "../../ports/table-sketch.ts";
import { Cohort, cohortInputs, computePooledRatio, sumOverSamples } from "./cohort.ts";
import { estimateMean } from "./inference.ts";

function assertHasMarkerColumn(columns: readonly ColumnHeader[]): void {
  if (columns.some(({ role }) => role === "marker")) return;
  throw new InputError('The cells have no markers to define types by. In the panel, give a channel the role "marker".');
}

export default defineModule({
  name: "type-shares",
  summary:
    "Computes each type's percentage of cells, averaged over patients. Without labels, each marker defines a type.",
  inputs: cohortInputs,
  params: {},
  outputs: { shares: table },
  check({ cells, labels }) {
    if (cells?.columns && labels === undefined) assertHasMarkerColumn(cells.columns);
  },
  run(tables) {
    if (!tables.labels) assertHasMarkerColumn(tables.cells.columns);
    const cohort = new Cohort(tables);
    const { types, design } = cohort;
    const records = (tables.labels ? types.names : types.listPositiveRules()).map((type) => {
      const ratio = cohort.computeRatios({ kind: "share", type });
      const shares = Array.from(design.groupSamplesByUnit().values(), (samples) => computePooledRatio(ratio, samples));
      const { estimate, standardError } = estimateMean(shares.filter((share) => !Number.isNaN(share)));
      return {
        type,
        cells: sumOverSamples(ratio.numerators, design.samples) / 100,
        percent: estimate,
        standard_error: standardError,
      };
    });
    return { shares: tableFromRecords(records, ["type", "cells", "percent", "standard_error"]) };
  },
});
