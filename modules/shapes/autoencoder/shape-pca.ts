import { defineJob, forEachChunk, type Parallel } from "../../../engine/module/index.ts";
import { forEachShapeRun, getShapeRuns, SHAPE_PIXEL_COUNT, SHAPE_SIDE_LENGTH, type Shapes } from "../../data/shapes.ts";
import { roundUp } from "../../numerics/distances.ts";
import { computeEigendecomposition, createSymmetricMatrix } from "../../numerics/eigen.ts";
import { allocateHeap } from "../../numerics/memory.ts";
import type { Random } from "../../numerics/random.ts";
import { mean } from "../../numerics/statistics.ts";
import pcaKernel from "./shape-pca.wasm.ts";

/** A principal component analysis of the pixels of a set of shapes. */
interface ShapePca {
  /** Number of components. It is less than requested if the shapes span fewer dimensions. */
  readonly count: number;
  readonly deviations: readonly number[];
  /** Returns the component scores of the shapes in `rows`, in row-major order. */
  computeScores(rows: Uint32Array): Float32Array;
}

const IMAGES_PER_TABLE = 16;
const TABLE_WORDS = SHAPE_SIDE_LENGTH * (SHAPE_SIDE_LENGTH + 1) * IMAGES_PER_TABLE;
/** Oversampling factor of the subspace, which makes the last requested components converge in a few iterations. */
const OVERSAMPLING = 1.25;
const ITERATIONS = 3;
/** Minimum variance of a component, in squared pixels. It is above rounding error and below any real difference. */
const MIN_VARIANCE = 1e-3;
const MIN_CAPACITY = 2048;

/**
 * Allocates the PCA workspace. A basis vector has one weight per shape in `spans`, and represents the weighted sum of
 * those shapes.
 */
function allocateWorkspace({ runs }: Shapes, shapeCount: number, requestedCount: number) {
  const vectorCount = roundUp(Math.min(OVERSAMPLING * requestedCount + 8, shapeCount), IMAGES_PER_TABLE);
  const capacity = Math.max(roundUp(shapeCount, 8), MIN_CAPACITY);
  const heap = allocateHeap({
    runs: [Uint8Array, runs.length],
    spans: [Uint32Array, 2 * capacity],
    tables: [Float32Array, (vectorCount / IMAGES_PER_TABLE) * TABLE_WORDS],
    basis: [Float32Array, vectorCount * capacity],
    products: [Float32Array, vectorCount * capacity],
    coefficients: [Float32Array, vectorCount * vectorCount],
  });
  heap.runs.set(runs);
  return { ...heap, vectorCount, capacity };
}
type Workspace = ReturnType<typeof allocateWorkspace>;

/**
 * Writes the dot products of shapes and images to `products`. If `refill` is true, the job first rebuilds the images
 * from `basis`.
 */
const productsJob = defineJob<{ workspace: Workspace; count: number; refill: boolean }>(
  "shape products",
  ({ workspace, count, refill }) => {
    const kernel = pcaKernel(workspace.memory);
    const stride = 4 * roundUp(count, 8);
    return (chunk) => {
      const table = workspace.tables.byteOffset + 4 * chunk * TABLE_WORDS;
      const offset = chunk * IMAGES_PER_TABLE * stride;
      if (refill)
        kernel.fillTable(table, workspace.spans.byteOffset, count, workspace.basis.byteOffset + offset, stride);
      kernel.projectShapes(table, workspace.spans.byteOffset, count, workspace.products.byteOffset + offset, stride);
    };
  },
);

function writeSpans(workspace: Workspace, { firstByte }: Shapes, rows: Uint32Array): void {
  rows.forEach((row, index) => {
    workspace.spans[2 * index] = workspace.runs.byteOffset + firstByte[row];
    workspace.spans[2 * index + 1] = workspace.runs.byteOffset + firstByte[row + 1];
  });
}

/** Centers each vector, and returns the means. Weights that sum to 0 remove the mean shape from an image. */
function centerVectors(values: Float32Array, vectorCount: number, count: number): number[] {
  return Array.from({ length: vectorCount }, (_, index) => {
    const vector = values.subarray(index * roundUp(count, 8)).subarray(0, count);
    const vectorMean = mean(vector);
    for (let i = 0; i < count; i++) vector[i] -= vectorMean;
    return vectorMean;
  });
}

