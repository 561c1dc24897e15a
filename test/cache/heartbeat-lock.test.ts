import { readdirSync } from "node:fs";
import { join } from "node:path";
import { afterEach, expect, test, vi } from "vitest";
import { withHeartbeatLock } from "../../cache/heartbeat-lock.ts";
import { createTempDirectory } from "../support/directories.ts";

afterEach(() => vi.useRealTimers());

test("the lock of a machine that stopped is taken over", async () => {
  const directory = createTempDirectory({ lock: "other-host\n1\nid\n" });
  const onWait = vi.fn();
  expect(await withHeartbeatLock(join(directory, "lock"), async () => "done", { onWait, staleTimeoutMs: 1 })).toBe(
    "done",
  );
  expect(onWait).toHaveBeenCalledOnce();
  expect(readdirSync(directory)).toEqual([]);
});

test("a lock with a heartbeat outlasts the timeout, and a waiter can be canceled", async () => {
  vi.useFakeTimers({ toFake: ["setInterval", "clearInterval", "performance", "Date"] });
  const path = join(createTempDirectory(), "lock");
  const callback = vi.fn(async () => undefined);
  await withHeartbeatLock(path, async () => {
    const onWait = () => queueMicrotask(() => vi.advanceTimersByTime(600_000));
    const waiter = withHeartbeatLock(path, callback, { onWait, signal: AbortSignal.timeout(700) });
    await expect(waiter).rejects.toThrow("aborted");
  });
  expect(callback).not.toHaveBeenCalled();
});
