import { readFileSync } from "node:fs";
import { describe, expect, test } from "vitest";
import { Project } from "../../support/project.ts";

describe("axes", () => {
  test("are aligned by name, broadcast when missing, and gathered in declaration order", async () => {
    const project = Project.create(`
axes:
  letter: [b, a]
  n: { count: 2, column: number }
steps:
  one: { use: ./say.ts, with: { word: $letter } }
  two: { use: ./say.ts, with: { after: $one.text, word: $n } }
  both: { use: ./join.ts, with: { texts: [$one.text, $two.text] } }
  per_n: { use: ./join.ts, with: { texts: { gather: $two.text, over: [letter] } } }
  idle: { use: ./say.ts, with: { word: never } }
outputs:
  "{letter}/{n}.txt": $both.text
  "n{n}.txt": $per_n.text
  all.txt: { gather: $two.text, over: [n, letter] }
`);
    expect(await project.runAndCountTasks()).toEqual({ one: 2, two: 4, both: 4, per_n: 2 });
    expect(await project.runAndReadOutputs()).toEqual({
      "a/1.txt": "a+a1",
      "a/2.txt": "a+a2",
      "b/1.txt": "b+b1",
      "b/2.txt": "b+b2",
      "n1.txt": "b1+a1",
      "n2.txt": "b2+a2",
      "all.txt": "letter=b,number=1:b1 letter=b,number=2:b2 letter=a,number=1:a1 letter=a,number=2:a2",
    });
  });

  const sheetPipeline = `
params: { samples: { type: file, default: null } }
axes:
  sample: { rows: $params.samples, key: sample, files: [note], optional: [note], default: [{ sample: 007, times: 2 }] }
steps:
  stock: { use: ./say.ts, with: { word: $sample, times: $sample.times } }
  note: { use: ./wrap.ts, with: { text: { first: [$sample.note, $stock.text] } } }
outputs: { "{sample}.txt": $note.text }
`;

  test("a sheet's IDs remain strings, its paths are relative to it, and a blank field selects the fallback", async () => {
    const sheet = "\uFEFFSample;Note;times\r\n001;notes\\a.txt;1\r\n1e3;;2\r\nno;;3\r\n";
    const project = Project.create(sheetPipeline, { "data/s.csv": sheet, "data/notes/a.txt": "hello" });
    expect(await project.runAndCountTasks({ param: ["samples=data/s.csv"] })).toEqual({ stock: 2, note: 3 });
    expect(await project.runAndReadOutputs({ param: ["samples=data/s.csv"] })).toEqual({
      "001.txt": "(hello)",
      "1e3.txt": "(1e31e3)",
      "no.txt": "(nonono)",
    });
  });

  test("a sheet's number is rejected if its decimal mark could be a thousands separator", async () => {
    const project = Project.create(sheetPipeline, { "s.csv": "sample;times\n1.000;2\nb;1.000\n" });
    expect(await project.getPlanError({ param: ["samples=s.csv"] })).toMatch(/s\.csv:3 .*"1\.000".*thousands/);
  });

  test("default rows are used if no sheet is set", async () => {
    expect(await Project.create(sheetPipeline).runAndReadOutputs()).toEqual({ "007.txt": "(007007)" });
  });

  const columnsPipeline = `
params: { samples: { type: file }, tools: { type: list, default: [] } }
axes:
  sample: { rows: $params.samples, key: sample, files: [$params.tools], optional: [skip] }
  tool: $params.tools
steps:
  note: { use: ./wrap.ts, unless: $sample.skip, with: { text: { pick: $sample, at: { column: $tool } } } }
  seen: { use: ./say.ts, when: { first: [null, $note.text] }, with: { word: $sample } }
outputs: { notes.txt: { gather: $note.text, over: all }, seen.txt: { gather: $seen.text, over: all } }
`;
  const columnsFiles = {
    "s.csv": "sample,a,b,skip\nx,n\\1.txt,n/2.txt,\ny,n/2.txt,n/2.txt,yes\n",
    "n/1.txt": "1",
    "n/2.txt": "2",
  };

  test("an axis's values can name columns, and a column or a step's output can be a step's condition", async () => {
    const project = Project.create(columnsPipeline, columnsFiles);
    expect(await project.runAndReadOutputs({ param: ["samples=s.csv", "tools=[b,a]"] })).toEqual({
      "notes.txt": "sample=x,tool=b:(2) sample=x,tool=a:(1)",
      "seen.txt": "sample=x,tool=b:x sample=x,tool=a:x",
    });
    expect(await project.runAndReadOutputs({ param: ["samples=s.csv"] })).toEqual({});
    expect(await project.getPlanError({ param: ["samples=s.csv", "tools=[c]"] })).toContain(
      'the sheet has no column "c". Set param "tools" to',
    );
  });

  test("an axis value can't escape the output directory", async () => {
    const project = Project.create(sheetPipeline, { "s.csv": "sample,times\n../../x,1\n..,1\n" });
    expect(Object.keys(await project.runAndReadOutputs({ param: ["samples=s.csv"] }))).toEqual([
      "%2E%2E.txt",
      "%2E.%2F..%2Fx.txt",
    ]);
  });
});

