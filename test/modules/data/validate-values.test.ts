import { expect, test } from "vitest";
import { parseStrength } from "../../../modules/data/strength.ts";
import {
  gates,
  image,
  imageFromPlanes,
  mask,
  maskFromLabels,
  neighbors,
  numberColumn,
  panel,
  strength,
  table,
  textColumn,
} from "../../../sdk.ts";

const TYPES = { table, mask, image, neighbors, panel, gates, strength };
const [cell, label] = [numberColumn("cell", [1, 2], "key"), textColumn("label", ["a", "b"])];
const header = { width: 2, height: 1, channels: ["DNA"] };
const root = { name: "Unknown", parent: -1, depth: 0, conditions: [], assignable: true };
const VALID_VALUES = {
  table: { rows: 2, columns: [cell, label] },
  mask: maskFromLabels([7, 3, 0, 3], 2),
  image: imageFromPlanes(header, [Uint8Array.of(1, 2)]),
  neighbors: {
    cells: { rows: 2, columns: [cell] },
    k: 1,
    indices: Int32Array.of(1, 0),
    distances: Float32Array.of(1, 1),
  },
  panel: { rows: [{ channel: "1", name: "DNA", role: "nuclear" }] },
  gates: { nodes: [root], thresholds: [] },
  strength: parseStrength(1),
};

test.each(Object.keys(VALID_VALUES))("the %s type accepts its value, and rejects a number", (type) => {
  expect(() => TYPES[type].validate(VALID_VALUES[type])).not.toThrow();
  expect(() => TYPES[type].validate(5)).toThrow(/must be an object with the fields .*, but is 5\./);
});

test.each([
  ["table", { columns: [cell, numberColumn("CD3", [1])] }, 'Column "CD3" has length 1, but "rows" is 2.'],
  ["table", { columns: [{ ...cell, values: [1, 2] }] }, "Create it with numberColumn or textColumn."],
  ["table", { columns: [{ ...cell, role: "id" }] }, 'column "cell".role must be one of key,'],
  [
    "table",
    { columns: [{ ...label, levels: ["a"] }] },
    'column "label".codes[1] must be a non-negative index less than 1',
  ],
  ["table", { columns: [textColumn("label", [1, 2] as never)] }, "levels[0] must be a string, but is 1."],
  ["table", { columns: [cell, cell] }, '"cell" occurs more than once'],
  ["mask", { height: 3 }, "The length of firstRun must be 4, but is 3."],
  ["mask", { width: 1 }, "Run 1 in row 0 has the columns [1, 2)."],
  ["mask", { runEnd: Uint32Array.of(2, 2, 2) }, "Run 1 in row 0"],
  ["mask", { labels: Uint32Array.of(7, 3) }, "labels[1] must be greater than 7, but is 3."],
  ["mask", { labels: Uint32Array.of(3, 7, 9) }, "Label 9 has no runs."],
  ["mask", { labels: Uint32Array.of(3) }, "runCell[0] must be"],
  ["image", { channels: ["DNA", "DNA"] }, '"DNA" occurs more than once'],
  ["image", { read: () => Uint8Array.of(1) }, 'The length of a row of channel "DNA" must be 2, but is 1.'],
  ["neighbors", { indices: Int32Array.of(1, -1) }, "indices[1] must be"],
  ["panel", { rows: [{ channel: "1", name: "DNA", role: "dna" }] }, "rows[0].role must be one of"],
  ["gates", { nodes: [root, { ...root, parent: 1 }] }, "nodes[1].parent must be the index of an earlier node"],
])("an inconsistent %s is rejected (%#)", (type, fields, message) => {
  expect(() => TYPES[type].validate({ ...VALID_VALUES[type], ...fields })).toThrow(message);
});

test("the SDK's constructors reject arguments that they would truncate or pad", () => {
  expect(() => imageFromPlanes(header, [Uint8Array.of(1)])).toThrow("The length of planes[0] must be 2, but is 1.");
  expect(() => imageFromPlanes(header, [])).toThrow("The number of planes must be 1, but is 0.");
  expect(() => maskFromLabels([1, 1, 1], 2)).toThrow("must be a multiple of the width 2, but is 3.");
  expect(() => maskFromLabels([1, -1], 2)).toThrow("labels[1] must be an unsigned 32-bit integer, but is -1.");
});
