import * as fc from "fast-check";
import { expect, test } from "vitest";
import { serial } from "../../../engine/module/index.ts";
import compareClusterings from "../../../modules/compare/compare-clusterings.module.ts";
import { computeAdjustedRandIndex } from "../../../modules/compare/rand-index.ts";
import { numberColumn, type Table, tableRecords, textColumn } from "../../../modules/data/table.ts";

const createClustering = (labels: ArrayLike<number>) => {
  const codes = Uint32Array.from(labels);
  return { codes, count: codes.reduce((maxCode, code) => Math.max(maxCode, code), 0) + 1 };
};
const computeAri = (first: ArrayLike<number>, second: ArrayLike<number>) =>
  computeAdjustedRandIndex(createClustering(first), createClustering(second));

function createLabelTable(
  labels: string | number[],
  cells = Array.from({ length: labels.length }, (_, row) => row + 1),
): Table {
  const column =
    typeof labels === "string"
      ? textColumn(
          "label",
          [...labels].map((label) => label.trim()),
        )
      : numberColumn("label", labels);
  return { rows: cells.length, columns: [numberColumn("cell", cells, "key"), column] };
}

async function runComparison(reference: Table[], labels: Table[]) {
  const toParts = (tables: Table[]) => tables.map((table) => ({ at: [], load: async () => table }));
  const { scores, counts } = await compareClusterings.run(
    { reference: toParts(reference), labels: toParts(labels) },
    { parallel: serial },
  );
  return { scores: tableRecords(scores), counts: tableRecords(counts) };
}

test.each([
  [[0, 0, 1, 1], [0, 0, 1, 2], 0.5714285714285714],
  [[0, 0, 1, 1], [0, 1, 0, 1], -0.5],
  [[0, 0, 0, 1, 1, 2, 2, 2, 2, 3], [1, 1, 0, 0, 0, 2, 2, 3, 2, 3], 0.4461538461538462],
  [[0, 0, 0], [1, 1, 1], 1],
  [[0, 1, 2], [2, 0, 1], 1],
  [[0, 0, 0], [0, 1, 2], 0],
  [[0], [0], 1],
])("the adjusted Rand index of %j and %j matches scikit-learn", (first, second, expected) => {
  expect(computeAri(first, second)).toBeCloseTo(expected, 14);
});

test("the index matches scikit-learn for millions of cells and for 100,000 labels", () => {
  const cells = new Uint32Array(3_000_000).map((_, cell) => cell);
  const [first, second] = [cells.map((cell) => cell % 3), cells.map((cell) => (cell % 6) / 2 + Number(cell % 7 === 0))];
  expect(computeAri(first, second)).toBeCloseTo(0.17187418326817835, 14);
  const subset = cells.subarray(0, 300_000);
  expect(
    computeAri(
      subset.map((cell) => cell / 3),
      subset.map((cell) => cell / 4),
    ),
  ).toBeCloseTo(0.5333295999576884, 14);
});

test("the index is symmetric and invariant under relabeling", () => {
  fc.assert(
    fc.property(fc.array(fc.tuple(fc.nat(4), fc.nat(4)), { minLength: 1 }), (pairs) => {
      const [first, second] = [0, 1].map((side) => pairs.map((pair) => pair[side]));
      const remapLabels = (labels: number[]) => labels.map((label) => 5000 - 1000 * label);
      expect(computeAri(remapLabels(second), remapLabels(first))).toBe(computeAri(first, second));
    }),
    { seed: 1 },
  );
});

test("returns the maximum index over all pairs, and the median cluster count of each input", async () => {
  const references = [createLabelTable("abab"), createLabelTable("aabb"), createLabelTable("abcd")];
  expect(await runComparison(references, [createLabelTable([7, 7, -1, 0.5]), createLabelTable([1, 2, 2, 1])])).toEqual({
    scores: [{ ari: 4 / 7 }],
    counts: [{ reference_found: 2, found: 2.5 }],
  });
});

test("joins each table by key, on the cells in common", async () => {
  const others = [createLabelTable("xyxy", [1, 2, 3, 4]), createLabelTable("xyxyx", [1, 3, 2, 4, 9])];
  expect((await runComparison([createLabelTable("aabbb")], others)).scores).toEqual([{ ari: 1 }]);
});

test.each([
  [[createLabelTable("ab", [8, 9])], "no cell in common"],
  [[createLabelTable([1, Number.NaN])], "Row 2 of the table has no label"],
  [[createLabelTable("a ")], "Row 2 of the table has no label"],
  [[{ rows: 1, columns: [numberColumn("cell", [1], "key"), numberColumn("labels", [1])] }], 'Did you mean "labels"?'],
  [[], '"labels" is an empty list'],
])("rejects invalid label tables (%#)", async (labels, message) => {
  await expect(runComparison([createLabelTable("ab")], labels)).rejects.toThrow(message);
});
