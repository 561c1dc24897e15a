import { choice, defineModule, optional, Type } from "../../../engine/module/index.ts";
import { claims } from "../../ports/claims.type.ts";
import { table } from "../../ports/table.type.ts";
import { cohortInputs } from "./cohort.ts";
import { testClaims, validateClaims } from "./test-claims.ts";

export default defineModule({
  name: "test-claims",
  summary: "Tests each claim on one segmentation, with the patient, or else the sample, as the unit.",
  inputs: {
    claims,
    ...cohortInputs,
    contacts: optional(table),
    types: optional(table),
    staining: optional(table),
    neighborhoods: optional(table),
  },
  params: {
    alpha: Type.Number({
      minimum: 0.0001,
      maximum: 0.5,
      default: 0.05,
      description: "A claim holds if its estimate is on the claimed side, and its adjusted two-sided p is below this.",
    }),
    correction: choice(["holm", "none"], {
      default: "holm",
      description: "Multiple-testing correction across claims.",
    }),
    spillover: Type.Boolean({
      default: true,
      description: "Check whether spillover from neighbors explains each claim.",
    }),
    permutations: Type.Integer({
      minimum: 0,
      maximum: 100_000,
      default: 1000,
      description: "The number of label permutations of an image with few contacts. With 0, images is empty.",
    }),
  },
  outputs: { results: table, units: table, images: table },
  check: validateClaims,
  run: ({ claims, ...options }) => testClaims(claims, options),
});
