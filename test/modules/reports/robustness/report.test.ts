import { decode } from "fast-png";
import { expect, test } from "vitest";
import { apply } from "../../../../engine/run/apply.ts";
import { maskFromLabels } from "../../../../modules/data/mask-builder.ts";
import { tableFromRecords, tableRecords } from "../../../../modules/data/table.ts";
import { parseClaims } from "../../../../modules/io/parse-claims.ts";
import { renderDocumentHtml } from "../../../../modules/io/render/html.ts";
import drawClaims from "../../../../modules/reports/robustness/pictures/draw-claims.module.ts";
import { estimateSurvival } from "../../../../modules/reports/robustness/pictures/survival-curves.ts";
import robustnessReport from "../../../../modules/reports/robustness/robustness-report.module.ts";
import { rasterizeCentroids, rasterizeMask } from "../../../../modules/reports/robustness/tissue/cell-raster.ts";
import drawTissue from "../../../../modules/reports/robustness/tissue/draw-tissue.module.ts";
import judgeClaims from "../../../../modules/robustness/claims/judge-claims.module.ts";
import tabulateTypes from "../../../../modules/robustness/claims/tabulate-types.module.ts";
import testClaims from "../../../../modules/robustness/claims/test-claims.module.ts";
import typeShares from "../../../../modules/robustness/claims/type-shares.module.ts";
import { createSampleSheet } from "../../../support/cohort.ts";
import { createTable } from "../../../support/tables.ts";

test("the Kaplan-Meier estimate keeps a unit at risk at the time that it is censored", () => {
  const followUps = [
    [3, 0],
    [1, 1],
    [3, 1],
    [5, 1],
    [4, 0],
  ].map(([time, event]) => ({ time, event }));
  expect(estimateSurvival(followUps)).toEqual([
    { time: 1, survival: 4 / 5, hasCensoring: false },
    { time: 3, survival: expect.closeTo((4 / 5) * (3 / 4)), hasCensoring: true },
    { time: 4, survival: expect.closeTo(0.6), hasCensoring: true },
    { time: 5, survival: 0, hasCensoring: false },
  ]);
});

test("a raster has each cell's table row, from a mask or from centroids", () => {
  const mask = maskFromLabels(Uint32Array.of(7, 7, 0, 0, 9, 9, 7, 7, 0, 0, 9, 9), 6);
  expect([...rasterizeMask(mask, new Map([[7, 4]]), 3).rows]).toEqual([4, -1, -2]);
  const { width, height, rows } = rasterizeCentroids(
    Uint32Array.of(1, 2),
    Float64Array.of(0, 10, 50),
    Float64Array.of(0, 5, 25),
    8,
  );
  expect([width, height, rows[0], rows.at(-1), rows[7]]).toEqual([8, 4, 1, 2, -1]);
});

// Sample `index` has 30 cells on a grid, of which the first 5 + `index` are T cells, or 10 more in the treated group.
const sheet = createSampleSheet(6, 1).map((row, index) => ({
  ...row,
  days: 10 + 7 * index,
  died: Number(index !== 2),
}));
const records = sheet.flatMap(({ sample, group }, index) =>
  Array.from({ length: 30 }, (_, cell) => ({
    sample,
    cell,
    label: cell < 5 + index + (group === "treated" ? 10 : 0) ? "<T>" : "B",
  })),
);
const keys = { sample: records.map(({ sample }) => sample), cell: records.map(({ cell }) => cell + 1) };
const cells = createTable({
  ...keys,
  centroid_x: records.map(({ cell }) => cell % 6),
  centroid_y: records.map(({ cell }) => Math.floor(cell / 6)),
});
const labels = createTable({
  ...keys,
  label: records.map(({ label }) => label),
  probability: records.map(({ cell }) => cell / 30),
});
const cohort = { cells, labels, samples: tableFromRecords(sheet) };

async function judgeFromTables(claimSpecs: object) {
  const claims = parseClaims({ neighborhoods: { count: 2, neighbors: 4 }, claims: claimSpecs });
  const { results: reference, units } = await apply(testClaims, { claims, ...cohort });
  return { claims, reference, units, verdicts: (await apply(judgeClaims, { reference })).verdicts };
}

test("each cell is exported with its label, and each sample with its counts", async () => {
  const tables = await apply(tabulateTypes, cohort);
  expect(tableRecords(tables.cells)[45]).toEqual({
    sample: "s1",
    cell: 16,
    centroid_x: 3,
    centroid_y: 2,
    label: "B",
    probability: 0.5,
  });
  expect(tableRecords(tables.counts)[1]).toEqual({
    sample: "s1",
    patient: "p1",
    group: "control",
    cells: 30,
    "<T>": 6,
    B: 24,
  });
});

test("from tables alone, the report has tissue, labeled points, curves, neighborhoods and the methods that ran", async () => {
  const { claims, reference, units, verdicts } = await judgeFromTables({
    share: { share: "<T>", higher_in: "treated" },
    survival: { survival: "longer", in: "treated", time: "days", event: "died" },
    neighborhood: { neighborhood: "B", higher_in: "control" },
  });
  const tissue = await apply(drawTissue, { ...cohort, claims, units });
  const { shares } = await apply(typeShares, cohort);
  const graph = [{ name: "claims", module: "test-claims" }];
  const pipeline = { name: "", params: {}, axes: {}, graph, settings: { claims: { alpha: 0.05, correction: "holm" } } };
  const tables = new Map(
    Object.entries({ claims: reference, claims_units: units, verdicts, shares, samples: cohort.samples }),
  );
  const html = renderDocumentHtml((await apply(robustnessReport, { tables, tissue: tissue.claims, pipeline })).report);
  for (const text of [
    'href="#claim-3"',
    ">p4</text>",
    "Kaplan-Meier survival",
    "as claimed",
    "log-rank",
    "correction over 3 tests",
    "no segmentation errors were simulated",
  ])
    expect(html).toContain(text);
  expect(html.replace(/base64,[^"]+/g, "")).not.toMatch(/NaN|undefined|<T>/);
  // The first tile is the median treated sample, whose top left cell is a T cell, and whose bottom right one is not.
  const { data, palette = [] } = decode(Buffer.from(html.match(/base64,([^"]+)/)?.[1] ?? "", "base64"));
  expect([palette[data[0]], palette[data[data.length - 1]]]).toEqual([
    [238, 102, 119],
    [217, 217, 217],
  ]);
  expect(html).toContain(">s2 (treated)</text>");
});

test("the figure of 100 claims has one line for each", async () => {
  const specs = Array.from({ length: 100 }, (_, index) => [
    `claim ${index}`,
    { patient: "p0", share: "B", above: `${index}.5%` },
  ]);
  const { reference, units, verdicts } = await judgeFromTables(Object.fromEntries(specs));
  const { svg } = (await apply(drawClaims, { reference, units, verdicts })).figure;
  expect(svg.match(/>claim \d+</g)).toHaveLength(100);
  expect(Number(svg.match(/height="(\d+)"/)?.[1])).toBeLessThan(1500);
});
