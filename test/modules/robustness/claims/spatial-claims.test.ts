import * as fc from "fast-check";
import { expect, test } from "vitest";
import { apply } from "../../../../engine/run/apply.ts";
import { type Table, tableFromRecords, tableRecords, takeRows } from "../../../../modules/data/table.ts";
import { parseClaims } from "../../../../modules/io/parse-claims.ts";
import { Random } from "../../../../modules/numerics/random.ts";
import { Cohort } from "../../../../modules/robustness/claims/cohort.ts";
import { measureEnrichment, testEnrichment } from "../../../../modules/robustness/claims/contact-enrichment.ts";
import findNeighborhoods from "../../../../modules/robustness/claims/find-neighborhoods.module.ts";
import { computePValue } from "../../../../modules/robustness/claims/inference.ts";
import { testClaims } from "../../../../modules/robustness/claims/test-claims.ts";
import { createCellTables, evaluateClaimsByName, simulateSpatialCohort } from "../../../support/spatial-cohort.ts";

/** Returns cells that are 10 px apart on a line, with one string per sample and one letter per label. */
const createChains = (chains: readonly string[]) =>
  createCellTables(
    chains.flatMap((chain, index) =>
      Array.from(chain, (label, cell) => ({ sample: `s${index}`, label, x: 10 * cell, y: 0 })),
    ),
  );
const createSheet = (groups: string, fields = {}) =>
  tableFromRecords(Array.from(groups, (group, index) => ({ sample: `s${index}`, group, ...fields })));
const OPTIONS = { alpha: 0.05, correction: "none", permutations: 20_000, spillover: false } as const;

test("the centroid graph has exactly the pairs of one sample within the radius", () => {
  const cell = fc.record({
    sample: fc.constantFrom("a", "b"),
    x: fc.integer({ min: -9, max: 9 }),
    y: fc.integer({ min: -9, max: 9 }),
  });
  fc.assert(
    fc.property(
      fc.array(cell, { minLength: 1, maxLength: 60, size: "max" }),
      fc.integer({ min: 1, max: 6 }),
      (cells, value) => {
        const tables = createCellTables(cells.map((record) => ({ ...record, label: "T" })));
        const { endpoints } = new Cohort(tables, { radius: { value } }).requireGraph();
        const pairs = Array.from({ length: endpoints.length / 2 }, (_, pair) =>
          endpoints
            .slice(2 * pair, 2 * pair + 2)
            .sort()
            .join(),
        );
        const expected = cells.flatMap((a, i) =>
          cells.flatMap((b, j) =>
            i < j && a.sample === b.sample && (a.x - b.x) ** 2 + (a.y - b.y) ** 2 <= value ** 2 ? `${i},${j}` : [],
          ),
        );
        expect(pairs.sort()).toEqual(expected.sort());
      },
    ),
    { seed: 1, numRuns: 50 },
  );
});

test("lengths are converted only with a pixel size, and the default radius reaches the sixth neighbor", () => {
  const tables = createChains(["TB".repeat(150)]);
  const claims = {
    contact: { contact: ["T", "B"] },
    distance: { patient: "s0", distance: "T", to: "B", below: "11 px" },
  };
  const run = (settings, fields = {}) =>
    evaluateClaimsByName(parseClaims({ claims, ...settings }), { ...tables, samples: createSheet("a", fields) });
  expect(run({}).contact.neighbors).toMatch(/^centroids within 30 px/);
  expect(run({}).distance).toMatchObject({ estimate: 10, scale: "px", holds: 1 });
  const scaled = run({ radius: "5 um" }, { pixel_size: 0.5 });
  expect(scaled.contact.finding).toContain("299 against 150");
  expect(scaled.distance).toMatchObject({ estimate: 5, boundary: 5.5, scale: "µm" });
  expect(() => run({ radius: "5 um" })).toThrow("5 µm cannot be compared with centroids in px");
  expect(() => run({ radius: 5000 })).toThrow("over 200 neighbors each");
});

test("distances are to the nearest other cell, and unions name sets of labels", () => {
  const chains = ["TXMMMB", "TXMMB", "TXMB", "TMMMMXMMMMB", "TMMXMMB", "TMMMXMMMB"].map((chain) =>
    `${chain}${"M".repeat(20)}`.repeat(5),
  );
  const types = { Lymphocyte: ["T", "B"], Other: { except: ["Lymphocyte", "M"] } };
  const claims = {
    groups: { distance: "T", to: "Other", lower_in: "a" },
    types: { distance: "T", to: "X", closer_than: "B", in: "a" },
    self: { patient: "s2", distance: "Lymphocyte", to: "Lymphocyte", above: "1" },
  };
  const results = evaluateClaimsByName(parseClaims({ types, claims }), {
    ...createChains(chains),
    samples: createSheet("aaabbb"),
  });
  expect(results.groups).toMatchObject({ estimate: 10 - 40, holds: 1 });
  expect(results.types).toMatchObject({ estimate: expect.closeTo(-Math.log2(4 * 3 * 2) / 3, 10), holds: 1 });
  expect(results.self.estimate).toBe(30);
});

