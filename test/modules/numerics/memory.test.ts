import { expect, test } from "vitest";
import { allocateScratchHeap } from "../../../modules/numerics/memory.ts";

test("a scratch heap is zero-filled, and reuses the memory of the previous one only if it is small", () => {
  const first = allocateScratchHeap({ values: [Uint8Array, 100_000] });
  first.values.fill(7);
  const second = allocateScratchHeap({ flags: [Uint8Array, 10], values: [Float64Array, 20_000] });
  expect(second.memory).toBe(first.memory);
  expect([second.flags.some(Boolean), second.values.some(Boolean)]).toEqual([false, false]);
  expect(allocateScratchHeap({ values: [Uint8Array, 2 ** 22] }).memory).not.toBe(first.memory);
});
