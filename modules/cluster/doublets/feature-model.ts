import type { MixtureComponent } from "./components.ts";

/** Sufficient statistics of one feature, by component. Residuals are relative to the means used in the E step. */
interface FeatureSums {
  readonly posteriors: Float64Array;
  readonly weights: Float64Array;
  readonly residuals: Float64Array;
  readonly squares: Float64Array;
}

/** Variance floor in standardized units. Without it, a cluster with a constant marker would have infinite density. */
const MIN_VARIANCE = 0.2 ** 2;
/** Weight, in cells, of the previous estimate in each update, so that an empty cluster retains its parameters. */
const PRIOR_PSEUDOCOUNT = 1;

/** The Student's t location and squared scale of each cluster on one feature. */
export class FeatureModel {
  private readonly means: Float64Array;
  private readonly variances: Float64Array;
  private readonly isSize: boolean;

  constructor(means: Float64Array, variances: Float64Array, isSize: boolean) {
    this.means = means;
    this.variances = variances;
    this.isSize = isSize;
    variances.set(variances.map((variance) => Math.max(variance, MIN_VARIANCE)));
  }

  getMean(component: MixtureComponent): number {
    return (
      this.getMeanDerivative(component, component.first) * this.means[component.first] +
      this.getMeanDerivative(component, component.second) * this.means[component.second]
    );
  }

  /**
   * Returns the variance of `component`. Only the excess over `MIN_VARIANCE` is scaled, because otherwise blends and
   * pairs would have the highest likelihood wherever a marker is constantly 0.
   */
  getVariance(component: MixtureComponent): number {
    const excess = this.variances[component.first] + this.variances[component.second] - 2 * MIN_VARIANCE;
    return MIN_VARIANCE + this.getVarianceCoefficient(component) * excess;
  }

  /**
   * Returns the partial derivative of a component's mean with respect to the mean of `cluster`. The sizes of a pair add
   * in quadrature.
   */
  private getMeanDerivative({ kind, first, second }: MixtureComponent, cluster: number): number {
    const { means } = this;
    return this.isSize && kind === "pair" ? means[cluster] / Math.sqrt(means[first] ** 2 + means[second] ** 2) : 1 / 2;
  }

  /**
   * Returns the coefficient of each cluster's variance in a component's variance. The average of two cells has half the
   * variance of one cell, and the size of a pair has the same variance as the size of one cell.
   */
  private getVarianceCoefficient({ kind }: MixtureComponent): number {
    return kind === "single" || this.isSize ? 1 / 2 : 1 / 4;
  }

  /** Runs a generalized M step: one ascent step, because the components couple the clusters' parameters. */
  updateParameters(components: readonly MixtureComponent[], sums: FeatureSums): void {
    const { means, variances } = this;
    const gradients = new Float64Array(means.length);
    const curvatures = variances.map((variance) => PRIOR_PSEUDOCOUNT / variance);
    const observed = curvatures.slice();
    const expected = curvatures.slice();
    for (let index = 0; index < components.length; index++) {
      const component = components[index];
      const precision = 1 / this.getVariance(component);
      const coefficient = this.getVarianceCoefficient(component);
      const derivativeSum =
        this.getMeanDerivative(component, component.first) + this.getMeanDerivative(component, component.second);
      for (let side = 0; side < 2; side++) {
        const cluster = side === 0 ? component.first : component.second;
        const derivative = this.getMeanDerivative(component, cluster);
        gradients[cluster] += derivative * precision * sums.residuals[index];
        // This term bounds the curvature even if both cluster means change, so the step cannot overshoot.
        curvatures[cluster] += derivative * derivativeSum * precision * sums.weights[index];
        observed[cluster] += coefficient * precision * precision * sums.squares[index];
        expected[cluster] += coefficient * precision * sums.posteriors[index];
      }
    }
    for (let cluster = 0; cluster < means.length; cluster++) {
      means[cluster] += gradients[cluster] / curvatures[cluster];
      variances[cluster] = Math.max((variances[cluster] * observed[cluster]) / expected[cluster], MIN_VARIANCE);
    }
  }
}