/** Converts `basis` to the weights of orthonormal components (Rayleigh-Ritz), and returns their standard deviations. */
function rotateToComponents(workspace: Workspace, count: number, requestedCount: number): number[] {
  const { basis, products, coefficients, vectorCount } = workspace;
  const kernel = pcaKernel(workspace.memory);
  const length = roundUp(count, 8);
  kernel.computeDotProducts(coefficients.byteOffset, basis.byteOffset, products.byteOffset, vectorCount, length);
  const eigen = computeEigendecomposition(
    createSymmetricMatrix(vectorCount, (row, column) => coefficients[row * vectorCount + column]),
  );
  const sums = eigen.values.slice(0, requestedCount).filter((sum) => sum > MIN_VARIANCE * count);
  coefficients.fill(0);
  sums.forEach((sum, index) => {
    coefficients.set(
      eigen.vectors[index].map((weight) => weight / Math.sqrt(sum)),
      index * vectorCount,
    );
  });
  kernel.combineVectors(products.byteOffset, coefficients.byteOffset, basis.byteOffset, vectorCount, length);
  basis.set(products);
  return sums.map((sum) => Math.sqrt(sum / count));
}

/** Fits a PCA by randomized subspace iteration. The cost is proportional to the number of runs, not of pixels. */
export function fitShapePca(
  shapes: Shapes,
  trainingRows: Uint32Array,
  requestedCount: number,
  random: Random,
  parallel: Parallel,
): ShapePca {
  const workspace = allocateWorkspace(shapes, trainingRows.length, requestedCount);
  const { basis, products, vectorCount, capacity } = workspace;
  const length = roundUp(trainingRows.length, 8);
  const multiplyByShapes = () => {
    centerVectors(basis, vectorCount, trainingRows.length);
    forEachChunk(
      parallel,
      productsJob,
      { workspace, count: trainingRows.length, refill: true },
      vectorCount / IMAGES_PER_TABLE,
    );
    return centerVectors(products, vectorCount, trainingRows.length);
  };
  writeSpans(workspace, shapes, trainingRows);
  for (let i = 0; i < vectorCount * length; i++) if (i % length < trainingRows.length) basis[i] = random.uniform(-1, 1);
  multiplyByShapes();
  for (let iteration = 0; iteration < ITERATIONS; iteration++) {
    basis.set(products);
    pcaKernel(workspace.memory).orthonormalizeVectors(basis.byteOffset, vectorCount, 4 * length);
    multiplyByShapes();
  }
  const deviations = rotateToComponents(workspace, trainingRows.length, requestedCount);
  const means = multiplyByShapes();
  const count = deviations.length;

  function computeScores(rows: Uint32Array): Float32Array {
    const allScores = new Float32Array(rows.length * count);
    for (let first = 0; first < rows.length; first += capacity) {
      const block = rows.subarray(first, first + capacity);
      const stride = roundUp(block.length, 8);
      writeSpans(workspace, shapes, block);
      const tableCount = Math.ceil(count / IMAGES_PER_TABLE);
      forEachChunk(parallel, productsJob, { workspace, count: block.length, refill: false }, tableCount);
      for (let row = 0, i = first * count; row < block.length; row++) {
        for (let axis = 0; axis < count; axis++) allScores[i++] = products[axis * stride + row] - means[axis];
      }
    }
    return allScores;
  }
  return { count, deviations, computeScores };
}

/** Returns, for each pixel, the fraction of the shapes in `rows` that cover it. */
export function computeMeanShape(shapes: Shapes, rows: Uint32Array): Float64Array {
  const counts = new Float64Array(SHAPE_PIXEL_COUNT + 1);
  for (const row of rows) {
    forEachShapeRun(getShapeRuns(shapes, row), (y, start, end) => {
      counts[y * SHAPE_SIDE_LENGTH + start]++;
      counts[y * SHAPE_SIDE_LENGTH + end]--;
    });
  }
  for (let pixel = 1; pixel < SHAPE_PIXEL_COUNT; pixel++) counts[pixel] += counts[pixel - 1];
  return counts.subarray(0, SHAPE_PIXEL_COUNT).map((count) => count / rows.length);
}

/** Returns the sum of squared differences between `image` and each shape in `rows`. */
export function computeSquaredErrors(image: Float64Array, shapes: Shapes, rows: Uint32Array): Float64Array {
  const emptyShapeError = image.reduce((sum, value) => sum + value * value, 0);
  // Covering a pixel changes its error from v² to (1 - v)².
  const cumulativeChanges = new Float64Array(SHAPE_PIXEL_COUNT + 1);
  for (let pixel = 0; pixel < SHAPE_PIXEL_COUNT; pixel++)
    cumulativeChanges[pixel + 1] = cumulativeChanges[pixel] + 1 - 2 * image[pixel];
  return Float64Array.from(rows, (row) => {
    let error = emptyShapeError;
    forEachShapeRun(getShapeRuns(shapes, row), (y, start, end) => {
      error += cumulativeChanges[y * SHAPE_SIDE_LENGTH + end] - cumulativeChanges[y * SHAPE_SIDE_LENGTH + start];
    });
    return error;
  });
}
