import { choice, InputError, optional, Type } from "../../../engine/module/index.ts";
import type { Table } from "../../data/table.ts";
import { F1_RULES, type F1Rule } from "../../masks/f1.ts";
import { table } from "../../ports/table.type.ts";
import { summarizeOwnF1 } from "../plausible/own-f1.ts";

/** The lowest level that an `accuracy` table selects. Errors that reach a lower F1 leave few cells intact. */
const MIN_OWN_F1 = 30;

/** The input that supplies the target F1 at run time: the `accuracy` table of `assess-mask`. */
export const f1LevelInputs = { accuracy: optional(table) };

/** The parameters that specify the target F1 of a calibration module. */
export const f1LevelParams = {
  f1: Type.Optional(
    Type.Number({
      minimum: 0,
      maximum: 100,
      description:
        "The target F1, in percent. 100 is the strongest perturbation whose F1 still rounds to 100. By default, the own_f1 of the accuracy table.",
    }),
  ),
  rule: choice(F1_RULES, {
    default: "matched",
    description: "The F1 matching rule: one to one at IoU 0.5, or by label as in the paper, which is more lenient.",
  }),
};

/** Returns the level that `f1` and `rule` specify or, without `f1`, the mask's own F1 under the `matched` rule. */
export function resolveF1Level({ f1, rule, accuracy }: { f1?: number; rule: F1Rule; accuracy?: Table }): {
  f1: number;
  rule: F1Rule;
} {
  if (f1 !== undefined) return { f1, rule };
  if (accuracy) return { f1: Math.max(summarizeOwnF1(accuracy).f1, MIN_OWN_F1), rule: "matched" };
  throw new InputError('The F1 level is missing. Set "f1", or pass the "accuracy" table of assess-mask.');
}

/**
 * Returns the calibration's target F1, in percent, for the level `f1`. The target for level 100 is two standard errors
 * above 99.5, so that the mean of three replicates rounds to 100.
 */
export function computeTargetF1(f1: number, cellCount: number, rule: F1Rule): number {
  if (f1 < 100) return f1;
  // Under the `paper` rule, a pair below the IoU threshold reduces F1 half as much.
  const mismatchWeight = rule === "paper" ? 0.5 : 1;
  const standardError = 100 * Math.sqrt((0.005 * mismatchWeight) / (3 * cellCount));
  return 99.5 + Math.min(Math.max(2 * standardError, 0.1), 0.3);
}

/**
 * Returns the square root of 100 - `f1`. Unlike F1, this loss is approximately linear in the scalar strength, and its
 * standard error hardly depends on the level.
 */
export const computeF1Loss = (f1: number) => Math.sqrt(Math.max(100 - f1, 0));
