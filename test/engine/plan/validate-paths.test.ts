import { symlinkSync } from "node:fs";
import { expect, test } from "vitest";
import { Project } from "../../support/project.ts";

function createProjectWithOutput(output) {
  const project = Project.create(
    `
axes: { s: { rows: sheet.txt, key: id } }
steps: { a: { use: command, with: { run: [echo, $s], inputs: { a: link.txt, b: directory, c: alias/a } } }, b: { use: ./say.ts, with: { word: x } } }
outputs: { ${output}: { gather: $a.stdout, over: all } }`,
    { "sheet.txt": "id\nx\n", "target.txt": "mine", "directory/a": "", "nested/a": "" },
  );
  symlinkSync(project.getPath("target.txt"), project.getPath("link.txt"));
  symlinkSync(project.getPath("nested"), project.getPath("alias"));
  return project;
}

test.each(["sheet.txt", "p.yaml", "say.ts", "link.txt", "target.txt", "directory/new"])(
  "an output may not replace %s",
  async (path) => {
    expect(await createProjectWithOutput(path).getPlanError({ out: "." })).toContain(
      `Output "${path}" would change the input`,
    );
  },
);

test.each([
  ["a.txt", { cache: "directory/cache" }, "The cache would change the input directory"],
  ["a.txt", { cache: "target.txt" }, "target.txt is a file, so it can't contain the cache"],
  ["a.txt", { out: "target.txt/below" }, "target.txt is a file, so it can't contain outputs"],
  ["segflow-set-aside/a.txt", {}, "a name that segflow uses"],
  ["nested", { out: "." }, "would change the input alias/a"],
  ["alias/new.txt", { out: "." }, "would change the input alias/a"],
  ["segflow-incomplete.txt", {}, "a name that segflow uses"],
])("writing %s with %o is rejected before anything runs", async (path, options, message) => {
  expect(await createProjectWithOutput(path).getPlanError(options)).toContain(message);
});
