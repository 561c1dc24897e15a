import { chmodSync, existsSync, readdirSync, readFileSync } from "node:fs";
import { setTimeout } from "node:timers/promises";
import { afterEach, describe, expect, test, vi } from "vitest";
import { spawnSegflow } from "../../support/cli.ts";
import { listFiles, Project } from "../../support/project.ts";

const createCommandProject = (settings, files = {}) =>
  Project.create(`steps: { a: { use: command, ${settings} } }\noutputs: { a.txt: $a.stdout }`, files);
const readStdout = async (project, options = {}) => (await project.runAndReadOutputs(options))["a.txt"];

function isRunning(pid) {
  try {
    return process.kill(pid, 0) && !/^\d+ \(.*\) Z/.test(readFileSync(`/proc/${pid}/stat`, "utf8"));
  } catch {
    return false;
  }
}

afterEach(() => vi.unstubAllEnvs());

test("arguments are passed to the program verbatim, without a shell", async () => {
  const project = Project.create(`
axes: { word: ["a b; touch x", "$$(id) *"] }
steps: { a: { use: command, with: { run: [printf, "<%s>", $word, 007, [1.50, x], null] } } }
outputs: { a.txt: { gather: $a.stdout, over: all } }`);
  expect(await readStdout(project)).toBe("<a b; touch x><007><1.50><x><$(id) *><007><1.50><x>");
});

test("with a shell, later items are passed as positional parameters without evaluation", async () => {
  expect(
    await readStdout(createCommandProject(`with: { shell: true, run: ['echo "$1" | tr a-z A-Z', "a; id"] }`)),
  ).toBe("A; ID\n");
});

test("files that a program writes in an input directory affect only the staged copy", async () => {
  const project = createCommandProject(
    `with: { shell: true, run: "cat lib/deep/a; touch lib/compiled", inputs: { lib: lib } }`,
    {
      "lib/deep/a": "mine",
    },
  );
  expect(await readStdout(project)).toBe("mine");
  expect(existsSync(project.getPath("lib/compiled"))).toBe(false);
});

test("the working directory contains only the inputs, and the program can't modify the originals", async () => {
  const project = createCommandProject(
    `with: { shell: true, run: "ls; echo more >> in.txt", inputs: { in.txt: data/mine.txt } }`,
    {
      "data/mine.txt": "mine",
    },
  );
  expect(await readStdout(project)).toBe("in.txt\n");
  expect(project.read("data/mine.txt")).toBe("mine");
  expect(listFiles(project.getPath(".segflow/tmp"))).toEqual([]);
});

test("values are written for a command, and its files are read back as the type that a port needs", async () => {
  const project = Project.create(
    `
axes: { n: [1, 2] }
steps:
  logged: { use: transform, with: { cells: cells.csv, method: raw } }
  head:
    use: command
    with: { shell: true, run: ['head -n $(($1 + 1)) in.csv > out/top.csv', $n], inputs: { in.csv: $logged.cells }, outputs: { top: out/top.csv } }
  pooled: { use: concat, with: { tables: { gather: $head.top, over: all } } }
  copy: { use: command, with: { run: [cat, x], inputs: { x: $head.top } } }
outputs: { pooled.csv: $pooled.cells, gathered.csv: { gather: $head.top, over: all }, "{n}.dat": $copy.stdout }`,
    { "cells.csv": "cell;CD3\n5;1,5\n6;2\n7;3\n" },
  );
  const expectedCsv = "n,cell,CD3\n1,5,1.5\n2,5,1.5\n2,6,2\n";
  expect(await project.runAndReadOutputs()).toEqual({
    "pooled.csv": expectedCsv,
    "gathered.csv": expectedCsv,
    "1.dat": "cell,CD3\n5,1.5\n",
    "2.dat": "cell,CD3\n5,1.5\n6,2\n",
  });
});

