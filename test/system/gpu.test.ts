import { cpSync, mkdirSync, readdirSync, readFileSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { execa } from "execa";
import { afterAll, describe, expect, test, vi } from "vitest";
import { createGpuProxy } from "../../engine/executors/gpu/messages.ts";
import { SharedGpu } from "../../engine/executors/gpu/shared-gpu.ts";
import { type Gpu, serial } from "../../engine/module/index.ts";
import { searchOnGpu } from "../../modules/cluster/knn/gpu/gpu-search.ts";
import { finishKnnSearch, nearestNeighbors, startKnnSearch } from "../../modules/cluster/knn/knn.ts";
import { markerMatrix } from "../../modules/data/table.ts";
import type { Matrix } from "../../modules/numerics/matrix.ts";
import { Random } from "../../modules/numerics/random.ts";
import { readTable } from "../../modules/ports/table.type.ts";
import { simulateCytometry, simulateCytometryCsv } from "../bench/cytometry.ts";
import { createMatrix, shuffledParallel } from "../modules/cluster/fixtures.ts";
import { createTempDirectory, getDatasetPath, REPOSITORY_ROOT } from "../support/directories.ts";
import { readDirectoryContents } from "../support/project.ts";

// The default driver is SwiftShader. Set VK_ICD_FILENAMES to another Vulkan driver to test a hardware GPU.
process.env.VK_ICD_FILENAMES ??= "/usr/lib/chromium/vk_swiftshader_icd.json";

describe("the GPU search returns the same bytes as the CPU", () => {
  const sharedGpu = new SharedGpu(pathToFileURL(join(REPOSITORY_ROOT, "dist/thread.js")).href);
  afterAll(() => sharedGpu.close());
  const gpu = createGpuProxy((request) => sharedGpu.send(0, request));
  const overrideAdapter = (overrides: object): Gpu => ({
    ...gpu,
    adapter: async () => ({ ...(await gpu.adapter()), ...overrides }),
  });
  const toBuffer = ({ buffer }: ArrayBufferView) => Buffer.from(buffer);

  /**
   * Asserts that the GPU and CPU searches return identical bytes. Returns the fraction of rows that the GPU resolved,
   * because the CPU fallback would hide a GPU that resolved none.
   */
  async function compareWithCpu(matrix: Matrix, k: number, device = gpu, onlyIfFaster = false): Promise<number> {
    const search = startKnnSearch(matrix, k, shuffledParallel);
    const { order, settled, groupEnds, groupCount } = search.workspace;
    const unresolvedRows = [...new Set(order.subarray(0, groupEnds[groupCount[0] - 1]))].filter((row) => !settled[row]);
    await searchOnGpu(search, device, shuffledParallel, onlyIfFaster);
    const resolvedFraction = unresolvedRows.filter((row) => settled[row]).length / unresolvedRows.length;
    const [actual, expected] = [finishKnnSearch(search, serial), nearestNeighbors(matrix, k)];
    expect(toBuffer(actual.indices).equals(toBuffer(expected.indices))).toBe(true);
    expect(toBuffer(actual.distances).equals(toBuffer(expected.distances))).toBe(true);
    return resolvedFraction;
  }

  const random = new Random("gpu");
  const generators: Record<string, (row: number, column: number) => number> = {
    noise: () => random.normal(),
    "huge offsets": (_, column) => 1e13 * (column + 1) + random.normal(),
    "huge values": () => 1e28 * random.normal(),
    "tiny values": () => 1e-60 * random.normal(),
    "many duplicates": (row, column) => (row % 3 === 0 ? random.normal() : (row % 16) * Math.sin(column)),
    "many zeros": () => (random.uniform() < 0.6 ? 0 : random.uniform()),
  };
  test.each(Object.keys(generators))("on %s", async (name) => {
    expect(await compareWithCpu(createMatrix(600, 8, generators[name]), 10)).toBeGreaterThan(0.8);
  });

  test("on tight clusters at the grid boundary, where float32 error exceeds their distances", async () => {
    const ring = createMatrix(
      1000,
      2,
      (row, column) => Math.cos((row % 6) + (column * Math.PI) / 2) + 5e-4 * random.normal(),
    );
    expect(await compareWithCpu(ring, 5)).toBeGreaterThan(0.5);
  });

  test("on ties that overflow its candidate lists, which fall back to the CPU", async () => {
    const resolvedFraction = await compareWithCpu(
      createMatrix(600, 12, (row, column) =>
        row % 2 ? random.normal() : Number(column === row % 12) + 1e-6 * random.normal(),
      ),
      5,
    );
    expect(resolvedFraction).toBeGreaterThan(0.1);
    expect(resolvedFraction).toBeLessThan(0.9);
  });

  test.each([
    [800, 35, 15],
    [500, 20, 250],
    [1500, 2, 1],
    [200, 130, 8],
    [130, 5, 129],
  ])("on %i clustered cells with %i markers at k = %i", async (cellCount, markerCount, k) => {
    expect(await compareWithCpu(simulateCytometry(cellCount, markerCount), k)).toBeGreaterThan(0.8);
  });

  test("on a real table", async () => {
    const { columns, values } = markerMatrix(
      await readTable(getDatasetPath("mcmicro-table", "exemplar-001--unmicst_cell.csv")),
    );
    const firstRows = createMatrix(1500, columns, (row, column) => Math.log1p(values[row * columns + column]));
    expect(await compareWithCpu(firstRows, 30)).toBeGreaterThan(0.99);
  });

  test("within an adapter's small limits", async () => {
    const bufferBytes = 280_000;
    const limitedGpu = overrideAdapter({ bufferBytes });
    const [keep, run] = [vi.spyOn(limitedGpu, "keep"), vi.spyOn(limitedGpu, "run")];
    expect(await compareWithCpu(simulateCytometry(700, 224), 3, limitedGpu)).toBeGreaterThan(0.99);
    const buffers = [
      ...keep.mock.calls.map(([, contents]) => contents),
      ...run.mock.calls.flatMap(([{ buffers }]) => Object.values(buffers)),
    ];
    expect(
      Math.max(...buffers.map((buffer) => (typeof buffer === "number" ? buffer : buffer.byteLength))),
    ).toBeLessThanOrEqual(bufferBytes);
    expect(keep.mock.calls.length).toBeGreaterThan(1);
    expect(run.mock.calls.length).toBeGreaterThan(3);
  });

  test("auto does not use a software adapter", async () => {
    expect(await compareWithCpu(simulateCytometry(1000, 8), 5, gpu, true)).toBe(0);
  });

  test.each([
    ["drops a GPU that is slower than the CPU", 1e6, false],
    ["keeps one that is faster", 0, true],
  ])("auto %s", async (_, batchMs, isKept) => {
    let now = 0;
    const clock = vi.spyOn(performance, "now").mockImplementation(() => now);
    const hardwareGpu = overrideAdapter({ isSoftware: false, bufferBytes: 360_000 });
    hardwareGpu.run = (program) => gpu.run(program).finally(() => (now += batchMs));
    const resolvedFraction = await compareWithCpu(simulateCytometry(1500, 8), 5, hardwareGpu, true).finally(() =>
      clock.mockRestore(),
    );
    expect(resolvedFraction > 0.9).toBe(isKept);
  });

  test("and reports a program that the device rejects", async () => {
    const program = {
      shader: "@compute @workgroup_size(1) fn main() {}",
      buffers: { a: 4 },
      dispatches: [],
      read: { a: 8 },
    };
    await expect(gpu.run(program)).rejects.toThrow(/size/);
  });
});

describe("in a run", () => {
  /**
   * A preload script for the GPU host process. The script logs the process ID at each dispatch, and injects the fault
   * that `GPU_FAULT` selects at the second dispatch.
   */
  const PRELOAD_SOURCE = `
if (process.argv[1].endsWith("gpu-host.js")) {
  const { globals } = await import(${JSON.stringify(pathToFileURL(join(REPOSITORY_ROOT, "node_modules/webgpu/index.js")))});
  const { createBindGroup } = globals.GPUDevice.prototype;
  let dispatches = 0;
  globals.GPUDevice.prototype.createBindGroup = function (descriptor) {
    console.error("dispatch in", process.pid);
    if (++dispatches === 2 && process.env.GPU_FAULT === "destroy") this.destroy();
    if (dispatches === 2 && process.env.GPU_FAULT === "crash") process.kill(process.pid, "SIGKILL");
    return createBindGroup.call(this, descriptor);
  };
}`;
  const createProject = () =>
    createTempDirectory({
      "cells.csv": simulateCytometryCsv(200, 8),
      "preload.mjs": PRELOAD_SOURCE,
      "p.yaml": `
axes: { k: [3, 4, 5, 6] }
steps: { graph: { use: knn, with: { cells: cells.csv, k: $k } } }
outputs: { "{k}.csv": $graph.neighbors }`,
    });
  const runOnDevice = (device: string, cwd: string, env = {}, root = REPOSITORY_ROOT) =>
    execa(
      process.execPath,
      [join(root, "dist/cli.js"), "run", "p.yaml", "--workers=2", `--set=graph.device=${device}`, "--json"],
      { cwd, env, reject: false },
    );
  const preloadEnvironment = { NODE_OPTIONS: "--import=./preload.mjs" };
  let cpuOutputs: Promise<unknown> | undefined;
  const getCpuOutputs = () => {
    const directory = createProject();
    cpuOutputs ??= runOnDevice("cpu", directory).then(() => readDirectoryContents(join(directory, "results")));
    return cpuOutputs;
  };

  test("tasks share one device, which ends with the run and is not in the key", async () => {
    const directory = createProject();
    const { exitCode, stderr } = await runOnDevice("gpu", directory, preloadEnvironment);
    expect(exitCode, stderr).toBe(0);
    expect(stderr).not.toContain("without the GPU");
    const hostPids = Array.from(stderr.matchAll(/dispatch in (\d+)/g), ([, id]) => Number(id));
    expect(hostPids).toEqual(Array(4).fill(hostPids[0]));
    expect(() => process.kill(hostPids[0], 0)).toThrow("ESRCH");
    expect(readDirectoryContents(join(directory, "results"))).toEqual(await getCpuOutputs());
    expect(JSON.parse((await runOnDevice("cpu", directory)).stdout).tasks.ran).toBe(0);
  });

  test.each(["destroy", "crash"])("the search falls back to the CPU after a %s", async (GPU_FAULT) => {
    const directory = createProject();
    const { exitCode, stderr } = await runOnDevice("gpu", directory, { ...preloadEnvironment, GPU_FAULT });
    expect(exitCode, stderr).toBe(0);
    expect(stderr.match(/knn goes on without the GPU/g)).toHaveLength(3);
    expect(readDirectoryContents(join(directory, "results"))).toEqual(await getCpuOutputs());
  });

  test("a missing add-on is an error, as is a missing adapter once the add-on is installed next to segflow", async () => {
    const parentModulesDirectory = join(createTempDirectory(), "node_modules");
    const root = join(parentModulesDirectory, "segflow");
    mkdirSync(join(root, "node_modules"), { recursive: true });
    for (const name of ["dist", "pipelines", "configs", "package.json"])
      cpSync(join(REPOSITORY_ROOT, name), join(root, name), { recursive: true });
    for (const name of readdirSync(join(REPOSITORY_ROOT, "node_modules"))) {
      if (name !== "webgpu") symlinkSync(join(REPOSITORY_ROOT, "node_modules", name), join(root, "node_modules", name));
    }
    const directory = createProject();
    const { exitCode, stderr } = await runOnDevice("gpu", directory, {}, root);
    expect([exitCode, stderr]).toEqual([2, expect.stringContaining("npm install webgpu")]);
    symlinkSync(join(REPOSITORY_ROOT, "node_modules/webgpu"), join(parentModulesDirectory, "webgpu"));
    const second = await runOnDevice("gpu", directory, { VK_ICD_FILENAMES: "none.json" }, root);
    expect([second.exitCode, second.stderr]).toEqual([2, expect.stringContaining("found no GPU adapter")]);
  });

  test("a default install omits the add-on", () => {
    const { packages } = JSON.parse(readFileSync(join(REPOSITORY_ROOT, "package-lock.json"), "utf8"));
    expect(packages[""].peerDependenciesMeta.webgpu).toEqual({ optional: true });
    expect(packages).not.toHaveProperty(["node_modules/webgpu"]);
  });
});
