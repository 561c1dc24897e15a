// Predicts ranges from each real segmentation of a tissue, and counts how often they cover the estimates of the others.
// Also compares each estimated own F1 with the F1 against the other segmentations.
// Usage: SEGFLOW_DATA=DIRECTORY node test/bench/predicted-ranges.ts [CACHE_DIRECTORY]
// CACHE_DIRECTORY keeps the masks and their assessments between runs. Empty it if the network or assess-mask changes.

import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { deserialize, serialize } from "node:v8";
import { apply } from "../../engine/run/apply.ts";
import type { Mask } from "../../modules/data/mask.ts";
import { computeMatchedF1 } from "../../modules/masks/f1.ts";
import { mean, median, quantile } from "../../modules/numerics/statistics.ts";
import assessMask from "../../modules/perturb/plausible/assess-mask.module.ts";
import { summarizeOwnF1 } from "../../modules/perturb/plausible/own-f1.ts";
import plausibleErrors from "../../modules/perturb/plausible/plausible-errors.module.ts";
import { predictRange } from "../../modules/robustness/claims/predicted-range.ts";
import { computeEstimates, ESTIMATE_KINDS, type Estimate, measureMasks } from "./ranges/estimates.ts";
import { TISSUE_LOADERS, type Tissue } from "./ranges/tissues.ts";

const [cacheDirectory] = process.argv.slice(2);
const REPLICATE_COUNT = 10;
/** An estimate is scored if each of its types has this many cells in the segmentation that predicts it. */
const MIN_CELL_COUNT = 20;

async function assessSegmentation(tissue: Tissue, name: string) {
  const assessments = [];
  for (const field of tissue.fields) {
    const { sample, ...inputs } = field;
    const mask = await tissue.segmentations[name](field);
    assessments.push({ mask, ...(await apply(assessMask, { ...inputs, mask })) });
  }
  return assessments;
}

async function loadAssessments(tissue: Tissue, name: string): ReturnType<typeof assessSegmentation> {
  if (!cacheDirectory) return assessSegmentation(tissue, name);
  const path = join(cacheDirectory, `${tissue.name}-${name}.bin`);
  if (!existsSync(path)) writeFileSync(path, serialize(await assessSegmentation(tissue, name)));
  return deserialize(readFileSync(path));
}

async function analyzeSegmentation(tissue: Tissue, name: string) {
  const assessments = await loadAssessments(tissue, name);
  const masks = assessments.map(({ mask }) => mask);
  const reference = await measureMasks(tissue, masks);
  const replicates = [];
  for (let replicate = 1; replicate <= REPLICATE_COUNT; replicate++) {
    const perturbed: Mask[] = [];
    for (const assessment of assessments)
      perturbed.push((await apply(plausibleErrors, { ...assessment, replicate, seed: ["own", replicate] })).mask);
    replicates.push(await computeEstimates(tissue, await measureMasks(tissue, perturbed), reference));
  }
  const ownF1s = assessments.map(({ accuracy }) => summarizeOwnF1(accuracy).f1);
  return { name, masks, ownF1s, replicates, estimates: await computeEstimates(tissue, reference, reference) };
}
type Analysis = Awaited<ReturnType<typeof analyzeSegmentation>>;

/** Scores each range of `source` against `target`. Widths of shares and densities are relative to the estimate. */
function scoreRanges(tissue: Tissue, source: Analysis, target: Analysis) {
  return [...source.estimates].flatMap(([key, { kind, region, value, cellCount }]) => {
    const otherValue = target.estimates.get(key)?.value ?? Number.NaN;
    if (cellCount < MIN_CELL_COUNT || Number.isNaN(otherValue)) return [];
    const values = source.replicates.map((estimates) => estimates.get(key)?.value ?? Number.NaN);
    const { low, high } = predictRange(value, values);
    const unit = kind === "share" || kind === "density" ? value : 1;
    return {
      kind,
      isTuned: tissue.tunedRegions.includes(region),
      isCovered: low <= otherValue && otherValue <= high,
      width: (high - low) / unit,
      difference: Math.abs(otherValue - value) / unit,
    };
  });
}
type Score = ReturnType<typeof scoreRanges>[number];

/**
 * Returns the percentage covered, overall and by kind. The two numbers after a kind's percentage are the median width,
 * and the width of the one symmetric range that would cover 80% of that kind's real differences.
 */
function summarizeScores(scores: readonly Score[]) {
  const computeCoverage = (rows: readonly Score[]) => Math.round(100 * mean(rows.map((row) => Number(row.isCovered))));
  const summarizeKind = (kind: Estimate["kind"]) => {
    const rows = scores.filter((row) => row.kind === kind);
    const width = median(rows.map((row) => row.width));
    const differences = rows.map((row) => row.difference);
    return [kind, `${computeCoverage(rows)}% ${width.toFixed(2)}/${(2 * quantile(differences, 0.8)).toFixed(2)}`];
  };
  return {
    estimates: scores.length,
    tuned: computeCoverage(scores.filter((row) => row.isTuned)),
    "held out": computeCoverage(scores.filter((row) => !row.isTuned)),
    ...Object.fromEntries(ESTIMATE_KINDS.map(summarizeKind)),
  };
}

for (const loadTissue of Object.values(TISSUE_LOADERS)) {
  const tissue = await loadTissue();
  const analyses = [];
  for (const name of Object.keys(tissue.segmentations)) analyses.push(await analyzeSegmentation(tissue, name));
  const rows: Record<string, object> = {};
  const independentScores: Score[] = [];
  for (const source of analyses) {
    for (const target of analyses.filter((analysis) => analysis !== source)) {
      const scores = scoreRanges(tissue, source, target);
      // The alternative masks come from the network of `segment`, so predicting its estimates is partly circular.
      const isCircular = target.name === "segment";
      if (!isCircular) independentScores.push(...scores);
      const f1s = source.masks.map((mask, index) => computeMatchedF1(mask, target.masks[index]));
      rows[`${source.name} > ${target.name}${isCircular ? " (circular)" : ""}`] = {
        "own F1": Math.round(mean(source.ownF1s)),
        "real F1": Math.round(mean(f1s)),
        ...summarizeScores(scores),
      };
    }
  }
  console.log(tissue.name);
  console.table({ ...rows, "all but circular": summarizeScores(independentScores) });
}