test("per-image p-values match an enumeration of all permutations, for types that overlap", () => {
  const chain = "ABCMBMA";
  const listOrders = (text: string): string[] =>
    text.length < 2
      ? [text]
      : [...text].flatMap((letter, index) =>
          listOrders(text.slice(0, index) + text.slice(index + 1)).map((rest) => letter + rest),
        );
  const countContacts = (order: string) => order.match(/(?=[AC][BC]|[BC][AC])/g)?.length ?? 0;
  const counts = listOrders(chain).map(countContacts);
  const claims = parseClaims({
    radius: 10,
    types: { P: ["A", "C"], Q: ["B", "C"] },
    claims: { it: { contact: ["P", "Q"] } },
  });
  expect(tableRecords(testClaims(claims, { ...createChains([chain]), ...OPTIONS }).images)).toMatchObject([
    {
      observed: 2,
      p_more: expect.closeTo(counts.filter((count) => count >= 2).length / counts.length, 1.7),
      p_fewer: expect.closeTo(counts.filter((count) => count <= 2).length / counts.length, 1.7),
      method: "permutations",
    },
  ]);
});

test("follicles are significant although their sizes limit the ratio, and two units have almost no such cells", () => {
  // Each entry is a unit's observed contacts, its expected contacts, and the type's share of its cells.
  const units = [
    [2000, 900, 0.4],
    [5000, 4000, 0.65],
    [6000, 4400, 0.65],
    [50, 6, 0.06],
    [0, 0.02, 0.003],
    [1, 0.01, 0.003],
  ].map(([observed, expected, share]) => ({ observed, expected, dispersion: 1, maxLog2Ratio: -Math.log2(share) }));
  const result = testEnrichment(
    units.map((unit) => measureEnrichment(unit, 0)),
    units.map(({ maxLog2Ratio }) => maxLog2Ratio),
  );
  expect(result.plainP).toBeGreaterThan(0.05);
  expect(computePValue(result)).toBeLessThan(0.007);
  expect(result.weights[4] + result.weights[5]).toBeLessThan(0.02);
});

test("rare types that never touch are no evidence of avoidance", () => {
  const chains = [90, 100, 110, 120].map((length) => "RMMRMMR".padEnd(length, "M"));
  const { it } = evaluateClaimsByName(
    parseClaims({ radius: 10, claims: { it: { avoid: ["R", "R"] } } }),
    createChains(chains),
  );
  expect(it.p_plain).toBeLessThan(0.01);
  expect(it.p).toBeGreaterThan(0.5);
});

test("a neighborhood is named by its types, and keeps its center on another segmentation", async () => {
  const createTissue = (follicleSizes: readonly number[]) =>
    createChains(
      follicleSizes.map((size, index) => `${"B".repeat(size)}${"TM".repeat(30)}${index ? "" : "R"}`.padEnd(200, "X")),
    );
  const claims = parseClaims({
    neighbourhoods: { count: 3, neighbours: 5 },
    claims: {
      follicle: { neighbourhood: "B", higher_in: "a" },
      mixed: { patient: "s1", neighborhood: ["T", "M"], above: "25%" },
      rare: { neighborhood: "R", higher_in: "a" },
    },
  });
  const inputs = { ...createTissue([80, 90, 100, 20, 30, 40]), samples: createSheet("aaabbb") };
  const results = evaluateClaimsByName(claims, inputs);
  expect(results.follicle).toMatchObject({ estimate: expect.closeTo(30, 6), holds: 1 });
  expect(results.mixed.estimate).toBe(30);
  expect(results.rare).toMatchObject({ tested: 0, shortage: "no neighborhood has at least 10% R" });
  const { neighborhoods } = await apply(findNeighborhoods, { claims, ...inputs });
  const other = evaluateClaimsByName(claims, { ...inputs, ...createTissue([8, 9, 10, 2, 0, 0]), neighborhoods });
  expect(other.follicle.note).toBe(results.follicle.note);
  expect(other.follicle.estimate).toBeCloseTo(4.5, 6);
});

test("spatial claims detect planted effects, and do not depend on row order", () => {
  const inputs = simulateSpatialCohort({ seed: 1, groupSizes: [7, 12], cellCount: 300, clustering: 1.5, effect: 6 });
  const claims = parseClaims({
    claims: {
      contact: { contact: ["20%", "20%"], higher_in: "a" },
      avoid: { avoid: ["20%", "Stroma"], higher_in: "a" },
      distance: { distance: "20%", to: "20%", lower_in: "a" },
      neighborhood: { neighborhood: "20%", higher_in: "a" },
      rare: { contact: ["2%", "20%"] },
    },
  });
  const shuffleRows = (table: Table) => takeRows(table, new Random(1).permutation(table.rows));
  const shuffled = { cells: shuffleRows(inputs.cells), labels: inputs.labels, samples: shuffleRows(inputs.samples) };
  const [first, second] = [inputs, shuffled].map((tables) =>
    testClaims(claims, { ...tables, ...OPTIONS, permutations: 50 }),
  );
  expect(tableRecords(first.results).map(({ holds }) => holds)).toEqual([1, 1, 1, 1, 1]);
  const roundRecords = (table: Table) =>
    tableRecords(table)
      .map((record) => JSON.stringify(record, (_, value) => (typeof value === "number" ? value.toPrecision(8) : value)))
      .sort();
  for (const name of ["results", "units", "images"] as const)
    expect(roundRecords(second[name])).toEqual(roundRecords(first[name]));
});
