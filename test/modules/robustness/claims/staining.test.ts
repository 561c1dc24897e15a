import { expect, test } from "vitest";
import { tableFromRecords, tableRecords } from "../../../../modules/data/table.ts";
import { parseClaims } from "../../../../modules/io/parse-claims.ts";
import { Random } from "../../../../modules/numerics/random.ts";
import { testClaims } from "../../../../modules/robustness/claims/test-claims.ts";
import { cohortGates as gates } from "../../../support/cohort.ts";
import { createCellTables, evaluateClaimsByName } from "../../../support/spatial-cohort.ts";

const MARKERS = ["CD3", "CD8", "CD20", "CD68", "Ki67"];
const CLAIMS = parseClaims({
  claims: {
    share: { share: "T cell", higher_in: "a" },
    marker: { marker: "Ki67", of: "Macrophage", higher_in: "a" },
    neighborhood: { neighborhood: "T cell", higher_in: "a" },
    shareSurvival: { share: "T cell", survival: "shorter" },
    markerSurvival: { marker: "Ki67", of: "Macrophage", survival: "shorter" },
  },
  neighborhoods: { count: 2 },
});
const sheet = Array.from("aaaabbbb", (group, index) => ({
  sample: `s${index}`,
  group,
  time: [2, 4, 3, 1, 6, 8, 7, 5][index],
  event: 1,
}));

/**
 * Tests `CLAIMS` on a cohort in which group `a` has every channel brighter by `gain`, Ki67 higher by a further factor
 * `level`, and `excess` more T cells per 200 cells. A T cell is labeled only if its raw CD3 exceeds `rawGate`.
 */
function runClaims({ gain = 1, level = 1, excess = 0, rawGate = 0, types = undefined }) {
  const getGain = (index: number) => (index < 4 ? gain : 1) * (1 + 0.02 * (index % 4));
  const getLevel = (index: number) => (index < 4 ? level : 1) * (1 + 0.02 * (index % 3));
  const cells = sheet.flatMap(({ sample }, index) =>
    Array.from({ length: 200 }, (_, x) => {
      const isTCell = x < 60 + (index % 4) + (index < 4 ? excess : 0);
      const CD3 = getGain(index) * (isTCell ? 20 + (x % 20) : 1);
      const label = isTCell && CD3 > rawGate ? "T cell" : "Macrophage";
      return { sample, label, x, y: 0, markers: { CD3, Ki67: 30 * getGain(index) * getLevel(index) } };
    }),
  );
  const staining = sheet.flatMap(({ sample }, index) =>
    MARKERS.map((marker) => ({ sample, marker, gain: getGain(index) * (marker === "Ki67" ? getLevel(index) : 1) })),
  );
  const tables = { samples: tableFromRecords(sheet), staining: tableFromRecords(staining) };
  return evaluateClaimsByName(CLAIMS, { ...createCellTables(cells), ...tables, gates, types });
}

const EXPLAINED = { agrees: 1, holds: 0, significant: 0, staining_differs: 1, staining_explains: 1 };

test("a brightness difference that fakes a marker level or a share is named, and the claim does not hold", () => {
  const { marker, share } = runClaims({ gain: 2, rawGate: 36 });
  for (const result of [marker, share]) {
    expect(result.p).toBeLessThan(0.01);
    expect(result).toMatchObject({ ...EXPLAINED, staining_ratio: expect.closeTo(2, 6) });
    expect(result.staining_note).toMatch(
      /2 times as bright in a as in b, and this brightness difference could explain/,
    );
  }
});

test.each(["neighborhood", "shareSurvival", "markerSurvival"])("brightness can explain the claim %s", (name) => {
  const result = runClaims({ gain: 2, rawGate: 36 })[name];
  expect(result.p).toBeLessThan(0.05);
  expect(result).toMatchObject(EXPLAINED);
  expect(runClaims({ gain: 1.2, level: 2, excess: 60 })[name]).toMatchObject({ holds: 1, staining_differs: 1 });
});

test("a real difference in one marker holds, with or without a difference in brightness", () => {
  expect(runClaims({ level: 2 }).marker).toMatchObject({ holds: 1, staining_differs: 0, staining_note: "" });
  expect(runClaims({ level: 2, gain: 1.3 }).marker).toMatchObject({ holds: 1, staining_differs: 1 });
});

test("a real difference in a share holds if the labels were corrected for gain", () => {
  expect(runClaims({ excess: 20, gain: 1.2 }).share).toMatchObject({ holds: 1, staining_differs: 1 });
  expect(runClaims({ excess: 80, gain: 2 }).share).toMatchObject({ holds: 1, staining_differs: 1 });
});

test.each([
  ["raw", (value: number) => value],
  ["arcsinh", (value: number) => Math.asinh(value / 5)],
])("without a staining table, the gains are estimated from %s values", (transform, applyTransform) => {
  const testMarker = (level: number) => {
    const random = new Random(1);
    const records = sheet.flatMap(({ sample, group }) =>
      Array.from({ length: 100 }, (_, x) => {
        const markers = MARKERS.map((marker, index) => {
          const intensity = marker === "Ki67" ? 300 * (group === "a" ? level : 1) : x % 4 === index ? 100 : 5;
          return [marker, applyTransform((group === "a" ? 2 : 1) * intensity * Math.exp(0.2 * random.normal()))];
        });
        return { sample, label: x % 2 ? "Macrophage" : "T cell", x, y: 0, markers: Object.fromEntries(markers) };
      }),
    );
    const { cells, labels } = createCellTables(records);
    const inputs = { cells: { ...cells, transform }, labels, samples: tableFromRecords(sheet) };
    return evaluateClaimsByName({ claims: [CLAIMS.claims[1]] }, inputs).marker;
  };
  expect(testMarker(1)).toMatchObject(EXPLAINED);
  expect(testMarker(3)).toMatchObject({ holds: 1, staining_differs: 1 });
});

test("a claim on a type whose gate is not set is not tested, and names the gate", () => {
  const types = tableFromRecords([
    { type: "T cell", status: "not set", gates: "CD45, CD3" },
    { type: "Macrophage", status: "weak", gates: "CD68" },
  ]);
  const { share, marker } = runClaims({ excess: 20, level: 2, types });
  expect(share).toMatchObject({
    tested: 0,
    holds: 0,
    shortage: "no gate could be set for CD45 and CD3, so T cell cannot be identified",
  });
  expect(marker).toMatchObject({ holds: 1, weak_gates: "CD68", p_adjusted: marker.p });
});

test("a sample that lacks a marker is left out, but a single missing value is an error", () => {
  const testMarker = (isMissing: (sampleIndex: number, x: number) => boolean) => {
    const cells = sheet.flatMap(({ sample }, index) =>
      Array.from({ length: 10 }, (_, x) => {
        const Ki67 = isMissing(index, x) ? Number.NaN : (index < 4 ? 50 : 10) + index;
        return { sample, label: x % 2 ? "Macrophage" : "T cell", x, y: 0, markers: { Ki67 } };
      }),
    );
    const options = { alpha: 0.05, correction: "none", permutations: 0, spillover: true } as const;
    const { results } = testClaims(CLAIMS, {
      ...createCellTables(cells),
      samples: tableFromRecords(sheet),
      ...options,
    });
    return tableRecords(results)[1];
  };
  expect(testMarker((index) => index === 0)).toMatchObject({
    units: 7,
    holds: 1,
    note: expect.stringContaining("Ki67 has no values in 1 sample."),
  });
  expect(() => testMarker((index, x) => index === 0 && x === 3)).toThrow('"Ki67" is missing or infinite in row 4');
});
