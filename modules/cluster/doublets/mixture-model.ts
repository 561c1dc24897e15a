import { sumChunks } from "../../numerics/statistics.ts";
import { getProfileIndex, listMixtureComponents, type MixtureComponent } from "./components.ts";
import { FeatureModel } from "./feature-model.ts";
import { computeInitialPriors, estimatePriors } from "./priors.ts";
import { DEGREES_OF_FREEDOM, type DoubletWorkspace } from "./workspace.ts";

// A profile's record ends with four fields for each of its two components. These are their indices in a record of
// parameters (see layout.as.ts), in which only the pair has the size precision, and in a record of sums.
const [SIZE_MEAN, KEY_FACTOR, SIZE_PRECISION] = [0, 1, 2];
const [POSTERIORS, WEIGHTS, SIZE_RESIDUALS, SIZE_SQUARES] = [0, 1, 2, 3];
const PAIR_OFFSET = 4;

/** Returns each cluster's mean and variance in the first `featureCount` columns of `rows`, from one pass over it. */
function computeClusterMoments(
  rows: Float32Array,
  width: number,
  featureCount: number,
  labels: Int32Array,
  clusterSizes: Float64Array,
) {
  const sums = new Float64Array(clusterSizes.length * width);
  const squares = new Float64Array(clusterSizes.length * width);
  for (let cell = 0, sourceIndex = 0; cell < labels.length; cell++) {
    for (let index = labels[cell] * width, end = index + width; index < end; index++) {
      const value = rows[sourceIndex++];
      sums[index] += value;
      squares[index] += value * value;
    }
  }
  return Array.from({ length: featureCount }, (_, feature) => {
    const divideBySizes = (totals: Float64Array) =>
      clusterSizes.map((size, cluster) => totals[cluster * width + feature] / Math.max(size, 1));
    const means = divideBySizes(sums);
    return {
      means,
      variances: divideBySizes(squares).map((square, cluster) => square - means[cluster] * means[cluster]),
    };
  });
}

/** Writes to `output` the value at `field` after each of `offsets` in `totals`. */
function readField(
  totals: Float64Array,
  offsets: readonly number[],
  field: number,
  output = new Float64Array(offsets.length),
) {
  for (let index = 0; index < offsets.length; index++) output[index] = totals[offsets[index] + field];
  return output;
}

/** The mixture's parameters. Every update is also written to the workspace, where the kernel reads it. */
export class MixtureModel {
  private readonly workspace: DoubletWorkspace;
  private readonly clusterCount: number;
  private readonly components: readonly MixtureComponent[];
  /** The single or pair component that defines the markers of each profile. */
  private readonly profiles: readonly MixtureComponent[];
  /** The offset of each profile's record, and of each component's fields. */
  private readonly profileOffsets: readonly number[];
  private readonly componentOffsets: readonly number[];
  private readonly markerModels: readonly FeatureModel[];
  private readonly sizeModel: FeatureModel | undefined;

  /** Initializes the parameters from `labels`, which has one cluster index per cell. */
  constructor(workspace: DoubletWorkspace, clusterCount: number, labels: Int32Array) {
    const { markers, sizes, width, markerCount, hasSize, recordLength } = workspace;
    this.workspace = workspace;
    this.clusterCount = clusterCount;
    this.components = listMixtureComponents(clusterCount, hasSize);
    this.profiles = this.components.filter(({ kind }) => kind !== "blend");
    this.profileOffsets = this.profiles.map((_, profile) => profile * recordLength);
    this.componentOffsets = this.components.map(
      (component) =>
        getProfileIndex(component, clusterCount) * recordLength +
        2 * width +
        (component.kind === "pair" ? PAIR_OFFSET : 0),
    );
    const clusterSizes = new Float64Array(clusterCount);
    for (let cell = 0; cell < labels.length; cell++) clusterSizes[labels[cell]]++;
    this.markerModels = computeClusterMoments(markers, width, markerCount, labels, clusterSizes).map(
      ({ means, variances }) => new FeatureModel(means, variances, false),
    );
    const [sizeMoments] = computeClusterMoments(sizes, 1, Number(hasSize), labels, clusterSizes);
    this.sizeModel = sizeMoments && new FeatureModel(sizeMoments.means, sizeMoments.variances, true);
    workspace.profiles.fill(0);
    for (const offset of this.profileOffsets)
      for (const side of [0, PAIR_OFFSET]) workspace.profiles[offset + 2 * width + side + KEY_FACTOR] = Infinity;
    this.writeParameters(computeInitialPriors(this.components, clusterSizes));
  }

