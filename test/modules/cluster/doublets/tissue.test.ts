import { expect, test } from "vitest";
import { serial } from "../../../../engine/module/index.ts";
import doubletCluster from "../../../../modules/cluster/doublets/doublet-cluster.module.ts";
import { numbersNamed } from "../../../../modules/data/table.ts";
import featurize from "../../../../modules/features/featurize.module.ts";
import transform from "../../../../modules/features/transform.module.ts";
import { mean } from "../../../../modules/numerics/statistics.ts";
import simulate from "../../../../modules/simulate/simulate-tissue.module.ts";
import { computeAuc, mergeRandomCells } from "./fixtures.ts";

const task = { parallel: serial };

test("detects merged cells in simulated tissue with a higher AUC than area alone", async ({ annotate }) => {
  const defaults = Object.fromEntries(Object.entries(simulate.params).map(([name, param]) => [name, param.default]));
  const tissue = await simulate.run(defaults as Parameters<typeof simulate.run>[0], task);
  const { mask, merged } = mergeRandomCells(tissue.mask, 0.1);
  const raw = (await featurize.run({ ...tissue, mask, statistic: "mean" }, task)).cells;
  const logged = (await transform.run({ cells: raw, method: "log1p", cofactor: 1 }, task)).cells;
  const isMerged = Array.from(numbersNamed(raw, "cell"), (cell) => merged.has(cell));
  const areaAuc = computeAuc(numbersNamed(raw, "area"), isMerged);
  for (const [name, cells] of Object.entries({ raw, log1p: logged })) {
    const { labels } = await doubletCluster.run({ cells, clusters: 10, seed: 0 }, task);
    const probabilities = numbersNamed(labels, "p_missegmented");
    const auc = computeAuc(probabilities, isMerged);
    await annotate(
      `${name}: AUC ${auc.toFixed(3)}, against ${areaAuc.toFixed(3)} for area alone; mean p ${mean(probabilities).toFixed(3)}`,
    );
    expect(auc).toBeGreaterThan(Math.max(0.9, areaAuc + 0.02));
    // Spillover must not be classified as merging.
    expect(mean(probabilities)).toBeLessThan((1.5 * merged.size) / cells.rows);
  }
});
