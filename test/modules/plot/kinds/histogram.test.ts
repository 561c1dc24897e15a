import { expect, test } from "vitest";
import { computePanelData } from "../draw.ts";

const weightedRows = [-1, 0.1, 0.3, 0.4, 2].map((value, index) => ({ value, cells: [1, 2, 3, 4, 10][index] }));
const histogramPanel = { kind: "histogram", x: "value", weight: "cells", bins: 4 } as const;

test("a bin includes its lower edge, and the last bin includes both edges", async () => {
  const rows = await computePanelData(weightedRows, { ...histogramPanel, x_axis: { limits: [0, 0.4] } });
  expect(rows.map(({ count }) => count)).toEqual([0, 2, 0, 7]);
});

test("a cumulative percentage counts the rows outside the limits", async () => {
  const rows = await computePanelData(weightedRows, {
    ...histogramPanel,
    x_axis: { limits: [0, 0.4] },
    cumulative: true,
    normalize: true,
  });
  expect(rows.map((row) => row.cumulative_percent)).toEqual([5, 15, 15, 50]);
});

test("a histogram of text counts each value, in the table's order", async () => {
  const rows = ["T", "B", "T"].map((type) => ({ type }));
  expect(await computePanelData(rows, { kind: "histogram", x: "type" })).toMatchObject([
    { type: "T", count: 2 },
    { type: "B", count: 1 },
  ]);
});
