import { defineJob, type Parallel } from "../../../engine/module/index.ts";
import { countParameters, LAYERS, PARAMETER_COUNT } from "../../data/network.ts";
import type { TrainingPatch } from "../../data/training-patches.ts";
import { Random, type Seed } from "../../numerics/random.ts";
import { allocateThreadBuffers } from "../../numerics/thread-buffers.ts";
import { createExamplePool, type ExamplePool, loadExample, storeExample } from "./example-pool.ts";
import { FORWARD_LAYOUT, LayerRunner, packAdjointWeights, packWeights } from "./layers.ts";
import { writeLossGradient } from "./loss.ts";
import { OPTIMIZER_LAYOUT, OPTIMIZER_SCRATCH_LENGTH, updateLayer } from "./optimizer.ts";
import { countActivations, createTensors, TRAINING_STORAGE } from "./tensor.ts";

export interface TrainingSettings {
  readonly stepCount: number;
  readonly batchSize: number;
  /** The side of an example, in pixels. */
  readonly side: number;
  /** The peak learning rate. */
  readonly learningRate: number;
  /** The number of steps that use each example, each in another orientation. It is at most 8. */
  readonly repeatCount: number;
  readonly seed: Seed;
}

/** The number of batches whose examples are drawn at a time. */
const POOL_BATCH_COUNT = 16;
/** The learning rate rises over the first steps, and falls linearly to 0 over the last part of the training. */
const [WARMUP_STEP_COUNT, DECAY_FRACTION] = [30, 0.7];
const STAGE = { drawExamples: 0, computeGradients: 1, updateLayers: 2 } as const;
/** The layers in descending order of size, so that the longest updates start first. */
const UPDATE_ORDER = LAYERS.toSorted((a, b) => countParameters(b) - countParameters(a));

function allocateTrainingHeap({ side, batchSize }: TrainingSettings, threadCount: number) {
  const activationCount = countActivations({ width: side, height: side }, TRAINING_STORAGE);
  return allocateThreadBuffers(
    {
      ...FORWARD_LAYOUT,
      ...OPTIMIZER_LAYOUT,
      adjointPanels: [Float32Array, PARAMETER_COUNT],
      /** The parameter gradients of each example in the batch, which are summed in order. */
      gradients: [Float32Array, batchSize * PARAMETER_COUNT],
      step: [Int32Array, 1],
    },
    {
      activations: [Float32Array, activationCount],
      activationGradients: [Float32Array, activationCount],
      scratch: [Float32Array, OPTIMIZER_SCRATCH_LENGTH],
    },
    threadCount,
  );
}

interface TrainingArguments<Source> {
  readonly heap: ReturnType<typeof allocateTrainingHeap>;
  readonly pool: ExamplePool;
  readonly settings: TrainingSettings;
  readonly source: Source;
}

/** Returns He-initialized parameters. Residual branches and the output layer start small. */
export function initializeParameters(seed: Seed): Float32Array {
  const random = new Random(seed);
  const parameters = new Float32Array(PARAMETER_COUNT);
  for (const { offset, rowCount, columnCount, addend, hasRelu } of LAYERS) {
    const deviation = Math.sqrt(2 / rowCount) * (addend === undefined && hasRelu ? 1 : 0.3);
    for (let index = 0; index < rowCount * columnCount; index++)
      parameters[offset + index] = deviation * random.normal();
  }
  return parameters;
}

/**
 * Defines a function that trains the network on examples from `drawExample`, which must depend only on its arguments.
 * Call this at the top level of a file, since it defines a job. Typed arrays in a `Source` must be shared.
 */
export function defineTrainer<Source>(
  jobName: string,
  drawExample: (source: Source, seed: Seed, side: number) => TrainingPatch,
): (parameters: Float32Array, source: Source, settings: TrainingSettings, parallel: Parallel) => Float32Array {
  const job = defineJob(jobName, ({ heap, pool, settings, source }: TrainingArguments<Source>, slot) => {
    const { side, batchSize, stepCount, seed } = settings;
    const runner = new LayerRunner(heap);
    const { activations, activationGradients, scratch } = heap.threadBuffers[slot];
    const tensors = createTensors(activations, { width: side, height: side }, TRAINING_STORAGE);
    const tensorGradients = createTensors(activationGradients, { width: side, height: side }, TRAINING_STORAGE);
    const getGradients = (index: number) =>
      heap.gradients.subarray(index * PARAMETER_COUNT, (index + 1) * PARAMETER_COUNT);

    const computeGradients = (batchIndex: number, step: number) => {
      const poolIndex = (step % POOL_BATCH_COUNT) * batchSize + batchIndex;
      const example = loadExample(pool, poolIndex, (batchIndex + 3 * Math.floor(step / POOL_BATCH_COUNT)) % 8);
      tensors[0].setStains(example.stains);
      for (const layer of LAYERS) runner.runForward(layer, tensors);
      activationGradients.fill(0);
      writeLossGradient(example, tensors[LAYERS.length], tensorGradients[LAYERS.length]);
      const gradients = getGradients(batchIndex).fill(0);
      for (const layer of LAYERS.toReversed())
        runner.runBackward(layer, tensors, tensorGradients, heap.adjointPanels, gradients);
    };

    const updateParameters = (orderIndex: number, step: number) => {
      const layer = UPDATE_ORDER[orderIndex];
      const getAddress = (batchIndex: number) => getGradients(batchIndex).byteOffset + 4 * layer.offset;
      for (let batchIndex = 1; batchIndex < batchSize; batchIndex++)
        runner.kernel.addRows(getAddress(0), getAddress(batchIndex), countParameters(layer), 1);
      const schedule = Math.min((step + 1) / WARMUP_STEP_COUNT, 1, (stepCount - step) / (DECAY_FRACTION * stepCount));
      updateLayer(runner.kernel, layer, { ...heap, scratch }, getGradients(0), step, settings.learningRate * schedule);
      packLayer(heap, layer.index);
    };

    return (chunk, stage) => {
      const [step] = heap.step;
      if (stage === STAGE.drawExamples) storeExample(pool, chunk, drawExample(source, [seed, step, chunk], side));
      else if (stage === STAGE.computeGradients) computeGradients(chunk, step);
      else updateParameters(chunk, step);
    };
  });

  return (parameters, source, settings, parallel) => {
    const { stepCount, batchSize, side, repeatCount } = settings;
    const heap = allocateTrainingHeap(settings, parallel.slots);
    heap.parameters.set(parameters);
    for (const { index } of LAYERS) packLayer(heap, index);
    const pool = createExamplePool(POOL_BATCH_COUNT * batchSize, side);
    parallel.team(job, { heap, pool, settings, source }, (runStage) => {
      for (let step = 0; step < stepCount; step++) {
        heap.step[0] = step;
        if (step % (POOL_BATCH_COUNT * repeatCount) === 0)
          runStage(Math.min(POOL_BATCH_COUNT, stepCount - step) * batchSize, STAGE.drawExamples);
        runStage(batchSize, STAGE.computeGradients);
        runStage(LAYERS.length, STAGE.updateLayers);
      }
    });
    return heap.parameters;
  };
}

function packLayer({ parameters, panels, adjointPanels }: TrainingArguments<unknown>["heap"], index: number): void {
  packWeights(LAYERS[index], parameters, panels);
  if (index > 0) packAdjointWeights(LAYERS[index], parameters, adjointPanels);
}
