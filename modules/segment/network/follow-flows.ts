import { OUTPUT, OUTPUT_CHANNEL_COUNT } from "../../data/network.ts";
import { OUTPUT_SCALES, type Prediction } from "./predictor.ts";

/** Each pixel takes `2 ** DOUBLING_COUNT` steps along the flow. */
const DOUBLING_COUNT = 5;
/** A step's length in pixels is proportional to the flow's length, but is at least 1, so that paths end only at sinks. */
const [MIN_STEP_LENGTH, MAX_STEP_LENGTH] = [1, 2];
/** A pixel at which this many paths end is part of a sink, along with the endpoints within `SINK_RADIUS` of it. */
const [MIN_ARRIVAL_COUNT, SINK_RADIUS] = [4, 3];
/** The flow is followed from pixels with a cell logit above this, which includes the neighbors of all cell pixels. */
const MIN_FOLLOWED_LOGIT = -3;

/** Returns the pixel that one step along the flow (`flowX`, `flowY`), in 8-bit units, leads to from (`x`, `y`). */
export function stepAlongFlow(
  { width, height }: Prediction,
  x: number,
  y: number,
  flowX: number,
  flowY: number,
): number {
  const length = Math.sqrt(flowX * flowX + flowY * flowY) + 1e-9;
  const factor = Math.max((MAX_STEP_LENGTH * length) / OUTPUT_SCALES[OUTPUT.flowX], MIN_STEP_LENGTH) / length;
  const column = Math.min(Math.max(Math.floor(x + factor * flowX + 0.5), 0), width - 1);
  return Math.min(Math.max(Math.floor(y + factor * flowY + 0.5), 0), height - 1) * width + column;
}

/** Returns the pixel at which each pixel's path ends, by pointer doubling. Pixels far from any cell do not move. */
function findEndpoints(prediction: Prediction): Int32Array {
  const { values, width, height } = prediction;
  let targets = new Int32Array(width * height);
  for (let y = 0, pixel = 0, index = 0; y < height; y++) {
    for (let x = 0; x < width; x++, pixel++, index += OUTPUT_CHANNEL_COUNT) {
      targets[pixel] =
        values[index + OUTPUT.cellLogit] > MIN_FOLLOWED_LOGIT * OUTPUT_SCALES[OUTPUT.cellLogit]
          ? stepAlongFlow(prediction, x, y, values[index + OUTPUT.flowX], values[index + OUTPUT.flowY])
          : pixel;
    }
  }
  let doubled = new Int32Array(targets.length);
  for (let iteration = 0; iteration < DOUBLING_COUNT; iteration++) {
    for (let pixel = 0; pixel < targets.length; pixel++) doubled[pixel] = targets[targets[pixel]];
    [targets, doubled] = [doubled, targets];
  }
  return targets;
}

/**
 * Returns the sink to which each pixel's flow leads, or -1 if it has none. A sink is a cluster of endpoints that many
 * cell pixels reach, and is identified by the index of its first pixel.
 */
export function findSinks(prediction: Prediction): Int32Array {
  const { values, width, height } = prediction;
  const endpoints = findEndpoints(prediction);
  // Each entry is the number of arrivals until its pixel joins a sink, and then the complement of that sink.
  const states = new Int32Array(endpoints.length);
  for (let pixel = 0; pixel < endpoints.length; pixel++)
    if (values[OUTPUT_CHANNEL_COUNT * pixel + OUTPUT.cellLogit] > 0) states[endpoints[pixel]]++;
  for (let sink = 0; sink < states.length; sink++) {
    if (states[sink] < MIN_ARRIVAL_COUNT) continue;
    states[sink] = ~sink;
    const members = [sink];
    for (const member of members) {
      const [x, y] = [member % width, Math.floor(member / width)];
      for (let row = Math.max(y - SINK_RADIUS, 0); row <= Math.min(y + SINK_RADIUS, height - 1); row++) {
        for (let column = Math.max(x - SINK_RADIUS, 0); column <= Math.min(x + SINK_RADIUS, width - 1); column++) {
          const neighbor = row * width + column;
          if (states[neighbor] <= 0) continue;
          if (states[neighbor] >= MIN_ARRIVAL_COUNT) members.push(neighbor);
          states[neighbor] = ~sink;
        }
      }
    }
  }
  for (let pixel = 0; pixel < endpoints.length; pixel++) endpoints[pixel] = Math.max(~states[endpoints[pixel]], -1);
  return endpoints;
}
