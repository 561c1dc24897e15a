import { rmSync } from "node:fs";
import * as fc from "fast-check";
import { expect, test } from "vitest";
import { ContentStore } from "../../../cache/content-store.ts";
import { diffOutputs } from "../../../engine/records/diff-outputs.ts";
import { readRunRecord } from "../../../engine/records/run-record.ts";
import { getColumnKind } from "../../../modules/compare/diff/column-kind.ts";
import { compareTableOutputs } from "../../../modules/compare/diff/compare-table-outputs.ts";
import { diffTables } from "../../../modules/compare/diff/diff-tables.ts";
import { numberColumn, type Table, takeRows, textColumn } from "../../../modules/data/table.ts";
import { catalog, Project } from "../../support/project.ts";

/** Creates a table in which `sample` and `cell` are keys, and all other columns have the role `value`. */
function createTable(columns: Record<string, number[] | string[]>, origins?: string[]): Table {
  return {
    rows: Object.values(columns)[0].length,
    origins,
    columns: Object.entries(columns).map(([name, values]) => {
      const role = name === "sample" || name === "cell" ? "key" : "value";
      return typeof values[0] === "string"
        ? textColumn(name, values as string[], role)
        : numberColumn(name, values as number[], role);
    }),
  };
}

const diffColumns = (before, after, axisColumns: string[] = []) =>
  diffTables(createTable(before), createTable(after), axisColumns);

const CELLS = [1, 2, 3, 4];
// scikit-learn's adjusted_rand_score of these two clusterings is 4/7.
const [TWO_CLUSTERS, THREE_CLUSTERS] = [
  [0, 0, 1, 1],
  [0, 0, 1, 2],
];

test.each([
  ["cluster", "label leiden leiden_raw_10 kmeans30 Cluster cluster_30 ClusterID cell_type metacluster seurat_clusters"],
  ["identifier", "patient patient_id neighbor neighbor_cell ObjectNumber"],
  ["measurement", "cells area cluster_size n_clusters leiden_kept rank cluster_mixed CD45"],
])("a cell table's integer column is a %s if its name is one of %s", (kind, names) => {
  for (const name of names.split(" ")) expect(getColumnKind(numberColumn(name, [1, 2]), true), name).toBe(kind);
});

test("a count of clusters, and a column with fractions, are measurements", () => {
  expect([numberColumn("clusters", [3]), numberColumn("leiden", [0.5])].map((column) => getColumnKind(column))).toEqual(
    ["measurement", "measurement"],
  );
});

test("clusterings are compared by adjusted Rand index, over the cells that both runs have", () => {
  const after = { cell: [9, 4, 3, 2, 1], label: [7, ...THREE_CLUSTERS.toReversed()] };
  expect(diffColumns({ cell: [...CELLS, 5, 6], label: [...TWO_CLUSTERS, 1, 0] }, after)).toEqual([
    "cells: 6 -> 5 (2 only in the first, such as cell=5; 1 only in the second, such as cell=9)",
    "label: adjusted Rand index 0.5714, 2 -> 3 clusters",
  ]);
});

test("renumbering clusters and reordering rows changes no score", () => {
  const rows = fc.array(fc.nat(4), { minLength: 2, maxLength: 30 }).chain((labels) => {
    const order = fc.shuffledSubarray([...labels.keys()], { minLength: labels.length });
    return fc.tuple(fc.constant(labels), order);
  });
  fc.assert(
    fc.property(rows, ([labels, order]) => {
      const keys = { sample: labels.map((_, row) => `s${row % 2}`), cell: labels.map((_, row) => row >> 1) };
      const createVersion = (leiden: number[]) => createTable({ ...keys, leiden, CD3: labels });
      const after = takeRows(createVersion(labels.map((label) => 10 - label)), order);
      expect(diffTables(createVersion(labels), after, [])).toEqual([
        "leiden: adjusted Rand index 1: the clusters are only renumbered",
      ]);
    }),
    { seed: 1, numRuns: 30 },
  );
});

test("cells are recognized in a table with another tool's key names", () => {
  const [before, after] = [TWO_CLUSTERS, THREE_CLUSTERS].map((labels, index) => ({
    rows: 4,
    origins: [`mask ${index}`],
    columns: [numberColumn("CellID", CELLS, "key"), numberColumn("leiden", labels)],
  }));
  expect(diffTables(before, after, [])[0]).toContain("they come from different segmentations");
});

test("each clustering of a gathered table is scored separately", () => {
  const keys = { resolution: [1, 1, 1, 1, 2, 2, 2, 2], cell: [...CELLS, ...CELLS] };
  const [before, after] = [
    [...TWO_CLUSTERS, ...TWO_CLUSTERS],
    [1, 1, 0, 0, ...THREE_CLUSTERS],
  ];
  expect(diffColumns({ ...keys, label: before }, { ...keys, label: after }, ["resolution"])).toEqual([
    "label: mean adjusted Rand index 0.7857 over 2 clusterings, lowest at resolution=2: 0.5714",
  ]);
});

