import { expect, test } from "vitest";
import { apply } from "../../../../engine/run/apply.ts";
import { numberColumn, tableFromRecords, tableRecords, takeRows, textColumn } from "../../../../modules/data/table.ts";
import { parseGates } from "../../../../modules/io/gates/parse-gates.ts";
import { parseClaims } from "../../../../modules/io/parse-claims.ts";
import { Random } from "../../../../modules/numerics/random.ts";
import {
  computeExposureScore,
  computeRequiredLeak,
  selectUnexposedCells,
} from "../../../../modules/robustness/claims/bright-neighbors.ts";
import testClaims from "../../../../modules/robustness/claims/test-claims.module.ts";
import { createSampleSheet } from "../../../support/cohort.ts";

/** Returns the field of a chain of cells, in which each cell touches the next. */
function createChain(values: number[]) {
  const endpoints = Uint32Array.from(values.slice(1).flatMap((_, index) => [index, index + 1]));
  return {
    intensities: Float64Array.from(values),
    logIntensities: Float64Array.from(values),
    sampleIndices: new Uint32Array(values.length),
    sampleCount: 1,
    endpoints,
    borderLengths: new Float64Array(values.length - 1).fill(1),
  };
}

test("exposure passes through one bright member, and members alone are no source", () => {
  const field = createChain([9, 5, 5, 1, 1, 5, 1, 0]);
  const members = Uint8Array.of(0, 1, 1, 1, 1, 1, 1, 0);
  const unexposed = selectUnexposedCells(field, members, 0);
  expect([...unexposed].slice(1)).toEqual([0, 0, 1, 1, 1, 1, 1]);
  // The exposed members are 5 and 5, and the others 1, 1, 5 and 1, with a pooled variance of 4.8.
  expect(computeExposureScore(field, members, unexposed)).toBeCloseTo(3 / Math.sqrt(4.8 * (1 / 2 + 1 / 4)));
  // The members at the two ends have 5 and 1, their outer neighbors have 9 and 0, and the background is 0.35.
  expect(computeRequiredLeak(field, members)).toBeCloseTo((6 - 0.7) / (9 - 0.7));
});

const SIZE = 24;
const MARKERS = ["CD3", "CD8", "CD20", "CD68", "PD1"];
const LEAK = 0.4;
const sheet = createSampleSheet(8, 1);

/**
 * Simulates grids in which 40% of each cell's signal is that of its four neighbors. B cells fill a stripe, which is
 * wider in the treated group, and T cells are most common in it. PD1 is truly higher in T cells that touch a B cell.
 */
function simulateCells() {
  const random = new Random(3);
  const records = sheet.flatMap(({ sample, group }) => {
    const types = Array.from({ length: SIZE * SIZE }, (_, cell) => {
      const [draw, isInStripe] = [random.uniform(), cell % SIZE < (group === "treated" ? 12 : 5)];
      return isInStripe ? (draw < 0.8 ? "B" : "T") : draw < 0.15 ? "T" : draw < 0.5 ? "M" : "other";
    });
    const listNeighbors = (cell: number) =>
      [cell - SIZE, cell + SIZE, cell % SIZE ? cell - 1 : -1, (cell + 1) % SIZE ? cell + 1 : -1].filter(
        (index) => types[index],
      );
    const levels = types.map((type, cell) => {
      const isInduced = type === "T" && listNeighbors(cell).some((index) => types[index] === "B");
      const flags = [type === "T", type === "T" && cell % 2 === 0, type === "B", type === "M", isInduced];
      return flags.map((isPositive) => (isPositive ? 50 : 1) * Math.exp(0.15 * random.normal()));
    });
    return types.map((label, cell) => {
      const neighbors = listNeighbors(cell);
      const measure = (marker: number) =>
        (1 - LEAK) * levels[cell][marker] +
        (LEAK * neighbors.reduce((sum, index) => sum + levels[index][marker], 0)) / neighbors.length;
      return { sample, cell, label, values: MARKERS.map((_, marker) => measure(marker)) };
    });
  });
  const createColumn = (name: string, getValue: (record: (typeof records)[number]) => number, role) =>
    numberColumn(name, records.map(getValue), role);
  const keys = [
    textColumn(
      "sample",
      records.map(({ sample }) => sample),
      "key",
    ),
    createColumn("cell", ({ cell }) => cell + 1, "key"),
  ];
  const columns = [
    createColumn("centroid_x", ({ cell }) => cell % SIZE, "geometry"),
    createColumn("centroid_y", ({ cell }) => Math.floor(cell / SIZE), "geometry"),
    ...MARKERS.map((name, marker) => createColumn(name, ({ values }) => values[marker], "marker")),
  ];
  return {
    cells: { rows: records.length, columns: [...keys, ...columns] },
    labels: {
      rows: records.length,
      columns: [
        ...keys,
        textColumn(
          "label",
          records.map(({ label }) => label),
        ),
      ],
    },
  };
}

