import { Type } from "../../engine/module/index.ts";

/** The parameter of each module that scores one analysis of cells against the same analysis of reference cells. */
export const countLostParam = Type.Boolean({
  default: false,
  description: "Count each reference cell that the other input lacks as a disagreement, instead of skipping it.",
});
