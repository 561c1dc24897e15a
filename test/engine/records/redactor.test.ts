import { readFileSync, statSync } from "node:fs";
import { join } from "node:path";
import { afterEach, expect, test, vi } from "vitest";
import { parse } from "yaml";
import { ContentStore } from "../../../cache/content-store.ts";
import { collectSecrets, copyMaskedLog } from "../../../engine/command/secrets.ts";
import { diffRuns } from "../../../engine/records/diff-runs.ts";
import { readRunRecord } from "../../../engine/records/run-record.ts";
import { createTempDirectory } from "../../support/directories.ts";
import { Project, readDirectoryContents } from "../../support/project.ts";

afterEach(() => vi.unstubAllEnvs());

/** Returns the paths of the files in the cache of `project` that contain a value that starts with `LEAK`. */
const findLeaks = (project) =>
  Object.entries(readDirectoryContents(project.getPath(".segflow"))).flatMap(([name, text]) =>
    text.includes("LEAK") ? name : [],
  );

test("no environment value is stored, wherever it is declared or overridden", async () => {
  const project = Project.create(
    `
params:
  token: { type: string, default: LEAK-default }
  inner: { type: map, default: { password: LEAK-map } }
  code: { type: string, default: LEAK }
  label: { type: string, default: visible }
axes: { sample: { rows: [{ sample: spleen_1, login: LEAK-row }] } }
define: { variables: { J: $pin, K: $params.code }, pin: LEAK }
steps:
  e: { use: command, with: { run: [echo], env: $variables } }
  a:
    use: command
    with:
      run: [sh, -c, 'echo $A $B $0 >&2', $params.token, &alias LEAK-alias]
      version: [sh, -c, 'echo $A']
      inherit: [B]
      env:
        A: $params.token
        C: *alias
        D: |
          LEAK-block
        E: $sample.login # It is LEAK-row.
        SAMPLE: $sample
  b: { use: command, with: { run: [test, $params.token], env: { F: LEAK-overridden } } }
  c: { use: ./inner.yaml, with: { password: $params.inner.password, other: LEAK-argument } }
  d: { use: command, with: { run: [sh, -c, 'echo $B >&2; exit 1'], inherit: [B] } }
outputs: { "{sample}.txt": $a.stdout, b.txt: $b.stdout, c.txt: $c.text, d.txt: $d.stdout, e.txt: $e.stdout }`,
    {
      "inner.yaml": `
params: { password: { type: string }, other: { type: string } }
steps: { x: { use: command, with: { run: [echo], env: { G: $params.password, H: $params.other } } } }
results: { text: $x.stdout }`,
      "c.yaml":
        "params: { token: LEAK-config }\ndefine: { variables.J: LEAK }\nexecutor: { name: local, setup: ['export I=\"LEAK setup\"'] }",
    },
  );
  vi.stubEnv("B", "LEAK-inherited");
  const { id, failures } = await project.run({
    config: ["c.yaml"],
    param: ["token=LEAK-option"],
    set: ["b.env={F: LEAK}"],
    keepGoing: true,
  });
  expect(failures).toEqual([expect.stringMatching(/error output:\n {2}\$\{B\}/)]);
  expect(findLeaks(project)).toEqual([]);
  const { params, axes, steps } = parse(project.read(`.segflow/runs/${id}/workflow/p.yaml`));
  expect([params.label.default, axes.sample.rows[0].sample]).toEqual(["visible", "spleen_1"]);
  expect(steps.a.with.env).toMatchObject({ A: "$params.token", D: "<redacted>", SAMPLE: "$sample" });
  expect(statSync(project.getPath(/its log is (.*)/.exec(failures[0])[1])).mode & 0o077).toBe(0);
});

test("diff and the reasons for a rerun name the variables that changed", async () => {
  const project = Project.create(`
params: { token: { type: string } }
steps: { a: { use: command, with: { run: [echo], env: { A: $params.token, SAME: x }, inherit: [B] } } }
outputs: { a.txt: $a.stdout }`);
  const cacheDirectory = project.getPath(".segflow");
  const records = [];
  for (const value of ["1", "2"]) {
    vi.stubEnv("B", value);
    records.push(readRunRecord(cacheDirectory, (await project.run({ param: [`token=${value}`] })).id));
  }
  const { Environment } = await diffRuns(records[0], records[1], {
    store: new ContentStore(cacheDirectory),
    storageDigest: "",
    comparers: {},
  });
  expect(Environment).toEqual(["a.B: differs", "a.A: differs"]);
  expect(records[1].executed[0].reasons).toEqual([
    'environment variable "B" changed',
    'environment variable "A" changed',
  ]);
});

test("the pipeline summary, which reports print, has no environment value", async () => {
  const project = Project.create(`
params: { token: { type: string, default: LEAK-default } }
steps: { a: { use: command, with: { run: [echo, $params.token], env: { A: $params.token, B: LEAK } } } }
outputs: { a.txt: $a.stdout }`);
  expect(JSON.stringify((await project.plan()).plan.summary)).not.toContain("LEAK");
});

test("a log is masked across read boundaries, and its trivial values and invalid UTF-8 are unchanged", async () => {
  const secret = "pä$$.word".repeat(3);
  const createLog = (text) => Buffer.concat([Buffer.alloc(65_530, 0xff), Buffer.from(`${text} 1 true info ${text}`)]);
  const directory = createTempDirectory({ raw: createLog(secret) });
  const secrets = collectSecrets(Object.entries({ A: secret, THREADS: "1", USE_KEY: "true", LEVEL: "info" }));
  await copyMaskedLog(join(directory, "raw"), join(directory, "log"), secrets);
  expect(readFileSync(join(directory, "log")).equals(createLog(`\${A}`))).toBe(true);
});

test("the credentials in a URL are not stored, even if the URL is overridden", async () => {
  const project = Project.create(
    `
params: { image: { type: string, default: "oras://me:LEAK@a.invalid/tool" }, url: { type: string } }
steps:
  a: { use: command, with: { run: [test, $params.url], conda: { channels: [https://a.invalid/t/LEAK/c], dependencies: [a] } } }
outputs: { a.txt: $a.stdout }`,
  );
  const { id, status } = await project.run({ param: ["url=https://LEAK@a.invalid"], set: ["a.conda=null"] });
  expect([status, findLeaks(project)]).toEqual(["done", []]);
  expect(project.read(`.segflow/runs/${id}/workflow/p.yaml`)).toContain('channels: ["https://a.invalid/c"]');
});
