import { serial } from "../../../engine/module/index.ts";
import type { Mask } from "../../../modules/data/mask.ts";
import type { Strength } from "../../../modules/data/strength.ts";
import { numbersNamed } from "../../../modules/data/table.ts";
import { compareMasks } from "../../../modules/masks/compare-masks.ts";
import { mean } from "../../../modules/numerics/statistics.ts";
import { perturbMask } from "../../../modules/perturb/warp/perturb.ts";

/** Returns the mean scores of enough replicates to include 25,000 cells. */
export function scoreReplicates(mask: Mask, strength: Strength) {
  const length = Math.ceil(25_000 / mask.labels.length);
  const tables = Array.from(
    { length },
    (_, seed) => compareMasks(mask, perturbMask(mask, strength, seed, serial)).scores,
  );
  const computeMeanScore = (name: string) => mean(tables.map((table) => numbersNamed(table, name)[0]));
  return {
    matched: computeMeanScore("f1_matched"),
    paper: computeMeanScore("f1_paper"),
    areaRatio: computeMeanScore("area_ratio"),
  };
}
