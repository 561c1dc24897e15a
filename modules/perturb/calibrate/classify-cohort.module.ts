import { defineModule, Type } from "../../../engine/module/index.ts";
import { tableFromRecords } from "../../data/table.ts";
import { table } from "../../ports/table.type.ts";
import { LARGE_COHORT_SAMPLE_COUNT } from "./precision.ts";

export default defineModule({
  name: "classify-cohort",
  summary: `Reports whether a cohort has ${LARGE_COHORT_SAMPLE_COUNT} samples or more, for the precision of calibrate.`,
  inputs: {},
  params: { samples: Type.Array(Type.String(), { default: [], description: "The names of the cohort's samples." }) },
  outputs: { size: table },
  // The output has only two values, so that adding a sample rarely changes the other samples' cache keys.
  run: ({ samples }) => ({
    size: tableFromRecords([
      { min_samples: samples.length >= LARGE_COHORT_SAMPLE_COUNT ? LARGE_COHORT_SAMPLE_COUNT : 1 },
    ]),
  }),
});
