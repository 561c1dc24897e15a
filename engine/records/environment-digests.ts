import { createHmac, randomBytes } from "node:crypto";
import { existsSync, readFileSync, renameSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { ContentStore } from "../../cache/content-store.ts";
import { listTaskVariables } from "../command/secrets.ts";
import type { Task } from "../plan/task.ts";

const DIGEST_LENGTH = 16;

/** Returns the cache's random salt, which is stored outside the run records and created on first use. */
function loadSalt(cacheDirectory: string): Buffer {
  const path = join(cacheDirectory, "salt");
  if (!existsSync(path)) {
    const temporaryPath = new ContentStore(cacheDirectory).createTemporaryPath();
    writeFileSync(temporaryPath, randomBytes(32));
    renameSync(temporaryPath, path);
  }
  return readFileSync(path);
}

/**
 * Returns a digest of the distinct values of each environment variable in `tasks`, by `STEP.NAME`. The digests are
 * salted, so that a published record can't confirm a guessed value.
 */
export function digestEnvironment(tasks: readonly Task[], cacheDirectory: string): Record<string, string> {
  const valuesByName = new Map<string, Set<string>>();
  for (const task of tasks)
    for (const [name, value] of listTaskVariables(task))
      if (value !== undefined) valuesByName.getOrInsertComputed(`${task.step}.${name}`, () => new Set()).add(value);
  if (valuesByName.size === 0) return {};
  const salt = loadSalt(cacheDirectory);
  const digests = Array.from(valuesByName, ([name, values]) => {
    const hmac = createHmac("sha256", salt).update(JSON.stringify([name, ...values]));
    return [name, hmac.digest("hex").slice(0, DIGEST_LENGTH)];
  });
  return Object.fromEntries(digests);
}

/** The member of `run.json` that `digestEnvironment` computes. Records of earlier releases lack it. */
export interface RecordedEnvironment {
  readonly environment?: Record<string, string>;
}
