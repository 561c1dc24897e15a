import { expect, test } from "vitest";
import { compileUserModule } from "../../../engine/catalog/user-module.ts";
import { compilePipeline } from "../../../engine/pipeline/compile.ts";
import { loadPipeline } from "../../../engine/pipeline/load.ts";
import { createPlan } from "../../../engine/plan/plan.ts";
import { catalog, Project } from "../../support/project.ts";

const PIPELINE = `
params: { word: { type: string, default: a }, limits: { type: map, default: { low: 2 } } }
axes: { n: $counts }
define:
  counts: { first: [null, [1, 2]] }
  word: { first: [$params.word, z] }
  limits: $params.limits
  last: { n: { max: $counts } }
  texts:
    all: { gather: $left.text, over: all }
    last: { pick: $left.text, at: $last }
    inner: $inner.text
  formats: [txt]
steps:
  left: { use: ./say.ts, with: { word: $word, times: $n } }
  inner: { use: inner.yaml, with: { after: $texts.last, times: $limits.low } }
outputs:
  all: { from: $texts.all, formats: $formats }
  inner.txt: $texts.inner
`;

const INNER_PIPELINE = `
params: { after: { type: file }, times: { type: integer } }
define: { word: i }
steps: { say: { use: ./say.ts, with: { after: $params.after, word: $word, times: $params.times } } }
results: { text: $say.text }
`;

const project = Project.create(PIPELINE, { "inner.yaml": INNER_PIPELINE });

const sayModule = compileUserModule(project.getPath("say.ts"), catalog.library, project.getPath(".segflow"));

/** Plans the pipeline with the config `c.yaml`. Unlike `Project.plan`, it does not compile the module again. */
async function planPipeline(set: string[] = []) {
  const options = { pipeline: project.getPath("p.yaml"), config: [project.getPath("c.yaml")], set };
  const { definition } = await loadPipeline(options, catalog, () => sayModule);
  return createPlan(compilePipeline(definition), [], []);
}

