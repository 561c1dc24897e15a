import { chmodSync, cpSync, existsSync, readFileSync, renameSync, rmSync, writeFileSync } from "node:fs";
import { get } from "node:http";
import { join } from "node:path";
import type { Browser, Page } from "playwright-core";
import { afterAll, afterEach, beforeAll, describe, expect, test, vi } from "vitest";
import { apply } from "../../engine/run/apply.ts";
import { readDelimited } from "../../engine/tabular/delimited.ts";
import { labelsInWindow } from "../../modules/data/mask.ts";
import { maskFromLabels } from "../../modules/data/mask-builder.ts";
import { readGates } from "../../modules/io/gates/gates-file.ts";
import { writeTiffMask } from "../../modules/io/tiff/mask.ts";
import { writeTiff } from "../../modules/io/tiff/write.ts";
import { readMask } from "../../modules/ports/mask.type.ts";
import simulatePatient from "../../modules/simulate/cohort/simulate-patient.module.ts";
import { launchChromium } from "../support/browser.ts";
import { runPipelineCli, spawnSegflow } from "../support/cli.ts";
import { createTempDirectory } from "../support/directories.ts";
import { dragMouse, openViewerPage, startViewer, waitUntilDrawn } from "../support/viewer.ts";

const MARKUP_SAMPLE = "<img src=x onerror=alert(1)>";
const SAMPLES = ["a", "b", MARKUP_SAMPLE];
/** Each sample is a square of `SIDE` pixels. Its mask is a grid of squares of `CELL_SIDE`, labeled row by row from 1. */
const [SIDE, CELL_SIDE] = [120, 10];
const VIEWPORT = { width: 1000, height: 640 };
const GATES_TEXT = `# The tree of this study.
types:
    Tumour:  panCK+   # epithelial
    T cell:  CD3+
    B cell:  CD20+ CD3-
`;

const directory = createTempDirectory({
  "samples.csv": `sample,image,mask\n${SAMPLES.map((name, index) => `${name},image${index}.tiff,mask${index}.tiff\n`).join("")}`,
  "gates.yaml": GATES_TEXT,
  "claims.yaml": "claims:\n  T cells have more CD20: { marker: CD20, higher_in: T cell, than: Tumour }\n",
  "study.yaml": JSON.stringify({
    params: {
      ...{
        samples: "samples.csv",
        panel: "panel.csv",
        gates: "gates.yaml",
        claims: "claims.yaml",
        f1: [],
        own_f1: 70,
        replicates: 2,
      },
      ...{ stability: false, remedies: false, quality_control: false },
    },
    steps: { "segment/train": { with: { steps: 1 } } },
    outputs: { "report.html": null, "figures/claims": null },
  }),
});
const readText = (name) => readFileSync(join(directory, name), "utf8");
function readRecords(name) {
  const { header, rows } = readDelimited(join(directory, name));
  return rows.map(({ fields }) => Object.fromEntries(header.map((column, index) => [column, fields[index]])));
}
const readCells = (sample) => readRecords("results/tables/cells.csv").filter((cell) => cell.sample === sample);
const getCellCenter = (label) =>
  [(label - 1) % (SIDE / CELL_SIDE), Math.floor((label - 1) / (SIDE / CELL_SIDE))].map(
    (index) => (index + 0.5) * CELL_SIDE,
  );

let browser: Browser;
let viewer: Awaited<ReturnType<typeof startViewer>>;
let page: Page;
let problems: string[];
/** The mean CD3 intensity of each cell of sample "a", computed here from the pixels. */
let cd3Means: Float64Array;

