import type { Parallel } from "../../../../engine/module/index.ts";
import { PIXEL_CLASSES, type PixelClass, type TrainingPixels } from "../../../data/classifier.ts";
import type { Window } from "../../../data/image.ts";
import { Random, type Seed } from "../../../numerics/random.ts";
import { computePixelFeatures } from "../features/pixel-features.ts";
import type { ImageSample } from "../image-sample.ts";

export const UNLABELED_CLASS_CODE = 0;
/** Returns the 1-based code of a pixel class. */
export const getClassCode = (name: PixelClass) => PIXEL_CLASSES.indexOf(name) + 1;

/**
 * Sampling weights of the classes whose weight exceeds the default of 1. Nuclei are the watershed seeds and background
 * bounds the cells, so both classes must be detected even at low intensity.
 */
const CLASS_WEIGHTS: Partial<Record<PixelClass, number>> = { nucleus: 1.5, background: 1.5 };

/**
 * Divides `budget` in proportion to `weights`. No quota exceeds its entry in `counts`, and the surplus is
 * redistributed.
 */
export function allocateQuotas(counts: readonly number[], weights: readonly number[], budget: number): number[] {
  const quotas = counts.map(() => 0);
  const nonEmptyIndices = [...counts.keys()].filter((index) => counts[index] > 0);
  nonEmptyIndices.sort((a, b) => counts[a] / weights[a] - counts[b] / weights[b]);
  let remainingBudget = budget;
  for (const [rank, index] of nonEmptyIndices.entries()) {
    const remainingWeight = nonEmptyIndices.slice(rank).reduce((sum, otherIndex) => sum + weights[otherIndex], 0);
    quotas[index] = Math.min(
      counts[index],
      Math.max(1, Math.round((remainingBudget * weights[index]) / remainingWeight)),
    );
    remainingBudget -= quotas[index];
  }
  return quotas;
}

/** Returns `count` ascending integers below `total`: one uniform draw from each of `count` equal strata. */
export function drawStratifiedSample(total: number, count: number, random: Random): number[] {
  const getStratumStart = (index: number) => Math.floor((index * total) / count);
  return Array.from(
    { length: count },
    (_, index) => getStratumStart(index) + random.below(getStratumStart(index + 1) - getStratumStart(index)),
  );
}

/** A run-length encoded set of pixels with known classes. */
export class LabeledPixels {
  /** For each class, a flat list of (row, start, length) triples, one per run. */
  private readonly runs = PIXEL_CLASSES.map((): number[] => []);
  readonly counts = PIXEL_CLASSES.map(() => 0);
  private readonly coverage: TrainingPixels["coverage"];

  constructor(coverage: TrainingPixels["coverage"]) {
    this.coverage = coverage;
  }

  addRun(classCode: number, y: number, start: number, end: number): void {
    this.runs[classCode - 1].push(y, start, end - start);
    this.counts[classCode - 1] += end - start;
  }

  /** Adds the labeled pixels that lie inside `inner`. `classCodes` holds the class code of each pixel of `window`. */
  addWindow(classCodes: Uint8Array, window: Window, inner: Window): void {
    const right = inner.x + inner.width;
    for (let y = inner.y; y < inner.y + inner.height; y++) {
      const rowOffset = (y - window.y) * window.width - window.x;
      for (let start = inner.x, end = start + 1; start < right; start = end++) {
        while (end < right && classCodes[rowOffset + end] === classCodes[rowOffset + start]) end++;
        if (classCodes[rowOffset + start] !== UNLABELED_CLASS_CODE)
          this.addRun(classCodes[rowOffset + start], y, start, end);
      }
    }
  }

  getClassCount(name: PixelClass): number {
    return this.counts[getClassCode(name) - 1];
  }

  /** Draws about `budget` labeled pixels, or all of them if there are fewer, and computes their features. */
  toTraining(
    { image, channels, pixelSize }: ImageSample,
    budget: number,
    seed: Seed,
    parallel: Parallel,
  ): TrainingPixels {
    const random = new Random(seed);
    const [xs, ys, classes]: number[][] = [[], [], []];
    // Square-root weights give rare classes enough examples, while common classes still get more.
    const weights = PIXEL_CLASSES.map((name, index) => (CLASS_WEIGHTS[name] ?? 1) * Math.sqrt(this.counts[index]));
    for (const [index, quota] of allocateQuotas(this.counts, weights, budget).entries()) {
      const runs = this.runs[index];
      let [run, precedingCount] = [0, 0];
      for (const draw of drawStratifiedSample(this.counts[index], quota, random)) {
        for (; precedingCount + runs[run + 2] <= draw; run += 3) precedingCount += runs[run + 2];
        ys.push(runs[run]);
        xs.push(runs[run + 1] + draw - precedingCount);
        classes.push(index);
      }
    }
    const positions = { x: Uint32Array.from(xs), y: Uint32Array.from(ys) };
    const source = { image, channels: channels.map(({ index }) => index), pixelSize };
    const features = computePixelFeatures(source, positions, parallel);
    return {
      channels: channels.map(({ name }) => name),
      pixelSize,
      coverage: this.coverage,
      ...positions,
      classes: Uint8Array.from(classes),
      features,
    };
  }
}
