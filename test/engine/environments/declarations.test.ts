import { join } from "node:path";
import { afterEach, beforeEach, expect, test, vi } from "vitest";
import { removeUrlCredentials } from "../../../engine/common/url-credentials.ts";
import { parseCondaDeclaration } from "../../../engine/environments/conda-declaration.ts";
import { type CondaLock, formatCondaLock, listPackageVersions } from "../../../engine/environments/conda-lock.ts";
import { addPipCredentials, digestPipFiles } from "../../../engine/environments/pip.ts";
import { createTempDirectory, writeFiles } from "../../support/directories.ts";
import { Project } from "../../support/project.ts";

const location = { source: "p.yaml", directory: "/project" };
const [MD5, SHA256] = ["a".repeat(32), "b".repeat(64)];
const getPackageUrl = (name: string, platform = "linux-64") =>
  `https://conda.invalid/c/${platform}/${name}-1.0-h1_0.conda`;
const WHEEL_URL = "https://pip.invalid/My_Tool-2.1-py3-none-any.whl";

function parseFile(name: string, content: string | Uint8Array) {
  return parseCondaDeclaration(join(createTempDirectory({ [name]: content }), name), location);
}

beforeEach(() => void vi.stubEnv("CONDA_SUBDIR", "linux-64"));
afterEach(() => vi.unstubAllEnvs());

test("packages are read from a list, a string, a text file and an environment file", () => {
  const dependencies = ["python >=3.12,<4", "numpy 2.*", "bioconda::bwa=0.7"];
  const expected = { channels: ["conda-forge", "bioconda"], dependencies, pip: [] };
  const yaml = `\ufeffname: x\r\nchannels: [conda-forge, nodefaults]\r\ndependencies:\r\n${dependencies.map((spec) => `- ${spec} # why\r\n`).join("")}`;
  expect(parseCondaDeclaration(dependencies, location)).toMatchObject(expected);
  expect(parseCondaDeclaration(dependencies.join(" "), location)).toMatchObject(expected);
  expect(parseFile("a.txt", `# comment\n${dependencies.join("\n")}\n`)).toMatchObject(expected);
  for (const encoding of ["utf8", "utf16le"] as const)
    expect(parseFile("a.yml", Buffer.from(yaml, encoding))).toMatchObject(expected);
  expect(
    parseCondaDeclaration({ channels: ["./c"], dependencies: ["python", { pip: ["a==1", null] }] }, location),
  ).toEqual({
    channels: ["file:///project/c"],
    dependencies: ["python", "pip"],
    pip: ["a==1"],
    directory: "/project",
  });
});

test("conda-lock's YAML gives this platform's main packages in dependency order, and survives formatting", () => {
  const createEntry = (name: string, fields = {}) => ({
    name,
    manager: "conda",
    platform: "linux-64",
    url: getPackageUrl(name),
    hash: { md5: MD5, sha256: SHA256 },
    ...fields,
  });
  const entries = [
    createEntry("a-b", { dependencies: { python: "*", __glibc: "*" }, category: "main" }),
    createEntry("python", { dependencies: { "a-b": "*" } }),
    createEntry("pytest", { category: "dev" }),
    createEntry("python", { platform: "osx-arm64", url: getPackageUrl("python", "osx-arm64") }),
    createEntry("My_Tool", { manager: "pip", url: WHEEL_URL }),
  ];
  const lock = parseFile("conda-lock.yml", JSON.stringify({ version: 1, package: entries })) as CondaLock;
  expect(lock).toEqual({
    platform: "linux-64",
    packages: [`${getPackageUrl("python")}#${MD5}`, `${getPackageUrl("a-b")}#${MD5}`],
    pip: [`My_Tool @ ${WHEEL_URL}#sha256=${SHA256}`],
  });
  expect(parseFile("a.lock", formatCondaLock(lock))).toEqual(lock);
  expect(Object.entries(listPackageVersions(lock))).toEqual([
    ["a-b", "1.0 h1_0 (aaaaaaaaaaaa)"],
    ["pip:my-tool", "2.1 (bbbbbbbbbbbb)"],
    ["python", "1.0 h1_0 (aaaaaaaaaaaa)"],
  ]);
});

