import { describe, expect, it } from "vitest";
import { apply } from "../../../engine/run/apply.ts";
import {
  numberColumn,
  numbersNamed,
  type Table,
  tableRecords,
  takeRows,
  textColumn,
} from "../../../modules/data/table.ts";
import { transformMarkers } from "../../../modules/features/transform.ts";
import { Random } from "../../../modules/numerics/random.ts";
import { CellTypes } from "../../../modules/phenotype/cell-types.ts";
import learnTypes from "../../../modules/phenotype/learn-types.module.ts";
import { createTable } from "../../support/tables.ts";
import {
  appendMarker,
  applyRandomGains,
  computeAgreement,
  createTissue,
  getTexts,
  type IntensitySampler,
  MIXED_COUNTS,
  mapMarkers,
  runPhenotype,
  sampleFluorescence,
  TREE,
} from "./tissue.ts";

const { cells, types } = createTissue([MIXED_COUNTS, MIXED_COUNTS, MIXED_COUNTS]);
const sampleUniform = (random: Random) => (random.uint32() + 0.5) / 2 ** 32;

function samplePoisson(rate: number, random: Random): number {
  let count = 0;
  for (let product = sampleUniform(random); product > Math.exp(-rate); product *= sampleUniform(random)) count++;
  return count;
}

/** Returns an examples table that gives the cells at `rows` the corresponding `labels`. */
function createExamples(table: Table, rows: number[], labels: string[]): Table {
  const { columns } = takeRows(table, rows);
  return {
    rows: rows.length,
    columns: [...columns.filter(({ role }) => role !== "marker"), textColumn("label", labels)],
  };
}

function appendCentroids(table: Table, getPosition: (row: number) => number[]): Table {
  const positions = Array.from({ length: table.rows }, (_, row) => getPosition(row));
  const centroids = ["centroid_x", "centroid_y"].map((name, axis) =>
    numberColumn(
      name,
      positions.map((position) => position[axis]),
      "geometry",
    ),
  );
  return { ...table, columns: [...table.columns, ...centroids] };
}

