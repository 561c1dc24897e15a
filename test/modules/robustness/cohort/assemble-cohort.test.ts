import { expect, test } from "vitest";
import { apply } from "../../../../engine/run/apply.ts";
import { tableFromRecords, tableRecords } from "../../../../modules/data/table.ts";
import { Random } from "../../../../modules/numerics/random.ts";
import { gates } from "../../../../modules/ports/gates.type.ts";
import { readTable } from "../../../../modules/ports/table.type.ts";
import assembleCohort from "../../../../modules/robustness/cohort/assemble-cohort.module.ts";
import { createSampleRecord } from "../../../../modules/robustness/cohort/sample-record.ts";
import selectLabels from "../../../../modules/robustness/cohort/select-labels.module.ts";
import { createTablePart, toColumnArrays, writeTempFile } from "../../../support/tables.ts";

const readCsv = (lines: string) => readTable(writeTempFile(lines.replaceAll(" / ", "\n")));
const readParts = async (lines: string) => [createTablePart(await readCsv(lines))];
const readSampleParts = (linesBySample: Record<string, string>) =>
  Array.fromAsync(Object.entries(linesBySample), async ([sample, lines]) =>
    createTablePart(await readCsv(lines), [["sample", sample]]),
  );
const createSheet = (...rows: Record<string, unknown>[]) =>
  tableFromRecords(
    rows.map(({ sample, columns = {}, ...settings }) => ({ sample, ...createSampleRecord(settings), ...columns })),
  );

async function assemble(args: object) {
  const { samples, cells, notes } = await apply(assembleCohort, args);
  return { samples: tableRecords(samples), cells: toColumnArrays(cells), notes: toColumnArrays(notes).note };
}

const CELLS = "sample,cell,x,y,type / b,2,10,0,T / a,1,0,0,B / b,1,0,20,B / a,2,100,50,T";
const MARKERS = "sample,cell,CD3 / b,1,0.5 / b,2,7.5 / c,1,3.5";
const IMAGE = { width: 200, height: 100 };

test("joins markers by sample and cell, and keeps the samples that have only labels", async () => {
  const { cells, notes } = await assemble({
    table: await readParts(CELLS),
    marker_table: await readParts(MARKERS),
    labels: "type",
  });
  expect(cells).toEqual({
    sample: ["a", "a", "b", "b"],
    cell: [1, 2, 1, 2],
    centroid_x: [0, 100, 0, 10],
    centroid_y: [0, 50, 20, 0],
    type: ["B", "T", "B", "T"],
    CD3: [Number.NaN, Number.NaN, 0.5, 7.5],
  });
  expect(notes).toEqual(["Left out 1 row of marker_table that no cell of the first table matches."]);
});

test("without labels, leaves out the samples that have no markers, and names them", async () => {
  const { samples, cells, notes } = await assemble({
    table: await readParts(CELLS),
    marker_table: await readParts(MARKERS),
  });
  expect([samples.map(({ sample }) => sample), cells.CD3]).toEqual([["b"], [0.5, 7.5]]);
  expect(notes).toContain("Left out 1 sample with no markers to assign types by: a.");
});

test("the result does not depend on the row order of any table", async () => {
  const random = new Random(1);
  const rows = Array.from({ length: 60 }, (_, index) => ({
    key: `s${index % 11},id-${index}`,
    value: random.uniform(),
  }));
  const assembleShuffled = async () => {
    const shuffle = () =>
      rows
        .map((row) => [random.uniform(), row] as const)
        .sort(([a], [b]) => a - b)
        .map(([, row]) => row);
    const format = (header: string, repeatCount: number) =>
      readParts([header, ...shuffle().map(({ key, value }) => `${key}${`,${value}`.repeat(repeatCount)}`)].join("\n"));
    return assemble({ table: await format("sample,cell,x,y", 2), marker_table: await format("sample,cell,CD3", 1) });
  };
  const expected = await assembleShuffled();
  expect(expected.cells.CD3).toEqual(expected.cells.centroid_x);
  expect(expected.samples.map(({ sample }) => sample).slice(-2)).toEqual(["s9", "s10"]);
  expect([expected.cells.cell.slice(0, 2), expected.cells.cell_id.slice(0, 2)]).toEqual([
    [1, 2],
    ["id-0", "id-11"],
  ]);
  for (let trial = 0; trial < 3; trial++) expect(await assembleShuffled()).toEqual(expected);
});