test.each([
  ["a.lock", `@EXPLICIT\n${getPackageUrl("a", "osx-arm64")}`, "is for osx-arm64, and this machine is linux-64"],
  ["a.lock", "@EXPLICIT\nscanpy=1", '"scanpy=1" is not the URL of a Conda package'],
  ["a.lock", `@EXPLICIT\n${getPackageUrl("a")}\n# pip b === 1.0`, '"b === 1.0" is not pinned'],
  ["a.lock", `@EXPLICIT\n${getPackageUrl("a")}\n${getPackageUrl("a", "noarch")}`, 'lists "a" twice'],
  ["a.yml", "version: 1\npackage: []", "lists no packages for linux-64"],
  ["pixi.lock", "version: 6\npackages: []", "only version 1 of conda-lock's format"],
  ["a.yml", "dependencies: [a]\nvariables: { X: 1 }", 'Set them under the step\'s "env"'],
  ["a.yml", "dependencie: [a]", 'Did you mean "dependencies"?'],
  ["a.yml", "dependencies: [--clone=base]", "is not a Conda package"],
  ["a.yml", "dependencies: [{ pip: [--index-url: x] }]", 'under "pip" is not a string'],
  ["a.yml", "channels: [{ a: b }]\ndependencies: [a]", 'under "channels" is not a string'],
  ["a.lock", "@EXPLICIT\nhttps://me:secret@a.invalid/a.zip", '"https://a.invalid/a.zip" is not the URL'],
  ["a.lock", `@EXPLICIT\n${getPackageUrl("a")}\n# pip b @ https://secret@a.invalid/b`, '"b @ https://a.invalid/b" is'],
  ["a.yml", "dependencies: [https://a.invalid/t/secret/c/a.conda]", '"https://a.invalid/c/a.conda" is not'],
  ["a.yml", "", 'needs the key "dependencies"'],
])("the file %s with %j is refused", (name, content, message) => {
  expect(() => parseFile(name, content)).toThrow(message);
});

test.each([
  ["conda: a, container: b", '"conda" or "container", not both'],
  ["conda: a, version: [a]", "would probe this machine's software"],
  ["conda: absent.yml", "absent.yml does not exist"],
  ["conda: ./data", "conda list --explicit --md5"],
  ["container: ./data", "apptainer build"],
  ["container: --privileged", "is neither an image"],
  ["container: a.sif", "needs one of apptainer, singularity, and none is on the PATH"],
])("a command with %s is refused during planning", async (settings, message) => {
  const pipeline = `steps: { a: { use: command, with: { run: [tool], ${settings} } } }\noutputs: { a.txt: $a.stdout }`;
  vi.stubEnv("PATH", "");
  expect(await Project.create(pipeline, { "data/x": "", "a.sif": "" }).getPlanError()).toContain(message);
});

test("an edit to an included requirements file or a local wheel changes the request", async () => {
  const directory = createTempDirectory({
    "sub/a.txt": "-c b.txt # pins\n-r a.txt",
    "sub/b.txt": "x==1",
    "w.whl": "1",
  });
  const digestFiles = async () => (await digestPipFiles(["-r sub/a.txt", "./w.whl[extra]", "x"], directory)).join();
  const digests = new Set([await digestFiles(), await digestFiles()]);
  for (const name of ["sub/b.txt", "w.whl"]) {
    writeFiles(directory, { [name]: "edited" });
    digests.add(await digestFiles());
  }
  expect(digests.size).toBe(3);
});

test.each([
  ["https://me:secret@a.invalid/t/ab-12/c/x", "https://a.invalid/c/x"],
  ["https://me@lab.invalid:se@cret@a.invalid/c", "https://a.invalid/c"],
  ["oras://me:secret@a.invalid/tool:1", "oras://a.invalid/tool:1"],
  ["https://a.invalid/x.sif?id=1&X-Amz-Signature=secret", "https://a.invalid/x.sif?id=1&X-Amz-Signature="],
  ["a @ git+ssh://git@b.invalid/t/r@1", undefined],
  [`docker://debian:13@sha256:${SHA256}`, undefined],
  ["https://forum.invalid/t/topic/123", undefined],
])("only credentials are removed from %s", (url, expected) => {
  expect(removeUrlCredentials(url)).toBe(expected ?? url);
});

test("a pinned pip package is installed with the credentials that are declared for its host or repository", () => {
  const lines = [
    "--extra-index-url https://me:$$1@a.invalid/simple",
    "git+https://one@b.invalid/lab/tool@main",
    "c @ git+https://two@b.invalid/lab/tool2",
  ];
  const urls = ["https://a.invalid/a.whl#1", "git+https://b.invalid/lab/tool2@1", "https://a.invalid.test/a.whl#1"];
  expect(addPipCredentials(urls, lines)).toEqual([
    "https://me:$$1@a.invalid/a.whl#1",
    "git+https://two@b.invalid/lab/tool2@1",
    urls[2],
  ]);
});