const { cells, labels } = simulateCells();
const gates = parseGates({
  types: { T: "CD3+", B: "CD20+ CD3-", M: "CD68+ CD8-" },
  thresholds: { CD3: 22, CD8: 22, CD20: 12, CD68: 22 },
});

async function assessClaims(claims: object, cellTable = cells) {
  const inputs = { cells: cellTable, labels, gates, samples: tableFromRecords(sheet) };
  const { results } = await apply(testClaims, { claims: parseClaims({ claims }), ...inputs, permutations: 0 });
  return tableRecords(results);
}

const ARTIFACTS = {
  "between types": { marker: "CD20", higher_in: "T", than: "M" },
  "between types, reversed": { marker: "CD20", lower_in: "M", than: "T" },
  "between groups of different composition": { marker: "CD20", of: "T", higher_in: "treated" },
  "a marker's cutoff": { patient: "p0", marker: "CD20", of: "T", above: 4 },
  "a double-positive share": { share: "CD3+ CD20+", higher_in: "treated" },
  "a positive share of a type": { patient: "p0", share: "CD20+", of: "T", above: "10%" },
  "contact with the source": { contact: ["CD3+ CD20+", "B"] },
};

test("each kind of claim that spillover fakes is significant, and is detected from centroids", async () => {
  const results = await assessClaims(ARTIFACTS);
  expect(results).toMatchObject(
    Object.keys(ARTIFACTS).map((claim) => ({ claim, significant: 1, spillover: "present" })),
  );
  expect(Math.abs(Number(results[0].without_spillover))).toBeLessThan(0.1 * Number(results[0].estimate));
});

test("true effects are not flagged, including a marker that a neighboring type induces", async () => {
  const claims = {
    lineage: { marker: "CD20", higher_in: "B", than: "T" },
    "lineage, against all": { marker: "CD3", higher_in: "T" },
    induced: { marker: "PD1", higher_in: "T", than: "M" },
    "induced, between groups": { marker: "PD1", of: "T", higher_in: "treated" },
    share: { share: "B", higher_in: "treated" },
    "true double positives": { patient: "p0", share: "CD3+ CD8+", above: "2%" },
    "a bound that false positives only strain": { patient: "p0", share: "CD3+ CD20+", below: "40%" },
    contact: { contact: ["B", "B"] },
  };
  expect(await assessClaims(claims)).toMatchObject(
    Object.keys(claims).map((claim) => ({ claim, significant: 1, spillover: "absent" })),
  );
});

test("the outcome does not depend on the order of rows", async () => {
  const reversed = takeRows(
    cells,
    Array.from({ length: cells.rows }, (_, row) => cells.rows - 1 - row),
  );
  const expected = (await assessClaims(ARTIFACTS)).map(({ spillover, without_spillover }) => ({
    spillover,
    without_spillover: Number.isNaN(without_spillover)
      ? without_spillover
      : expect.closeTo(Number(without_spillover), 8),
  }));
  expect(await assessClaims(ARTIFACTS, reversed)).toMatchObject(expected);
});
