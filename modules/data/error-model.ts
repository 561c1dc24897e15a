import { Type } from "../../engine/module/index.ts";
import { computePower } from "../numerics/power.ts";

/** The error rates of a segmenter, per reference cell. The field names are the keys of the YAML file. */
export interface ErrorModel {
  /** The fraction of cells that are merged into a neighbor. */
  readonly merge: number;
  /** The fraction of cells that are split in two. */
  readonly split: number;
  /** The fraction of cells that are omitted (false negatives). */
  readonly miss: number;
  /** The number of spurious cells (false positives) per reference cell. */
  readonly invent: number;
  /**
   * The scale factor that is applied to every cell's width. If it exceeds 1, cells expand only into background pixels.
   */
  readonly size: number;
  /** The maximum additional relative error, of either sign, in each cell's width and height. */
  readonly size_spread: number;
  /** The scalar strength of the boundary perturbation, on the same scale as the `strength` input of `perturb`. */
  readonly boundary: number;
}
export type ErrorKind = keyof ErrorModel;

export const ERROR_RANGES: Record<ErrorKind, readonly [low: number, high: number]> = {
  merge: [0, 0.7],
  split: [0, 0.9],
  miss: [0, 0.9],
  invent: [0, 2],
  size: [0.5, 2],
  size_spread: [0, 0.5],
  boundary: [0, 2.5],
};
export const ERROR_KINDS = Object.keys(ERROR_RANGES) as ErrorKind[];

export const IDENTITY_ERROR_MODEL: ErrorModel = {
  merge: 0,
  split: 0,
  miss: 0,
  invent: 0,
  size: 1,
  size_spread: 0,
  boundary: 0,
};

/**
 * The default model, which has every kind of error and is not fitted to data. Its `size` approximately compensates for
 * the area lost to boundary noise.
 */
export const DEFAULT_ERROR_MODEL: ErrorModel = {
  merge: 0.04,
  split: 0.04,
  miss: 0.03,
  invent: 0.03,
  size: 1.08,
  size_spread: 0.05,
  boundary: 0.25,
};

/** Builds a model from the values that `getValue` returns, each clamped to its range in `ERROR_RANGES`. */
export function buildErrorModel(getValue: (kind: ErrorKind, index: number) => number): ErrorModel {
  const entries = ERROR_KINDS.map((kind, index) => {
    const [low, high] = ERROR_RANGES[kind];
    return [kind, Math.min(Math.max(getValue(kind, index), low), high)];
  });
  return Object.fromEntries(entries);
}

/**
 * Multiplies the error rates of `model` by `factor`. Boundary and size errors scale by the square root of `factor`, so
 * that their variance is proportional to the rates.
 */
export function scaleErrorModel(model: ErrorModel, factor: number): ErrorModel {
  const sqrtFactor = Math.sqrt(factor);
  return buildErrorModel((kind) => {
    if (kind === "size") return computePower(model.size, sqrtFactor);
    return model[kind] * (kind === "boundary" || kind === "size_spread" ? sqrtFactor : factor);
  });
}

export const errorModelSchema = Type.Unsafe<Partial<ErrorModel>>({
  type: "object",
  additionalProperties: false,
  properties: Object.fromEntries(
    Object.entries(ERROR_RANGES).map(([kind, [minimum, maximum]]) => [kind, { type: "number", minimum, maximum }]),
  ),
});