test("takes patients, groups and covariates from the table, unless the sheet has them", async () => {
  const table = await readParts(
    "sample,cell,Donor ID,Group,stage,type / a,1,P1,x,II,T / a,2,P1,x,II,B / b,1,P1,y,III,T / c,1,P2,y,I,T",
  );
  const fromTable = await assemble({ table, labels: "type" });
  expect(fromTable.samples[1]).toMatchObject({ sample: "b", patient: "P1", group: "y", stage: "III" });
  expect(fromTable.notes).toEqual(['Patients are those of the table\'s "Donor ID" column.']);
  expect((await assemble({ table, labels: "type", group: "stage" })).samples[1].group).toBe("III");

  const fromSheet = await assemble({
    table,
    labels: "type",
    samples: createSheet({ sample: "c", group: "u" }, { sample: "a", group: "v" }),
  });
  expect(fromSheet.samples).toMatchObject([
    { sample: "c", patient: "P2", group: "u" },
    { sample: "a", patient: "P1", group: "v" },
  ]);
  expect(fromSheet.cells.sample).toEqual(["c", "a", "a"]);
  expect(fromSheet.notes).toContain("Left out b, which the sample sheet does not list.");
});

test.each(["Case", "case_id", "MRN", "Subject No"])("takes a table's %s column for the patients", async (name) => {
  const table = await readParts(`sample,cell,${name},type / a,1,P1,T / b,1,P1,B / c,1,P2,T`);
  expect((await assemble({ table, labels: "type" })).samples.map(({ patient }) => patient)).toEqual(["P1", "P1", "P2"]);
});

test("a sample's own table takes the sheet's name, and a shared one supplies only that sample's rows", async () => {
  const shared = "Image,cell,CD3 / b,1,2.5 / c,1,3.5";
  const table = await readSampleParts({ a: "Image,cell,CD3 / scan.tif,1,1.5", b: shared, c: shared });
  const { cells } = await assemble({ table, samples: createSheet({ sample: "a" }, { sample: "b" }, { sample: "c" }) });
  expect(cells).toEqual({ sample: ["a", "b", "c"], cell: [1, 1, 1], CD3: [1.5, 2.5, 3.5] });
});

test.each([
  ["sample,region,cell,CD3 / a,1,1,0.5 / a,2,1,1.5 / b,1,1,2.5", ["a 1:a", "a 2:a", "b:b"]],
  ["sample,ROI,cell,x,y,CD3 / a,u,1,0,0,0.5 / a,u,2,9,9,1.5 / a,v,3,1,1,2.5 / a,v,4,8,8,3.5", ["a u:a", "a v:a"]],
  ["sample,ROI,cell,x,y,CD3 / a,u,1,0,0,0.5 / a,u,2,9,9,1.5 / a,v,3,11,1,2.5 / a,v,4,18,8,3.5", ["a:"]],
  ["patient,ROI,cell,CD3 / P,u,1,0.5 / P,v,2,1.5 / Q,u,3,2.5", ["P u:P", "P v:P", "Q u:Q"]],
])("separates the images of %j if their coordinates are unrelated", async (lines, expected) => {
  const { samples } = await assemble({ table: await readParts(lines) });
  expect(samples.map(({ sample, patient }) => `${sample}:${patient}`)).toEqual(expected);
});

test("the area is that of the centroids' bounding box, less the excluded regions, whose cells are dropped", async () => {
  const exclude = [{ at: [["sample", "a"]], load: async () => ({ runs: Int32Array.of(0, 0, 100, 1, 0, 500) }) }];
  const createArgs = async (header: string, pixelSize?: number) => ({
    table: await readParts(CELLS.replace("x,y", header)),
    samples: createSheet({ sample: "a", pixelSize }, { sample: "b", pixelSize }),
    labels: "type",
  });
  const { samples, cells } = await assemble({ ...(await createArgs("x,y", 2)), exclude });
  expect(samples.map(({ area_mm2 }) => Math.round(1e6 * Number(area_mm2)))).toEqual([4 * (5000 - 200), 4 * 200]);
  expect(cells.sample).toEqual(["a", "b", "b"]);
  const inMicrometers = await createArgs("Centroid X µm,Centroid Y µm");
  expect((await assemble(inMicrometers)).samples[0].area_mm2).toBe(0.005);
  await expect(assemble({ ...inMicrometers, exclude })).rejects.toThrow('Set "pixel_size"');
});

test.each(["area_mm2", "Area (mm²)"])(
  "a table's %s column is the area of its samples, not of its cells",
  async (name) => {
    const lines = `sample,cell,x,y,CD3,${name} / a,1,0,0,1.5,0.64 / a,2,9,9,2.5,0.64 / b,1,0,0,3.5,1.5 / b,2,9,9,0.5,1.5`;
    const { samples, cells } = await assemble({ table: await readParts(lines) });
    expect(samples.map(({ area_mm2, area_source }) => [area_mm2, area_source])).toEqual([
      [0.64, "stated"],
      [1.5, "stated"],
    ]);
    expect(cells).not.toHaveProperty("area");
    expect((await readCsv(lines)).columns.find((column) => column.name === name)?.role).toBe("value");
    const withSheet = await assemble({
      table: await readParts(lines),
      samples: createSheet({ sample: "a", image: IMAGE, pixelSize: 1 }, { sample: "b", image: IMAGE, pixelSize: 1 }),
      exclude: [{ at: [["sample", "a"]], load: async () => ({ runs: Int32Array.of(0, 0, 100) }) }],
    });
    expect(withSheet.samples.map(({ area_mm2 }) => area_mm2)).toEqual([expect.closeTo(0.64 - 100e-6, 9), 1.5]);
    await expect(assemble({ table: await readParts(lines.replace("0.64", "0.7")) })).rejects.toThrow("several values");
    const cellAreas = await readCsv(`cell,CD3,${name} / 1,1.5,0.00006 / 2,2.5,0.00008`);
    expect(cellAreas.columns.find((column) => column.name === "area")).toMatchObject({ role: "geometry", unit: "mm" });
  },
);