describe("types", () => {
  it("finds every type, and leaves the cells without a marker Unknown", async () => {
    const { labels, statuses, outputs } = await runPhenotype(cells);
    expect(labels).toEqual(types);
    expect(new Set(Object.values(statuses))).toEqual(new Set(["good"]));
    expect(Math.min(...numbersNamed(outputs.labels, "probability"))).toBeGreaterThan(0.5);
  });

  it("does not depend on the order of rows or columns", async () => {
    const rows = [...types.keys()].map((row) => (row * 7) % types.length);
    const shuffled = takeRows(cells, rows);
    const { outputs } = await runPhenotype({
      ...shuffled,
      columns: [...shuffled.columns.slice(0, 2), ...shuffled.columns.slice(2).reverse()],
    });
    expect(tableRecords(outputs.labels)).toEqual(
      tableRecords(takeRows((await runPhenotype(cells)).outputs.labels, rows)),
    );
  });

  it("does not give an unlisted type the name of the listed type that it resembles", async () => {
    const { labels } = await runPhenotype(cells, { types: { Tumor: "PanCK+", "CD8 T": "CD8+" } });
    const expected = types.map((type) => (type === "Tumor" || type === "CD8 T" ? type : "Unknown"));
    expect(computeAgreement(labels, expected)).toBeGreaterThan(0.995);
  });

  it.each<[string, (random: Random) => number]>([
    ["log-normal", (random) => 10 * Math.exp(0.5 * random.normal())],
    ["Poisson", (random) => samplePoisson(0.4, random)],
    ["clipped", (random) => Math.max(0, random.normal())],
    ["sparse exponential", (random) => (sampleUniform(random) < 0.3 ? -Math.log(sampleUniform(random)) : 0)],
    ["constant", () => 0],
  ])("invents no type from %s noise, and reports its gate as not set", async (name, sampleNoise) => {
    const random = new Random(name);
    const noisy = applyRandomGains(
      appendMarker(
        cells,
        "CD31",
        types.map(() => sampleNoise(random)),
      ),
      1,
    ).cells;
    const { labels, statuses } = await runPhenotype(noisy, { types: { ...TREE.types, Endothelial: "CD31+" } });
    expect(labels).toEqual(types);
    expect(statuses.Endothelial).toBe("not set");
  });

  it("infers that a uniform marker is positive if most cells match its subtypes", async () => {
    const lymphoid = createTissue([{ B: 50, T: 50, "CD8 T": 50 }]);
    const { labels, statuses, outputs } = await runPhenotype(lymphoid.cells);
    expect(computeAgreement(labels, lymphoid.types)).toBeGreaterThan(0.99);
    expect(statuses).toMatchObject({ Tumor: "not set", "CD8 T": "weak" });
    expect(tableRecords(outputs.thresholds)[1]).toMatchObject({ marker: "CD45", status: "all positive", positive: 1 });
  });

  it("does not infer that a marker without signal is positive", async () => {
    const lymphoid = createTissue([{ B: 50, T: 50, "CD8 T": 50 }]);
    const { statuses } = await runPhenotype(
      mapMarkers(lymphoid.cells, (value, marker) => (marker === "CD45" ? 0 : value)),
    );
    expect(statuses).toMatchObject({ Immune: "not set", "CD8 T": "not set" });
  });

  it("reports the subtypes of a uniform marker as not set if few cells match them", async () => {
    const tumor = createTissue([{ Tumor: 120, T: 30 }]);
    const { statuses } = await runPhenotype(
      mapMarkers(tumor.cells, (value, marker) => (marker === "CD45" ? 5 : value)),
    );
    expect(statuses).toMatchObject({ Tumor: "good", Immune: "not set", T: "not set" });
  });

  it("finds the cells in which a sparse marker was missed, from their other markers", async () => {
    const random = new Random("sparse");
    const sparse = createTissue([{ Tumor: 900, T: 500, B: 300 }], (isPositive) => Number(isPositive));
    const sampleCounts = (rate: number) =>
      samplePoisson(rate * -Math.log(sampleUniform(random)), random) * (0.9 + 0.2 * sampleUniform(random));
    let table = mapMarkers(sparse.cells, (value, marker) =>
      marker === "PanCK" ? sampleCounts(4 * value) : samplePoisson(30 * value, random),
    );
    for (const name of ["CK7", "ECAD"])
      table = appendMarker(
        table,
        name,
        sparse.types.map((type) => sampleCounts(type === "Tumor" ? 20 : 0)),
      );
    const { labels } = await runPhenotype(table);
    const missedRows = [...labels.keys()].filter((row) => row < 900 && numbersNamed(table, "PanCK")[row] === 0);
    expect(missedRows.length).toBeGreaterThan(100);
    expect(missedRows.filter((row) => labels[row] === "Tumor").length / missedRows.length).toBeGreaterThan(0.9);
  });

  it("uses neither state markers nor ignored markers", async () => {
    const random = new Random("state");
    const values = types.map((type) => sampleFluorescence(type === "CD8 T", random));
    const single = takeRows(cells, [...Array(150).keys()]);
    const getProbabilities = async (table: Table, ignore: string[] = []) =>
      numbersNamed((await runPhenotype(table, TREE, { ignore })).outputs.labels, "probability");
    const expected = await getProbabilities(single);
    expect(await getProbabilities(appendMarker(single, "Ki-67", values.slice(0, 150)))).toEqual(expected);
    expect(await getProbabilities(appendMarker(single, "CD7", values.slice(0, 150)), ["CD7"])).toEqual(expected);
    expect(await getProbabilities(appendMarker(single, "CD7", values.slice(0, 150)))).not.toEqual(expected);
    await expect(getProbabilities(single, ["CD7"])).rejects.toThrow('"ignore" lists "CD7"');
  });
});

