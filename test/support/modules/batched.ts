import { appendFileSync } from "node:fs";
import { defineModule, optional, Type } from "segflow";
import { text } from "./text.ts";

export default defineModule({
  name: "batched",
  summary: "Adds two numbers, and logs the size of each batch.",
  inputs: { after: optional(text) },
  params: { base: Type.Number(), step: Type.Number(), log: Type.String() },
  outputs: { text },
  varying: ["step", "after"],
  runBatch(batch) {
    appendFileSync(batch[0].log, `${batch.length}`);
    if (batch.some(({ step }) => step < 0)) throw new Error("negative step");
    return batch.map(({ step }) => ({ text: String(batch[0].base + step) }));
  },
});
