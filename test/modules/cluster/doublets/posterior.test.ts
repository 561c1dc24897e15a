import { expect, test } from "vitest";
import { getProfileIndex, listMixtureComponents } from "../../../../modules/cluster/doublets/components.ts";
import { FeatureModel } from "../../../../modules/cluster/doublets/feature-model.ts";
import { MixtureModel } from "../../../../modules/cluster/doublets/mixture-model.ts";
import { computeInitialPriors } from "../../../../modules/cluster/doublets/priors.ts";
import {
  allocateDoubletWorkspace,
  DoubletStage,
  loadSample,
  posteriorJob,
} from "../../../../modules/cluster/doublets/workspace.ts";
import { Random } from "../../../../modules/numerics/random.ts";
import { mean, sum } from "../../../../modules/numerics/statistics.ts";

const [CELL_COUNT, CLUSTER_COUNT, DEGREES_OF_FREEDOM] = [303, 3, 6];
const labels = Int32Array.from({ length: CELL_COUNT }, (_, cell) => cell % CLUSTER_COUNT);

function fitFeatureModel(values: Float32Array, isSize: boolean): FeatureModel {
  const clusters = Array.from({ length: CLUSTER_COUNT }, (_, cluster) =>
    [...values].filter((_, cell) => labels[cell] === cluster),
  );
  const means = Float64Array.from(clusters, mean);
  const variances = means.map((center, cluster) => mean(clusters[cluster].map((value) => (value - center) ** 2)));
  return new FeatureModel(means, variances, isSize);
}

// The exponent of the density is an integer for an even number of features, and a half-integer for an odd number.
test.each([1, 6, 17])("the kernel matches the Student's t density with %i markers and a size", (markerCount) => {
  const random = new Random(markerCount);
  const features = Array.from({ length: markerCount + 1 }, (_, feature) =>
    Float32Array.from(labels, (label) => 5 + ((label + feature) % 2) + (1 + label / 2) * random.normal()),
  );
  const width = 4 * Math.ceil(markerCount / 4);
  const markers = new Float32Array(CELL_COUNT * width).map((_, index) =>
    index % width < markerCount ? features[index % width][Math.floor(index / width)] : 0,
  );
  const workspace = allocateDoubletWorkspace(
    { markers, markerCount, width, sizes: features[markerCount] },
    CLUSTER_COUNT,
    1,
  );
  loadSample(workspace, random.permutation(CELL_COUNT));
  new MixtureModel(workspace, CLUSTER_COUNT, labels);
  const runStage = posteriorJob.start({ workspace, clusterCount: CLUSTER_COUNT }, 0);
  for (const stage of [DoubletStage.scoreAll, DoubletStage.classify]) runStage(0, stage);

  const components = listMixtureComponents(CLUSTER_COUNT, true);
  const priors = computeInitialPriors(components, new Float64Array(CLUSTER_COUNT).fill(CELL_COUNT / CLUSTER_COUNT));
  const models = features.map((values, feature) => fitFeatureModel(values, feature === markerCount));
  const expectedSums = new Float64Array(workspace.sums.length);
  for (let cell = 0; cell < CELL_COUNT; cell++) {
    const terms = components.map((component, index) => {
      const residuals = models.map((model, feature) => features[feature][cell] - model.getMean(component));
      const variances = models.map((model) => model.getVariance(component));
      const distance = sum(residuals.map((residual, feature) => residual ** 2 / variances[feature]));
      const density = (1 + distance / DEGREES_OF_FREEDOM) ** (-(DEGREES_OF_FREEDOM + features.length) / 2);
      const score = priors[index] * density * Math.exp(-sum(variances.map(Math.log)) / 2);
      return { ...component, profile: getProfileIndex(component, CLUSTER_COUNT), residuals, distance, score };
    });
    const sumScores = (subset: typeof terms) => sum(subset.map(({ score }) => score));
    const singleScores = terms.slice(0, CLUSTER_COUNT).map(({ score }) => score);
    expect(workspace.labels[cell]).toBe(singleScores.indexOf(Math.max(...singleScores)));
    const probability = sumScores(terms.filter(({ kind }) => kind === "pair")) / sumScores(terms);
    expect(workspace.probabilities[cell] / probability).toBeCloseTo(1, 4);
    const activeTerms = terms.filter(
      ({ profile }) => sumScores(terms.filter((term) => term.profile === profile)) >= sumScores(terms) / 256,
    );
    for (const { kind, profile, residuals, distance, score } of activeTerms) {
      const posterior = score / sumScores(activeTerms);
      const weight = (posterior * (DEGREES_OF_FREEDOM + features.length)) / (DEGREES_OF_FREEDOM + distance);
      const record = expectedSums.subarray(profile * workspace.recordLength);
      for (let marker = 0; marker < markerCount; marker++) {
        record[marker] += weight * residuals[marker];
        record[width + marker] += weight * residuals[marker] ** 2;
      }
      const sizeSums = [posterior, weight, weight * residuals[markerCount], weight * residuals[markerCount] ** 2];
      for (const [field, term] of sizeSums.entries()) record[2 * width + (kind === "pair" ? 4 : 0) + field] += term;
    }
  }
  expect([...workspace.sums]).toEqual(Array.from(expectedSums, (value) => expect.closeTo(value, 2)));
});