describe("operators", () => {
  test("pick fixes an axis or looks up a map, max returns the maximum, and $$ is a dollar sign", async () => {
    const project = Project.create(`
params:
  names: { type: map, default: { 1: one, 2: two } }
  more: { type: list, default: [7, 3] }
axes: { n: [1, 2] }
steps:
  name: { use: ./say.ts, with: { word: { pick: $params.names, at: { n: $n } } } }
  most: { use: ./say.ts, with: { word: [{ max: [$params.more, { gather: $n, over: n }] }, $$n, a$$b] } }
outputs:
  two.txt: { pick: $name.text, at: { n: 2 } }
  none.txt: { pick: $name.text, at: { n: null } }
  first.txt: { first: { gather: $name.text, over: all } }
  most: { from: $most.text, formats: [txt, upper] }
`);
    expect(await project.runAndReadOutputs()).toEqual({
      "two.txt": "two",
      "first.txt": "one",
      "most.txt": '[7,"$n","a$b"]',
      "most.upper": '[7,"$N","A$B"]',
    });
  });

  test("a step that selects between branches has only the tasks that each branch needs", async () => {
    const project = Project.create(`
axes: { side: [plain, noisy], replicate: { count: 3 } }
steps:
  plain: { use: ./say.ts, with: { word: p } }
  noisy: { use: ./say.ts, with: { word: $replicate } }
  measure: { use: ./wrap.ts, with: { text: { pick: { plain: $plain.text, noisy: $noisy.text }, at: { side: $side } } } }
outputs:
  plain.txt: { pick: $measure.text, at: { side: plain } }
  noisy.txt: { gather: { pick: $measure.text, at: { side: noisy } }, over: all }
`);
    expect((await project.run()).tasks).toEqual({ total: 8, ran: 8, cached: 0, failed: 0 });
    expect(await project.runAndReadOutputs()).toEqual({
      "plain.txt": "(p)",
      "noisy.txt": "replicate=1:(1) replicate=2:(2) replicate=3:(3)",
    });
  });

  test("$pipeline contains the graph and settings, and no paths", async () => {
    const project = Project.create(
      `
name: demo
params: { note: { type: file, default: deep/note.txt } }
axes: { n: [1, 2] }
steps:
  a: { use: ./say.ts, with: { after: $params.note, word: $n, times: 2 } }
  b: { use: ./say.ts, with: { after: { pick: $a.text, at: { n: 1 } }, word: $pipeline } }
outputs: { b.txt: $b.text, "{n}.txt": $a.text }
`,
      { "deep/note.txt": "-" },
    );
    expect(JSON.parse((await project.runAndReadOutputs())["b.txt"].slice("-11".length))).toEqual({
      name: "demo",
      params: { note: "note.txt" },
      axes: { n: [1, 2] },
      graph: [
        { name: "a", module: "say", axes: ["n"], needs: [] },
        { name: "b", module: "say", axes: [], needs: ["a"] },
      ],
      settings: { a: { times: 2 }, b: { times: 1 } },
    });
  });
});