beforeAll(async () => {
  const window = { x: 0, y: 0, width: SIDE, height: SIDE };
  const grid = new Uint32Array(SIDE ** 2).map(
    (_, pixel) =>
      1 + Math.floor((pixel % SIDE) / CELL_SIDE) + (SIDE / CELL_SIDE) * Math.floor(pixel / SIDE / CELL_SIDE),
  );
  for (const [index, sample] of SAMPLES.entries()) {
    const { image, panel } = await apply(simulatePatient, { sample, cells: (SIDE / CELL_SIDE) ** 2 });
    writeTiff(image, join(directory, `image${index}.tiff`));
    writeTiffMask(maskFromLabels(grid, SIDE), join(directory, `mask${index}.tiff`));
    if (index > 0) continue;
    const panelLines = panel.rows.map(({ channel, name, role }) => `${channel},${name},${role}\n`);
    writeFileSync(join(directory, "panel.csv"), `channel,name,role\n${panelLines.join("")}`);
    cd3Means = new Float64Array(grid.at(-1));
    for (const [pixel, value] of image.read(image.channels.indexOf("CD3"), window).entries())
      cd3Means[grid[pixel] - 1] += value / CELL_SIDE ** 2;
  }
  await runPipelineCli(directory, "robustness", "--config", "study.yaml");
  [browser, viewer] = await Promise.all([launchChromium(), startViewer(directory, "results")]);
  ({ page, problems } = await openViewerPage(browser, viewer.url, VIEWPORT));
  page.setDefaultTimeout(60_000);
  page.on("dialog", (dialog) => (dialog.type() === "beforeunload" ? dialog.accept() : problems.push(dialog.message())));
  await waitUntilDrawn(page);
});
afterEach(() => expect(problems).toEqual([]));
afterAll(() => Promise.all([browser?.close(), viewer?.stop()]));

async function clickButton(name, role = "button") {
  await page.getByRole(role, { name, exact: true }).click();
  await waitUntilDrawn(page);
}

async function selectOption(label, option) {
  await page.getByLabel(label, { exact: true }).selectOption(option);
  await waitUntilDrawn(page);
}

/** Converts points in the image to the page's pixels. */
const toPagePoints = (points) =>
  page.locator(".shapes > g").evaluate((group, list) => {
    return list.map(([x, y]) => new DOMPoint(x, y).matrixTransform(group.getScreenCTM())).map(({ x, y }) => [x, y]);
  }, points);

async function dragOnTissue(...points) {
  await dragMouse(page, await toPagePoints(points));
  await waitUntilDrawn(page);
}

/** Returns the RGBA color of a canvas at each of `points`, which are in the image's pixels. */
async function readColors(canvasName, points) {
  return page.locator(`canvas.${canvasName}`).evaluate(
    (canvas, pagePoints) => {
      const { left, top } = canvas.getBoundingClientRect();
      const { data, width } = canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height);
      return pagePoints
        .map(([x, y]) => 4 * (Math.floor(y - top) * width + Math.floor(x - left)))
        .map((offset) => [...data.subarray(offset, offset + 4)]);
    },
    await toPagePoints(points),
  );
}

async function readLegend() {
  const rows = await page.getByLabel("Legend").getByRole("button").allInnerTexts();
  return Object.fromEntries(
    rows.map((text) => /^(.*?)\n(?:.*\n)?([\d,]+)\n[^\n]*$/.exec(text)).map(([, name, count]) => [name, Number(count)]),
  );
}

const countByLabel = (cells) =>
  Object.fromEntries(
    Array.from(
      Map.groupBy(cells, ({ label }) => label),
      ([label, { length }]) => [label, length],
    ),
  );

async function runFromPage() {
  if (!(await page.getByLabel("Rerun", { exact: true }).isVisible())) await clickButton("Rerun…");
  await page.getByRole("button", { name: /^(Save and run|Run)$/ }).click();
  await page.getByRole("progressbar").waitFor();
  await page.getByRole("progressbar").waitFor({ state: "detached" });
  await waitUntilDrawn(page);
  const text = await page.getByLabel("Rerun", { exact: true }).innerText();
  await page.getByLabel("Rerun", { exact: true }).getByLabel("Close").click();
  return text;
}

