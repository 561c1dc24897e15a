// Usage: npm run build && node test/bench/viewer-slide.ts [--scale N] [--directory DIR]
// Measures segflow view on a simulated slide of 202,500 cells. --scale enlarges each pixel to N by N. With --directory,
// the slide and its results are kept, and reused by the next call. It requires Chromium and Linux's /proc.
import { existsSync, mkdirSync, readFileSync } from "node:fs";
import { loadavg } from "node:os";
import { join } from "node:path";
import { parseArgs } from "node:util";
import { apply } from "../../engine/run/apply.ts";
import type { Pixels, Window } from "../../modules/data/image.ts";
import { labelsInWindow } from "../../modules/data/mask.ts";
import { writeTiff } from "../../modules/io/tiff/write.ts";
import { median } from "../../modules/numerics/statistics.ts";
import simulatePatient from "../../modules/simulate/cohort/simulate-patient.module.ts";
import { launchChromium } from "../support/browser.ts";
import { runPipelineCli } from "../support/cli.ts";
import { createTempDirectory, REPOSITORY_ROOT, setup, writeFiles } from "../support/directories.ts";
import { startViewer, waitUntilDrawn } from "../support/viewer.ts";

const FIELD_CELL_COUNT = 2500;
const FIELDS_PER_SIDE = 9;
const RECOLOR_COUNT = 20;
const CLOCK_TICKS_PER_SECOND = 100;

/** Writes a mosaic of one simulated field as a deflate TIFF without a pyramid, which is the slowest case, and its mask. */
async function writeSlide(directory: string, scale: number): Promise<void> {
  const { image, mask } = await apply(simulatePatient, { cells: FIELD_CELL_COUNT });
  const field = { x: 0, y: 0, width: image.width, height: image.height };
  const fieldSide = image.width * scale;
  const size = { width: FIELDS_PER_SIDE * fieldSide, height: FIELDS_PER_SIDE * fieldSide };
  const fillWindow = (pixels: Pixels, plane: Pixels, { x, y, width, height }: Window, labelStep: number) => {
    for (let row = y, index = 0; row < y + height; row++) {
      for (let column = x; column < x + width; column++) {
        const value =
          plane[Math.floor((row % fieldSide) / scale) * image.width + Math.floor((column % fieldSide) / scale)];
        const fieldIndex = Math.floor(row / fieldSide) * FIELDS_PER_SIDE + Math.floor(column / fieldSide);
        pixels[index++] = value && value + labelStep * fieldIndex;
      }
    }
    return pixels;
  };
  const planes = image.channels.map((_, channel) => image.read(channel, field));
  const labels = labelsInWindow(mask, field);
  const readChannel = (channel: number, window: Window) =>
    fillWindow(new Uint16Array(window.width * window.height), planes[channel], window, 0);
  const readLabels = (_: number, window: Window) =>
    fillWindow(new Uint32Array(window.width * window.height), labels, window, FIELD_CELL_COUNT);
  writeTiff(
    { ...size, channels: image.channels, pixelSize: 1 / scale, read: readChannel },
    join(directory, "image.tiff"),
  );
  writeTiff({ ...size, channels: ["labels"], read: readLabels }, join(directory, "mask.tiff"));
}

const { values: options } = parseArgs({
  options: { scale: { type: "string", default: "1" }, directory: { type: "string" } },
});
process.on("exit", setup());
const directory = options.directory ?? createTempDirectory();
mkdirSync(directory, { recursive: true });
if (!existsSync(join(directory, "mask.tiff"))) await writeSlide(directory, Number(options.scale));
writeFiles(directory, {
  "gates.yaml": readFileSync(join(REPOSITORY_ROOT, "configs/gates/cohort.yaml")),
  "slide.yaml": JSON.stringify({
    name: "slide",
    steps: {
      features: { use: "featurize", with: { image: "image.tiff", mask: "mask.tiff" } },
      types: { use: "gmm-gate", with: { cells: "$features.cells", gates: "gates.yaml" } },
    },
    outputs: { "thresholds.csv": "$types.thresholds" },
  }),
});
await runPipelineCli(directory, "slide.yaml", "--workers", "1");