test("cell types have their most frequent change, missing labels are counted, and identifiers have no mean", () => {
  const cell = [...CELLS, 5];
  const before = { cell, CD3: [1, 1, 1, 1, 1], type: ["T", "T", "B", "B", "B"], neighbor: [2, 1, 4, 3, 4], old: cell };
  const after = { cell, CD3: [1, 1, 1, 5, Number.NaN], type: ["T", "T", "B", "NK", ""], neighbor: [2, 1, 4, 3, 1] };
  expect(diffColumns(before, after)).toEqual([
    "columns only in the first: old",
    'type: adjusted Rand index 0.5714, 2 -> 3 labels; 1 of 5 cells differ, most often "B" -> "NK" (1); labeled in only one run: 1 of 5 cells',
    'neighbor: 1 of 5 cells differ, most often "4" -> "1" (1)',
    "CD3: mean 1 -> 2 (2 of 5 cells differ, largest change at cell=4: 1 -> 5)",
  ]);
});

test("result rows are paired on their names and bins, whatever their order", () => {
  const before = {
    marker: ["a", "a", "b", "b"],
    bin: [0.5, 1.5, 0.5, 1.5],
    score: [1, 2, 3, 4],
    verdict: ["ok", "ok", "ok", "ok"],
  };
  const after = {
    marker: ["c", "b", "b", "a", "a"],
    bin: [0.5, 1.5, 0.5, 1.5, 0.5],
    score: [9, 8, 3, 2, 1],
    verdict: ["ok", "no", "ok", "ok", "ok"],
  };
  expect(diffColumns(before, after)).toEqual([
    "rows: 4 -> 5 (1 only in the second, such as marker=c, bin=0.5)",
    'verdict: 1 of 4 rows differ, such as "ok" -> "no" at marker=b, bin=1.5',
    "score: mean 2.5 -> 3.5 (1 of 4 rows differ, largest change at marker=b, bin=1.5: 4 -> 8)",
  ]);
});

test("rows without keys are paired in order, and only if their counts are equal", () => {
  expect(diffColumns({ cluster: TWO_CLUSTERS }, { cluster: THREE_CLUSTERS })).toEqual([
    "cluster: adjusted Rand index 0.5714, 2 -> 3 clusters",
  ]);
  expect(diffColumns({ score: [1, 2] }, { score: [1, 2, 6] })).toEqual([
    "rows: 2 -> 3, of which 0 can be compared",
    "score: mean 1.5 -> 3",
  ]);
});

test("rows are never paired on cluster numbers", () => {
  const before = { label: [1, 2], cells: [30, 10] };
  expect(diffColumns(before, { label: [1, 2], cells: [10, 30] })).toEqual(["label: the clusters are only renumbered"]);
  expect(diffColumns(before, { label: [1, 2, 3], cells: [10, 18, 2] })).toEqual([
    'rows: 2 -> 3, not paired, since "label" may number the clusters differently',
    "label: 2 -> 3 clusters",
    "cells: mean 20 -> 10",
  ]);
});

test("cells of different segmentations are not paired, but an added sample's mask does not prevent pairing", () => {
  const diffOrigins = (origins: string[]) =>
    diffTables(
      createTable({ cell: CELLS, label: TWO_CLUSTERS }, ["a", "b"]),
      createTable({ cell: CELLS, label: THREE_CLUSTERS }, origins),
      [],
    );
  const notPaired = "cells: 4 -> 4, not paired, since they come from different segmentations";
  expect(diffOrigins(["a", "c"])).toEqual([notPaired, "label: 2 -> 3 clusters"]);
  expect(diffOrigins(["a", "b", "c"])).toEqual(["label: adjusted Rand index 0.5714, 2 -> 3 clusters"]);
  const geometry = { cell: CELLS, area: [9, 9, 9, 9], centroid_y: [0, 0, 0, 0], centroid_x: [0, 10, 20, 30] };
  expect(diffColumns(geometry, { ...geometry, centroid_x: [30, 20, 10, 0] })).toEqual([notPaired]);
  expect(diffColumns(geometry, { ...geometry, centroid_x: [1, 11, 21, 31] })[0]).toMatch(/^centroid_x: mean 15 -> 16/);
});

test("two runs' outputs are compared from their stored tables or, failing that, from their files", async () => {
  const formatLabels = (labels: number[]) =>
    `cell,label\n${labels.map((label, row) => `${row + 1},${label}\n`).join("")}`;
  const project = Project.create(
    `
axes: { k: [1, 2] }
steps: { join: { use: join-cells, with: { cells: cells.csv, labels: { mine: { pick: { 1: a.csv, 2: b.csv }, at: { k: $k } } } } } }
outputs: { cells: { from: { gather: $join.cells, over: all }, formats: [parquet, csv] } }`,
    {
      "cells.csv": "cell,CD3\n1,1\n2,2\n3,3\n4,4\n",
      "a.csv": formatLabels(TWO_CLUSTERS),
      "b.csv": formatLabels(TWO_CLUSTERS),
    },
  );
  const store = new ContentStore(project.getPath(".segflow"));
  const records = [readRunRecord(store.directory, (await project.run()).id)];
  records.push(
    readRunRecord(store.directory, (await project.write({ "b.csv": formatLabels(THREE_CLUSTERS) }).run()).id),
  );
  const comparers = { ".csv": compareTableOutputs, ".parquet": compareTableOutputs };
  const diffRecords = (storageDigest: string) => diffOutputs(records, { store, storageDigest, comparers });
  const details = "cells.parquet:\n  mine: mean adjusted Rand index 0.7857 over 2 clusterings, lowest at k=2: 0.5714";
  expect(await diffRecords(catalog.storageDigest)).toEqual([details, "cells.csv: differs like cells.parquet"]);
  rmSync(store.getPath(records[0].outputs[1].digest));
  expect(await diffRecords("another format")).toEqual([
    details,
    "cells.csv: differs (the cache no longer has both files)",
  ]);
});
