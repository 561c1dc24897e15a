import { expect, test } from "vitest";
import { ContentStore } from "../../../cache/content-store.ts";
import { estimateTaskMemory } from "../../../engine/run/memory-estimate.ts";
import { createTempDirectory } from "../../support/directories.ts";

test("the memory estimate counts each loaded input once, and no input that is read on demand", async () => {
  const store = new ContentStore(createTempDirectory());
  const [small, medium, large] = await Promise.all(
    [10, 200, 3000].map(async (size) => ({ kind: "stored", digest: await store.put([new Uint8Array(size)]) })),
  );
  const loadedPort = { type: { files: "read" } };
  const ports = { one: loadedPort, merged: loadedPort, many: loadedPort, image: { type: { files: "in place" } } };
  const inputs = {
    one: { kind: "one", source: small },
    merged: { kind: "merged", parts: [{ source: small }, { source: medium }] },
    many: { kind: "many", parts: [{ source: large }] },
    image: { kind: "one", source: large },
  };
  const estimateBytes = (isCommand: boolean) =>
    estimateTaskMemory({ operation: { kind: "module", module: { inputs: ports, isCommand } } }, { inputs }, store);
  expect([estimateBytes(false), estimateBytes(true)]).toEqual([5 * 210, 0]);
});
