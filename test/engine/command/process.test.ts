import { statfsSync } from "node:fs";
import { expect, test, vi } from "vitest";
import { Project } from "../../support/project.ts";

vi.mock("node:fs", async (importOriginal) => {
  const fs = await importOriginal<typeof import("node:fs")>();
  return { ...fs, statfsSync: vi.fn(fs.statfsSync) };
});

test("a command that fails without a message on a full disk is reported with the cause and the remedy", async () => {
  const project = Project.create(`steps: { a: { use: command, with: { run: [sh, -c, "exit 1 # a/b"] } } }
outputs: { a.txt: $a.stdout }`);
  expect((await project.run()).failures.join()).not.toContain("space");
  vi.mocked(statfsSync).mockReturnValue({ ...statfsSync("."), bavail: 0 });
  expect((await project.run()).failures.join()).toMatch(/status 1, with no space left on device.*Free some space/s);
});
