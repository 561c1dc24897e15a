import { MAX_STRENGTH } from "../../data/strength.ts";
import { computeF1Loss } from "./f1-levels.ts";
import type { TrialRunner } from "./trial-runner.ts";

/** The spacing of the curve's nodes in scalar strength. */
const NODE_SPACING = 0.125;
const LAST_NODE = MAX_STRENGTH / NODE_SPACING;
/** The deviation of a node's area ratio from 1 that needs no further correction. */
const AREA_TOLERANCE = 0.008;
/** The typical slope of `computeF1Loss` with respect to the scalar strength, and the lowest that a tangent may have. */
const [TYPICAL_LOSS_SLOPE, MIN_LOSS_SLOPE] = [13, 0.2];

/** A scalar strength, and the area correction factor that preserves the median area at that strength. */
interface CurvePoint {
  readonly s: number;
  readonly factor: number;
}

/** A point of the curve, with the derivatives of the loss and of the factor with respect to `s`. */
export interface CurveTangent extends CurvePoint {
  readonly lossSlope: number;
  readonly factorSlope: number;
}

/**
 * A coarse, piecewise linear curve of a mask's F1 loss against the scalar strength, at the factors that preserve the
 * median area. Nodes are computed on demand and shared by all F1 levels. A node does not depend on which others exist.
 */
export class PilotCurve {
  private readonly nodes = new Map([[0, { s: 0, factor: 1, loss: 0 }]]);
  private readonly runner: TrialRunner;
  private readonly factorPerStrength: number;
  private readonly cellCount: number;

  /**
   * @param factorPerStrength The approximate slope of the factor with respect to `s`, from which each search starts.
   * @param cellCount The number of cells in each trial.
   */
  constructor(runner: TrialRunner, factorPerStrength: number, cellCount: number) {
    this.cellCount = cellCount;
    this.runner = runner;
    this.factorPerStrength = factorPerStrength;
  }

  /** Returns the point at which the curve has `loss`, or the curve's end if its loss is lower throughout. */
  findTangent(loss: number): CurveTangent {
    let index = Math.floor(loss / TYPICAL_LOSS_SLOPE / NODE_SPACING) + 1;
    while (index > 0 && this.getNode(index).loss > loss) index--;
    while (index + 1 < LAST_NODE && this.getNode(index + 1).loss <= loss) index++;
    const [lower, upper] = [this.getNode(index), this.getNode(index + 1)];
    const lossSlope = Math.max((upper.loss - lower.loss) / NODE_SPACING, MIN_LOSS_SLOPE);
    const factorSlope = (upper.factor - lower.factor) / NODE_SPACING;
    const step = Math.min((loss - lower.loss) / lossSlope, NODE_SPACING);
    return { s: lower.s + step, factor: lower.factor + factorSlope * step, lossSlope, factorSlope };
  }

  private getNode(index: number) {
    return this.nodes.getOrInsertComputed(index, () => {
      const s = index * NODE_SPACING;
      const search = { cellCount: this.cellCount, start: 1 + this.factorPerStrength * s, tolerance: AREA_TOLERANCE };
      const { factor, f1 } = this.runner.solveAreaFactor(s, search);
      return { s, factor, loss: computeF1Loss(f1) };
    });
  }
}
