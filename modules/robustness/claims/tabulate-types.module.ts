import { defineModule } from "../../../engine/module/index.ts";
import { getLabelColumn } from "../../data/label-column.ts";
import { keyedLike, numberColumn, type Table, textColumn } from "../../data/table.ts";
import { gatherOrMissing, leftJoinRows } from "../../export/row-alignment.ts";
import { ALL_CELLS_TYPE_NAME } from "../../phenotype/cell-types.ts";
import { table } from "../../ports/table.type.ts";
import { Cohort, type CohortTables, cohortInputs } from "./cohort.ts";

function tabulateCells({ cells, labels }: CohortTables): Table {
  const centroids = cells.columns.filter(({ name }) => name === "centroid_x" || name === "centroid_y");
  if (!labels) return keyedLike(cells, centroids);
  const rows = leftJoinRows(cells, labels);
  const labelColumns = [getLabelColumn(labels), ...labels.columns.filter(({ name }) => name === "probability")];
  return keyedLike(cells, [...centroids, ...labelColumns.map((column) => gatherOrMissing(column, rows))]);
}

function tabulateCounts(tables: CohortTables): Table {
  const cohort = new Cohort(tables);
  const { samples, unit } = cohort.design;
  const countCells = (type: string) => cohort.sumBySample(cohort.selectMembers(type));
  const sampleColumns = [
    textColumn(
      "sample",
      samples.map(({ name }) => name),
    ),
    textColumn(
      "patient",
      samples.map((sample) => (unit === "patient" ? sample.unit : "")),
    ),
    textColumn(
      "group",
      samples.map(({ group }) => group),
    ),
    numberColumn("cells", countCells(ALL_CELLS_TYPE_NAME)),
  ];
  const typeColumns = cohort.types.names.map((type) =>
    numberColumn(sampleColumns.some(({ name }) => name === type) ? `${type} (type)` : type, countCells(type)),
  );
  return { rows: samples.length, columns: [...sampleColumns, ...typeColumns] };
}

export default defineModule({
  name: "tabulate-types",
  summary:
    "Lists each cell's centroid, label and probability, and counts each type, with its subtypes, in each sample.",
  inputs: cohortInputs,
  params: {},
  outputs: { cells: table, counts: table },
  run: (tables) => ({ cells: tabulateCells(tables), counts: tabulateCounts(tables) }),
});
