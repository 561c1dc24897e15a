import { InputError, type Parallel, serial } from "../../../engine/module/index.ts";
import { nearestNeighbors } from "../../cluster/knn/knn.ts";
import type { Matrix } from "../../numerics/matrix.ts";
import { computePcaScores } from "../../numerics/pca.ts";
import { Random, type Seed } from "../../numerics/random.ts";
import { computeJointAffinities } from "./affinities.ts";
import { runGradientDescent } from "./gradient-descent.ts";

interface TsneSettings {
  readonly perplexity: number;
  readonly iterations: number;
  readonly components: number;
  readonly seed: Seed;
}

const NEIGHBORS_PER_PERPLEXITY = 3;
/** Maximum of rows × k. Each entry needs up to 16 bytes of the kernel's 4 GiB. */
const MAX_NEIGHBOR_ENTRIES = 200_000_000;
/** Maximum magnitude of a value, so that distances fit in single precision. */
const MAX_MARKER_VALUE = 1e25;
const INITIAL_DEVIATION = 1e-4;
/** Standard deviation of the noise that separates identical rows and adds a second dimension to one-column input. */
const INITIAL_JITTER = 1e-6;

/**
 * Returns the first two principal components, scaled so that the first has the standard deviation `INITIAL_DEVIATION`,
 * plus jitter.
 */
function computeInitialPositions({ rows, columns, values }: Matrix, seed: Seed): Float32Array {
  let squares = 0;
  for (let row = 0; row < rows; row++) squares += values[row * columns] * values[row * columns];
  const scale = squares > 0 ? INITIAL_DEVIATION / Math.sqrt(squares / rows) : 0;
  const random = new Random(["t-SNE start", seed]);
  return new Float32Array(2 * rows).map((_, index) => {
    const score = index % 2 < columns ? values[(index >> 1) * columns + (index % 2)] : 0;
    return scale * score + INITIAL_JITTER * random.normal();
  });
}

/** Returns the t-SNE embedding as interleaved x and y. If all rows are identical, every point is at the origin. */
export function computeTsne(matrix: Matrix, settings: TsneSettings, parallel: Parallel = serial): Float32Array {
  const { rows, columns, values } = matrix;
  if (values.every((value, index) => value === values[index % columns])) return new Float32Array(2 * rows);
  if (values.some((value) => Math.abs(value) > MAX_MARKER_VALUE)) {
    throw new InputError(`A marker has a value over ${MAX_MARKER_VALUE}. Remove that cell, or rescale the markers.`);
  }
  const perplexity = Math.max(1, Math.min(settings.perplexity, (rows - 1) / NEIGHBORS_PER_PERPLEXITY));
  const k = Math.min(rows - 1, Math.floor(NEIGHBORS_PER_PERPLEXITY * perplexity) + 1);
  if (rows * k > MAX_NEIGHBOR_ENTRIES) {
    const maxCells = Math.floor(MAX_NEIGHBOR_ENTRIES / k);
    throw new InputError(
      `At perplexity ${perplexity}, t-SNE can embed at most ${maxCells} cells, and the table has ${rows}. Set "most_cells".`,
    );
  }
  const isWide = columns > settings.components;
  const scores = computePcaScores(matrix, isWide ? settings.components : Math.min(columns, 2));
  const initialPositions = computeInitialPositions(scores, settings.seed);
  const affinities = computeJointAffinities(
    nearestNeighbors(isWide ? scores : matrix, k, parallel),
    k,
    perplexity,
    parallel,
  );
  return runGradientDescent(affinities, initialPositions, settings.iterations, parallel);
}
