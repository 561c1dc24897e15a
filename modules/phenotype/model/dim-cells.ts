import { applySoftmax, createMatrix, getRow } from "../../numerics/linear-algebra.ts";
import type { Matrix } from "../../numerics/matrix.ts";
import { sum } from "../../numerics/statistics.ts";
import { computeRampWeight } from "../split.ts";
import type { CellFeatures } from "./cell-features.ts";
import { type MarkerScale, THRESHOLD_LEVEL } from "./marker-scale.ts";
import type { SoftRules } from "./soft-rules.ts";
import type { SortedCells } from "./sorted-cells.ts";

/** The number of bins between the levels 0 and 1, which are uniform in the square root of the level. */
const BINS_PER_UNIT = 5;
/** One more bin holds the levels up to 0, and one those above 1. */
const BIN_COUNT = BINS_PER_UNIT + 2;
const THRESHOLD_BIN = Math.floor(BINS_PER_UNIT * Math.sqrt(THRESHOLD_LEVEL));
/** Minimum `MarkerScale.marginalFraction` of a marker whose positive cells continue below its threshold. */
const MIN_MARGINAL_FRACTION = 0.09;
/** The range of positive fractions from a rare lineage, which recovers no cells, to a common one. */
const POSITIVE_FRACTION_RANGE = { rare: 0.04, common: 0.1 };
const FIT_ROUND_COUNT = 5;
/** The weight, in cells, of the whole cohort in a branch's histograms and in a sample's shares. */
const PRIOR_CELLS = 20;
/** Minimum probability of having no type for a cell to be reconsidered. */
const MIN_UNKNOWN_PROBABILITY = 0.01;

const getBin = (level: number) =>
  level > 0 ? Math.min(BIN_COUNT - 1, Math.ceil(BINS_PER_UNIT * Math.sqrt(level))) : 0;

/**
 * Returns the weight, from 0 to 1, with which a branch that requires one of the markers with `scales` recovers cells.
 * Only a sparse marker without a gap can be missed in a cell that has it. A rare lineage recovers none, because an
 * unlisted type that resembles it, as fibroblasts resemble endothelium, would outnumber its own dim cells.
 */
function computeRecoveryWeight(scales: readonly MarkerScale[]): number {
  if (!scales.some(({ isSparse, marginalFraction }) => isSparse && marginalFraction >= MIN_MARGINAL_FRACTION)) return 0;
  const positiveFraction = sum(scales.map((scale) => scale.positiveFraction));
  return computeRampWeight(positiveFraction, POSITIVE_FRACTION_RANGE.rare, POSITIVE_FRACTION_RANGE.common);
}

/**
 * Reassigns cells that match no rule to the top-level branch whose dim cells they resemble, by a naive Bayes mixture of
 * histograms. Two constraints keep an unlisted type Unknown. A branch's histogram of its defining marker may only fall
 * from the threshold toward zero, so it never extends across a gap. And the Unknown class is modeled as an average cell
 * of the branches that do not require the marker, so a cell leaves it only for markers that are specific to one branch.
 */
export class DimCellModel {
  private readonly rules: SoftRules;
  private readonly levels: readonly Float32Array[];
  private readonly countLevels: readonly number[];
  private readonly sampleIndices: Uint32Array;
  /** The root, followed by its subtypes. */
  private readonly branches: readonly number[];
  /** For each node, the index of its branch in `branches`. */
  private readonly branchIndices: readonly number[];
  /** The marker indices of each variable, whose level is their maximum: one per marker, then one per disjunction. */
  private readonly variables: number[][];
  /** For each branch, the variables that its rule requires to be positive. */
  private readonly requiredVariables: readonly (readonly number[])[];
  /** For each branch, the fraction of its posterior probability that it takes from Unknown. */
  private readonly recoveryWeights: readonly number[];
  private readonly isActive: boolean;
  /** The log likelihood ratio of each branch (column) over Unknown, for each variable and bin (row). */
  private readonly logRatios: Matrix;
  private readonly logShares: Matrix;
  private readonly buffers: { bins: Uint32Array; totals: Float64Array; posterior: Float64Array };