test.each([
  { areas: [1, 2, 3], expected: [1, 2, 3] },
  { areas: [2, 2, 2], expected: [2, 2, 2] },
  { areas: [2, 2, 3], expected: [1, 1, 3] },
])("the areas $areas of a sample's two images and of another sample give $expected", async ({ areas, expected }) => {
  const rows = ["a,1", "a,2", "b,1"].map((keys, index) => `${keys},1,1.5,${areas[index]}`);
  const { samples } = await assemble({
    table: await readParts(["sample,region,cell,CD3,area_mm2", ...rows].join(" / ")),
  });
  expect(samples.map(({ area_mm2 }) => area_mm2)).toEqual(expected);
});

test("restores the raw values of a table that records log1p", async () => {
  const table = {
    ...(await readCsv(`sample,cell,CD3 / a,1,${Math.log(8)} / a,2,${Math.log(0.5)}`)),
    transform: "log1p",
  };
  const { cells } = await apply(assembleCohort, { table: [createTablePart(table)] });
  expect([cells.transform, toColumnArrays(cells).CD3]).toEqual([
    undefined,
    [expect.closeTo(7, 12), expect.closeTo(-0.5, 12)],
  ]);
});

test("names the labels that the gating tree lacks", async () => {
  const tree = await gates.read(writeTempFile("types: { T: CD3+ }", "gates.yaml"));
  const { notes } = await assemble({ table: await readParts(CELLS), labels: "type", gates: tree });
  expect(notes).toEqual(["The gating tree lacks the labels B, so they count toward none of its types."]);
});

test.each([
  [{}, 'no markers to assign types by. Set "labels" to the column of cell types (it has "type")'],
  [{ labels: "typ" }, 'Did you mean "type"'],
  [{ labels: "type", group: "type" }, "no such column has one value for each sample"],
  [{ labels: "type", samples: createSheet({ sample: "A" }) }, "no cells of A, which the sample sheet lists"],
  [{ table: undefined, samples: createSheet({ sample: "a" }) }, 'no "image" or "table" column'],
  [{ samples: createSheet({ sample: "a", image: IMAGE }, { sample: "b" }) }, '"image" column is blank for b'],
  [
    { labels: "type", samples: createSheet({ sample: "a", image: IMAGE }), segmented: createSheet({ sample: "a" }) },
    "masks that they were made on",
  ],
  [
    { lines: "sample,cell,type / a,x-1,T", labels: "type", samples: createSheet({ sample: "a", image: IMAGE }) },
    "label in its mask",
  ],
  [{ lines: `${CELLS} / a,1,5,5,T`, labels: "type" }, "more than one row for sample a, cell 1"],
  [{ lines: `${CELLS} / a,3,,5,T`, labels: "type" }, '"centroid_x" is missing'],
  [{ lines: "sample,cell,patient,CD3 / a,1,P,0.5 / a,2,Q,1.5" }, '"patient" column has several values in one sample'],
])("rejects invalid input %#: $1", async ({ lines = CELLS, ...args }, message) => {
  await expect(assemble({ table: await readParts(lines), ...args })).rejects.toThrow(message);
});

test("select-labels matches by id, and rejects ids that denote other cells of the mask", async () => {
  const cells = await readCsv(
    "sample,cell,centroid_x,centroid_y / a,1,0,9 / a,2,10,0 / a,3,20,30 / a,4,30,5 / a,5,7,7",
  );
  const select = async (rows: string) =>
    toColumnArrays(
      (
        await apply(selectLabels, {
          cells,
          column: "type",
          table: await readCsv(`sample,cell,centroid_x,centroid_y,type / ${rows}`),
        })
      ).labels,
    ).label;
  // The table has another unit and origin, and swaps the axes.
  expect(await select("a,3,61,41,T / a,1,19,1,B / a,2,1,21, / a,4,11,61,B")).toEqual([
    "B",
    "Unknown",
    "T",
    "B",
    "Unknown",
  ]);
  await expect(select("a,1,61,41,T / a,2,19,1,B / a,3,1,21,T / a,4,11,61,B")).rejects.toThrow(
    "centroids are not those",
  );
  const table = await readCsv("sample,label / a,T / a,B / a,T / a,B");
  await expect(apply(selectLabels, { cells, column: "label", table })).rejects.toThrow("numbered by row");
  await expect(select("a,1,0,9,T")).rejects.toThrow("Only 1 of the masks' 5 cells");
});
