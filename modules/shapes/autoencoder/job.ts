import { defineJob } from "../../../engine/module/index.ts";
import {
  type AutoencoderNetwork,
  BATCH_SIZE,
  CHUNK_SIZE,
  type NetworkLayer,
  PADDED_KNOT_COUNT,
  RASTER_BYTES,
} from "./network.ts";
import networkKernel from "./network.wasm.ts";

/** The stages of `networkJob`. A chunk is a range of weight rows in `update`, and a range of examples otherwise. */
export const NetworkStage = { encode: 0, decode: 1, backpropagate: 2, update: 3 } as const;

const getAddress = (array: Float32Array, index: number) => array.byteOffset + 4 * index;

export const networkJob = defineJob<AutoencoderNetwork>("shape autoencoder", (network, slot) => {
  const kernel = networkKernel(network.memory);
  const { units, encoder, decoder, weights, gradient, inputs, hidden, centered, knots, knotErrors, hiddenErrors } =
    network;
  const raster = network.rasters.byteOffset + slot * RASTER_BYTES;
  const getRunsAddress = (example: number) => network.runs.byteOffset + network.firstByte[example];

  function applyLayer(
    { firstWeight, size, width, columns }: NetworkLayer,
    layerInputs: Float32Array,
    layerOutputs: Float32Array,
    first: number,
  ) {
    kernel.propagateForward(
      getAddress(layerOutputs, first * columns),
      getAddress(layerInputs, first * width),
      width,
      getAddress(weights, firstWeight),
      CHUNK_SIZE,
      size,
      columns,
    );
  }

  function encodeChunk(first: number) {
    applyLayer(encoder, inputs, hidden, first);
    for (let example = first; example < first + CHUNK_SIZE; example++) {
      // Centering the decoder's input is equivalent to shifting its biases, and makes training converge much faster.
      kernel.applySigmoid(
        getAddress(hidden, example * units),
        getAddress(centered, example * decoder.width),
        units,
        network.sparsityTarget,
      );
    }
  }

  function decodeChunk(first: number) {
    applyLayer(decoder, centered, knots, first);
    knotErrors.fill(0, first * PADDED_KNOT_COUNT, (first + CHUNK_SIZE) * PADDED_KNOT_COUNT);
    for (let example = first; example < first + CHUNK_SIZE; example++) {
      const [values, errors] = [
        getAddress(knots, example * PADDED_KNOT_COUNT),
        getAddress(knotErrors, example * PADDED_KNOT_COUNT),
      ];
      network.errors[example] = kernel.computeReconstructionError(
        values,
        getRunsAddress(example),
        getRunsAddress(example + 1),
        raster,
        errors,
      );
    }
  }

  function backpropagateChunk(first: number) {
    decodeChunk(first);
    const decoderWeights = getAddress(weights, decoder.firstWeight);
    kernel.propagateBackward(
      getAddress(hiddenErrors, first * units),
      getAddress(knotErrors, first * PADDED_KNOT_COUNT),
      decoderWeights,
      CHUNK_SIZE,
      PADDED_KNOT_COUNT,
      units,
    );
    for (let start = first * units; start < (first + CHUNK_SIZE) * units; start += units) {
      kernel.backpropagateSigmoid(
        getAddress(hiddenErrors, start),
        getAddress(hidden, start),
        network.sparsitySlopes.byteOffset,
        units,
      );
    }
  }

  function updateRows(layer: NetworkLayer, layerInputs: Float32Array, errors: Float32Array, first: number) {
    const { firstRow, firstWeight, size, width, columns, decay } = layer;
    const sums = getAddress(gradient, firstWeight + first * columns);
    kernel.computeWeightGradient(
      sums,
      getAddress(layerInputs, first),
      width,
      errors.byteOffset,
      CHUNK_SIZE,
      BATCH_SIZE,
      columns,
    );
    for (let row = first; row < first + CHUNK_SIZE && row <= size; row++) {
      const start = firstWeight + row * columns;
      // The errors are half of each example's gradient, hence the factor of 2. Weight decay does not apply to biases.
      kernel.finishGradient(
        getAddress(gradient, start),
        getAddress(weights, start),
        columns,
        2 / BATCH_SIZE,
        row < size ? decay : 0,
      );
      const moments = [getAddress(network.gradientMeans, start), getAddress(network.gradientSquares, start)] as const;
      const rate = network.rateScale[0] * network.rates[firstRow + row];
      kernel.applyAdamStep(getAddress(weights, start), getAddress(gradient, start), ...moments, columns, rate);
    }
  }

  function updateChunk(first: number) {
    // The decoder's rows are scheduled first because they take longer.
    if (first < decoder.width) updateRows(decoder, centered, knotErrors, first);
    else updateRows(encoder, inputs, hiddenErrors, first - decoder.width);
  }

  const stages = [encodeChunk, decodeChunk, backpropagateChunk, updateChunk];
  return (chunk, stage) => stages[stage](chunk * CHUNK_SIZE);
});
