import { defineJob, defineModule, InputError, Type } from "segflow";
import { text } from "./text.ts";

const CHUNK_COUNT = 64;
const STAGE_COUNT = 200;
const HELPER_TIMEOUT_MS = 20_000;

interface SumJobArgs {
  sums: Int32Array;
  helped: Int32Array;
  awaitsHelp: boolean;
  helperFails: boolean;
}

const job = defineJob("test/sums", ({ sums, helped, awaitsHelp, helperFails }: SumJobArgs, slot) => (chunk, stage) => {
  if (slot > 0) {
    Atomics.store(helped, 0, 1);
    Atomics.notify(helped, 0);
    if (helperFails) throw new InputError("The helper found a bad chunk.");
  } else if (awaitsHelp) Atomics.wait(helped, 0, 0, HELPER_TIMEOUT_MS / CHUNK_COUNT / 10);
  sums[chunk] += stage;
});

export default defineModule({
  name: "parallel-sums",
  summary: "Adds each stage's number to each chunk's sum, and reports whether another thread helped.",
  inputs: {},
  params: { awaitsHelp: Type.Boolean({ default: false }), helperFails: Type.Boolean({ default: false }) },
  outputs: { text },
  run(params, { parallel }) {
    const [sums, helped] = [CHUNK_COUNT, 1].map((length) => new Int32Array(new SharedArrayBuffer(4 * length)));
    parallel.team(job, { sums, helped, ...params }, (runStage) => {
      for (let stage = 1; stage <= STAGE_COUNT; stage++) runStage(CHUNK_COUNT, stage);
    });
    return { text: `${[...new Set(sums)]} ${helped[0] ? "helped" : "alone"}` };
  },
});
