import { expect, test } from "vitest";
import { createModuleSource } from "../../support/inline-module.ts";
import { Project } from "../../support/project.ts";

const createProject = (members, preamble?) =>
  Project.create("steps: { a: { use: ./m.ts } }\noutputs: { a.txt: $a.text }", {
    "m.ts": createModuleSource(members, preamble),
  });

test("each fault fails its own task with the cause, and is not cached", async () => {
  const faults = {
    stall: ["new Promise(() => {})", "awaits a promise that can never settle"],
    exit: ["process.exit(0)", "called process.exit(0)"],
    late: ['(setTimeout(() => { throw new Error("late"); }, 30), "")', "in a callback: Error: late"],
    stray: ['(Promise.reject(new Error("stray")), "")', "unhandled: Error: stray"],
    nonError: ["Promise.reject(null)", "null was thrown instead of an Error"],
    invalid: ['"invalid"', 'returned an invalid text as its output "text": Not valid.'],
    unstorable: ["new Date()", 'output "text": Only plain data can be stored, not a Date.'],
    circular: ["((list) => (list.push(list), list))([])", "It contains a circular reference"],
  };
  const functions = Object.entries(faults).map(([name, [expression]]) => `${name}: () => ${expression}`);
  const members = `params: { name: Type.String() },
    outputs: { text: { ...text, validate(value) { if (value === "invalid") throw new Error("Not valid."); } } },
    run: async ({ name }) => ({ text: await { ${functions}, valid: () => "ok" }[name]() })`;
  const project = createProject(members).write({
    "p.yaml": `axes: { name: [${Object.keys(faults)}, valid] }
steps: { a: { use: ./m.ts, with: { name: $name } } }
outputs: { "{name}.txt": $a.text }`,
  });
  const { failures } = await project.run({ keepGoing: true });
  expect(failures.map((failure) => failure.match(/name=(\w+)/)?.[1])).toEqual(Object.keys(faults));
  expect(failures).toEqual(Object.values(faults).map(([, cause]) => expect.stringContaining(cause)));
  expect((await project.plan()).steps.get("a")).toMatchObject({ cached: 1, toRun: failures.length });
});

test.each([
  ["an unreferenced timer", ".unref()"],
  ["a timer that never ends", ""],
])("%s does not fail or block a later task", async (_, suffix) => {
  const project = createProject(`params: { n: Type.Number() }, async run({ n }) {
    globalThis.taskNumber = n;
    if (n === 1) setInterval(() => { if (globalThis.taskNumber === 2) throw new Error("stale"); }, 1)${suffix};
    else await new Promise((resolve) => setTimeout(resolve, 20));
    return { text: String(n) };
  }`).write({
    "p.yaml": `axes: { n: [1, 2] }\nsteps: { a: { use: ./m.ts, with: { n: $n } } }\noutputs: { "{n}.txt": $a.text }`,
  });
  expect(await project.runAndReadOutputs()).toEqual({ "1.txt": "1", "2.txt": "2" });
});

test("a batch must have one result per task", async () => {
  const { failures } = await createProject('varying: [], runBatch: () => [{ text: "a" }, { text: "b" }]').run();
  expect(failures).toEqual(['Step "a" failed: Module "inline" returned 2 results for a batch of 1 task.']);
});

test("a module that exits at its top level cannot be loaded", async () => {
  expect(await createProject("run() {}", "process.exit(0);").getPlanError()).toContain(
    "m.ts can't be loaded: it calls process.exit(0).",
  );
});

test("a module can flush a file and set its metadata through a file handle", async () => {
  const members = `run: async () => {
    const { mkdtempDisposable, open, readFile, writeFile } = await import("node:fs/promises");
    const { tmpdir } = await import("node:os");
    await using directory = await mkdtempDisposable(tmpdir() + "/module-");
    const path = directory.path + "/a.txt";
    await writeFile(path, "written", { flush: true });
    await using handle = await open(path, "r+");
    await Promise.all([handle.sync(), handle.datasync(), handle.chmod(0o600), handle.utimes(1, 1)]);
    return { text: await readFile(path, "utf8") };
  }`;
  expect(await createProject(members).run()).toMatchObject({ status: "done", failures: [] });
});
