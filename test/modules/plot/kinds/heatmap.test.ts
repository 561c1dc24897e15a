import { expect, test } from "vitest";
import { tableRecords } from "../../../../modules/data/table.ts";
import { drawSinglePanel, extractTextLines } from "../draw.ts";

test("a confusion matrix sums its counts, labels values from print_from, and colors only off-diagonal cells", async () => {
  const counts = [
    { from: "T", to: "T", cells: 100 },
    { from: "T", to: "T", cells: 73 },
    { from: "T", to: "B", cells: 26 },
    { from: "T", to: "Unknown", cells: 1 },
    { from: "B", to: "B", cells: 5 },
  ];
  const confusionSettings = { statistic: "sum", normalize: true, confusion: true, print_from: 1 } as const;
  const figure = await drawSinglePanel(counts, {
    kind: "heatmap",
    x: "to",
    y: "from",
    color: "cells",
    ...confusionSettings,
  });
  expect(tableRecords(figure.data).map(({ percent }) => percent)).toEqual([86.5, 13, 0.5, 100]);
  const texts = extractTextLines(figure);
  expect(texts).toEqual(expect.arrayContaining(["87", "13", "100"]));
  expect(texts).not.toContain("1");
  expect(texts.filter((text) => text === "Unknown")).toHaveLength(2);
  // The largest off-diagonal value has the darkest color, and the diagonal cells are gray.
  expect(figure.svg.match(/ fill="#7f0a14"/g)).toHaveLength(1);
  expect(figure.svg.match(/ fill="#e9e9e9"/g)).toHaveLength(2);
});