describe("Look", () => {
  test("draws each cell at its position, in the color of its published type", async () => {
    const cells = readCells("a");
    expect(await readLegend()).toEqual(countByLabel(cells));
    const centers = cells.map(({ cell }) => getCellCenter(cell));
    expect((await readColors("cells", centers)).every(([, , , alpha]) => alpha === 0)).toBe(true);
    await clickButton("Fill");
    const colors = await readColors("cells", centers);
    const typeCount = Object.keys(countByLabel(cells)).length;
    expect(typeCount).toBeGreaterThan(2);
    expect(new Set(colors.map(String)).size).toBe(typeCount);
    expect(new Set(cells.map(({ label }, row) => `${label} ${colors[row]}`)).size).toBe(typeCount);
    expect(await page.locator(".scale-bar").innerText()).toMatch(/^\d+ µm$/);
  });

  test("blends a channel with the chosen contrast", async () => {
    for (const button of (await page.getByLabel(/^Hide /).all()).reverse()) await button.click();
    await clickButton("Show CD3");
    const [dimmest, brightest] = [Math.min, Math.max].map((select) =>
      getCellCenter(cd3Means.indexOf(select(...cd3Means)) + 1),
    );
    const [dim, bright] = await readColors("image", [dimmest, brightest]);
    expect([bright[0], bright[1] > dim[1] + 40]).toEqual([0, true]);
    await page.getByLabel("CD3 maximum").press("End");
    await waitUntilDrawn(page);
    expect((await readColors("image", [brightest]))[0][1]).toBeLessThan(bright[1] / 2);
  });

  test("explains a clicked cell, and follows it into a perturbed mask", async () => {
    const [{ cell }] = readCells("a")
      .filter(({ label }) => label === "T cell")
      .sort((a, b) => cd3Means[b.cell - 1] - cd3Means[a.cell - 1]);
    await dragOnTissue(getCellCenter(cell));
    const card = page.getByLabel("Cell", { exact: true });
    const text = await card.innerText();
    expect(text).toContain(`T cell · cell ${cell}`);
    expect(Number(/✓\nCD3\+\n([\d.]+) >/.exec(text)[1]) / cd3Means[cell - 1]).toBeCloseTo(1, 1);
    expect(await card.locator(".trace button").count()).toBe(3);
    await page.keyboard.press("f");
    await waitUntilDrawn(page);
    expect(await page.locator(".caption").innerText()).toContain("replicate 1");
    await selectOption("Color by", "Change of type");
    expect(Object.keys(await readLegend())).toContain("Same type");
    expect(await card.locator('.trace [aria-current="true"]').getAttribute("title")).toContain("replicate 1");
    await page.keyboard.press("Escape");
    await clickButton("Flip");
    await selectOption("Color by", "Cell type");
  });

  test("shows a sample's name as text", async () => {
    await clickButton(MARKUP_SAMPLE);
    expect(await page.locator(".caption strong").innerText()).toBe(MARKUP_SAMPLE);
    expect(await readLegend()).toEqual(countByLabel(readCells(MARKUP_SAMPLE)));
    expect(await page.locator("img").count()).toBe(0);
  });
});

test("a claim leads to its samples, and to the cells that drive it or flip", async () => {
  await clickButton("Claims", "tab");
  const [{ claim, verdict }] = readRecords("results/tables/verdicts.csv");
  await clickButton(`${claim} ${verdict}`);
  await page.getByLabel("T cell", { exact: true }).getByRole("button", { name: /^a / }).click();
  await waitUntilDrawn(page);
  const counts = countByLabel(readCells("a"));
  const drivers = await readLegend();
  expect(drivers.Tumour).toBe(counts.Tumour);
  expect((drivers["T cell, top 10% in CD20"] ?? 0) + drivers["Other T cell"]).toBe(counts["T cell"]);
  await clickButton("Cells that flip");
  const flips = await readLegend();
  expect((flips["Stops being T cell"] ?? 0) + flips["Stays T cell"]).toBe(counts["T cell"]);
  await page
    .getByTitle(/^Flips in \d of 2$/)
    .first()
    .click();
  await waitUntilDrawn(page);
  const titles = await page.locator(".trace button").evaluateAll((buttons) => buttons.map(({ title }) => title));
  expect(new Set(titles.map((title) => title.endsWith(": T cell"))).size).toBe(2);
  await page.keyboard.press("Escape");
  await clickButton("Fit");
});