describe("values", () => {
  it.each(["log1p", "arcsinh", "zscore"] as const)(
    "accepts %s values, whether or not the table says so",
    async (method) => {
      const transformed = transformMarkers(cells, method, 5);
      for (const table of [transformed, { ...transformed, transform: undefined }])
        expect(computeAgreement((await runPhenotype(table)).labels, types)).toBeGreaterThan(0.98);
    },
  );

  it.each<[string, IntensitySampler]>([
    [
      "negative values",
      (isPositive, random) => (isPositive ? sampleFluorescence(true, random) : 0) + 10 * random.normal(),
    ],
    ["low counts", (isPositive, random) => samplePoisson(isPositive ? 9 : 0.2, random)],
    ["a pile-up at 1", (isPositive, random) => Math.max(1, sampleFluorescence(isPositive, random) - 11)],
    ["a large offset", (isPositive, random) => 1000 + sampleFluorescence(isPositive, random)],
    ["tiny values", (isPositive, random) => 1e-6 * sampleFluorescence(isPositive, random)],
    ["two constants", (isPositive) => (isPositive ? 200 : 8)],
  ])("accepts %s, with and without gains", async (_, sampleIntensity) => {
    const tissue = createTissue([MIXED_COUNTS, MIXED_COUNTS, MIXED_COUNTS], sampleIntensity);
    for (const table of [tissue.cells, applyRandomGains(tissue.cells, 2).cells])
      expect(computeAgreement((await runPhenotype(table)).labels, tissue.types)).toBeGreaterThan(0.95);
  });

  it("rejects a missing value of a gated marker, and too few cells", async () => {
    const incomplete = mapMarkers(cells, (value, marker, row) => (marker === "CD3" && row === 4 ? Number.NaN : value));
    await expect(runPhenotype(incomplete)).rejects.toThrow('"CD3" is missing or infinite in row 5');
    await expect(runPhenotype(takeRows(cells, [0, 1, 70]))).rejects.toThrow("needs 20 cells, and there are 3");
  });
});

describe("staining", () => {
  const cohort = createTissue([
    { ...MIXED_COUNTS, "CD8 T": 40 },
    { ...MIXED_COUNTS, "CD8 T": 10 },
    { ...MIXED_COUNTS, "CD8 T": 0, B: 0 },
    { Tumor: 150 },
    { B: 100, T: 30, "CD8 T": 20 },
    MIXED_COUNTS,
  ]);

  it.each([1, 3, 6])("recovers planted gains and every sample's composition, with seed %i", async (seed) => {
    const { cells: stained, getGain } = applyRandomGains(cohort.cells, seed);
    const { labels, outputs } = await runPhenotype(stained);
    expect(computeAgreement(labels, cohort.types)).toBeGreaterThan(0.995);
    for (const records of Map.groupBy(tableRecords(outputs.staining), ({ marker }) => marker).values()) {
      const errors = records.map(({ sample, marker, gain }) =>
        Math.log(Number(gain) / getGain(String(sample), String(marker))),
      );
      expect(Math.max(...errors) - Math.min(...errors)).toBeLessThan(0.2);
    }
  });

  it("corrects the marker rules of claims in the same way", () => {
    const reversedRows = [...cohort.types.keys()].reverse();
    const cellTypes = new CellTypes(takeRows(applyRandomGains(cohort.cells, 1).cells, reversedRows));
    const members = cellTypes.selectMembers("CD3+ CD8-");
    expect(
      reversedRows.filter((row, index) => members[index] !== Number(cohort.types[row] === "T")).length,
    ).toBeLessThan(3);
    expect([cellTypes.listUngatedMarkers("CD3+"), cellTypes.listWeakMarkers("CD3+")]).toEqual([[], []]);
  });
});

describe("fixed thresholds", () => {
  it("apply exactly to the raw values, even where the other markers disagree", async () => {
    const { labels } = await runPhenotype(cells, { ...TREE, thresholds: { CD8: { T: 200 } } });
    const values = numbersNamed(cells, "CD8");
    expect(labels).toEqual(types.map((type, row) => (type === "CD8 T" && values[row] <= 200 ? "T" : type)));
  });

  it("apply to their own sample, and the other samples are fitted", async () => {
    const { labels, outputs } = await runPhenotype(cells, { ...TREE, sample_thresholds: { PanCK: { s0: 1e4 } } });
    expect(labels).toEqual(types.map((type, row) => (row < 60 ? "Unknown" : type)));
    expect(tableRecords(outputs.thresholds)[0]).toMatchObject({ status: "partly fixed", fitted_on: "s1, s2" });
  });

  it("need no minimum of cells, and count a value at the threshold as negative", async () => {
    const table = createTable({ cell: [1, 2, 3, 4], CD3: [-2, 10, 10.01, 0], CD20: [30, -1, 0, 10] });
    const { labels } = await runPhenotype(table, {
      types: { T: "CD3+", B: "CD20+" },
      thresholds: { CD3: 10, CD20: 10 },
    });
    expect(labels).toEqual(["B", "Unknown", "T", "Unknown"]);
  });
});

