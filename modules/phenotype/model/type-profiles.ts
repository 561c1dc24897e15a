import { dot } from "../../numerics/eigen.ts";
import {
  addProduct,
  createMatrix,
  findMaximumIndex,
  getRow,
  invertSymmetric,
  multiplyTransposed,
} from "../../numerics/linear-algebra.ts";
import type { Matrix } from "../../numerics/matrix.ts";
import { sum } from "../../numerics/statistics.ts";
import type { SoftRules } from "./soft-rules.ts";

/** The variance that is added to each feature, so that a marker that is nearly constant in most cells cannot dominate. */
const RIDGE = 0.02;
/** The number of counts that a feature of 1 stands for in the multinomial model. */
const COUNTS_PER_FEATURE = 6;
/** The fraction of a multinomial profile that is uniform over the markers. */
const UNIFORM_FRACTION = 0.01;
/** The weight of the discriminant beside the multinomial model in the choice of a branch. */
const BRANCH_DISCRIMINANT_WEIGHT = 0.3;
/** The probability that is added to that of a type's rule. It bounds the evidence that the markers must outweigh. */
const RULE_FLOOR = { branch: 0.005, subtype: 0.02 };
/** The weight, in cells, of the whole cohort in a type's multinomial profile. */
const PROFILE_PRIOR_CELLS = 10;
/** Minimum number of cells that match a type's rule for the type to have a profile. */
const MIN_SEED_COUNT = 5;
/** Probabilities below this are omitted from weighted sums, for speed. */
export const NEGLIGIBLE_PROBABILITY = 1e-4;

/**
 * Models of each type's markers, fitted to all cells with the probabilities of the soft rules as weights.
 * A multinomial model chooses the top-level branch: only signal that is present counts, so
 * any marker of a lineage supports it when the defining marker is missed. A linear discriminant chooses among the
 * branch's types, whose markers are correlated and differ by degree. The rules weigh on both choices.
 */
export class TypeProfiles {
  private readonly rules: SoftRules;
  private readonly hasProfile: readonly boolean[];
  private readonly discriminant: Matrix;
  private readonly discriminantOffsets: Float64Array;
  private readonly logProfiles: Matrix;
  private readonly logShares: Float64Array;
  private readonly buffers: Record<
    "counts" | "discriminants" | "multinomials" | "ruleTotals" | "branchTotals" | "subtypeTotals",
    Float64Array
  >;

  /** Fits the models to `features` and `ruleProbabilities`, which have one row per cell. */
  constructor(rules: SoftRules, features: Matrix, ruleProbabilities: Matrix) {
    const nodeCount = rules.nodes.length;
    const createBuffer = () => new Float64Array(nodeCount);
    this.rules = rules;
    this.discriminant = createMatrix(nodeCount, features.columns);
    this.discriminantOffsets = createBuffer();
    this.logProfiles = createMatrix(nodeCount, features.columns);
    this.logShares = createBuffer();
    this.buffers = {
      counts: new Float64Array(features.columns),
      discriminants: createBuffer(),
      multinomials: createBuffer(),
      ruleTotals: createBuffer(),
      branchTotals: createBuffer(),
      subtypeTotals: createBuffer(),
    };
    const seedCounts = createBuffer();
    for (let row = 0; row < features.rows; row++) seedCounts[findMaximumIndex(getRow(ruleProbabilities, row))]++;
    this.hasProfile = Array.from(seedCounts, (count) => count >= MIN_SEED_COUNT);

    this.fit(features, ruleProbabilities);
  }

  predictRows(features: Matrix, ruleProbabilities: Matrix): Matrix {
    const probabilities = { ...ruleProbabilities, values: ruleProbabilities.values.slice() };
    for (let row = 0; row < features.rows; row++) this.refine(getRow(features, row), getRow(probabilities, row));
    return probabilities;
  }

