import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { execa } from "execa";
import { describe, expect, test } from "vitest";
import { REPOSITORY_ROOT } from "../../support/directories.ts";
import { Project } from "../../support/project.ts";

const CLI_PATH = join(REPOSITORY_ROOT, "dist/cli.js");

/** Runs Node in the project's directory, with a virtual memory limit of `gigabytes`. */
const runWithLimit = ({ directory }: Project, gigabytes: number, ...args: string[]) =>
  execa("sh", ["-c", `ulimit -v ${gigabytes << 20}; exec "$@"`, "sh", process.execPath, ...args], {
    cwd: directory,
    reject: false,
  });

const createProject = (counts: number[], sizeCount = 1) =>
  Project.create(`
axes: { n: [${counts}], pages: { count: ${sizeCount} } }
steps: { a: { use: ./allocate.ts, with: { count: $n, pages: $pages } } }
outputs: { a.txt: { gather: $a.text, over: all } }`);

describe.runIf(process.platform === "linux")("under ulimit -v", () => {
  test("the command line holds more WebAssembly memories than fit with guard pages, and explains a failure", async () => {
    const args = [CLI_PATH, "run", "p.yaml", "--json", "--workers=1"];
    const { exitCode, stdout, stderr } = await runWithLimit(createProject([3, 4]), 16, ...args);
    expect([exitCode, JSON.parse(stdout).tasks]).toMatchObject([1, { ran: 1, failed: 1 }]);
    expect(stderr).toMatch(/n=4.* failed[\s\S]*Virtual memory is limited to 16(\.0)? GB \(ulimit -v\)\. Raise/);
  });

  test("the threads and their memories fit in 4 GB, for any --workers", async () => {
    const project = createProject([1, 2], 6);
    expect((await runWithLimit(project, 4, CLI_PATH, "run", "p.yaml", "--workers=64")).exitCode).toBe(0);
  });

  test("the library's run works without a Node option, and apply names the option", async () => {
    const project = createProject([5]).write({
      "main.mjs": `
import { apply, run } from "${pathToFileURL(join(REPOSITORY_ROOT, "dist/index.js"))}";
console.log((await run({ pipeline: "p.yaml", workers: 1 })).status);
const allocate = () => Array.from({ length: 5 }, () => new WebAssembly.Memory({ initial: 1 }));
await apply({ inputs: {}, params: {}, run: allocate }, {}).catch((error) => console.log(error.message));`,
    });
    const { stdout } = await runWithLimit(project, 32, "main.mjs");
    expect(stdout).toMatch(/^done\n[\s\S]*Start Node with --disable-wasm-trap-handler/);
    expect(project.read("results/a.txt")).toContain("5");
  });
});
