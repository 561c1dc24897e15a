import * as fc from "fast-check";
import { expect, it } from "vitest";
import { matchRows } from "../../../modules/data/join.ts";
import { createTable } from "../../support/tables.ts";

it("matches the same rows as a nested-loop join", () => {
  const key = fc.tuple(fc.constantFrom("a", "b", "01", "1"), fc.constantFrom(1, 2, 3, 4097, 2 ** 32 - 1, 2 ** 40));
  const keys = fc.uniqueArray(key, { selector: String, minLength: 1, maxLength: 20 });
  const createKeyTable = (rows: [string, number][]) =>
    createTable({ sample: rows.map(([sample]) => sample), cell: rows.map(([, cell]) => cell) });
  const property = fc.property(keys, fc.option(keys), fc.boolean(), (left, maybeRight, shouldSort) => {
    const right = maybeRight ?? left;
    // Tables that are sorted by key take a merge join.
    if (shouldSort) for (const rows of [left, right]) rows.sort((a, b) => a[0].localeCompare(b[0]) || a[1] - b[1]);
    const matched = matchRows(createKeyTable(left), createKeyTable(right));
    const pairs = left.flatMap((a, row) =>
      right.flatMap((b, other) => (String(a) === String(b) ? [[row, other]] : [])),
    );
    expect(Array.from(matched.left, (row, pair) => [row, matched.right[pair]])).toEqual(pairs);
  });
  fc.assert(property, { seed: 1, numRuns: 300 });
});

it("uses only the keys that both tables have", () => {
  const { right } = matchRows(createTable({ sample: ["a", "a"], cell: [1, 2] }), createTable({ cell: [2, 1] }));
  expect([...right]).toEqual([1, 0]);
  expect(() => matchRows(createTable({ cell: [1] }), createTable({ CD3: [1] }))).toThrow(/no key column in common/);
});

it.each([
  [
    [1, 2, 2],
    [1, 2, 2],
  ],
  [[2, 1, 2], [1]],
  [[1], [2, 2]],
  [[2], [2, 2]],
])("rejects duplicate keys in %j and %j", (left, right) => {
  expect(() => matchRows(createTable({ cell: left }), createTable({ cell: right }))).toThrow(
    /more than one row for cell 2/,
  );
});

it("rejects cells of another segmentation, but accepts a subset of the same samples", () => {
  const createTableWithOrigins = (...origins: string[]) => createTable({ cell: [1] }, { origins });
  expect(() => matchRows(createTableWithOrigins("a", "b"), createTableWithOrigins("b", "c"))).toThrow(/match-masks/);
  expect(matchRows(createTableWithOrigins("a", "b"), createTableWithOrigins("b")).left).toHaveLength(1);
  expect(matchRows(createTableWithOrigins("a"), createTable({ cell: [1] })).left).toHaveLength(1);
});