const getPlanError = () =>
  planPipeline().then(
    () => "(accepted)",
    ({ message }) => message.replace(/^\S*\//gm, ""),
  );

/** Plans the pipeline with `config`, and returns the `word` parameter of each step. */
async function planWords(config: string, set: string[] = []) {
  project.write({ "c.yaml": config });
  const plan = await planPipeline(set);
  return Object.fromEntries(Object.entries(plan.summary.settings).map(([step, { word }]) => [step, word]));
}

test("definitions refer to params, axes, steps and each other, and each file has its own", async () => {
  expect(await project.runAndReadOutputs()).toEqual({ "all.txt": "n=1:a n=2:aa", "inner.txt": "aaii" });
  const inlined = project.copy().edit("p.yaml", "word: $word", "word: $params.word");
  inlined.edit("p.yaml", "  word: { first: [$params.word, z] }\n", "");
  expect(await inlined.runAndCountTasks()).toEqual({});
});

test.each([
  ["a definition", "define: { word: b }", { left: "b", "inner/say": "i" }],
  ["a sub-pipeline's definition", "define: { inner/word: j }", { left: "a", "inner/say": "j" }],
  [
    "one entry of a definition",
    "define: { texts.last: $other.text }\nsteps: { other: { use: ./say.ts, with: { word: $word } } }",
    { left: "a", other: "a", "inner/say": "i" },
  ],
  [
    "steps at any depth with its own definition",
    "define: { shared: s }\nmodules: { say: { with: { word: $shared } } }",
    { left: "s", "inner/say": "s" },
  ],
  [
    "steps with its own axis that has the name of a definition",
    "axes: { word: [w] }\nsteps: { other: { use: ./say.ts, with: { word: $word } } }\noutputs: { '{word}.txt': $other.text }",
    { left: "a", other: "w", "inner/say": "i" },
  ],
])("a config changes %s", async (_, config, expectedWords) => {
  expect(await planWords(config)).toEqual(expectedWords);
});

test("--set can refer to a definition, and a definition whose last use is overridden is not an error", async () => {
  expect(await planWords("define: { extra: e }", ["left.word=$extra"])).toEqual({ left: "e", "inner/say": "i" });
});

test("a path in a definition is relative to the file that defines it", async () => {
  const configured = project.copy().write({ "sub/c.yaml": "define: { texts.last: start.txt }", "sub/start.txt": "S" });
  expect((await configured.runAndReadOutputs({ config: ["sub/c.yaml"] }))["inner.txt"]).toBe("Sii");
});

test.each([
  ["true", true],
  ["word", true],
  ["false", false],
  ["null", false],
  ["[word]", true],
  ["{ first: [null] }", false],
])("a condition that is defined as %s is %s", async (value, isEnabled) => {
  const words = await planWords(`define: { enabled: ${value} }\nsteps: { left: { when: $enabled } }`);
  expect("left" in words).toBe(isEnabled);
});

test("an operator whose operand is defined as a scalar is still an operator", async () => {
  expect(await planWords("define: { size: 7, word: { max: $size } }")).toEqual({ left: 7, "inner/say": "i" });
});

test.each([
  [
    "p.yaml",
    "word: $word,",
    "word: $wrod, after: $word,",
    'p.yaml:15:40  there is no step, axis or definition "wrod". Did you mean "word"?',
  ],
  [
    "p.yaml",
    "$texts.last",
    "$texts.lats",
    'p.yaml:16:44  definition "texts" has no entry "lats". Did you mean "last"?',
  ],
  [
    "p.yaml",
    "$word,",
    "$word.first,",
    'p.yaml:15:40  definition "word" is not a map of named values, so it has no entry "first".',
  ],
  [
    "p.yaml",
    "define:",
    "define:\n  spare: $other\n  other: $spare",
    'p.yaml:5:3  definition "spare" is never used. Refer to it as "$spare", or remove it.',
  ],
  ["p.yaml", "define:", "define:\n  left: 1", 'p.yaml:5:3  "left" names both a definition and a step.'],
  ["p.yaml", "define:", "define:\n  n: 1", 'p.yaml:5:3  "n" names both a definition and an axis.'],
  ["p.yaml", "define:", "define:\n  params: 1", 'p.yaml:5:3  "params" is a reserved word'],
  ["p.yaml", "define:", "define:\n  a.b: 1", 'p.yaml:5:3  the name "a.b" may contain only'],
  ["p.yaml", "[null, [1, 2]]", "$last.n", "definitions refer to each other in a cycle: counts -> last.n -> counts."],
  ["p.yaml", "$params.word, z", "$texts.inner", "steps depend on each other in a cycle: left -> inner -> left."],
  ["inner.yaml", "$params.times", "$counts", 'inner.yaml:4:82  there is no step, axis or definition "counts".'],
  ["c.yaml", "{}", "{ wrod: b }", 'c.yaml:1:11  definition "wrod" is never used. Did you mean "word"?'],
  [
    "c.yaml",
    "{}",
    "{ inner/wrod: b }",
    'c.yaml:1:11  the pipeline has no definition "inner/wrod". Did you mean "inner/word"?',
  ],
  ["c.yaml", "{}", "{ text.all: b }", 'c.yaml:1:11  the pipeline has no definition "text". Did you mean "texts"?'],
  ["c.yaml", "{}", "{ texts.al: b }", 'c.yaml:1:11  definition "texts" has no entry "al". Did you mean "all"?'],
  ["c.yaml", "{}", "{ left: b }", 'c.yaml:1:11  "left" names both a definition and a step.'],
  ["c.yaml", "{}", "{ word: [$word] }", "c.yaml:1:18  definitions refer to each other in a cycle: word -> word."],
])("in %s, replacing %s with %s is an error", async (file, original, replacement, expectedMessage) => {
  project.write({ "c.yaml": "define: {}" });
  const text = project.read(file);
  project.edit(file, original, replacement);
  const message = await getPlanError();
  project.write({ [file]: text });
  expect(message).toContain(expectedMessage);
});

test.each([
  [40, "[@, @]", "200,000 values"],
  [70, "[@]", "64 nesting levels"],
  [300, "@", "200 definitions in one chain"],
])("%i definitions of the form %s exceed the limit of %s", async (count, template, limit) => {
  const lines = Array.from(
    { length: count },
    (_, index) => `  d${index}: ${template.replaceAll("@", `$d${index + 1}`)}`,
  );
  project.write({ "c.yaml": `define:\n  word: $d0\n${lines.join("\n")}\n  d${count}: x` });
  expect(await getPlanError()).toBe(`p.yaml:15:40  with "$word" expanded, the file is over the limit of ${limit}.`);
});