describe("null values", () => {
  const pipeline = `
params: { extra: { type: file, default: null }, loud: { type: boolean, default: false } }
axes: { n: [1, 2] }
steps:
  needs: { use: ./wrap.ts, with: { text: $params.extra } }
  after: { use: ./wrap.ts, with: { text: $needs.text } }
  loud: { use: ./say.ts, when: $params.loud, with: { word: LOUD } }
  quiet: { use: ./say.ts, unless: loud, with: { after: $needs.text, word: quiet } }
  some: { use: ./wrap.ts, with: { text: { pick: { 1: null, 2: $quiet.text }, at: { n: $n } } } }
outputs:
  after.txt: $after.text
  voice.txt: { first: [$loud.text, $quiet.text] }
  some.txt: { gather: $some.text, over: all }
`;

  test("nulls skip the tasks that require them, and gathers omit them", async () => {
    const project = Project.create(pipeline);
    expect(await project.runAndReadOutputs()).toEqual({ "voice.txt": "quiet", "some.txt": "n=2:(quiet)" });
    expect([...(await project.run()).outputs.skipped]).toEqual([
      ['step "needs" is left out, since param "extra" is not set', ["after.txt"]],
    ]);
  });

  test("default_unless empties an axis, and the cause of a null `first` is its missing param", async () => {
    const project = Project.create(`
params: { sheet: { type: file, default: null }, other: { type: string, default: null } }
axes: { s: { rows: $params.sheet, default_unless: $params.other, default: [{ s: a }] } }
steps:
  off: { use: ./say.ts, when: $params.sheet, with: { word: $s } }
  done: { use: ./say.ts, with: { word: y } }
outputs: { "{s}.txt": { first: [$off.text, $params.sheet] }, done.txt: $done.text }`);
    expect([...(await project.run()).outputs.skipped]).toEqual([['param "sheet" is not set', ["a.txt"]]]);
    expect([...(await project.run({ param: ["other=b"] })).outputs.skipped]).toEqual([]);
  });

  test("a list of conditions requires all of them", async () => {
    const project = Project.create(`${pipeline}  both.txt: { from: $loud.text, when: [loud, $params.extra] }\n`, {
      "e.txt": "e",
    });
    expect(await project.runAndReadOutputs({ param: ["loud=true"] })).not.toHaveProperty(["both.txt"]);
    expect(await project.runAndReadOutputs({ param: ["loud=true", "extra=e.txt"] })).toHaveProperty(["both.txt"]);
  });

  test("an output can have its own condition", async () => {
    const project = Project.create(`${pipeline}  again.txt: { from: $quiet.text, when: $params.extra }\n`, {
      "e.txt": "e",
    });
    expect(await project.runAndReadOutputs()).not.toHaveProperty(["again.txt"]);
    expect(await project.runAndReadOutputs({ param: ["extra=e.txt"] })).toHaveProperty(["again.txt"], "(e)quiet");
  });

  test("a gather of only nulls is null", async () => {
    const outputs = await Project.create(pipeline, { "e.txt": "e" }).runAndReadOutputs({
      param: ["loud=true", "extra=e.txt"],
    });
    expect(outputs).toEqual({ "after.txt": "((e))", "voice.txt": "LOUD" });
  });

  test("an old output at a path that is now skipped is set aside, with the user's changes", async () => {
    const project = Project.create(pipeline, { "e.txt": "e" });
    await project.runAndCountTasks({ param: ["extra=e.txt"] });
    project.write({ "results/some.txt": "mine" });
    expect(await project.runAndReadOutputs({ param: ["loud=true"] })).toEqual({ "voice.txt": "LOUD" });
    expect(readFileSync(project.getPath("results/segflow-set-aside/user-files-1/some.txt"), "utf8")).toBe("mine");
  });
});

test("pick with nearest selects the closest numeric axis value", async () => {
  const project = Project.create(`
params: { ns: { type: list, default: [90, 70, 80] }, n: { type: number, default: 76 } }
axes: { n: $params.ns }
steps: { say: { use: ./say.ts, with: { word: $n } } }
outputs: { a.txt: { pick: $say.text, at: { n: { nearest: $params.n } } } }
`);
  expect(await project.runAndReadOutputs()).toEqual({ "a.txt": "80" });
  expect(await project.getPlanError({ param: ["ns=x,y"] })).toContain('needs axis "n" to have numeric values');
});

