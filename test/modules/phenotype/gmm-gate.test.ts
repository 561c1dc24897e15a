import { describe, expect, it } from "vitest";
import { serial } from "../../../engine/module/index.ts";
import { numberColumn, type Table, tableRecords, textColumn } from "../../../modules/data/table.ts";
import { parseGates } from "../../../modules/io/gates/parse-gates.ts";
import { fitGate } from "../../../modules/phenotype/fit-gate.ts";
import gatingTree from "../../../modules/phenotype/gating-tree.module.ts";
import gmmGate from "../../../modules/phenotype/gmm-gate.module.ts";
import { createNormalSampler, sampleMixture } from "./samplers.ts";

const [sampleLow, sampleHigh] = [createNormalSampler(0.8, 0.2), createNormalSampler(4, 0.3)];
const toRawScale = (values: Float64Array) => values.map(Math.expm1);

function createCellTable(markers: Record<string, ArrayLike<number>>): Table {
  const columns = Object.entries(markers).map(([name, values]) => numberColumn(name, values, "marker"));
  const keys = columns[0].values.map((_, row) => 10 * row + 5);
  return { rows: keys.length, columns: [numberColumn("cell", keys, "key"), ...columns] };
}

async function runGating(cells: Table, tree: object) {
  const result = await gmmGate.run({ cells, gates: parseGates(tree) }, { parallel: serial });
  return {
    result,
    labels: tableRecords(result.labels).map(({ label }) => label),
    thresholds: tableRecords(result.thresholds),
  };
}

const expandRuns = (...runs: [number, string][]) => runs.flatMap(([cells, label]) => Array(cells).fill(label));
const createNestedTree = (rule: string, types: object) => ({ types: { T: { rule, types } } });
const CD3 = toRawScale(sampleMixture("CD3", [500, sampleLow], [500, sampleHigh]));

