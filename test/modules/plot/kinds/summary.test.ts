import { expect, test } from "vitest";
import { tableRecords } from "../../../../modules/data/table.ts";
import { computePanelData, drawSinglePanel, drawTestFigure, extractTextLines } from "../draw.ts";

const scores = [
  ...[1, 2, 3, 4, 100].map((score) => ({ k: 50, method: "a", score })),
  ...[7, 9].map((score) => ({ k: 10, method: "a", score })),
  { k: 10, method: "b", score: 5 },
];
const axes = { x: "k", y: "score", color: "method" };

test.each(["lines", "points", "bars"] as const)("%s show the median and its absolute deviation", async (kind) => {
  expect(await computePanelData(scores, { kind, ...axes })).toMatchObject([
    { panel: "A", method: "a", k: 10, n: 2, median: 8, mad: 1 },
    { panel: "A", method: "a", k: 50, n: 5, median: 3, mad: 1 },
    { panel: "A", method: "b", k: 10, n: 1, median: 5, mad: 0 },
  ]);
});

test("a point and its error bar are drawn at the axis positions of their values", async () => {
  const rows = [2, 3, 4].map((score) => ({ k: 1, score }));
  const panel = { kind: "points", x: "k", y: "score" } as const;
  // The height is one inch, or 96 SVG units. After subtracting 5 units of padding at each end, one data unit spans 21.5
  // SVG units.
  const { svg } = await drawSinglePanel(rows, { ...panel, y_axis: { limits: [0, 4] }, height: 25.4 });
  expect(svg).toMatch(/<path transform="translate\([\d.]+,26.5\)"/);
  expect(svg).toMatch(/<line transform="translate\([\d.]+,48\)" x2="0" y2="-43"/);
});

test("a whisker excludes an outlier", async () => {
  const [box] = await computePanelData(scores, { kind: "boxes", x: "method", y: "score", filter: { k: 50 } });
  expect(box).toMatchObject({ k: 50, whisker_low: 1, q1: 2, median: 3, q3: 4, whisker_high: 4 });
});

test("bars are labeled with percentages of at least print_from", async () => {
  const rows = [0.004, 0.237].map((share, k) => ({ k, share }));
  const texts = extractTextLines(
    await drawSinglePanel(rows, { kind: "bars", x: "k", y: "share", percent: true, print_from: 1 }),
  );
  expect(texts).toContain("24");
  expect(texts).not.toContain("0.4");
});

test("a floor applies the filter, is restricted to the panel's x values, and can pool the colors", async () => {
  const floor = [
    { set: "kept", k: 10, method: "a", score: 10 },
    { set: "kept", k: 10, method: "b", score: 20 },
    { set: "kept", k: 99, method: "a", score: 30 },
    { set: "other", k: 10, method: "a", score: 40 },
  ];
  const computeFloorRows = async (pool: boolean) => {
    const panel = { table: "main", ...axes, filter: { set: "kept" }, floor: { table: "floor", label: "Best", pool } };
    const main = scores.map((row) => ({ ...row, set: "kept" }));
    const figure = await drawTestFigure({ main, floor }, { panels: [{ kind: "lines", ...panel }] });
    expect(extractTextLines(figure)).toContain("Best");
    return tableRecords(figure.data).filter((row) => row.floor === "Best");
  };
  expect(await computeFloorRows(false)).toMatchObject([
    { method: "a", k: 10, median: 10 },
    { method: "b", k: 10, median: 20 },
  ]);
  expect(await computeFloorRows(true)).toMatchObject([{ method: "", k: 10, median: 15 }]);
});

test("a raincloud has a box's statistics, and `beside` creates a facet for each column", async () => {
  const rows = [1, 2, 3, 4, 5].map((dice) => ({ method: "a", dice, jaccard: 10 * dice }));
  expect(
    await computePanelData(rows, { kind: "raincloud", x: "method", y: "dice", beside: ["jaccard"] }),
  ).toMatchObject([
    { chart: "dice", n: 5, q1: 2, median: 3, q3: 4 },
    { chart: "jaccard", n: 5, q1: 20, median: 30, q3: 40 },
  ]);
});

test("a raincloud of equal values, or of a single value, has no density curve", async () => {
  const rows = [...Array.from({ length: 6 }, () => ({ method: "same", dice: 1 })), { method: "one", dice: 0.5 }];
  expect((await drawSinglePanel(rows, { kind: "raincloud", x: "method", y: "dice" })).svg).not.toMatch(/NaN|mark-line/);
});

test("series are dodged only if they share a category", async () => {
  const computeXPositions = async (rows, color?: string) => {
    const { svg } = await drawSinglePanel(rows, { kind: "points", x: "k", y: "score", color });
    return Array.from(svg.matchAll(/<line transform="translate\(([\d.]+),[\d.]+\)" x2="0" y2="0"/g), ([, x]) => x);
  };
  const disjointRows = [10, 50].map((k) => ({ k, method: `m${k}`, score: 1 }));
  expect(new Set(await computeXPositions(disjointRows)).size).toBe(2);
  expect(await computeXPositions(disjointRows, "method")).toEqual(await computeXPositions(disjointRows));
  expect(new Set(await computeXPositions([...disjointRows, { k: 10, method: "m50", score: 1 }], "method")).size).toBe(
    3,
  );
});