const browser = await launchChromium();
const page = await browser.newPage({ viewport: { width: 1440, height: 900 } });
page.setDefaultTimeout(300_000);
// The browser starts its processes and loads its fonts lazily, and that time is not the viewer's.
await page.setContent("<p style='font-family: system-ui'>Starting</p><button>Start</button><select></select>");
await page.screenshot();
const browserSession = await browser.newBrowserCDPSession();
const getBrowserSeconds = async () =>
  (await browserSession.send("SystemInfo.getProcessInfo")).processInfo.reduce((sum, { cpuTime }) => sum + cpuTime, 0);

let [lastTime, lastServerSeconds, lastBrowserSeconds] = [0, 0, await getBrowserSeconds()];
for (let previousSeconds = -1; lastBrowserSeconds - previousSeconds > 0.02;) {
  await page.waitForTimeout(1000);
  [previousSeconds, lastBrowserSeconds] = [lastBrowserSeconds, await getBrowserSeconds()];
}
lastTime = performance.now();
const viewer = await startViewer(directory);

/** Prints the wall time and the CPU times since the previous call, divided by `count`. */
async function printTiming(label: string, count = 1): Promise<void> {
  const wallSeconds = (performance.now() - lastTime) / 1000;
  const [userTicks, systemTicks] = readFileSync(`/proc/${viewer.pid}/stat`, "utf8")
    .split(") ")[1]
    .split(" ")
    .slice(11, 13)
    .map(Number);
  const [serverSeconds, browserSeconds] = [
    (userTicks + systemTicks) / CLOCK_TICKS_PER_SECOND,
    await getBrowserSeconds(),
  ];
  const times = [wallSeconds, serverSeconds - lastServerSeconds, browserSeconds - lastBrowserSeconds];
  console.log(`| ${label} | ${times.map((seconds) => `${Math.round((1000 * seconds) / count)} ms`).join(" | ")} |`);
  [lastTime, lastServerSeconds, lastBrowserSeconds] = [performance.now(), serverSeconds, browserSeconds];
}

async function clickAndWait(role: "button" | "tab", name: string): Promise<void> {
  await page.getByRole(role, { name, exact: true }).click();
  await waitUntilDrawn(page);
}

try {
  console.log("| Action | Wall time | Server CPU | Browser CPU |\n|---|---|---|---|");
  await page.goto(viewer.url);
  await waitUntilDrawn(page);
  await printTiming("From the command to the first complete picture (target: 3 s)");
  const cellCount = await page.getByLabel("Cells", { exact: true }).locator("header .hint").innerText();
  await clickAndWait("button", "Fit");
  await printTiming("Showing the whole slide, if that was not the first picture");
  await clickAndWait("tab", "Gate");
  await printTiming("Opening a gate, with its channel");
  const latencies = await page.getByRole("slider", { name: /histogram/ }).evaluate(async (histogram, count) => {
    const times: number[] = [];
    for (let index = 0; index < count; index++) {
      const startTime = performance.now();
      histogram.dispatchEvent(new KeyboardEvent("keydown", { key: index < count / 2 ? "ArrowLeft" : "ArrowRight" }));
      // A task that is queued from an animation frame runs after that frame has been rendered.
      await new Promise((resolve) => requestAnimationFrame(() => setTimeout(resolve)));
      times.push(performance.now() - startTime);
    }
    return times;
  }, RECOLOR_COUNT);
  await printTiming(`Recoloring after a threshold moves, mean of ${RECOLOR_COUNT} (target: 100 ms)`, RECOLOR_COUNT);
  while ((await page.getByRole("button", { name: /^Show / }).count()) > 0)
    await page
      .getByRole("button", { name: /^Show / })
      .first()
      .click();
  for (let step = 0; step < 4; step++) await clickAndWait("button", "Zoom in");
  await printTiming("Showing every channel, and zooming in four times");
  const [, peakKilobytes] = /VmHWM:\s*(\d+)/.exec(readFileSync(`/proc/${viewer.pid}/status`, "utf8")) ?? [];
  console.log(
    `\n${cellCount} cells. Recoloring: median ${Math.round(median(latencies))} ms, maximum ${Math.round(Math.max(...latencies))} ms.`,
  );
  console.log(
    `The server's peak memory is ${Math.round(Number(peakKilobytes) / 1024)} MB (target: 2 GB). Load average: ${loadavg()[0].toFixed(1)}.`,
  );
} finally {
  await Promise.all([browser.close(), viewer.stop()]);
}
