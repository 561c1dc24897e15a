import { Type } from "../../engine/module/index.ts";

/**
 * The parameters of a perturbation, other than the mask and the seed. The field names are the keys of the JSON file.
 */
export interface Strength {
  /** The interval from which the scale factor of each axis is drawn. */
  readonly scale: readonly [low: number, high: number];
  /** The absolute part of the maximum shift along each axis, in pixels. */
  readonly shift: number;
  /** The relative part of the maximum shift, in median cell radii, which is added to `shift`. */
  readonly relative_shift: number;
  /** The maximum rotation in either direction, in degrees. */
  readonly rotation: number;
  /** The maximum shear angle in either direction, in degrees. */
  readonly shear: number;
  /** Whether shifts are restricted to integers. */
  readonly whole_pixels: boolean;
  /**
   * The threshold on the bilinearly interpolated value, above which a pixel belongs to the cell. A threshold of 0
   * includes every pixel with a nonzero value.
   */
  readonly threshold: number;
  /**
   * The radius of the morphological opening as a fraction of each cell's radius, or `octagon` for a fixed 9 by 9
   * octagon, which can erase a cell.
   */
  readonly opening: number | "octagon";
  /**
   * The halo's scale factor. If it exceeds 1, each cell is also assigned the background pixels inside a copy of the
   * cell that is enlarged by this factor.
   */
  readonly halo: number;
  /**
   * Whether to separate adjacent cells with background pixels. `auto` separates them only if the reference mask's cells
   * are separated.
   */
  readonly gaps: "auto" | "always" | "never";
}

const MIN_SCALE = 0.5;
const MAX_SCALE = 2;
/**
 * Maximum scalar strength. At this value the minimum scale is `MIN_SCALE`, and almost no perturbed cell matches its
 * reference cell.
 */
export const MAX_STRENGTH = 2.5;

const IDENTITY_STRENGTH: Strength = {
  scale: [1, 1],
  shift: 0,
  relative_shift: 0,
  rotation: 0,
  shear: 0,
  whole_pixels: false,
  threshold: 0.5,
  opening: 0,
  halo: 1,
  gaps: "auto",
};

/**
 * Expands the scalar strength `s`, which is the search variable of `calibrate`, into all perturbation parameters. The
 * factors `size` and `halo` compensate for the cell area that the perturbation removes.
 */
export function expandScalarStrength(s: number, { size = 1, halo = 1 } = {}): Strength {
  if (s === 0) return { ...IDENTITY_STRENGTH, gaps: "never" };
  const computeScale = (spread: number) => Math.min(Math.max(size * (1 + spread), MIN_SCALE), MAX_SCALE);
  return {
    ...IDENTITY_STRENGTH,
    scale: [computeScale(-0.2 * s), computeScale(0.2 * s)],
    relative_shift: s,
    rotation: 10 * s,
    shear: 10 * s,
    // The opening radius tends to 0 with `s`, so that F1 is continuous at `s` = 0.
    opening: Math.min(s, 0.25),
    halo,
  };
}

const createRangeSchema = (maximum: number) => ({ type: "number", minimum: 0, maximum });

export const strengthSchema = Type.Unsafe<number | Partial<Strength>>({
  ...createRangeSchema(MAX_STRENGTH),
  type: ["number", "object"],
  additionalProperties: false,
  properties: {
    scale: { type: "array", items: { ...createRangeSchema(MAX_SCALE), minimum: MIN_SCALE }, minItems: 2, maxItems: 2 },
    shift: createRangeSchema(10_000),
    relative_shift: createRangeSchema(100),
    rotation: createRangeSchema(180),
    shear: createRangeSchema(30),
    whole_pixels: { type: "boolean" },
    threshold: createRangeSchema(0.99),
    opening: { ...createRangeSchema(1), type: ["number", "string"], pattern: "^octagon$" },
    halo: { ...createRangeSchema(MAX_SCALE), minimum: 1 },
    gaps: { type: "string", enum: ["auto", "always", "never"] },
  },
});

/**
 * Converts `literal` to a Strength. A number is a scalar strength. In a map, each omitted key takes its value from
 * `IDENTITY_STRENGTH`, which does not perturb the mask.
 */
export function parseStrength(literal: number | Partial<Strength>): Strength {
  if (typeof literal === "number") return expandScalarStrength(literal);
  const strength = { ...IDENTITY_STRENGTH, ...literal };
  return { ...strength, scale: [Math.min(...strength.scale), Math.max(...strength.scale)] };
}
