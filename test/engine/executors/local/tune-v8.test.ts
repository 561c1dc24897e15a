import { spawnSync } from "node:child_process";
import { expect, test } from "vitest";

test("this version of V8 is tuned, and accepts every flag", () => {
  const url = new URL("../../../../engine/executors/local/tune-v8.ts", import.meta.url);
  // The tag is a hash of V8's version and flags.
  const code = `const { tuneV8 } = await import("${url}");
    const defaultTag = v8.cachedDataVersionTag();
    tuneV8();
    console.log(v8.cachedDataVersionTag() === defaultTag ? "unchanged" : "tuned");`;
  const { stdout, stderr } = spawnSync(process.execPath, ["--eval", code], { encoding: "utf8" });
  expect([stdout, stderr]).toEqual(["tuned\n", ""]);
});