describe("Gate", () => {
  test("recolors the tissue as a threshold is dragged, and undoes the drag in one step", async () => {
    await clickButton("Gate", "tab");
    await clickButton("CD3");
    const fittedThreshold = await page.getByLabel("Threshold", { exact: true }).inputValue();
    const { x, y } = await page.getByLabel("CD3 histogram").boundingBox();
    await dragMouse(
      page,
      [100, 180, 260].map((offset) => [x + offset, y + 50]),
    );
    await waitUntilDrawn(page);
    const threshold = Number(await page.getByLabel("Threshold", { exact: true }).inputValue());
    const colors = await readColors(
      "cells",
      Array.from(cd3Means, (_, row) => getCellCenter(row + 1)),
    );
    const isPositiveColor = ([red, green, , alpha]) => alpha > 0 && red > 240 && green > 160;
    expect(colors.map(isPositiveColor)).toEqual(Array.from(cd3Means, (mean) => mean > threshold));
    expect(new Set(colors.map(isPositiveColor)).size).toBe(2);
    await clickButton("Undo");
    expect(await page.getByLabel("Threshold", { exact: true }).inputValue()).toBe(fittedThreshold);
  });

  test("highlights the cells that are selected in the two-marker plot", async () => {
    await selectOption("Second marker", "CD20");
    const plot = page.getByLabel("CD20 against CD3");
    await plot.scrollIntoViewIfNeeded();
    const { x, y } = await plot.boundingBox();
    await dragMouse(page, [
      [x + 200, y + 2],
      [x + 325, y + 210],
    ]);
    await waitUntilDrawn(page);
    const colors = await readColors(
      "cells",
      Array.from(cd3Means, (_, row) => getCellCenter(row + 1)),
    );
    const [selected, others] = [true, false].map((isSelected) =>
      cd3Means.filter((_, row) => colors[row][3] > 0 === isSelected),
    );
    expect(selected.length * others.length).toBeGreaterThan(0);
    expect(Math.min(...selected)).toBeGreaterThan(Math.max(...others));
    await selectOption("Second marker", "");
  });

  test("does not overwrite a gates file that changed on disk", async () => {
    await page.getByLabel("Threshold", { exact: true }).fill("7");
    await page.keyboard.press("Enter");
    writeFileSync(join(directory, "gates.yaml"), `${GATES_TEXT}# A colleague's note.\n`);
    await clickButton("Save");
    expect(await page.getByRole("alert").innerText()).toContain("gates.yaml changed on disk");
    expect(readText("gates.yaml")).toBe(`${GATES_TEXT}# A colleague's note.\n`);
    await page.reload();
    await waitUntilDrawn(page);
  });

  test("saves a threshold for one sample, and keeps the file's text", async () => {
    await clickButton("Gate", "tab");
    await clickButton("CD3");
    await clickButton("This sample");
    await page.getByLabel("Threshold", { exact: true }).fill("100000");
    await page.keyboard.press("Enter");
    await clickButton("Save");
    await page.getByText("Saved.").waitFor();
    expect(readText("gates.yaml").startsWith(`${GATES_TEXT}# A colleague's note.\n`)).toBe(true);
    expect((await readGates(join(directory, "gates.yaml"))).sampleThresholds).toEqual([
      { marker: "CD3", sample: "a", value: 100_000 },
    ]);
  });
});

describe("Teach", () => {
  test("saves labeled cells, with undo", async () => {
    await clickButton("Teach", "tab");
    await clickButton("B cell 0");
    for (const label of [1, 2, 3, 2, 4]) await dragOnTissue(getCellCenter(label));
    await clickButton("Undo");
    await clickButton("Save");
    await page.getByText("Saved.").waitFor();
    expect(readText("examples.csv")).toBe("sample,cell,label,x,y\na,1,B cell,4.5,4.5\na,3,B cell,24.5,4.5\n");
  });

  test("saves an excluded region, and lists it in the sample sheet", async () => {
    await clickButton("Exclude regions");
    await dragOnTissue([1, 101], [59, 101], [59, 119], [1, 119]);
    await dragOnTissue([60, 60], [90, 60], [90, 90]);
    await clickButton("Remove region 2");
    await clickButton("Save");
    await page.getByText("Saved.").waitFor();
    expect(readRecords("samples.csv").map(({ exclude }) => exclude)).toEqual(["edits/a.exclude.geojson", "", ""]);
  });

  test("saves corrected outlines as a training mask", async () => {
    await clickButton("Fix outlines");
    await dragOnTissue([20, 20], [60, 60]);
    await page.getByText("16 cells in 40 by 40 pixels").waitFor();
    await dragOnTissue([31, 51], [49, 51], [49, 59], [31, 59]);
    await clickButton("Merge");
    await dragOnTissue([25, 25], [35, 25]);
    await clickButton("Split");
    await dragOnTissue([55.5, 21], [55.5, 20], [55.5, 33]);
    await clickButton("Delete");
    await dragOnTissue([25, 45]);
    await dragOnTissue([35, 45]);
    await clickButton("Undo");
    await clickButton("Save and close");
    await page.getByText("Drag a rectangle").waitFor();
    const [{ training_mask: address }] = readRecords("samples.csv");
    const mask = readMask(join(directory, address));
    const getLabel = (x, y) => labelsInWindow(mask, { x, y, width: 1, height: 1 })[0];
    expect(mask.labels).toHaveLength(16 - 1 - 1 + 1 - 1);
    expect(getLabel(32, 55)).toBe(getLabel(47, 55));
    expect(getLabel(22, 25)).toBe(getLabel(37, 25));
    expect(getLabel(51, 25)).not.toBe(getLabel(58, 25));
    expect([getLabel(25, 45), getLabel(5, 5), getLabel(35, 45) > 0]).toEqual([0, 0, true]);
  });
});

