import { afterEach, expect, test, vi } from "vitest";
import { prepareRun } from "../../../engine/run/prepare.ts";
import { createTempDirectory } from "../../support/directories.ts";
import { catalog } from "../../support/project.ts";

const directory = createTempDirectory({
  model: "",
  "a.tiff": "",
  "b.tiff": "",
  "cells.csv": "",
  "images.csv": "sample,image\na,a.tiff\n",
  "mixed.csv": "sample,image,mask\na,a.tiff,\nb,b.tiff,a.tiff\n",
});
const [model, images] = [`cellpose_model=${directory}/model`, `samples=${directory}/images.csv`];

afterEach(() => vi.unstubAllEnvs());

test.each([
  [
    "error-study",
    "scanpy-leiden",
    ["f1=90", "replicates=1", "seeds=1", "leiden_k=10", "transforms=raw"],
    "leiden/scanpy",
    3,
  ],
  ["cluster-table", "scanpy-leiden", [`table=${directory}/cells.csv`], "leiden/scanpy", 1],
  ["robustness", "scanpy-leiden", ["replicates=2"], "stability/cluster/scanpy", 5],
  ["segment", "cellpose", [model, images], "segment/cellpose", 1],
  ["robustness", "cellpose", [model, `samples=${directory}/mixed.csv`, "replicates=2"], "segment/cellpose", 1],
  ["error-study", "cellpose-mask", [model, images, "f1=90", "replicates=1", "seeds=1"], "segment/cellpose", 1],
])("%s with %s plans its Conda tasks", async (pipeline, config, param, step, taskCount) => {
  // Planning requires a Conda tool to be installed, but never runs it.
  vi.stubEnv("SEGFLOW_CONDA", process.execPath);
  const options = { pipeline, config: [config], param, cache: `${directory}/cache`, out: `${directory}/out` };
  const { tasks } = (await prepareRun(options, catalog)).plan;
  expect(tasks.filter(({ params }) => params.conda).map((task) => task.step)).toEqual(Array(taskCount).fill(step));
});
