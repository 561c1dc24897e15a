import { InputError, type Parallel, serial } from "../../../engine/module/index.ts";
import { filterRowIndices } from "../../data/join.ts";
import { SHAPE_PIXEL_COUNT, type Shapes } from "../../data/shapes.ts";
import type { Field } from "../../data/table.ts";
import { computePower } from "../../numerics/power.ts";
import { Random, type Seed } from "../../numerics/random.ts";
import { mean } from "../../numerics/statistics.ts";
import {
  type AutoencoderNetwork,
  allocateNetwork,
  BATCH_SIZE,
  initializeWeights,
  type RegularizationSettings,
} from "./network.ts";
import type { NetworkRunner } from "./network-runner.ts";
import { type ShapeExamples, withNetworkRunner } from "./network-runner.ts";
import { computeMeanShape, computeSquaredErrors, fitShapePca } from "./shape-pca.ts";

const VALIDATION_FRACTION = 0.1;
const MAX_VALIDATION_EXAMPLES = 512;
/**
 * Minimum size of the validation set. If the set would be smaller, no example is held out, and all examples are used
 * for validation.
 */
const MIN_VALIDATION_EXAMPLES = 10;
/** Bounds on the number of steps between validations. Within these bounds, the interval is one epoch. */
const MIN_VALIDATION_INTERVAL = 40;
const MAX_VALIDATION_INTERVAL = 400;
/** Minimum relative decrease of the objective between validations. A smaller decrease decays the learning rate. */
const MIN_IMPROVEMENT = 0.01;
const RATE_DECAY = 0.4;
const MAX_RATE_DECAYS = 4;

interface AutoencoderSettings extends RegularizationSettings {
  readonly units: number;
  readonly trainingFraction: number;
  readonly maxTrainingCells: number;
  readonly epochs: number;
  readonly seed: Seed;
}

const MIN_TRAINING_CELLS = 2;
const MAX_TEST_CELLS = 5000;
/** Number of cells encoded per block. */
const ENCODING_BLOCK_SIZE = 8192;

function encodeAllCells(
  network: AutoencoderNetwork,
  createExamples: (rows: Uint32Array) => ShapeExamples,
  cellCount: number,
  parallel: Parallel,
) {
  const codes = Array.from({ length: network.units }, () => new Float64Array(cellCount));
  const allRows = filterRowIndices(cellCount, () => true);
  for (let first = 0; first < cellCount; first += ENCODING_BLOCK_SIZE) {
    const examples = createExamples(allRows.subarray(first, first + ENCODING_BLOCK_SIZE));
    withNetworkRunner(network, parallel, (runner) =>
      runner.encodeExamples(examples, (example, unit, activation) => {
        codes[unit][first + example] = Math.round(activation * 1e6) / 1e6;
      }),
    );
  }
  return codes;
}

/**
 * Returns the mean reconstruction error of PCA. The axes are orthonormal, so the error is `meanShapeError` minus the
 * mean sum of squared scores per example.
 */
function computePcaError({ rows, inputs }: ShapeExamples, meanShapeError: number): number {
  const explained = inputs.reduce((sum, score) => sum + score * score, 0) / rows.length;
  return Math.max(0, meanShapeError - explained);
}

/**
 * Trains the autoencoder on a random subset of the cells, evaluates the autoencoder on held-out cells, and encodes all
 * cells.
 */
export function learnShapeCodes(shapes: Shapes, settings: AutoencoderSettings, parallel: Parallel = serial) {
  const cellCount = shapes.cells.rows;
  if (cellCount <= MIN_TRAINING_CELLS) {
    throw new InputError(
      `The masks have ${cellCount} cells, and the shape autoencoder needs at least ${MIN_TRAINING_CELLS + 1}. Check the segmentation.`,
    );
  }
  const random = new Random(["shape autoencoder", settings.seed]);
  const requestedCount = Math.max(MIN_TRAINING_CELLS, Math.round(settings.trainingFraction * cellCount));
  const trainedCount = Math.min(requestedCount, settings.maxTrainingCells, cellCount - 1);
  const order = random.permutation(cellCount);
  const trainingRows = order.subarray(0, trainedCount);

  const meanPixels = computeMeanShape(shapes, trainingRows);
  const components = fitShapePca(shapes, trainingRows, settings.units, random, parallel);
  const createExamples = (rows: Uint32Array): ShapeExamples => ({
    shapes,
    rows,
    inputs: components.computeScores(rows),
  });
  const network = allocateNetwork(components.count, settings.units, settings, parallel.slots);
  initializeWeights(network, components.deviations, meanPixels, random);
  const trainingExamples = createExamples(trainingRows);
  const epochs = withNetworkRunner(network, parallel, (runner) =>
    trainNetwork(runner, trainingExamples, settings.epochs, random),
  );

  const testExamples = createExamples(order.subarray(trainedCount, trainedCount + MAX_TEST_CELLS));
  const meanShapeError = mean(computeSquaredErrors(meanPixels, shapes, testExamples.rows));
  const createScoreRecord = (method: string, componentCount: number, error: number): Record<string, Field> => ({
    method,
    components: componentCount,
    mean_squared_error: error / SHAPE_PIXEL_COUNT,
    explained: meanShapeError > 0 ? 1 - error / meanShapeError : Number.NaN,
    trained_cells: trainedCount,
    unseen_cells: testExamples.rows.length,
    epochs: method === "autoencoder" ? epochs : Number.NaN,
  });
  const scores = [
    createScoreRecord(
      "autoencoder",
      settings.units,
      withNetworkRunner(network, parallel, (runner) => runner.evaluateLoss(testExamples)).error,
    ),
    createScoreRecord("PCA", components.count, computePcaError(testExamples, meanShapeError)),
    createScoreRecord("mean shape", 0, meanShapeError),
  ];
  const trained = new Float64Array(cellCount);
  for (const row of trainingRows) trained[row] = 1;
  return { codes: encodeAllCells(network, createExamples, cellCount, parallel), trained, scores };
}

/** Yields the indices from `first` to `end` - 1 indefinitely, in a new random order on each pass. */
function* generateShuffledIndices(first: number, end: number, random: Random): Generator<number, never> {
  while (true) for (const offset of random.permutation(end - first)) yield first + offset;
}

/** Trains with early stopping, holding out the first examples for validation. Returns the number of epochs. */
function trainNetwork(runner: NetworkRunner, examples: ShapeExamples, maxEpochs: number, random: Random): number {
  const count = examples.rows.length;
  const availableCount = Math.min(Math.floor(VALIDATION_FRACTION * count), MAX_VALIDATION_EXAMPLES);
  const validationCount = availableCount < MIN_VALIDATION_EXAMPLES ? 0 : availableCount;
  const stream = generateShuffledIndices(validationCount, count, random);
  const stepsPerEpoch = Math.ceil((count - validationCount) / BATCH_SIZE);
  const validationInterval = Math.min(Math.max(stepsPerEpoch, MIN_VALIDATION_INTERVAL), MAX_VALIDATION_INTERVAL);
  let [steps, decayCount, bestObjective] = [0, 0, Infinity];
  while (decayCount < MAX_RATE_DECAYS && steps < maxEpochs * stepsPerEpoch) {
    runner.trainBatch(examples, () => stream.next().value, computePower(RATE_DECAY, decayCount));
    if (++steps % validationInterval > 0) continue;
    const { objective } = runner.evaluateLoss(examples, validationCount || count);
    if (objective > (1 - MIN_IMPROVEMENT) * bestObjective) decayCount++;
    bestObjective = Math.min(bestObjective, objective);
  }
  return Math.ceil(steps / stepsPerEpoch);
}
