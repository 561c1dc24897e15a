import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { CacheIndex } from "../../cache/cache-index.ts";
import { renameCorruptDatabase } from "../../cache/database.ts";
import { createTempDirectory } from "../support/directories.ts";

test("renames an index file that is not a SQLite database", () => {
  const directory = createTempDirectory({ "index.sqlite": "someone's notes" });
  new CacheIndex(directory, false).close();
  expect(readFileSync(join(directory, "index.sqlite.damaged"), "utf8")).toBe("someone's notes");
});

test("writes to the new index after another run replaces the file", () => {
  const directory = createTempDirectory();
  const firstIndex = new CacheIndex(directory, false);
  renameCorruptDatabase(directory);
  const secondIndex = new CacheIndex(directory, false);
  firstIndex.set("droppable", "a", true);
  firstIndex.close();
  expect(secondIndex.get("droppable", "a")).toBe(true);
  secondIndex.close();
});
