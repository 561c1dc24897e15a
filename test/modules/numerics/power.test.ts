import { readFileSync } from "node:fs";
import { relative } from "node:path";
import * as fc from "fast-check";
import { expect, test } from "vitest";
import { listFilesBySuffix, REPOSITORY_ROOT } from "../../../build/sources.ts";
import { computePower } from "../../../modules/numerics/power.ts";

test("small cases are exact", () => {
  const cases = [
    computePower(0, 0),
    computePower(0, 2.5),
    computePower(-2, 3),
    computePower(10, 22),
    computePower(10, -1),
    computePower(0.5, 10),
  ];
  expect(cases).toEqual([1, 0, -8, 1e22, 0.1, 1 / 1024]);
});

test("computePower agrees with Math.pow to twelve digits", () => {
  const exponents = fc.oneof(fc.integer({ min: -40, max: 40 }), fc.double({ min: -9, max: 9, noNaN: true }));
  fc.assert(
    fc.property(fc.double({ min: 1e-3, max: 1e3, noNaN: true }), exponents, (base, exponent) => {
      expect(computePower(base, exponent) / base ** exponent).toBeCloseTo(1, 12);
    }),
    { seed: 1 },
  );
});

test("modules use ** only where it is exact: for squares, powers of two and BigInts", () => {
  const inexact = /(?<!\b2|\dn) \*\* (?!2\b(?!\.))|Math\.pow/;
  const sources = listFilesBySuffix("modules", ".ts").filter((file) => !/\.(as|wasm)\.ts$/.test(file));
  const violatingFiles = sources.filter((file) => inexact.test(readFileSync(file, "utf8")));
  expect(violatingFiles.map((file) => relative(REPOSITORY_ROOT, file))).toEqual([]);
});