describe("a command runs again after a change to", () => {
  test.each([
    ["a script among its arguments", "run: [sh, tools/s.sh]"],
    ["a script outside the pipeline's directory", "run: [sh, @HERE/tools/s.sh]"],
    ["a script that is its program", "run: [./tools/s.sh]"],
    ["a script in a shell line", "shell: true, run: sh tools/s.sh | cat"],
    ["a file after an option", "run: [sh, -c, 'sh $${0#--script=}', --script=tools/s.sh]"],
    ["a declared helper", "run: [sh, tools/main.sh], inputs: { tools: tools }"],
    ["an installed program", "run: [s.sh], env: { PATH: @HERE/tools }"],
  ])("%s", async (_, settings) => {
    const project = createCommandProject(`with: { ${settings.replaceAll(/@HERE[^ \]]*/g, '"$&"')} }`, {
      "tools/s.sh": "#!/bin/sh\necho old\n",
      "tools/main.sh": ". tools/s.sh",
    });
    chmodSync(project.getPath("tools/s.sh"), 0o755);
    expect(await readStdout(project)).toBe("old\n");
    expect(await project.runAndCountTasks()).toEqual({});
    expect(await readStdout(project.edit("tools/s.sh", "old", "new"))).toBe("new\n");
  });

  test("its tool's version", async () => {
    const project = createCommandProject("with: { run: [echo, hi], version: [cat, VERSION] }", { VERSION: "1.0" });
    await project.runAndCountTasks();
    project.write({ VERSION: "1.1" });
    expect((await project.plan()).steps.get("a")?.reasons).toEqual([
      'parameter "tool version" changed from "1.0" to "1.1"',
    ]);
    expect(await project.runAndCountTasks()).toEqual({ a: 1 });
  });

  test("its declared environment, which hides other variables, and whose inherited values are never recorded", async () => {
    const project = createCommandProject(
      `with: { shell: true, run: 'echo "$A,$B,$C" | wc -c', env: { A: 1 }, inherit: [B] }`,
    );
    vi.stubEnv("B", "secret").stubEnv("C", "hidden");
    expect(Number(await readStdout(project))).toBe("1,secret,\n".length);
    vi.stubEnv("C", "other");
    expect(await project.runAndCountTasks()).toEqual({});
    vi.stubEnv("B", "secret2");
    expect(await project.runAndCountTasks()).toEqual({ a: 1 });
    expect(await project.edit("p.yaml", "A: 1", "A: 2").runAndCountTasks()).toEqual({ a: 1 });
    expect(
      listFiles(project.getPath(".segflow")).filter((name) => project.read(`.segflow/${name}`).includes("secret")),
    ).toEqual([]);
  });
});

test("a failure shows the command, its axis values and the end of its error output, and keeps the whole log", async () => {
  const project = Project.create(`
axes: { n: [3] }
steps: { a: { use: command, with: { run: [sh, -c, 'seq 100 >&2; exit $0', $n] } } }
outputs: { "{n}.txt": $a.stdout }`);
  const { status, failures } = await project.run();
  expect(status).toBe("failed");
  expect(failures[0]).toContain(
    `Step "a" (n=3) failed: The command exited with status 3:\n  sh -c 'seq 100 >&2; exit $0' 3\nThe end of its error output:\n  81\n`,
  );
  expect(project.read(/its log is (.*)/.exec(failures[0])[1])).toMatch(/^1\n2\n/);
});

test.each([
  ["run: [nosuchprogram]", 'there is no program "nosuchprogram" on the PATH.'],
  ["run: echo hi", "Pass each argument as an item of the list, or set shell: true."],
  ["run: [echo], outputs: { o: ../o.txt }", `"../o.txt" must name a file inside the command's working directory.`],
  ["run: [echo], inputs: { /etc/x: p.yaml }", `"/etc/x" must name a file inside the command's working directory.`],
  ["run: [echo], version: ['false']", 'the version probe of step "a" failed'],
])("%s is rejected during planning", async (settings, message) => {
  expect(await createCommandProject(`with: { ${settings} }`).getPlanError()).toContain(message);
});

test("a declared output that is missing fails the task", async () => {
  expect((await createCommandProject("with: { run: [echo], outputs: { o: o.csv } }").run()).failures[0]).toContain(
    'The command did not write the file "o.csv"',
  );
});

describe("all descendant processes of a command are killed", () => {
  const sigtermIgnoringSettings = `with: { shell: true, run: 'trap "" TERM; sleep 100 & echo $! > "$PID_FILE.new"; mv "$PID_FILE.new" "$PID_FILE"; wait', env: { PID_FILE: "@HERE/pid" } }`;

  test("at its time limit", async () => {
    const project = createCommandProject(`resources: { time: 2s }, ${sigtermIgnoringSettings}`);
    expect((await project.run()).failures[0]).toContain("exceeded its time limit of 2 s");
    await expect.poll(() => isRunning(Number(project.read("pid"))), { timeout: 30_000 }).toBe(false);
  });

  test("after SIGKILL of segflow, even in another process group, and the input copies are removed", async () => {
    const settings = sigtermIgnoringSettings.replace("sleep 100", "setsid sleep 100");
    const project = createCommandProject(settings.replace("env:", "inputs: { x: p.yaml }, env:"));
    const runProcess = spawnSegflow(project.directory, "run", "p.yaml");
    while (!existsSync(project.getPath("pid"))) await setTimeout(20);
    runProcess.kill("SIGKILL");
    await runProcess;
    await expect.poll(() => readdirSync(project.getPath(".segflow/tmp")), { timeout: 30_000 }).toEqual([]);
    await expect.poll(() => isRunning(Number(project.read("pid"))), { timeout: 30_000 }).toBe(false);
  });

  test("on Ctrl-C", async () => {
    const project = createCommandProject(sigtermIgnoringSettings);
    const runProcess = spawnSegflow(project.directory, "run", "p.yaml");
    while (!existsSync(project.getPath("pid"))) await setTimeout(20);
    runProcess.kill("SIGINT");
    await setTimeout(50);
    // Under `npm start`, both the terminal and npm send SIGINT.
    runProcess.kill("SIGINT");
    expect(await runProcess).toMatchObject({ exitCode: 130, stdout: expect.stringContaining("Interrupted") });
    await expect.poll(() => isRunning(Number(project.read("pid"))), { timeout: 30_000 }).toBe(false);
  });
});