describe("gmm-gate", () => {
  // The CD4 intensity of the other cells is so high that a global gate would classify the CD4-positive T cells as
  // negative.
  const CD4 = sampleMixture(
    "CD4",
    [500, createNormalSampler(7, 0.2)],
    [300, sampleLow],
    [200, createNormalSampler(3, 0.2)],
  );
  const tree = createNestedTree("CD3+", { Helper: "CD4+" });
  const expected = expandRuns([500, "Unknown"], [300, "T"], [200, "Helper"]);

  it("fits each gate on its parent's cells, and assigns the deepest matching type", async () => {
    const { result, labels, thresholds } = await runGating(createCellTable({ CD4: toRawScale(CD4), CD3 }), tree);
    expect(labels).toEqual(expected);
    expect(tableRecords(result.labels)[1]).toEqual({ cell: 15, label: "Unknown" });
    expect(thresholds).toMatchObject([
      { parent: "Unknown", marker: "CD3", cells: 1000, positive: 0.5, status: "fitted" },
      { parent: "T", marker: "CD4", cells: 500, positive: 0.4, status: "fitted", fitted_on: "T" },
    ]);
    expect(Math.log1p(Number(thresholds[0].threshold_raw))).toBeCloseTo(Number(thresholds[0].threshold), 12);
    const bins = tableRecords(result.histograms).filter(({ marker }) => marker === "CD4");
    expect([bins.length, bins.reduce((sum, { cells }) => sum + Number(cells), 0)]).toEqual([40, 500]);
  });

  it("gates negative values, with fitted, positive and negative thresholds", async () => {
    const compensated = CD3.map((value, row) => (row < 500 ? value - 1.5 : value));
    const fitted = await runGating(createCellTable({ CD3: compensated }), { types: { T: "CD3+" } });
    expect(fitted.labels).toEqual(expandRuns([500, "Unknown"], [500, "T"]));
    const cells = createCellTable({ CD3: [-30, -2, -0.5, 0, 11] });
    const assignAbove = async (CD3: number) =>
      (await runGating(cells, { types: { T: "CD3+" }, thresholds: { CD3 } })).labels;
    expect(await assignAbove(10)).toEqual(expandRuns([4, "Unknown"], [1, "T"]));
    expect(await assignAbove(-2)).toEqual(expandRuns([2, "Unknown"], [3, "T"]));
  });

  describe("with a threshold for only one sample", () => {
    const createTwoSamples = (second: Float64Array): Table => {
      const { rows, columns } = createCellTable({ CD3: [...CD3, ...second] });
      return { rows, columns: [textColumn("sample", expandRuns([1000, "a"], [1000, "b"]), "key"), ...columns] };
    };
    const cells = createTwoSamples(CD3.map((value) => 20 * value));
    const types = { T: "CD3+" };
    const half = expandRuns([500, "Unknown"], [500, "T"]);

    it.each([{ thresholds: { CD3: 8 }, sample: "a" }, { sample_thresholds: { CD3: { a: 8 } } }])(
      "fits the other samples for %j",
      async (settings) => {
        const { labels, thresholds } = await runGating(cells, { types, ...settings });
        expect(labels).toEqual([...half, ...half]);
        expect(thresholds).toMatchObject([{ status: "partly fixed", fitted_on: "b" }]);
      },
    );

    it("applies the threshold to all cells if the table lacks that sample", async () => {
      const { labels } = await runGating(cells, { types, thresholds: { CD3: 500 }, sample: "c" });
      expect(labels).toEqual([
        ...expandRuns([1000, "Unknown"]),
        ...CD3.values().map((value) => (20 * value > 500 ? "T" : "Unknown")),
      ]);
    });

    it("uses the shared threshold for the other samples", async () => {
      const tree = { types, thresholds: { CD3: 1e6 }, sample_thresholds: { CD3: { a: 8 } } };
      expect((await runGating(cells, tree)).labels).toEqual([...half, ...expandRuns([1000, "Unknown"])]);
    });

    it("reports the type as not set if the other samples have one population", async () => {
      const unimodal = createTwoSamples(toRawScale(sampleMixture(1, [1000, sampleHigh])));
      const { result, thresholds } = await runGating(unimodal, { types, sample_thresholds: { CD3: { a: 8 } } });
      expect(thresholds).toMatchObject([{ status: "partly set", positive: 0.25 }]);
      expect(tableRecords(result.types)[1]).toMatchObject({ status: "not set", gates: "CD3" });
    });
  });

  it("reports each type's status, which depends on the gates of its ancestors", async () => {
    const cells = createCellTable({
      CD3,
      CD45: toRawScale(sampleMixture(1, [1000, sampleHigh])),
      CD8: Array.from(CD3, (_, row) => (row >= 900 ? 50 : 0)),
      CD20: Array.from(CD3, (_, row) => (row < 100 ? 50 : 0)),
    });
    const { result } = await runGating(cells, {
      types: {
        Immune: { rule: "CD45+", types: { NK: "CD3-" } },
        T: { rule: "CD3+", types: { CD8: "CD8+ CD45-", Rare: "CD8+ CD20+" } },
        B: "CD20+",
      },
      thresholds: { CD8: 10, CD20: 10 },
    });
    const records = tableRecords(result.types);
    expect(records.map(({ type, status, gates }) => [type, status, gates])).toEqual([
      ["Unknown", "weak", "CD45"],
      ["Immune", "not set", "CD45"],
      ["NK", "not set", "CD45"],
      ["T", "good", ""],
      ["CD8", "weak", "CD45"],
      ["Rare", "absent", ""],
      ["B", "good", ""],
    ]);
  });

  it("does not apply log1p twice, and rejects other transforms", async () => {
    const transformed = createCellTable({ CD3: CD3.map(Math.log1p), CD4: toRawScale(CD4).map(Math.log1p) });
    const fromRaw = await runGating(createCellTable({ CD3, CD4: toRawScale(CD4) }), tree);
    expect((await runGating({ ...transformed, transform: "log1p" }, tree)).thresholds).toEqual(fromRaw.thresholds);
    await expect(runGating({ ...transformed, transform: "zscore" }, tree)).rejects.toThrow(/has the transform zscore/);
  });

  it("uses the parent's gate to decide whether a unimodal population is positive or negative", async () => {
    const CD45 = toRawScale(sampleMixture("CD45", [300, sampleLow], [700, sampleHigh]));
    const CD19 = toRawScale(sampleMixture("CD19", [200, sampleHigh], [800, sampleLow]));
    const blank = toRawScale(sampleMixture("blank", [1000, sampleLow]));
    const { labels, thresholds } = await runGating(
      createCellTable({ CD3, CD45, CD19, blank }),
      createNestedTree("CD3+", { Pure: "CD45+ CD19- blank-" }),
    );
    expect(labels).toEqual(expandRuns([500, "Unknown"], [500, "Pure"]));
    expect(thresholds.slice(1)).toMatchObject([
      { marker: "CD45", status: "inherited", positive: 1, fitted_on: "Unknown" },
      { marker: "CD19", status: "no positive population", positive: 0, fitted_on: "Unknown" },
      { marker: "blank", status: "no positive population", positive: 0, threshold: Number.NaN, fitted_on: "" },
    ]);
  });

  it("does not split an all-positive population at its shoulder", async () => {
    const CD45 = toRawScale(
      sampleMixture(
        "CD45",
        [500, sampleLow],
        [400, createNormalSampler(4, 0.15)],
        [100, createNormalSampler(4.5, 0.4)],
      ),
    );
    const { thresholds } = await runGating(createCellTable({ CD3, CD45 }), createNestedTree("CD3+", { Pure: "CD45+" }));
    expect(thresholds[1]).toMatchObject({ status: "inherited", positive: 1 });
  });

  it("interpolates a weak shoulder's threshold toward the parent's threshold", async () => {
    const CD3 = toRawScale(sampleMixture("CD3", [5000, sampleLow], [5000, sampleHigh]));
    const inside = sampleMixture("inside", [4000, createNormalSampler(1, 0.2)], [1000, createNormalSampler(1.4, 0.3)]);
    const PD1 = toRawScale(Float64Array.from([...sampleMixture("outside", [5000, sampleHigh]), ...inside]));
    const { thresholds } = await runGating(createCellTable({ CD3, PD1 }), {
      types: { ...createNestedTree("CD3+", { Tired: "PD1+" }).types, Other: "PD1+" },
    });
    const [, parentThreshold, interpolatedThreshold] = thresholds.map(({ threshold }) => Number(threshold));
    expect(interpolatedThreshold).toBeGreaterThan(fitGate(inside).split?.threshold ?? Number.NaN);
    expect(interpolatedThreshold).toBeLessThan(parentThreshold);
  });

  it("gates a small population by its parent's threshold", async () => {
    const rare = toRawScale(
      sampleMixture("rare", [495, sampleLow], [10, createNormalSampler(6, 0.2)], [495, sampleLow]),
    );
    const { labels, thresholds } = await runGating(
      createCellTable({ rare, CD3 }),
      createNestedTree("rare+", { Sub: "CD3+" }),
    );
    expect(labels.slice(494, 506)).toEqual(expandRuns([1, "Unknown"], [5, "T"], [5, "Sub"], [1, "Unknown"]));
    expect(thresholds[1]).toMatchObject({ cells: 10, status: "too few cells", positive: 0.5 });
  });

  it("resolves a tie to the type with the higher posterior, in either order", async () => {
    const cells = createCellTable({
      A: toRawScale(
        sampleMixture(
          "A",
          [300, createNormalSampler(1, 0.4)],
          [300, createNormalSampler(3, 0.4)],
          [1, () => 3.5],
          [1, () => 2.5],
        ),
      ),
      B: toRawScale(
        sampleMixture(
          "B",
          [300, createNormalSampler(3, 0.4)],
          [300, createNormalSampler(1, 0.4)],
          [1, () => 2.5],
          [1, () => 3.5],
        ),
      ),
    });
    for (const types of [
      { a: "A+", b: "B+" },
      { b: "B+", a: "A+" },
    ]) {
      expect((await runGating(cells, { types })).labels.slice(-2)).toEqual(["a", "b"]);
    }
  });

  it("prefers a type with a positive marker to one with none", async () => {
    const tree = { types: { Rest: "A-", Marked: "B+" }, thresholds: { A: 100, B: 1 } };
    expect((await runGating(createCellTable({ A: [0, 0], B: [0, 1.1] }), tree)).labels).toEqual(["Rest", "Marked"]);
  });

  it("uses the fixed threshold of the nearest ancestor", async () => {
    const cells = createCellTable({ A: [0, 2, 3, 9, 10] });
    const { labels, thresholds } = await runGating(cells, {
      ...createNestedTree("A+", { Bright: "A+" }),
      thresholds: { A: { T: 9, Unknown: 2 } },
    });
    expect(labels).toEqual(["Unknown", "Unknown", "T", "T", "Bright"]);
    expect(thresholds).toMatchObject([
      { status: "fixed", threshold_raw: 2 },
      { status: "fixed", threshold: Math.log1p(9) },
    ]);
  });

  it("applies a group's rule, but never assigns it or counts it as depth", async () => {
    const types = { Group: { group: true, rule: "A+", types: { Inner: "B+" } }, Outer: "C+" };
    const cells = createCellTable({ A: [9, 0, 9, 9], B: [0, 9, 9, 2], C: [0, 0, 0, 99] });
    const { labels } = await runGating(cells, { types, thresholds: { A: 1, B: 1, C: 1 } });
    expect(labels).toEqual(["Unknown", "Unknown", "Inner", "Outer"]);
  });

  it("accepts an empty table", async () => {
    const { labels, thresholds } = await runGating(createCellTable({ CD3: [], CD4: [] }), tree);
    expect([labels, thresholds.map(({ status }) => status)]).toEqual([[], ["too few cells", "too few cells"]]);
  });

  it.each([
    [{ CD4: [1], CD3e: [1] }, /marker "CD3", which .* Did you mean "CD3e"/],
    [{ CD3: [1, -Infinity], CD4: [1, 1] }, /"CD3" is missing or infinite in row 2/],
    [{ CD3: [1], CD4: [Number.NaN] }, /"CD4" is missing or infinite in row 1/],
    [{ CD3: [1, 2], CD4: [1, 2] }, /needs 20 cells, and there are 2/],
  ])("rejects %j", async (markers, message) => {
    await expect(runGating(createCellTable(markers), tree)).rejects.toThrow(message);
  });
});

it("gating-tree lists the nodes in tree order", async () => {
  const gates = parseGates({ types: { Lymphocytes: { group: true, types: { B: "CD3- CD19+" } }, Other: "CD45-" } });
  expect(tableRecords((await gatingTree.run({ gates }, { parallel: serial })).nodes)).toEqual([
    { type: "Unknown", parent: "", depth: 0, rule: "", assignable: 1 },
    { type: "Lymphocytes", parent: "Unknown", depth: 1, rule: "", assignable: 0 },
    { type: "B", parent: "Lymphocytes", depth: 2, rule: "CD3- CD19+", assignable: 1 },
    { type: "Other", parent: "Unknown", depth: 1, rule: "CD45-", assignable: 1 },
  ]);
});
