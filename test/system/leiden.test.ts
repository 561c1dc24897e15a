import { expect, test } from "vitest";
import { mean } from "../../modules/numerics/statistics.ts";
import { runLeidenWithIgraph } from "../bench/leiden-peer.ts";
import { getDatasetPath } from "../support/directories.ts";

const MARKERS = ["CD11b", "CD20", "CD3", "CD45", "CD4", "CD68", "CD8a", "CollagenI", "VIM", "alphaSMA"];

const createSpleenPipeline = () => ({
  axes: { sample: { rows: getDatasetPath("imc-spleen/samples.csv"), key: "sample", files: ["image", "mask"] } },
  steps: {
    features: {
      use: "featurize",
      with: { image: "$sample.image", mask: "$sample.mask", panel: getDatasetPath("imc-spleen/panel.csv") },
    },
    pooled: { use: "concat", with: { tables: { gather: "$features.cells", over: ["sample"] } } },
    cells: { use: "transform", with: { cells: "$pooled.cells", method: "log1p" } },
  },
});

test.each([
  { k: 10, weights: "umap" },
  { k: 50, weights: "umap" },
  { k: 50, weights: "none" },
] as const)("on spleen cells at k=$k with weights $weights, modularity matches igraph", async ({ k, weights }) => {
  const { modularities, igraph } = await runLeidenWithIgraph({
    source: createSpleenPipeline(),
    markers: MARKERS,
    k,
    weights,
    seeds: 5,
  });
  expect(modularities).toEqual(igraph.ourModularities.map((modularity) => expect.closeTo(modularity, 5)));
  expect(mean(modularities)).toBeGreaterThan(mean(igraph.modularities) - 0.002);
  expect(igraph.oursAreConnected).toBe(true);
});