describe("sub-pipelines", () => {
  const innerPipeline = `
params: { text: { type: file }, ns: { type: list, default: [1, 2] }, suffix: { type: file, default: suffix.txt } }
axes: { n: $params.ns }
steps:
  each: { use: ./../say.ts, with: { after: $params.text, word: $n } }
  joined: { use: ./../join.ts, with: { texts: [{ gather: $each.text, over: all }, $params.suffix] } }
outputs: { all.txt: $joined.text }
results: { all: $joined.text }
`;
  const outerPipeline = `
axes: { n: [x, y] }
steps:
  start: { use: ./say.ts, with: { word: $n } }
  sub: { use: lib/inner.yaml, with: { text: $start.text } }
outputs: { out.txt: { gather: $sub.all, over: all } }
`;
  const files = { "lib/inner.yaml": innerPipeline, "lib/suffix.txt": "s" };

  test("keep their own axes private, and their arguments' axes intact", async () => {
    const project = Project.create(outerPipeline, files);
    expect(await project.runAndCountTasks()).toEqual({ start: 2, "sub/each": 4, "sub/joined": 2 });
    expect(await project.runAndReadOutputs()).toEqual({
      "out.txt": "n=x:x1+x2+s n=y:y1+y2+s",
      "sub/x/all.txt": "x1+x2+s",
      "sub/y/all.txt": "y1+y2+s",
    });
    expect((await project.runAndReadOutputs({ set: ["sub/each.times=2"] }))["sub/x/all.txt"]).toBe("x11+x22+s");
  });

  test("a result's axis is unified with the outer axis of the same name, and must have the same values", async () => {
    const project = Project.create(outerPipeline, files).edit(
      "lib/inner.yaml",
      "results: { all: $joined.text }",
      "results: { all: $each.text }",
    );
    expect(await project.getPlanError()).toContain('axis "n" with values [1,2], but outside it has ["x","y"]');
    expect((await project.runAndReadOutputs({ set: ["sub.ns=x,y"] }))["out.txt"]).toBe("n=x:xx n=y:yy");
  });

  test("can inherit an outer axis, and gather over it", async () => {
    const project = Project.create(
      outerPipeline.replace("$start.text }", "$start.text, ns: $n }").replace(/\{ gather: .*all \}/, "$sub.all"),
      {
        ...files,
        "lib/inner.yaml": innerPipeline.replace("type: list, default: [1, 2]", "type: string"),
      },
    );
    expect(await project.runAndReadOutputs()).toEqual({ "out.txt": "xx+yy+s", "sub/all.txt": "xx+yy+s" });
  });

  test("a result's axis is added to the outer pipeline if its name is new", async () => {
    const project = Project.create(outerPipeline.replaceAll(/\bn\b/g, "m"), files).edit(
      "lib/inner.yaml",
      "results: { all: $joined.text }",
      "results: { all: $each.text }",
    );
    expect((await project.runAndReadOutputs())["out.txt"]).toBe("m=x,n=1:x1 m=x,n=2:x2 m=y,n=1:y1 m=y,n=2:y2");
  });

  test("have a $pipeline of their own", async () => {
    const summaryPipeline =
      "params: { n: { type: integer } }\nsteps: { tell: { use: ./say.ts, with: { word: $pipeline } } }\noutputs: { a.txt: $tell.text }";
    const project = Project.create("steps: { sub: { use: tell.yaml, with: { n: 2 } } }", {
      "tell.yaml": summaryPipeline,
    });
    expect(JSON.parse((await project.runAndReadOutputs())["sub/a.txt"])).toEqual({
      name: "tell",
      params: { n: 2 },
      axes: {},
      graph: [{ name: "tell", module: "say", axes: [], needs: [] }],
      settings: { tell: { times: 1 } },
    });
  });

  test("return null results when their condition is false", async () => {
    const project = Project.create(
      `params: { on: { type: boolean, default: false } }${outerPipeline.replace("sub: {", "sub: { when: on,")}`,
      files,
    );
    expect(await project.runAndReadOutputs()).toEqual({});
  });
});

test("a sheet's fields are coerced to booleans for when, and to numbers for max", async () => {
  const project = Project.create(
    `
axes: { id: { rows: s.csv } }
steps: { a: { use: ./say.ts, when: $id.use, with: { word: { max: { gather: $id.k, over: all } } } } }
outputs: { "{id}.txt": $a.text }`,
    { "s.csv": "id,use,k\nx,TRUE,9\ny,FALSE,10\n" },
  );
  expect(await project.runAndReadOutputs()).toEqual({ "x.txt": "10" });
});
