import { expect, test } from "vitest";
import { parseGates } from "../../modules/io/gates/parse-gates.ts";
import { createIntensityScale } from "../../viewer/page/distribution.ts";
import { checkConditions, listGates, resolveThreshold, setThreshold } from "../../viewer/page/gate-thresholds.ts";

const { nodes } = parseGates({ types: { T: { rule: "CD3+", types: { Killer: "CD8+|CD56+" } }, NK: "CD3- CD8+" } });
const gating = {
  nodes,
  gates: [
    { parent: "Unknown", marker: "CD3", threshold: 2, status: "fitted" },
    { parent: "T", marker: "CD8", threshold: 10, status: "fitted" },
    { parent: "T", marker: "CD56", threshold: null, status: "not set" },
  ],
  ...{ settings: [], manualSettings: [], types: [] },
  gains: [{ sample: "a", marker: "CD8", gain: 3 }],
};
const gate = { marker: "CD8", parent: 1 };

test("the gates of a tree are its distinct pairs of population and marker", () => {
  expect(listGates(nodes).map(({ parent, marker }) => `${parent} ${marker}`)).toEqual([
    "0 CD3",
    "0 CD8",
    "1 CD8",
    "1 CD56",
  ]);
});

test("a sample's threshold precedes the shared one, which precedes the fit times the sample's gain", () => {
  const resolveAll = (settings, result = gating) =>
    ["a", "b"].map((sample) => resolveThreshold(result, settings, gate, sample).value);
  expect(resolveAll([])).toEqual([30, 10]);
  const own = setThreshold([], nodes, gate, "b", 5);
  expect(resolveAll(own)).toEqual([30, 5]);
  const both = setThreshold(own, nodes, gate, undefined, 7);
  expect(resolveAll(both)).toEqual([7, 5]);
  expect(resolveAll(setThreshold(both, nodes, gate, "b", undefined))).toEqual([7, 7]);
  expect(resolveAll(both, { ...gating, manualSettings: [{ marker: "CD8", value: 1 }] })).toEqual([1, 1]);
});

test("a marker that the file sets by population is edited by population", () => {
  const settings = setThreshold(
    [
      { marker: "CD8", value: 1 },
      { marker: "CD8", parent: "T", value: 2 },
    ],
    nodes,
    gate,
    undefined,
    3,
  );
  expect([0, 1].map((parent) => resolveThreshold(gating, settings, { marker: "CD8", parent }).value)).toEqual([1, 3]);
});

test("a cell's conditions include those of its ancestors, and one alternative satisfies a clause", () => {
  const checks = checkConditions(gating, 2, "b", (marker) => ({ CD3: 2, CD8: 11, CD56: 0 })[marker]);
  expect(checks.map(({ marker, isSatisfied }) => [marker, isSatisfied])).toEqual([
    ["CD3", false],
    ["CD8", true],
    ["CD56", true],
  ]);
});

test("the axis is logarithmic for intensities that span decades, and linear for standardized values", () => {
  const values = Array.from({ length: 1001 }, (_, index) => index / 1000);
  expect(createIntensityScale(values.map((value) => 1000 ** value)).toFraction(100)).toBeGreaterThan(0.4);
  expect(createIntensityScale(values.map((value) => 4 * value - 2)).toFraction(0)).toBeCloseTo(0.5);
  expect(createIntensityScale([5, 5, Number.NaN]).toFraction(5)).toBe(0);
});
