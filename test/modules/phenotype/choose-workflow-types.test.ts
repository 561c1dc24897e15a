import * as fc from "fast-check";
import { expect, it } from "vitest";
import { parseGates } from "../../../modules/io/gates/parse-gates.ts";
import { chooseWorkflowTypes } from "../../../modules/phenotype/choose-workflow-types.ts";

const MARKERS = ["a", "b", "c"];

function chooseLabels(types: object, cells: number[][], sampleCodes = new Uint32Array(cells.length)): string[] {
  const { nodes } = parseGates({ types });
  const columns = new Map(MARKERS.map((marker, index) => [marker, Float64Array.from(cells, (cell) => cell[index])]));
  const { codes } = chooseWorkflowTypes(nodes, { columns, sampleCodes, getThreshold: () => 0.5 });
  return Array.from(codes, (code) => nodes[code].name);
}

/** Labels `cell` in a sample that spans 0 to 1, so that its values equal its scaled values. */
const chooseLabel = (types: object, cell: number[]) => chooseLabels(types, [cell, [0, 0, 0], [1, 1, 1]])[0];

const NESTED_TYPES = { A: { rule: { pos: "a" } }, B: { rule: { pos: "b" }, types: { C: { rule: { pos: "c" } } } } };

it("chooses the best sibling before descending, and the first of tied siblings", () => {
  expect(chooseLabel(NESTED_TYPES, [0.9, 0.6, 1])).toBe("A");
  expect(chooseLabel(NESTED_TYPES, [0.6, 0.9, 0.6])).toBe("C");
  expect(chooseLabel(NESTED_TYPES, [0.7, 0.7, 0])).toBe("A");
  expect(chooseLabel(NESTED_TYPES, [0.5, 0.4, 1])).toBe("Unknown");
});

it.each([
  [{ pos: ["a", "b"] }, [0.6, 0.8], 0.7],
  [{ neg: ["a", "b"] }, [0.1, 0.3], 0.8],
  [{ anypos: ["a", "b"] }, [0.1, 0.8], 0.8],
  [{ anyneg: ["a", "b"] }, [0.3, 0.9], 0.7],
  [{ allpos: ["a", "b"] }, [0.6, 0.8], 0.81],
  [{ allneg: ["a", "b"] }, [0.1, 0.4], 0.91],
  [{ pos: "a", neg: "b" }, [0.4, 0.1], 0.65],
  [{ allpos: "a", neg: "b" }, [0.4, 0], 0.505],
  [{ allpos: "a", allneg: "b" }, [0.6, 0], 0.61],
])("scores %j of %j as %d", (rule, values, expectedScore) => {
  const types = { X: { rule }, Reference: { rule: { pos: "c" } } };
  expect(chooseLabel(types, [...values, expectedScore - 0.001])).toBe("X");
  expect(chooseLabel(types, [...values, expectedScore + 0.001])).toBe("Reference");
});

it("requires allneg in a rule with other keywords", () => {
  expect(chooseLabel({ X: { rule: { allpos: "a", allneg: "b" } } }, [1, 0.6, 0])).toBe("Unknown");
});

it("keeps the parent's type for a cell that scimap labels as likely", () => {
  const types = { X: { rule: { pos: ["a", "b"] } }, rest: { rest: true, types: { Y: { rule: { pos: "c" } } } } };
  expect(chooseLabel(types, [1, 0.4, 1])).toBe("Unknown");
  expect(chooseLabel(types, [0.55, 0.4, 1])).toBe("Y");
});

it("labels each sample independently of other samples and of row order", () => {
  const value = fc.integer({ min: -20, max: 40 }).map((count) => count / 20);
  const sample = fc.array(fc.tuple(value, value, value), { minLength: 1 });
  fc.assert(
    fc.property(sample, sample, (first, second) => {
      const sampleCodes = Uint32Array.from([...first.map(() => 1), ...second.map(() => 0)]);
      expect(chooseLabels(NESTED_TYPES, [...first, ...second], sampleCodes)).toEqual([
        ...chooseLabels(NESTED_TYPES, first),
        ...chooseLabels(NESTED_TYPES, second.toReversed()).reverse(),
      ]);
    }),
    { seed: 1 },
  );
});
