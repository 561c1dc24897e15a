import { readFileSync } from "node:fs";
import { join } from "node:path";
import { unzipSync } from "fflate";
import { createTempDirectory, REPOSITORY_ROOT } from "./directories.ts";

/** Extracts one directory of the archive that test/fixtures/README.md describes, and returns the path of the copy. */
export function extractReleaseFixture(name: "project" | "examples"): string {
  const archive = readFileSync(join(REPOSITORY_ROOT, "test/fixtures/release-0.2.1.zip"));
  return join(createTempDirectory(unzipSync(archive, { filter: (file) => file.name.startsWith(`${name}/`) })), name);
}
