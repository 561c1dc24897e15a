import { rmSync } from "node:fs";
import { expect, test } from "vitest";
import { spawnSegflow } from "../../support/cli.ts";
import { modifyFile, Project } from "../../support/project.ts";

function createProject() {
  const project = Project.create(
    `
params: { mode: { type: string, default: none } }
axes: { file: { rows: files.csv, files: [path] } }
steps: { a: { use: ./inject-fault.ts, with: { after: $file.path, mode: $params.mode } } }
outputs: { "{file}.txt": $a.text }`,
    { "files.csv": "file,path\na,a.txt\nb,b.txt\nc,c.txt\n", "a.txt": "\x1b1", "b.txt": "-", "c.txt": "\x1b2" },
  );
  const listNotes = '(value) => (value === "-" ? [] : ["Starts with " + value[0] + "[2J."])';
  return project.edit("text.ts", 'name: "text",', `name: "text", listNotes: ${listNotes},`);
}

test("every run reports the notes of its input files before any step starts, with equal notes grouped", async () => {
  const project = createProject();
  const expected = [{ paths: [project.getPath("a.txt"), project.getPath("c.txt")], notes: ["Starts with \x1b[2J."] }];
  const events = [];
  const failedRun = await project.run({
    param: ["mode=throw"],
    onInputNotes: (inputNotes) => events.push(inputNotes),
    listener: (event) => event.kind === "started" && event.task.step && events.push("step"),
  });
  expect([failedRun.status, failedRun.inputNotes, events.slice(0, 2)]).toEqual([
    "failed",
    expected,
    [expected, "step"],
  ]);
  await project.run();
  for (const path of project.listStoredFiles()) modifyFile(path, (bytes) => bytes.subarray(1));
  expect(await project.run()).toMatchObject({ inputNotes: expected, tasks: { ran: 0 } });

  rmSync(project.getPath(".segflow/objects"), { recursive: true });
  const { stderr } = await spawnSegflow(project.directory, "run", "p.yaml");
  expect(stderr).toContain("a.txt, c.txt:\n  Starts with  [2J.");
});