  /**
   * Replaces the rules' `probabilities` for a cell with those of the models. A probability of 0 stays 0, and a cell
   * whose rule gives it a type that is too rare for a profile keeps that type.
   */
  refine(features: Float64Array, probabilities: Float64Array): void {
    if (!this.hasProfile[findMaximumIndex(probabilities)]) return;
    const { counts, discriminants, multinomials, ruleTotals, branchTotals, subtypeTotals } = this.buffers;
    const { types, branches } = this.rules;
    for (let index = 0; index < counts.length; index++) counts[index] = Math.max(0, features[index]);
    discriminants.set(this.discriminantOffsets);
    addProduct(this.discriminant, features, discriminants);
    multinomials.set(this.logShares);
    addProduct(this.logProfiles, counts, multinomials);
    let [maxBranchScore, maxSubtypeScore] = [Number.NEGATIVE_INFINITY, Number.NEGATIVE_INFINITY];
    for (const type of types) ruleTotals[type] = branchTotals[type] = subtypeTotals[type] = 0;
    for (const type of types) {
      if (!this.hasProfile[type]) probabilities[type] = 0;
      if (probabilities[type] === 0) continue;
      ruleTotals[branches[type]] += probabilities[type];
      multinomials[type] += BRANCH_DISCRIMINANT_WEIGHT * discriminants[type];
      discriminants[type] += this.logShares[type];
      maxBranchScore = Math.max(maxBranchScore, multinomials[type]);
      maxSubtypeScore = Math.max(maxSubtypeScore, discriminants[type]);
    }
    let total = 0;
    for (const type of types) {
      const probability = probabilities[type];
      if (probability === 0) continue;
      const branch = branches[type];
      const branchWeight = (probability + RULE_FLOOR.branch) * computeBoundedExp(multinomials[type] - maxBranchScore);
      branchTotals[branch] += branchWeight;
      total += branchWeight;
      probabilities[type] =
        (probability / ruleTotals[branch] + RULE_FLOOR.subtype) *
        computeBoundedExp(discriminants[type] - maxSubtypeScore);
      subtypeTotals[branch] += probabilities[type];
    }
    for (const type of types) {
      if (probabilities[type] > 0)
        probabilities[type] =
          (probabilities[type] / subtypeTotals[branches[type]]) * (branchTotals[branches[type]] / total);
    }
  }

  private fit(features: Matrix, probabilities: Matrix): void {
    const scatter = multiplyTransposed(features, features);
    const counts = { ...features, values: features.values.map((feature) => Math.max(0, feature)) };
    const { rows: cellCount, columns: markerCount } = features;
    const { types } = this.rules;
    const ones = { rows: cellCount, columns: 1, values: new Float64Array(cellCount).fill(1) };
    const weights = multiplyTransposed(probabilities, ones, NEGLIGIBLE_PROBABILITY).values.map(
      (weight) => weight + 1e-9,
    );
    const means = multiplyTransposed(probabilities, features, NEGLIGIBLE_PROBABILITY);
    const totals = { ...means, values: means.values.slice() };
    means.values.set(means.values.map((total, index) => total / weights[Math.floor(index / markerCount)]));
    const betweenScatter = multiplyTransposed(means, totals);
    const precision = invertSymmetric(markerCount, (row, column) => {
      const index = row * markerCount + column;
      return (scatter.values[index] - betweenScatter.values[index]) / cellCount + (row === column ? RIDGE : 0);
    });
    const countTotals = multiplyTransposed(probabilities, counts, NEGLIGIBLE_PROBABILITY);
    const cohortCounts = multiplyTransposed(ones, counts).values;
    for (const type of types) {
      const coefficients = getRow(this.discriminant, type).fill(0);
      addProduct(precision, getRow(means, type), coefficients);
      this.discriminantOffsets[type] = -dot(coefficients, getRow(means, type)) / 2;
      this.logShares[type] = Math.log(weights[type] / cellCount);
      const profile = getRow(countTotals, type).map(
        (count, marker) => count + (PROFILE_PRIOR_CELLS * cohortCounts[marker]) / cellCount,
      );
      const profileTotal = sum(profile) || 1;
      getRow(this.logProfiles, type).set(
        profile.map((count) => COUNTS_PER_FEATURE * Math.log(count / profileTotal + UNIFORM_FRACTION / markerCount)),
      );
    }
  }
}

/** Returns exp(`exponent`), or a tiny positive number if that would approach underflow. */
const computeBoundedExp = (exponent: number) => Math.exp(Math.max(exponent, -200));
