import { decode } from "fast-png";
import { expect, test } from "vitest";
import { drawSinglePanel, drawTestFigure } from "../draw.ts";

test("a small scatter plot uses vector marks", async () => {
  const { svg } = await drawSinglePanel([{ x: 1, y: 2 }], { kind: "scatter", x: "x", y: "y" });
  expect(svg).not.toContain("<image");
});

test("a large scatter plot is one correctly oriented raster image, and exports all its rows", async () => {
  const rows = Array.from({ length: 5000 }, (_, row) => ({ x: row % 2, y: row % 2, group: row % 2 ? "high" : "low" }));
  const colors = { group: { high: "#f00", low: "#0000ff" } };
  const figure = await drawTestFigure(
    { rows },
    { colors, panels: [{ kind: "scatter", x: "x", y: "y", color: "group" }] },
  );
  const { width, height, data } = decode(Buffer.from(/base64,([^"]+)/.exec(figure.svg)?.[1] ?? "", "base64"));
  const readPixel = (x: number, y: number) => [...data.subarray(3 * (y * width + x), 3 * (y * width + x) + 3)];
  const padding = 15;
  expect(readPixel(width - 1 - padding, padding)).toEqual([255, 0, 0]);
  expect(readPixel(padding, height - 1 - padding)).toEqual([0, 0, 255]);
  expect(readPixel(padding, padding)).toEqual([255, 255, 255]);
  expect(figure.data.rows).toBe(5000);
});
