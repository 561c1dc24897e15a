import { type GateNode, getPathToRoot, groupIntoClauses } from "../../data/gates.ts";
import { computeSignedLog1p } from "../marker-values.ts";
import { THRESHOLD_FEATURE } from "./cell-features.ts";

/** The log-odds of being positive per unit of a feature. */
const FEATURE_STEEPNESS = 6;
/** The log-odds of being positive per log1p unit above a fixed threshold, which only compares matching types. */
const FIXED_STEEPNESS = 4;
/** The log weight of a matching type per unit of log-odds in its positive clauses. */
const STRENGTH_WEIGHT = 0.57;
/** The log-odds that are subtracted from a negative condition, because a dim marker is more often missed than false. */
const NEGATIVE_MARGIN = 0.5;
const MAX_LOG_ODDS = 20;

/** The gate of one marker in one rule. */
export interface RuleGate {
  /** The index of the marker's feature. If the marker has no threshold, the state of all cells instead. */
  readonly feature: number | "positive" | "negative";
  /** The user's threshold in each sample, or NaN where there is none, with the values that it applies to. */
  readonly fixed?: { readonly thresholds: Float64Array; readonly values: Float64Array; readonly isLog: boolean };
}

interface Condition {
  readonly positive: boolean;
  /** The index of the feature, or -1 if all cells have the log-odds `constantLogOdds` of being positive. */
  readonly feature: number;
  readonly constantLogOdds: number;
  readonly fixed: RuleGate["fixed"];
}

/**
 * Evaluates a gating tree with soft thresholds. A cell descends from a type to one of its subtypes with the
 * probability that at least one matches, and matching subtypes compete by the strength of their positive markers. A
 * probability is exactly 0 only where a fixed threshold or a marker without a threshold rules the type out.
 */
export class SoftRules {
  readonly nodes: readonly GateNode[];
  /** The nodes that can be labels, in tree order, starting with the root. */
  readonly types: readonly number[];
  /** For each node, its ancestor among the root's subtypes. The root is its own branch. */
  readonly branches: readonly number[];
  /** For each type, its clauses and those of the groups between it and its parent type. */
  readonly clauses: readonly (readonly (readonly Condition[])[])[];
  private readonly subtypes: readonly (readonly number[])[];
  /** For each node, the types on its path to the root. */
  private readonly typePaths: readonly (readonly number[])[];
  private readonly hasFixedGates: boolean;
  private readonly isSoft: boolean;
  private matchProbability = 0.5;
  private strength = 0.5;

  /** If `isSoft` is true, fixed thresholds are as soft as fitted ones. */
  constructor(nodes: readonly GateNode[], getGate: (node: number, marker: string) => RuleGate, isSoft = false) {
    this.nodes = nodes;
    this.isSoft = isSoft;
    this.types = [...nodes.keys()].filter((node) => nodes[node].assignable);
    const paths = nodes.map((_, node) => getPathToRoot(nodes, node));
    const typePaths = paths.map((path) => path.filter((node) => nodes[node].assignable));
    this.branches = typePaths.map((path) => path.at(-2) ?? 0);
    this.subtypes = nodes.map((_, parent) => this.types.filter((type) => typePaths[type][1] === parent));
    this.clauses = paths.map((path, type) =>
      path.slice(0, type > 0 ? path.indexOf(typePaths[type][1]) : 0).flatMap((node) =>
        groupIntoClauses(nodes[node].conditions).map((clause) =>
          clause.map(({ marker, positive }) => {
            const { feature, fixed } = getGate(node, marker);
            const constantLogOdds = feature === "positive" ? Number.POSITIVE_INFINITY : Number.NEGATIVE_INFINITY;
            return { positive, feature: typeof feature === "number" ? feature : -1, constantLogOdds, fixed };
          }),
        ),
      ),
    );
    this.typePaths = typePaths;
    this.hasFixedGates = !isSoft && this.clauses.flat(2).some(({ fixed }) => fixed);
  }

  /** Writes the probability of each node, as the label of the cell at `row` with `features`, to `output`. */
  evaluate(features: Float64Array, row: number, sample: number, output: Float64Array): void {
    output.fill(0);
    output[0] = 1;
    for (const parent of this.types) {
      const subtypes = this.subtypes[parent];
      if (subtypes.length === 0 || output[parent] === 0) continue;
      let noMatchProbability = 1;
      let totalWeight = 0;
      for (const subtype of subtypes) {
        this.evaluateRule(subtype, features, row, sample);
        noMatchProbability *= 1 - this.matchProbability;
        output[subtype] = this.matchProbability * Math.exp(STRENGTH_WEIGHT * this.strength);
        totalWeight += output[subtype];
      }
      if (totalWeight === 0) continue;
      const factor = (output[parent] * Math.max(1 - noMatchProbability, Number.EPSILON)) / totalWeight;
      for (const subtype of subtypes) output[subtype] *= factor;
      output[parent] *= noMatchProbability;
    }
  }

  /**
   * Returns whether the fixed thresholds allow the label of `type`: none contradicts its rules, and they do not satisfy
   * the whole rule of one of its subtypes.
   */
  isAllowed(type: number, row: number, sample: number): boolean {
    if (!this.hasFixedGates) return true;
    const isDecided =
      (result: boolean) =>
      ({ positive, fixed }: Condition) =>
        fixed !== undefined &&
        !Number.isNaN(fixed.thresholds[sample]) &&
        (fixed.values[row] > fixed.thresholds[sample] === positive) === result;
    return (
      !this.typePaths[type].some((node) => this.clauses[node].some((clause) => clause.every(isDecided(false)))) &&
      !this.subtypes[type].some((node) => this.clauses[node].every((clause) => clause.some(isDecided(true))))
    );
  }

  /** Sets `matchProbability` and `strength` for the rule of `type`. A clause has the log-odds of its best condition. */
  private evaluateRule(type: number, features: Float64Array, row: number, sample: number): void {
    let probability = 1;
    let strength = 0;
    for (const clause of this.clauses[type]) {
      let clauseLogOdds = Number.NEGATIVE_INFINITY;
      let clauseStrength = 0;
      for (const { positive, feature, constantLogOdds, fixed } of clause) {
        let logOdds = feature < 0 ? constantLogOdds : FEATURE_STEEPNESS * (features[feature] - THRESHOLD_FEATURE);
        let markerStrength = feature < 0 ? 0 : logOdds;
        if (fixed && !Number.isNaN(fixed.thresholds[sample])) {
          const [value, threshold] = [fixed.values[row], fixed.thresholds[sample]];
          const difference = fixed.isLog
            ? value - threshold
            : computeSignedLog1p(value) - computeSignedLog1p(threshold);
          markerStrength = Math.max(-MAX_LOG_ODDS, Math.min(MAX_LOG_ODDS, FIXED_STEEPNESS * difference));
          logOdds = this.isSoft ? markerStrength : (value > threshold ? 1 : -1) * Number.POSITIVE_INFINITY;
        }
        clauseLogOdds = Math.max(clauseLogOdds, positive ? logOdds : -logOdds - NEGATIVE_MARGIN);
        if (positive) clauseStrength = Math.max(clauseStrength, markerStrength);
      }
      probability /= 1 + Math.exp(-clauseLogOdds);
      strength += clauseStrength;
    }
    this.matchProbability = probability;
    this.strength = strength;
  }
}