  /** Runs the M step on the sufficient statistics that the last E step wrote for `chunkCount` chunks. */
  runMaximizationStep(chunkCount: number): void {
    const { components, profiles, profileOffsets, componentOffsets } = this;
    const { sums, width, recordLength } = this.workspace;
    const totals = sumChunks(sums, chunkCount, profiles.length * recordLength);
    const [posteriors, weights] = [POSTERIORS, WEIGHTS].map((field) => {
      const pairSums = readField(totals, profileOffsets, 2 * width + PAIR_OFFSET + field);
      return readField(totals, profileOffsets, 2 * width + field).map((sum, profile) => sum + pairSums[profile]);
    });
    const [residuals, squares] = [posteriors.slice(), posteriors.slice()];
    for (const [marker, model] of this.markerModels.entries()) {
      readField(totals, profileOffsets, marker, residuals);
      readField(totals, profileOffsets, width + marker, squares);
      model.updateParameters(profiles, { posteriors, weights, residuals, squares });
    }
    const expectedCounts = readField(totals, componentOffsets, POSTERIORS);
    this.sizeModel?.updateParameters(components, {
      posteriors: expectedCounts,
      weights: readField(totals, componentOffsets, WEIGHTS),
      residuals: readField(totals, componentOffsets, SIZE_RESIDUALS),
      squares: readField(totals, componentOffsets, SIZE_SQUARES),
    });
    this.writeParameters(estimatePriors(components, this.clusterCount, expectedCounts));
  }

  /** Writes the parameters of the profile at `index`, and returns the log determinant of its scale matrix. */
  private writeProfile(index: number): number {
    const { markerModels, sizeModel } = this;
    const { profiles: records, width } = this.workspace;
    const profile = this.profiles[index];
    const offset = this.profileOffsets[index];
    let logDeterminant = 0;
    let product = sizeModel?.getVariance(profile) ?? 1;
    if (sizeModel) records[offset + 2 * width + PAIR_OFFSET + SIZE_PRECISION] = 1 / product;
    for (let marker = 0; marker < markerModels.length; marker++) {
      const variance = markerModels[marker].getVariance(profile);
      records[offset + marker] = markerModels[marker].getMean(profile);
      records[offset + width + marker] = 1 / variance;
      product *= variance;
      // A variance is below 1e13, so a product of 17 cannot overflow.
      if (marker % 16 < 15) continue;
      logDeterminant += Math.log(product);
      product = 1;
    }
    return logDeterminant + Math.log(product);
  }

  private writeParameters(priors: readonly number[]): void {
    const { profiles: records, featureCount } = this.workspace;
    const logDeterminants = this.profiles.map((_, index) => this.writeProfile(index));
    for (const [index, component] of this.components.entries()) {
      const offset = this.componentOffsets[index];
      const logDeterminant = logDeterminants[getProfileIndex(component, this.clusterCount)];
      records[offset + SIZE_MEAN] = this.sizeModel?.getMean(component) ?? 0;
      records[offset + KEY_FACTOR] = Math.exp(
        (logDeterminant - 2 * Math.log(priors[index])) / (DEGREES_OF_FREEDOM + featureCount),
      );
    }
  }
}
