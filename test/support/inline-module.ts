import { join } from "node:path";
import { REPOSITORY_ROOT } from "./directories.ts";

/**
 * Returns the source of a test module whose one output is `text`, from `text.ts` in the same directory.
 * @param members The members of the declaration that follow the defaults, including `run` or `runBatch`.
 * @param preamble Top-level statements.
 */
export function createModuleSource(members: string, preamble = ""): string {
  return `import fs from "node:fs";
import { defineJob, defineModule, InputError, Type } from ${JSON.stringify(join(REPOSITORY_ROOT, "engine/module/index.ts"))};
import { bulk, text } from "./text.ts";
${preamble}
export default defineModule({ name: "inline", summary: "", inputs: {}, params: {}, outputs: { text }, ${members} });`;
}