  /** Fits the model to the training rows of `cells`, whose type probabilities `getProbabilities` returns. */
  constructor(rules: SoftRules, { levels, scales }: CellFeatures, cells: SortedCells, getProbabilities: () => Matrix) {
    this.rules = rules;
    this.levels = levels;
    this.countLevels = scales.map(({ countLevel }) => countLevel);
    this.sampleIndices = cells.sampleIndices;
    this.branches = rules.types.filter((type) => rules.branches[type] === type);
    this.branchIndices = rules.branches.map((branch) => this.branches.indexOf(branch));
    this.variables = levels.map((_, marker) => [marker]);
    this.requiredVariables = this.branches.map((branch) =>
      rules.clauses[branch].flatMap((clause) => {
        const markers = clause.flatMap(({ positive, feature }) => (positive && feature >= 0 ? feature : []));
        return markers.length > 1 ? this.variables.push(markers) - 1 : markers;
      }),
    );
    this.recoveryWeights = this.requiredVariables.map((required) =>
      required.length > 0
        ? Math.min(
            ...required.map((variable) =>
              computeRecoveryWeight(this.variables[variable].map((marker) => scales[marker])),
            ),
          )
        : 0,
    );
    const branchCount = this.branches.length;
    this.logRatios = createMatrix(this.variables.length * BIN_COUNT, branchCount);
    this.logShares = createMatrix(cells.samples.length, branchCount);
    this.buffers = {
      bins: new Uint32Array(this.variables.length),
      totals: new Float64Array(branchCount),
      posterior: new Float64Array(branchCount),
    };
    this.isActive = this.recoveryWeights.some((weight) => weight > 0);
    if (this.isActive) this.fit(cells.trainingRows, getProbabilities());
  }

  /** Moves the probability that the cell at `row` is Unknown to the branches that explain it, in place. */
  refine(row: number, probabilities: Float64Array): void {
    const unknownProbability = probabilities[0];
    if (!this.isActive || unknownProbability < MIN_UNKNOWN_PROBABILITY) return;
    const { totals, posterior } = this.buffers;
    this.readCell(row, probabilities);
    this.computePosterior(row);
    for (const type of this.rules.types) {
      const branch = this.branchIndices[type];
      if (branch > 0 && probabilities[type] > 0)
        probabilities[type] += (probabilities[type] / totals[branch]) * unknownProbability * posterior[branch];
    }
    probabilities[0] *= posterior[0];
  }

  /** Sets the buffers `bins`, to row indices of `logRatios`, and `totals`, to the probability of each branch. */
  private readCell(row: number, probabilities: Float64Array): void {
    const { bins, totals } = this.buffers;
    const { levels, variables } = this;
    for (let variable = 0; variable < variables.length; variable++) {
      let level = 0;
      for (const marker of variables[variable]) level = Math.max(level, levels[marker][row]);
      bins[variable] = variable * BIN_COUNT + getBin(level);
    }
    totals.fill(0);
    for (const type of this.rules.types) totals[this.branchIndices[type]] += probabilities[type];
  }

  private computePosterior(row: number): void {
    const { bins, totals, posterior } = this.buffers;
    const { values: logRatios, columns: branchCount } = this.logRatios;
    for (let branch = 0; branch < branchCount; branch++) {
      let score = this.logShares.values[this.sampleIndices[row] * branchCount + branch];
      for (let variable = 0; variable < bins.length; variable++)
        score += logRatios[bins[variable] * branchCount + branch];
      const isEligible = totals[branch] > 0 && (branch === 0 || this.recoveryWeights[branch] > 0);
      posterior[branch] = isEligible ? score : Number.NEGATIVE_INFINITY;
    }
    applySoftmax(posterior);
    for (let branch = 1; branch < branchCount; branch++) {
      posterior[0] += (1 - this.recoveryWeights[branch]) * posterior[branch];
      posterior[branch] *= this.recoveryWeights[branch];
    }
  }

  /** Adds the cell at `row`, whose bins are in the buffer, to the counts with one of `weights` for each branch. */
  private addCell(row: number, weights: Float64Array, binCounts: Float64Array, sampleCounts: Float64Array): void {
    const { bins } = this.buffers;
    for (let branch = 0; branch < weights.length; branch++) {
      if (weights[branch] < 1e-4) continue;
      sampleCounts[this.sampleIndices[row] * weights.length + branch] += weights[branch];
      for (let variable = 0; variable < bins.length; variable++)
        binCounts[bins[variable] * weights.length + branch] += weights[branch];
    }
  }