describe("Rerun", () => {
  test("uses every saved file, updates the view, and shows an equivalent command", async () => {
    const text = await runFromPage();
    expect(text).toMatch(/Done: \d+ tasks ran, [1-9]\d* cached/);
    const cells = readCells("a");
    expect(existsSync(join(directory, "results/segment.network"))).toBe(true);
    expect(cells).toHaveLength(144 - 12);
    expect(cells.filter(({ label }) => label === "T cell")).toEqual([]);
    expect(cells.filter(({ cell }) => cell === "1" || cell === "3").map(({ label }) => label)).toEqual([
      "B cell",
      "B cell",
    ]);
    await clickButton("Look", "tab");
    // A type with a weak gate may be listed although it has no cells.
    expect({ "T cell": 0, ...(await readLegend()) }).toEqual({
      "T cell": 0,
      ...countByLabel(cells),
      "Not analyzed": 12,
    });
    const [, commandArguments] = /^segflow run (.*)$/m.exec(text);
    expect((await runPipelineCli(directory, ...commandArguments.split(" "))).tasks.ran).toBe(0);
  });

  test("explains a moved image, and a rerun that fails because of it", async () => {
    renameSync(join(directory, "image1.tiff"), join(directory, "moved.tiff"));
    await clickButton("Look", "tab");
    await clickButton("b");
    expect(await page.getByRole("alert").innerText()).toContain("image1.tiff was moved or deleted after this run");
    expect(await readLegend()).toEqual(countByLabel(readCells("b")));
    expect(await runFromPage()).toMatch(/The rerun failed.*image1.tiff does not exist/s);
    renameSync(join(directory, "moved.tiff"), join(directory, "image1.tiff"));
  });

  test("explains a missing cache entry, and restores it", async () => {
    const { id } = await (await fetch(`${viewer.url}api/getRun`, { method: "POST", body: "{}" })).json();
    const { tasks, operations } = JSON.parse(readText(`.segflow/runs/${id}/graph.json`));
    for (const { operation, outputs } of tasks)
      if (operations[operation].step === "perturb")
        rmSync(join(directory, ".segflow/objects", outputs.mask.slice(0, 2), outputs.mask.slice(2)), { force: true });
    await clickButton("a");
    await selectOption("Segmentation to show", "2");
    expect(await page.getByRole("alert").innerText()).toContain(
      'The cache no longer has "mask" of step "perturb" for sample "a"',
    );
    expect(await runFromPage()).toContain("Done");
    expect(await page.getByRole("alert").count()).toBe(0);
    expect(Object.keys(await readLegend())).toContain("Tumour");
  });
});

