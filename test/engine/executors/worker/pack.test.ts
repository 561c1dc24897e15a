import * as fc from "fast-check";
import { expect, test } from "vitest";
import { digestValue } from "../../../../cache/digest.ts";
import { packValue, unpackValue } from "../../../../engine/executors/worker/pack.ts";

const packAndUnpack = (value) => unpackValue(new Uint8Array(Buffer.concat(packValue(value))).buffer);

test("any plain data round-trips", () => {
  const leaf = fc.oneof(
    fc.double(),
    fc.string({ unit: "binary" }),
    fc.boolean(),
    fc.constant(null),
    fc.uint8Array(),
    fc.int16Array(),
    fc.float64Array(),
  );
  const { value } = fc.letrec((tie) => ({
    value: fc.oneof(
      { maxDepth: 3 },
      leaf,
      fc.array(tie("value")),
      fc.dictionary(fc.string(), tie("value"), { noNullPrototype: true }),
    ),
  }));
  fc.assert(
    fc.property(value, (data) => void expect(packAndUnpack(data)).toEqual(data)),
    { seed: 1 },
  );
});

test("long integer arrays round-trip, with or without an edge-case value", () => {
  const edgeValue = fc.constantFrom(-0, -1, 0.5, Number.NaN, 2 ** 30 - 1, 2 ** 30, 2 ** 32, undefined);
  const draws = fc.array(fc.noBias(fc.nat()), { minLength: 256, maxLength: 800, size: "max" });
  fc.assert(
    fc.property(draws, fc.nat(30), fc.boolean(), edgeValue, fc.nat(), (draws, bits, isIncreasing, edgeValue, index) => {
      let sum = 0;
      const values = draws.map((draw) => (sum = (isIncreasing ? sum : 0) + (draw % 2 ** bits)));
      if (edgeValue !== undefined) values[index % values.length] = edgeValue;
      const data = [new Float64Array(values), new Uint32Array(values)];
      expect(packAndUnpack(data)).toEqual(data);
    }),
    { seed: 1, numRuns: 200 },
  );
});

test("a cell's sample, ID and label pack into less than one byte", () => {
  const createColumn = (getValue: (row: number) => number) =>
    Float64Array.from({ length: 10_000 }, (_, row) => getValue(row));
  const columns = [
    new Uint32Array(10_000),
    createColumn((row) => Math.floor(1.2 * row)),
    createColumn((row) => (row * row) % 29),
  ];
  expect(Buffer.concat(packValue(columns)).length).toBeLessThan(10_000);
});

test("a view stores only its own bytes, regardless of its byte offset", () => {
  const view = new Float32Array(new SharedArrayBuffer(64), 12, 2).fill(1.5);
  expect(Buffer.concat(packValue({ view }))).toEqual(Buffer.concat(packValue({ view: Float32Array.of(1.5, 1.5) })));
});

test("the stored format is fixed", () => {
  expect(Buffer.concat(packValue({ a: [Uint8Array.of(7)] })).toString("latin1")).toBe(
    '\x24\0\0\0{"a":["array",[["Uint8Array",0,1]]]}\x07\0\0\0\0\0\0\0',
  );
});

test("a value that is not plain data throws instead of being stored as an empty object", () => {
  for (const value of [new Set([1]), new Date(), () => 1])
    expect(() => packValue({ value })).toThrow("Only plain data");
});

test("values with ambiguous JSON encodings have different digests", () => {
  const values = [null, Number.NaN, Number.POSITIVE_INFINITY, "Infinity", 0, -0, "0", "-0", [1], { 0: 1 }];
  expect(new Set(values.map((value) => digestValue("test", value))).size).toBe(values.length);
});