describe("spillover", () => {
  // A row of cells whose left half is a follicle. Each cell has 40% of its signal from its two neighbors.
  const random = new Random("follicle");
  const rowTypes = Array.from({ length: 600 }, (_, row) => ((row % 6 === 3) === row < 300 ? "T" : "B"));
  const [CD3, CD20] = ["T", "B"].map((type) => {
    const own = rowTypes.map((rowType) => sampleFluorescence(rowType === type, random));
    return own.map((value, row) => 0.6 * value + 0.2 * ((own[row - 1] ?? value) + (own[row + 1] ?? value)));
  });
  const cell = rowTypes.map((_, row) => row + 1);
  const table = createTable({ cell, CD3, CD20 });
  const contacts = createTable({ cell: cell.slice(0, -1), neighbor: cell.slice(1), border: cell.slice(1).fill(8) });
  const tree = { types: { T: "CD3+ CD20-", B: "CD20+ CD3-" } };
  const countErrors = async (cellTable: Table, otherArguments: object) =>
    (await runPhenotype(cellTable, tree, otherArguments)).labels.filter((label, row) => label !== rowTypes[row]).length;

  it("is discounted from shared borders or from centroids, so that an enclosed cell keeps its type", async () => {
    const uncorrectedCount = await countErrors(table, { contacts, spillover: false });
    expect(await countErrors(table, { contacts })).toBeLessThan(uncorrectedCount / 2);
    expect(
      await countErrors(
        appendCentroids(table, (row) => [10 * row, 0]),
        {},
      ),
    ).toBeLessThan(0.85 * uncorrectedCount);
  });
});

describe("examples", () => {
  const random = new Random("examples");
  const expected = types.map((type, row) => (type === "Tumor" && row % 2 ? "Basal" : type));
  const table = appendMarker(
    cells,
    "CK5",
    expected.map((type) => sampleFluorescence(type === "Basal", random)),
  );
  const rows = [...types.keys()].filter((row) => row % 5 === 0);
  const examples = createExamples(
    table,
    rows,
    rows.map((row) => expected[row]),
  );

  it("teach a type that the tree lacks, with or without the tree", async () => {
    const { labels, statuses } = await runPhenotype(table, TREE, { examples });
    expect(computeAgreement(labels, expected)).toBeGreaterThan(0.99);
    expect(statuses.Basal).toBe("good");
    const learned = await apply(learnTypes, { cells: table, examples });
    expect(computeAgreement(getTexts(learned.labels, "label"), expected)).toBeGreaterThan(0.99);
  });

  it("keep their labels, and a few corrections do not change distant cells", async () => {
    const { labels } = await runPhenotype(table, TREE, {
      examples: createExamples(table, [0, 61, 62, 63], ["B", "B", "B", ""]),
    });
    expect(labels).toEqual(types.with(0, "B"));
  });

  it("are matched by position if their ids are those of another mask", async () => {
    const located = appendCentroids(table, (row) => [10 * (row % 15), 10 * Math.floor(row / 15)]);
    const { columns } = createExamples(
      located,
      rows,
      rows.map((row) => expected[row]),
    );
    const renumbered = {
      rows: rows.length,
      columns: columns.with(
        1,
        numberColumn(
          "cell",
          rows.map((row) => 150 - (row % 150)),
          "key",
        ),
      ),
    };
    const { labels } = await runPhenotype(located, TREE, { examples: renumbered });
    expect(computeAgreement(labels, expected)).toBeGreaterThan(0.99);
  });

  it("transfer to another mask, where only a changed measurement changes a label", async () => {
    const given = expected.with(0, "B");
    const sourceRows = [...types.keys()].with(2, 100);
    const remeasured = mapMarkers(table, (_, marker, row) => numbersNamed(table, marker)[sourceRows[row]]);
    const { labels } = await apply(learnTypes, {
      cells: remeasured,
      reference: table,
      examples: createExamples(table, [...types.keys()], given),
    });
    expect(getTexts(labels, "label")).toEqual(given.with(2, "T"));
  });

  it("are rejected if a label is misspelled, or if none is in the table", async () => {
    await expect(runPhenotype(table, TREE, { examples: createExamples(table, [0], ["cd8 t"]) })).rejects.toThrow(
      'spells that type "CD8 T"',
    );
    const elsewhere = createTable({ sample: ["other"], cell: [1], label: ["B"] });
    await expect(runPhenotype(table, TREE, { examples: elsewhere })).rejects.toThrow("None of the 1 examples");
  });
});
