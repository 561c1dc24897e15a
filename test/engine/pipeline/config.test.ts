import { expect, test } from "vitest";
import { Project } from "../../support/project.ts";

const pipeline = `
params: { ns: { type: list, default: [1] }, word: { type: string, default: a }, start: { type: file, default: null } }
axes: { n: { values: $params.ns, column: number } }
steps:
  left: { use: ./say.ts, with: { after: $params.start, word: $params.word, times: $n } }
  right: { use: ./say.ts, with: { word: r } }
outputs:
  left.txt: { gather: $left.text, over: all }
  right.txt: $right.text
`;

test("a config changes and adds params, axes, steps and outputs, with paths relative to itself", async () => {
  const config = `
params: { word: b, start: s.txt, brackets: { type: string, default: "[]" } }
axes: { n: [2, 3] }
steps:
  right: { with: { times: 2 } }
  extra: { use: ../wrap.ts, with: { text: $right.text, brackets: $params.brackets } }
outputs: { extra.txt: $extra.text, right.txt: null }
`;
  const project = Project.create(pipeline, { "conf/c.yaml": config, "conf/s.txt": "s" });
  expect(await project.runAndReadOutputs({ config: ["conf/c.yaml"] })).toEqual({
    "left.txt": "number=2:sbb number=3:sbbb",
    "extra.txt": "[rr]",
  });
});

test("later configs override earlier ones, and the command line overrides both", async () => {
  const project = Project.create(pipeline, {
    "a.yaml": "params: { word: first, ns: 2 }\nmodules: { say: { with: { times: 3 } } }",
    "b.yaml": "params: { word: second }",
  });
  const config = ["a.yaml", "b.yaml"];
  expect(await project.runAndReadOutputs({ config })).toEqual({
    "left.txt": ":secondsecondsecond",
    "right.txt": "rrr",
  });
  const outputs = await project.runAndReadOutputs({ config, param: ["word=007"], set: ["left.times=$n"] });
  expect(outputs).toEqual({ "left.txt": "number=2:007007", "right.txt": "rrr" });
});

test.each(["ns=[1,2]", "ns=1,2", "ns=1, 2"])("--param %s is a list", async (option) => {
  expect((await Project.create(pipeline).runAndReadOutputs({ param: [option] }))["left.txt"]).toBe(
    "number=1:a number=2:aa",
  );
});

test.each(["a: b", "x #1", "1e3", "@home"])("--param word=%s is parsed as that string", async (word) => {
  expect((await Project.create(pipeline).runAndReadOutputs({ param: [`word=${word}`] }))["left.txt"]).toBe(
    `number=1:${word}`,
  );
});

test("a swap drops and lists the keys that only the old module accepted, and keeps the step's axes", async () => {
  const project = Project.create(pipeline, { "t.txt": "t" });
  const options = { use: ["left=./wrap.ts"], set: ["left.text=t.txt"], param: ["ns=1,2"] };
  expect((await project.plan(options)).notes).toEqual([
    'Step "left" uses ./wrap.ts in place of ./say.ts, which drops "after", "word", "times".',
  ]);
  expect((await project.runAndReadOutputs(options))["left.txt"]).toBe("number=1:(t) number=2:(t)");
});

test("a swap is checked before anything runs", async () => {
  const project = Project.create(pipeline, { "c.yaml": "modules: { say: { use: ./wrap.ts, with: { text: $n } } }" });
  expect(await project.getPlanError({ use: ["left=./wrap.ts"] })).toBe(
    '--use left=./wrap.ts  step "left" needs "text" under "with".',
  );
  expect(await project.getPlanError({ config: ["c.yaml"] })).toBe(
    `c.yaml:1:12  a swap can't change a step's axes, but this one adds "n" to step "right".`,
  );
  project.edit("p.yaml", "word: r", "word: r, wrod: r");
  expect(await project.getPlanError({ use: ["right=./wrap.ts"], set: ["right.text=1"] })).toContain(
    'step "right" has no parameter "wrod"',
  );
});

test("an output that a swap drops is null, unless a required input takes it", async () => {
  const project = Project.create(
    `
axes: { n: [1, 2] }
steps:
  left: { use: ./full.yaml, with: { times: $n } }
  right: { use: ./say.ts, with: { word: r, after: { pick: $left.extra, at: { n: 2 } } } }
outputs: { right.txt: $right.text, "extra-{n}.txt": $left.extra }
`,
    {
      "full.yaml": `
params: { times: { type: integer } }
steps: { say: { use: ./say.ts, with: { word: a, times: $params.times } } }
results: { text: $say.text, extra: $say.text }
`,
    },
  );
  const options = { use: ["left=./say.ts"], set: ["left.word=b"] };
  expect(await project.runAndReadOutputs(options)).toEqual({ "right.txt": "r" });
  expect(await project.runAndReadOutputs()).toEqual({ "right.txt": "aar", "extra-1.txt": "a", "extra-2.txt": "aa" });
  project.edit("p.yaml", "./say.ts, with: { word: r, after:", "./wrap.ts, with: { text:");
  expect(await project.getPlanError(options)).toBe(
    '--use left=./say.ts  step "left" has no output "extra" after the swap, but step "right" needs it as "text".',
  );
});

test("an entry under modules applies to every use", async () => {
  const project = Project.create(pipeline, { "c.yaml": "modules: { say: { use: ./wrap.ts, with: { text: 5 } } }" });
  expect(await project.runAndReadOutputs({ config: ["c.yaml"] })).toEqual({
    "left.txt": "number=1:(5)",
    "right.txt": "(5)",
  });
});

test.each([
  [{ param: ["wrod=1"] }, '--param wrod=1  the pipeline has no param "wrod". Did you mean "word"?'],
  [{ param: ["word"] }, "--param word  write this as --param NAME=VALUE."],
  [{ set: ["lfet.times=1"] }, '--set lfet.times=1  the pipeline has no step "lfet". Did you mean "left"?'],
  [{ set: ["left.times=0"] }, '--set left.times=0  parameter "times" of step "left" must be >= 1, not 0.'],
  [{ config: ["papre"] }, '--config  "papre" is neither a file nor a built-in config. Did you mean "paper"?'],
])("%j is rejected", async (options, message) => {
  expect(await Project.create(pipeline).getPlanError(options)).toBe(message);
});

test("--param sets a map value even if it has the key type", async () => {
  const project = Project.create(`
params: { noise: { type: map } }
steps: { a: { use: ./say.ts, with: { word: $params.noise } } }
outputs: { a.txt: $a.text }`);
  expect(await project.runAndReadOutputs({ param: ["noise={ type: shot }"] })).toEqual({ "a.txt": '{"type":"shot"}' });
});
