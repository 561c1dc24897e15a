import { randomUUID } from "node:crypto";
import { appendFileSync, readFileSync } from "node:fs";
import { setTimeout } from "node:timers/promises";
import { choice, defineModule, InputError, optional, Type } from "segflow";
import { text } from "./text.ts";

export default defineModule({
  name: "inject-fault",
  summary: "Injects the fault that mode selects. With a log, only the first attempts are affected.",
  inputs: { after: optional(text) },
  params: {
    mode: choice(["none", "throw", "reject", "exit", "hang", "delay", "random", "print", "omit", "leak"], {
      description: "",
    }),
    word: Type.Unknown({ default: "ok" }),
    log: Type.Optional(Type.String()),
    attempts: Type.Integer({ default: 1000 }),
  },
  outputs: { text },
  async run({ after = "", mode, word, log, attempts }) {
    if (log) appendFileSync(log, "x");
    const activeMode = log && readFileSync(log, "utf8").length > attempts ? "none" : mode;
    if (activeMode === "throw") throw new Error("injected error");
    if (activeMode === "reject") throw new InputError("Injected input error.");
    if (activeMode === "exit") process.exit(3);
    while (activeMode === "hang") performance.now();
    for (const retained = []; activeMode === "leak";) retained.push(new Array(1 << 20).fill(retained.length));
    if (activeMode === "delay") await setTimeout(15);
    if (activeMode === "print") console.log("console output");
    if (activeMode === "omit") return {} as never;
    return { text: activeMode === "random" ? randomUUID() : after + word };
  },
});