  private fit(rows: Uint32Array, probabilities: Matrix): void {
    const { totals, posterior } = this.buffers;
    const [typedBinCounts, typedSampleCounts] = [this.logRatios.values.slice(), this.logShares.values.slice()];
    const unknownIndices: number[] = [];
    for (let index = 0; index < rows.length; index++) {
      this.readCell(rows[index], getRow(probabilities, index));
      if (totals[0] >= MIN_UNKNOWN_PROBABILITY) unknownIndices.push(index);
      totals[0] = 0;
      this.addCell(rows[index], totals, typedBinCounts, typedSampleCounts);
    }
    for (let round = 0; round < FIT_ROUND_COUNT; round++) {
      const [binCounts, sampleCounts] = [typedBinCounts.slice(), typedSampleCounts.slice()];
      for (const index of unknownIndices) {
        this.readCell(rows[index], getRow(probabilities, index));
        if (round > 0) this.computePosterior(rows[index]);
        else posterior.fill(0)[0] = 1;
        for (let branch = 0; branch < posterior.length; branch++) posterior[branch] *= totals[0];
        this.addCell(rows[index], posterior, binCounts, sampleCounts);
      }
      this.updateParameters(binCounts, sampleCounts, rows.length);
    }
  }

  private updateParameters(binCounts: Float64Array, sampleCounts: Float64Array, cellCount: number): void {
    const branchCount = this.branches.length;
    const branchCounts = new Float64Array(branchCount);
    for (let index = 0; index < sampleCounts.length; index++) branchCounts[index % branchCount] += sampleCounts[index];
    this.logShares.values.set(
      sampleCounts.map((count, index) =>
        Math.log(count + (PRIOR_CELLS * branchCounts[index % branchCount]) / cellCount + 1e-9),
      ),
    );
    for (const [variable, markers] of this.variables.entries()) {
      const getIndex = (bin: number, branch: number) => (variable * BIN_COUNT + bin) * branchCount + branch;
      const histograms = this.branches.map((_, branch) =>
        Float64Array.from({ length: BIN_COUNT }, (_, bin) => binCounts[getIndex(bin, branch)]),
      );
      const pooled = histograms[0].map((_, bin) => sum(histograms.map((histogram) => histogram[bin])) / cellCount);
      const densities = histograms.map((histogram, branch) => {
        const smoothed = histogram.map((count, bin) => count + PRIOR_CELLS * pooled[bin] + 1e-3);
        if (this.requiredVariables[branch].includes(variable))
          constrainLowerTail(smoothed, Math.min(...markers.map((marker) => this.countLevels[marker])));
        return normalize(smoothed);
      });
      const weights = branchCounts.map((count, branch) => {
        const isRequired = this.requiredVariables[branch].some(
          (required) => required === variable || (markers.length === 1 && this.variables[required].includes(variable)),
        );
        return branch > 0 && !isRequired ? Math.sqrt(count) : 0;
      });
      const unknownDensity =
        sum(weights) > 0
          ? normalize(pooled.map((_, bin) => sum(weights.map((weight, branch) => weight * densities[branch][bin]))))
          : densities[0];
      for (let branch = 1; branch < branchCount; branch++) {
        if (markers.length > 1 && !this.requiredVariables[branch].includes(variable)) continue;
        for (let bin = 0; bin < BIN_COUNT; bin++)
          this.logRatios.values[getIndex(bin, branch)] = Math.log(densities[branch][bin] / unknownDensity[bin]);
      }
    }
  }
}

/**
 * Lowers the bins of `histogram` below the threshold, so that none exceeds the next. Bins below `countLevel` are
 * skipped if one count is a dim level, because rounding empties them and is not a gap.
 */
function constrainLowerTail(histogram: Float64Array, countLevel: number): void {
  const lowestBin = countLevel < THRESHOLD_LEVEL ? getBin(countLevel) : 0;
  let limit = histogram[THRESHOLD_BIN + 1];
  for (let bin = THRESHOLD_BIN; bin >= 0; bin--) {
    histogram[bin] = Math.min(histogram[bin], limit);
    if (bin >= lowestBin) limit = histogram[bin];
  }
}

function normalize(weights: Float64Array): Float64Array {
  const total = sum(weights);
  return weights.map((weight) => weight / total);
}
