import { expect, it } from "vitest";
import { apply } from "../../../engine/run/apply.ts";
import { markerMatrix } from "../../../modules/data/table.ts";
import joinCells from "../../../modules/export/join-cells.module.ts";
import chooseMarkers from "../../../modules/features/choose-markers.module.ts";
import { buildMarkerProfileTable } from "../../../modules/features/marker-profiles.ts";
import { readTable, table } from "../../../modules/ports/table.type.ts";
import { createTable, listColumnRoles, toColumnArrays, writeTempFile } from "../../support/tables.ts";

const cells = createTable({ cell: [1], CD3: [1], DAPI: [2], area: [3], note: ["a"] });
const getRoles = async (params) =>
  listColumnRoles((await apply(chooseMarkers, { cells, ...params })).cells).slice(1, 4);

it("sets the markers by name", async () => {
  expect(await getRoles({ ignore: ["DAPI"] })).toEqual(["CD3:marker", "DAPI:value", "area:geometry"]);
  expect(await getRoles({ markers: ["DAPI", "area"] })).toEqual(["CD3:value", "DAPI:marker", "area:marker"]);
  await expect(getRoles({ ignore: ["Dapi"] })).rejects.toThrow(/"Dapi".*"DAPI"/);
  await expect(getRoles({ markers: ["note"] })).rejects.toThrow(/holds text/);
});

it("sorts cluster profiles by number, and clips z-scores at 3", () => {
  // One of the 17 cells has a z-score of 4, and the others have -0.25.
  const cell = Array.from({ length: 17 }, (_, row) => row + 1);
  const labels = createTable({ cell: cell.toReversed(), label: cell.map((id) => (id === 1 ? "10" : "2")) });
  const profiles = buildMarkerProfileTable(createTable({ cell, CD3: cell.map((id) => (id === 17 ? 17 : 0)) }), labels);
  expect(toColumnArrays(profiles)).toEqual({
    label: ["2", "10"],
    marker: ["CD3", "CD3"],
    cells: [16, 1],
    mean: [0, 17],
    z_score: [-0.25, 3],
  });
});

it("resolves ambiguous columns, and accepts the names in the file", async () => {
  const cells = await readTable(writeTempFile("cell,CD3_mean,CD8_mean,CD4\n1,2,3,4"));
  const getMarkerValues = async (params) => [
    ...markerMatrix((await apply(chooseMarkers, { cells, ...params })).cells).values,
  ];
  await expect(getMarkerValues({ ignore: ["CD3"] })).rejects.toThrow(/may or may not be markers:\s+"CD4"/);
  expect(await getMarkerValues({ ignore: ["CD4"] })).toEqual([2, 3]);
  expect(await getMarkerValues({ add: ["CD4"] })).toEqual([2, 3, 4]);
  expect(await getMarkerValues({ markers: ["CD8_mean"] })).toEqual([3]);
});

it("takes the labels from a table's only other column", () => {
  const getLabels = (labels) => toColumnArrays(buildMarkerProfileTable(cells, createTable(labels))).label;
  expect(getLabels({ cell: [1], my_type: ["T"] })).toEqual(["T", "T"]);
  expect(() => getLabels({ cell: [1], my_type: ["T"], other: ["B"] })).toThrow(/no column "label"\. Rename.*my_type/);
  expect(() => getLabels({ cell: [1], score: [0.5] })).toThrow(/no column "label"/);
});

it("reports duplicate cells before they are joined", () => {
  const sketch = table.sketch(createTable({ sample: ["a", "a"], cell: [4, 4] }));
  expect(() => joinCells.check({ cells: sketch })).toThrow(/more than one row for sample a, cell 4/);
});
