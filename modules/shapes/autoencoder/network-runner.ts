import type { Parallel, RunStage } from "../../../engine/module/index.ts";
import { getShapeRuns, type Shapes } from "../../data/shapes.ts";
import { computePower } from "../../numerics/power.ts";
import { NetworkStage, networkJob } from "./job.ts";
import { type AutoencoderNetwork, BATCH_SIZE, CHUNK_SIZE, type NetworkLayer } from "./network.ts";

/** A subset of the rows of `shapes`, with their principal component scores as `inputs`. */
export interface ShapeExamples {
  readonly shapes: Shapes;
  readonly rows: Uint32Array;
  readonly inputs: Float32Array;
}

/** Decay rates of Adam's first and second moments. They must match network.as.ts. */
const ADAM_BETA_1 = 0.9;
const ADAM_BETA_2 = 0.99;
/** Clamping bound that keeps the KL divergence of a dead or saturated unit finite. */
const MIN_MEAN_ACTIVATION = 1e-4;

const clampActivation = (meanActivation: number) =>
  Math.min(Math.max(meanActivation, MIN_MEAN_ACTIVATION), 1 - MIN_MEAN_ACTIVATION);

/** Runs forward and backward passes of a network on the threads that `withNetworkRunner` attaches. */
export class NetworkRunner {
  private stepCount = 0;
  private readonly network: AutoencoderNetwork;
  private readonly run: RunStage;

  constructor(network: AutoencoderNetwork, run: RunStage) {
    this.network = network;
    this.run = run;
  }

  /** Runs one Adam step on a batch, with the learning rates scaled by `rateScale`, and sets `network.gradient`. */
  trainBatch(examples: ShapeExamples, selectExample: (batchIndex: number) => number, rateScale: number): void {
    const { network } = this;
    const { sparsityWeight, sparsityTarget: target, encoder, decoder } = network;
    this.encodeBatch(examples, selectExample);
    this.addActivations(new Float64Array(network.units), BATCH_SIZE).forEach((sum, unit) => {
      const meanActivation = clampActivation(sum / BATCH_SIZE);
      network.sparsitySlopes[unit] =
        (sparsityWeight / 2) * ((1 - target) / (1 - meanActivation) - target / meanActivation);
    });
    this.run(BATCH_SIZE / CHUNK_SIZE, NetworkStage.backpropagate);
    this.stepCount++;
    network.rateScale[0] =
      (rateScale * Math.sqrt(1 - computePower(ADAM_BETA_2, this.stepCount))) /
      (1 - computePower(ADAM_BETA_1, this.stepCount));
    this.run((encoder.width + decoder.width) / CHUNK_SIZE, NetworkStage.update);
  }

  /** Returns the mean squared reconstruction error per example, and the objective, which adds both penalties. */
  evaluateLoss(examples: ShapeExamples, count = examples.rows.length): { error: number; objective: number } {
    const { units, errors, sparsityWeight, sparsityTarget: target, encoder, decoder } = this.network;
    const activations = new Float64Array(units);
    let error = 0;
    this.forEachBatch(examples, count, (_, size) => {
      this.run(Math.ceil(size / CHUNK_SIZE), NetworkStage.decode);
      this.addActivations(activations, size);
      for (let example = 0; example < size; example++) error += errors[example] / count;
    });
    const divergence = activations.reduce((total, sum) => {
      const meanActivation = clampActivation(sum / count);
      return (
        total +
        target * Math.log(target / meanActivation) +
        (1 - target) * Math.log((1 - target) / (1 - meanActivation))
      );
    }, 0);
    return {
      error,
      objective:
        error + sparsityWeight * divergence + this.computeWeightPenalty(encoder) + this.computeWeightPenalty(decoder),
    };
  }

  encodeExamples(
    examples: ShapeExamples,
    onActivation: (example: number, unit: number, activation: number) => void,
  ): void {
    const { units, hidden } = this.network;
    this.forEachBatch(examples, examples.rows.length, (first, size) => {
      for (let unit = 0; unit < units; unit++) {
        for (let batchIndex = 0; batchIndex < size; batchIndex++)
          onActivation(first + batchIndex, unit, hidden[batchIndex * units + unit]);
      }
    });
  }

  private forEachBatch(examples: ShapeExamples, count: number, onBatch: (first: number, size: number) => void): void {
    for (let first = 0; first < count; first += BATCH_SIZE) {
      this.encodeBatch(examples, (batchIndex) => Math.min(first + batchIndex, count - 1));
      onBatch(first, Math.min(BATCH_SIZE, count - first));
    }
  }

  private encodeBatch({ shapes, rows, inputs }: ShapeExamples, selectExample: (batchIndex: number) => number): void {
    const { network } = this;
    const { size, width } = network.encoder;
    for (let batchIndex = 0; batchIndex < BATCH_SIZE; batchIndex++) {
      const example = selectExample(batchIndex);
      const runs = getShapeRuns(shapes, rows[example]);
      network.inputs.set(inputs.subarray(example * size, (example + 1) * size), batchIndex * width);
      network.runs.set(runs, network.firstByte[batchIndex]);
      network.firstByte[batchIndex + 1] = network.firstByte[batchIndex] + runs.length;
    }
    this.run(BATCH_SIZE / CHUNK_SIZE, NetworkStage.encode);
  }

  private addActivations(sums: Float64Array, exampleCount: number): Float64Array {
    const { units, hidden } = this.network;
    for (let example = 0; example < exampleCount; example++) {
      for (let unit = 0; unit < units; unit++) sums[unit] += hidden[example * units + unit];
    }
    return sums;
  }

  private computeWeightPenalty({ firstWeight, size, columns, decay }: NetworkLayer): number {
    const { weights } = this.network;
    let squares = 0;
    for (let index = firstWeight; index < firstWeight + size * columns; index++)
      squares += weights[index] * weights[index];
    return (decay * squares) / 2;
  }
}

export function withNetworkRunner<Result>(
  network: AutoencoderNetwork,
  parallel: Parallel,
  callback: (runner: NetworkRunner) => Result,
): Result {
  return parallel.team(networkJob, network, (run) => callback(new NetworkRunner(network, run)));
}
