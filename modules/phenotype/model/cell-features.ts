import { createMatrix, getRow } from "../../numerics/linear-algebra.ts";
import type { Matrix } from "../../numerics/matrix.ts";
import { computePower } from "../../numerics/power.ts";
import { median } from "../../numerics/statistics.ts";
import { computeRampWeight } from "../split.ts";
import { type MarkerScale, THRESHOLD_LEVEL } from "./marker-scale.ts";

/** The range of the brightness by which a cell's levels are divided, relative to the median cell. */
const BRIGHTNESS_RANGE = { min: 0.15, max: 4 };
/** The power of a cell's relative norm that is its brightness. Below 1, a marker's own level still counts. */
const BRIGHTNESS_EXPONENT = 0.7;
/** The highest level with which a marker contributes to a cell's brightness. */
const MAX_BRIGHTNESS_LEVEL = 4;
/** The range of `MarkerScale.marginalFraction` from a marker with a gap to one without. */
const MARGINAL_RANGE = { gap: 0.06, continuum: 0.18 };
const FEATURE_RANGE = { min: -0.3, max: 1.6 };
const COMPRESSION = 2;
const COMPRESSION_FACTOR = 1 / Math.asinh(COMPRESSION);

/** Compresses a level with arcsinh, and keeps the levels 0 and 1. */
const compressLevel = (level: number) => level && COMPRESSION_FACTOR * Math.asinh(COMPRESSION * level);

/** The feature of a marker at its threshold. */
export const THRESHOLD_FEATURE = compressLevel(THRESHOLD_LEVEL);

/**
 * The features from which types are predicted: each marker's level, divided by the cell's overall brightness and
 * compressed. The division makes a marker count by how much it dominates its cell, so that a dim cell with one weak
 * marker is positive for it, and a bright cell is not positive for a trace.
 */
export class CellFeatures {
  readonly markers: readonly string[];
  readonly levels: readonly Float32Array[];
  readonly scales: readonly MarkerScale[];
  private readonly brightness: Float32Array;
  /** The smallest divisor of each marker, which keeps its noise below the threshold. */
  private readonly minDivisors: Float64Array;
  /** The largest divisor of each marker, which is 1 if a gap already separates its positive cells. */
  private readonly maxDivisors: Float64Array;

  constructor(
    markers: readonly string[],
    levels: readonly Float32Array[],
    scales: readonly MarkerScale[],
    rowCount: number,
  ) {
    this.markers = markers;
    this.levels = levels;
    this.scales = scales;
    this.minDivisors = Float64Array.from(scales, ({ noiseLevel }) => Math.min(1, noiseLevel / THRESHOLD_LEVEL));
    this.maxDivisors = Float64Array.from(
      scales,
      ({ marginalFraction }) =>
        1 +
        (BRIGHTNESS_RANGE.max - 1) * computeRampWeight(marginalFraction, MARGINAL_RANGE.gap, MARGINAL_RANGE.continuum),
    );
    const squares = new Float64Array(rowCount);
    for (const [index, markerLevels] of levels.entries())
      addSquares(squares, markerLevels, Math.min(scales[index].noiseLevel, THRESHOLD_LEVEL));
    const typicalSquare = median(squares.filter((square) => square > 0)) || 1;
    this.brightness = new Float32Array(
      squares.map((square) =>
        Math.min(
          BRIGHTNESS_RANGE.max,
          Math.max(BRIGHTNESS_RANGE.min, computePower(square / typicalSquare, BRIGHTNESS_EXPONENT / 2)),
        ),
      ),
    );
  }

  /** Writes the features of the cell at `row` to `output`. */
  readRow(row: number, output: Float64Array): void {
    const { levels, minDivisors, maxDivisors } = this;
    const brightness = this.brightness[row];
    for (let index = 0; index < levels.length; index++) {
      const feature = compressLevel(
        levels[index][row] / Math.min(Math.max(brightness, minDivisors[index]), maxDivisors[index]),
      );
      output[index] = Math.min(FEATURE_RANGE.max, Math.max(FEATURE_RANGE.min, feature));
    }
  }

  readRows(rows: Uint32Array): Matrix {
    const matrix = createMatrix(rows.length, this.levels.length);
    for (let index = 0; index < rows.length; index++) this.readRow(rows[index], getRow(matrix, index));
    return matrix;
  }
}

function addSquares(squares: Float64Array, levels: Float32Array, noiseLevel: number): void {
  for (let row = 0; row < levels.length; row++)
    if (levels[row] > noiseLevel) squares[row] += Math.min(levels[row], MAX_BRIGHTNESS_LEVEL) ** 2;
}