describe("the server", () => {
  const requestStatus = (path, headers = {}) =>
    new Promise((resolve, reject) => {
      const { hostname, port } = new URL(viewer.url);
      get({ hostname, port, path, headers }, (response) => resolve(response.resume().statusCode)).on("error", reject);
    });
  const callMethod = async (name, parameters) => {
    const response = await fetch(`${viewer.url}api/${name}`, { method: "POST", body: JSON.stringify(parameters) });
    return [response.status, await response.text()];
  };

  test("requires its token, a loopback Host on any port, and that host as the Origin", async () => {
    const { pathname, port, hostname } = new URL(viewer.url);
    expect(hostname).toBe("127.0.0.1");
    expect(await requestStatus(pathname)).toBe(200);
    expect(await requestStatus(pathname, { host: "localhost:9000", origin: "http://localhost:9000" })).toBe(200);
    for (const path of ["/", "/page.js", "/api/getRun", pathname.replace(/\w\//, "x/")])
      expect(await requestStatus(path)).toBe(403);
    for (const host of [`example.org:${port}`, "127.0.0.1.example.org"])
      expect(await requestStatus(pathname, { host })).toBe(403);
    for (const origin of ["http://example.org", "http://127.0.0.1:1", "null"])
      expect(await requestStatus(pathname, { origin })).toBe(403);
  });

  test("serves only the page and the run's data", async () => {
    const { pathname } = new URL(viewer.url);
    for (const path of ["../cli.js", "gates.yaml", "%2e%2e/manifest.json"])
      expect(await requestStatus(pathname + path)).toBe(404);
    expect(await (await fetch(`${viewer.url}licenses.txt`)).text()).toMatch(/^preact \d/m);
    const runId = JSON.parse((await callMethod("getRun", {}))[1]).id;
    expect(await callMethod("saveRegions", { runId, sample: "../x", version: "", contents: [] })).toEqual([
      400,
      'The run has no sample "../x".',
    ]);
    expect(await callMethod("getCells", { runId, segmentation: -1 })).toEqual([
      400,
      expect.stringContaining('"/segmentation"'),
    ]);
    expect(await callMethod("getCells", { runId: "earlier", segmentation: 0 })).toEqual([
      400,
      expect.stringContaining("Reload"),
    ]);
    expect(await callMethod("constructor", {})).toEqual([400, 'There is no method "constructor".']);
  });

  test("opens the browser through a private file, so that the token is in no process's arguments", async () => {
    const programs = createTempDirectory({
      "xdg-open": '#!/bin/sh\n{ echo "$1"; stat -c %a "$1"; cat "$1"; } > "$0.tmp"; mv "$0.tmp" "$0.log"\n',
    });
    chmodSync(join(programs, "xdg-open"), 0o755);
    vi.stubEnv("DISPLAY", ":99").stubEnv("PATH", `${programs}:${process.env.PATH}`);
    const server = spawnSegflow(directory, "view");
    vi.unstubAllEnvs();
    const log = await vi
      .waitFor(() => readFileSync(join(programs, "xdg-open.log"), "utf8"), 60_000)
      .finally(() => server.kill());
    const [path, mode, html] = log.split("\n");
    expect([mode, html]).toEqual(["600", expect.stringContaining(`url=${(await server).stdout}"`)]);
    expect(existsSync(path)).toBe(false);
  });

  test("names the recorded output directories if no run wrote to the given one", async () => {
    const { exitCode, stderr } = await spawnSegflow(directory, "view", "elsewhere", "--no-open");
    expect([exitCode, stderr]).toEqual([2, expect.stringContaining("The runs wrote to: results")]);
  });
});

test("shows a table with centroids alone, after its project has moved", async () => {
  const rows = Array.from(
    { length: 60 },
    (_, row) =>
      `s${row % 2},${row + 1},${10 * (row % 10)},${10 * Math.floor(row / 10)},${(row < 20 ? 50 : 1) + row / 7},${(row < 20 ? 1 : 60) + row / 9}\n`,
  );
  const original = createTempDirectory({
    "cells.csv": `sample,cell,centroid_x,centroid_y,CD3,CD20\n${rows.join("")}`,
    "gates.yaml": "types: { T: CD3+, B: CD20+ }\nthresholds: { CD3: 30, CD20: 30 }\n",
  });
  const params = ["table=cells.csv", "gates=gates.yaml", "k=5", "figure=false"].flatMap((param) => ["--param", param]);
  await runPipelineCli(original, "cluster-table", ...params);
  const moved = createTempDirectory();
  cpSync(original, moved, { recursive: true });
  rmSync(original, { recursive: true });
  const tableViewer = await startViewer(directory, join(moved, "results"), "--cache", join(moved, ".segflow"));
  try {
    await page.close();
    ({ page, problems } = await openViewerPage(browser, tableViewer.url, VIEWPORT));
    await waitUntilDrawn(page);
    expect(await readLegend()).toEqual({ T: 10, B: 20 });
    await dragOnTissue([20, 30]);
    expect(await page.getByLabel("Cell", { exact: true }).innerText()).toContain("B · cell 33");
    await clickButton("Gate", "tab");
    expect(await page.getByRole("tabpanel").innerText()).toContain("Thresholds are saved in gates.yaml");
  } finally {
    expect((await tableViewer.stop()).exitCode).toBe(0);
  }
});
