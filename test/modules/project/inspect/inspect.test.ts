import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { decode, encode } from "fast-png";
import { beforeAll, expect, test } from "vitest";
import { labelsInWindow } from "../../../../modules/data/mask.ts";
import { inspectPath } from "../../../../modules/project/inspect/inspect.ts";
import { listPathEdges, writeFixtureDirectory } from "../../../support/image-fixtures.ts";
import { createSquareGridMask, mapLabels } from "../../masks/fixtures.ts";
import { CELL_MASK, createStackImage, PLANE_IMAGE } from "../fixtures.ts";

let resolvePath: (name: string) => string;
beforeAll(async () => {
  const directory = await writeFixtureDirectory({
    "p/a.tif": createStackImage(["DAPI", "<script>", "dead"], 42, 0.5),
    "p/mine/a.tif": CELL_MASK,
    "binary.tif": mapLabels(CELL_MASK, (label) => Math.sign(label)),
    "small.tif": createSquareGridMask(5),
    "plane.tif": PLANE_IMAGE,
    "cells.csv": "sample,CellID,CD3,Area\nx,1,5,9\nx,2,6,9\ny,1,7,9\n",
  });
  resolvePath = (name) => join(directory, name);
});

async function runInspect(name: string, options = {}): Promise<string> {
  const lines: string[] = [];
  for await (const newLines of inspectPath(resolvePath(name), options)) lines.push(...newLines);
  return lines.join("\n");
}

test.each([
  ["p/a.tif", /42 by 42 pixels, with 3 channels of float32.*0\.5 µm.*DAPI +0 +[\d.]+ +10\n.*dead +0 +0 +0 +all zero/s],
  ["plane.tif", /^An image/],
  ["p/mine/a.tif", /with 36 cells.*1 to 36.*median of 36.*73%/s],
  ["binary.tif", /would reject it. The mask is binary/],
  ["cells.csv", /3 cells.*marker \(1\): CD3.*x +2\n +y +1/s],
  ["p", /cells \(mine\)\n +a +42 by 42 +3 +0\.5 µm +36\n/],
])("describes %s", async (name, expected) => {
  expect(await runInspect(name)).toMatch(expected);
});

test("draws outlines at the cells' positions, and escapes names", async () => {
  await runInspect("p", { draw: resolvePath("drawn.svg"), channel: ["<script>"] });
  const svg = readFileSync(resolvePath("drawn.svg"), "utf8");
  // The path includes the bottom edges of the first two cells, and not the gap between them.
  const edges = listPathEdges(/<path d="([^"]+)"/.exec(svg)?.[1] ?? "");
  expect([0, 5, 6, 7, 12].map((x) => edges.includes(`h ${x} 6`))).toEqual([true, true, false, true, true]);
  expect([/&(lt|#60);script/.test(svg), svg.includes("<script")]).toEqual([true, false]);
});

test.each([
  ["p/a.tif", () => ({ mask: [resolvePath("small.tif")] }), /35 by 35.*42 by 42/],
  ["p", () => ({ draw: resolvePath("x.svg"), channel: ["DAP"] }), /Did you mean "DAPI"/],
  ["p", () => ({ draw: resolvePath("p/mine/a.tif") }), /must end in/],
  ["p/a.tif", () => ({ draw: resolvePath("x.svg") }), /needs a project directory, or an image and --mask/],
  ["absent", () => ({}), /does not exist/],
])("rejects invalid arguments (%#)", async (name, options, message) => {
  await expect(runInspect(name, options())).rejects.toThrow(message);
});

test.each(["again.svg", "again.png"])("replaces its own drawing %s, unless it was edited", async (name) => {
  const draw = resolvePath(name);
  await runInspect("p", { draw, channel: ["dead"] });
  const firstBytes = readFileSync(draw);
  await runInspect("p", { draw });
  const bytes = readFileSync(draw);
  expect(bytes.equals(firstBytes)).toBe(false);
  if (name.endsWith(".png")) expect(decode(bytes, { checkCrc: true }).text.Comment).toMatch(/^segflow inspect/);
  bytes[100]++;
  writeFileSync(draw, bytes);
  await expect(runInspect("p", { draw })).rejects.toThrow(/is not an unmodified drawing/);
  expect(readFileSync(draw).equals(bytes)).toBe(true);
});

test("never overwrites an image or a mask, even of another sample", async () => {
  const size = { width: CELL_MASK.width, height: CELL_MASK.height };
  const png = encode({
    ...size,
    channels: 1,
    data: Uint8Array.from(labelsInWindow(CELL_MASK, { x: 0, y: 0, ...size })),
  });
  const stack = createStackImage(["DAPI", "CD3"], 42);
  const pngFiles = ["q/masks/a.png", "q/masks/b.png", "q/masks/lost.png", "photo.png"];
  await writeFixtureDirectory(
    { "q/a.tif": stack, "q/b.tif": stack, ...Object.fromEntries(pngFiles.map((name) => [name, png])) },
    resolvePath(""),
  );
  for (const name of pngFiles) {
    const [path, mask] = name === "photo.png" ? [name, [resolvePath("p/mine/a.tif")]] : ["q", []];
    await expect(runInspect(path, { mask, draw: resolvePath(name) }), name).rejects.toThrow(
      /is not an unmodified drawing/,
    );
    expect(readFileSync(resolvePath(name)).equals(png)).toBe(true);
  }
});

test("a path with a mask's setting is a mask", async () => {
  expect(await runInspect("binary.tif#relabel=true")).toMatch(/A mask of .* with \d+ cells/);
  await expect(runInspect("small.tif#max_area=big")).rejects.toThrow('"max_area" must be a number of pixels');
});
