import { existsSync, mkdirSync, readFileSync, symlinkSync } from "node:fs";
import { dirname, join } from "node:path";
import { execa } from "execa";
import { expect, test, vi } from "vitest";
import { renderReferencePage } from "../build/reference.ts";
import { createTempDirectory, REPOSITORY_ROOT } from "./support/directories.ts";
import { catalog, listFiles, Project } from "./support/project.ts";

const readPage = (name) => readFileSync(join(REPOSITORY_ROOT, name), "utf8");
const pages = [
  "README.md",
  ...listFiles(join(REPOSITORY_ROOT, "docs"))
    .filter((name) => name.endsWith(".md"))
    .map((name) => `docs/${name}`),
];
const listYamlBlocks = (page) => Array.from(readPage(page).matchAll(/```yaml\n(.*?)```/gs), ([, text]) => text);

test("the module reference is up to date (npm run docs)", () => {
  expect(readPage("docs/modules.md")).toBe(renderReferencePage([...catalog.modules.values()]));
});

test("every relative link leads to a file, and to a heading in it", () => {
  const listAnchors = (path) =>
    Array.from(readFileSync(path, "utf8").matchAll(/^#+ (.*)/gm), ([, text]) =>
      text
        .toLowerCase()
        .replace(/[^\w -]/g, "")
        .replaceAll(" ", "-"),
    );
  const broken = pages.flatMap((page) =>
    Array.from(readPage(page).matchAll(/\]\((?!https?:)([^)#]*)(?:#([^)]*))?\)/g)).flatMap(([link, target, anchor]) => {
      const path = join(REPOSITORY_ROOT, target ? join(dirname(page), target) : page);
      return existsSync(path) && (!anchor || listAnchors(path).includes(anchor)) ? [] : `${page}: ${link}`;
    }),
  );
  expect(broken).toEqual([]);
});

test("the README lists every page", () => {
  expect(pages.slice(1).filter((page) => !readPage("README.md").includes(`](${page})`))).toEqual([]);
});

test("the language page's pipelines and the Conda example pass planning", async () => {
  const files = {
    "a.tiff": "",
    "cluster.py": "",
    "s.csv": "sample,image,mask\na,a.tiff,a.tiff\n",
  };
  const [conda] = listYamlBlocks("docs/environments.md");
  const project = Project.create(listYamlBlocks("docs/pipelines.md")[0], { ...files, "conda.yaml": conda });
  expect((await project.plan({ param: ["samples=s.csv"] })).steps.get("perturb")?.total).toBe(10);
  project.write({ "p.yaml": listYamlBlocks("docs/pipelines.md").find((text) => text.includes("\ndefine:\n")) ?? "" });
  expect([...(await project.plan({ param: ["samples=s.csv"] })).steps.keys()]).toEqual([
    "features",
    "graph",
    "cluster",
  ]);
  // Planning requires a Conda tool to be installed, but never runs it.
  vi.stubEnv("SEGFLOW_CONDA", process.execPath);
  const { steps } = await project.plan({
    pipeline: "error-study",
    config: ["conda.yaml"],
    param: ["seeds=1", "replicates=1"],
  });
  vi.unstubAllEnvs();
  expect(steps.get("kmeans_scores")?.reasons).toEqual(["follows kmeans"]);
});

test("each program on the SDK page prints the output that follows it", async () => {
  const page = readPage("docs/sdk.md");
  const examples = Array.from(page.matchAll(/```ts\n(.*?)```\s*```text\n(.*?)\n```/gs));
  expect(examples).toHaveLength(page.split("```ts").length - 1);
  expect(examples).not.toHaveLength(0);
  const directory = createTempDirectory(
    Object.fromEntries(examples.map(([, source], index) => [`${index}.mts`, source])),
  );
  mkdirSync(join(directory, "node_modules"));
  symlinkSync(REPOSITORY_ROOT, join(directory, "node_modules/segflow"), "junction");
  for (const [index, [, , expected]] of examples.entries()) {
    const { stdout } = await execa(process.execPath, [`${index}.mts`], { cwd: directory, env: { FORCE_COLOR: "0" } });
    expect(stdout).toBe(expected);
  }
});
