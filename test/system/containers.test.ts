import { chmodSync, globSync, readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { execa } from "execa";
import { afterAll, beforeAll, describe, expect, test, vi } from "vitest";
import { findRunRecord } from "../../engine/records/run-record.ts";
import { spawnSegflow } from "../support/cli.ts";
import { createTempDirectory, REPOSITORY_ROOT, writeFiles } from "../support/directories.ts";
import { createRootFileSystem, ImageRegistry } from "../support/image-registry.ts";
import { Project } from "../support/project.ts";

const RUNTIMES_PREFIX = join(REPOSITORY_ROOT, ".runtimes");
/** An imitation of Docker's client, which passes all that Docker and Podman have in common to Podman. */
const DOCKER_SCRIPT = `#!/bin/sh
case $1 in
  --version) echo "Docker version 28.2.2" ;;
  info) echo '["name=seccomp,profile=builtin"]' ;;
  *) exec podman "$@" ;;
esac`;

const registry = new ImageRegistry();
let repository: string;
let pinnedImage: string;

const createProject = (image: string, settings: string, files = {}) =>
  Project.create(
    `steps: { a: { use: command, with: { container: "${image}", ${settings} } } }\noutputs: { a.txt: $a.stdout }`,
    files,
  );
const READ_VERSION = "run: [cat, /etc/os-release]";
const readStdout = async (project: Project, options = {}) => (await project.runAndReadOutputs(options))["a.txt"];
const readSoftware = (project: Project) => findRunRecord(project.getPath(".segflow"), "last").software;

function isSleeping(seconds: number): boolean {
  return globSync("/proc/[0-9]*/cmdline").some((path) => {
    try {
      return readFileSync(path, "latin1") === `sleep\0${seconds}\0`;
    } catch {
      return false;
    }
  });
}

beforeAll(async () => {
  const host = await registry.listen();
  repository = `${host}/lab/tool`;
  pinnedImage = `${repository}@${registry.pushImage("stable", "one")}`;
  const home = createTempDirectory({ "bin/docker": DOCKER_SCRIPT });
  chmodSync(join(home, "bin/docker"), 0o755);
  writeFiles(join(home, ".config/containers"), {
    "policy.json": readFileSync(join(RUNTIMES_PREFIX, "etc/containers/policy.json")),
    "registries.conf": `[[registry]]\nlocation = "${host}"\ninsecure = true`,
    "storage.conf": `[storage]\ndriver = "vfs"\ngraphroot = "${home}/images"\nrunroot = "${home}/run"`,
  });
  vi.stubEnv("HOME", home);
  vi.stubEnv("PATH", `${home}/bin:${RUNTIMES_PREFIX}/bin:${process.env.PATH}`);
  vi.stubEnv("APPTAINER_CACHEDIR", join(home, "apptainer"));
  vi.stubEnv("CONTAINERS_STORAGE_CONF", join(home, ".config/containers/storage.conf"));
});
afterAll(() => {
  registry.server.close();
  vi.unstubAllEnvs();
});

describe.each(["apptainer", "podman", "docker"])("with %s", (runtime) => {
  beforeAll(() => void vi.stubEnv("SEGFLOW_CONTAINER_RUNTIME", runtime));

  test("inputs are read-only, outputs are the user's, and paths and values stay text", async () => {
    const script = `cat "$1" lib/b; echo x >> "$1" || rm "$1" || echo x > lib/new || echo "read-only"
      echo more >> edited; stat -c %u edited > new; stat -c %u new; echo "$HOME|$PYTHONPATH|$VALUE|$2"; cat edited`;
    const project = createProject(
      pinnedImage,
      `shell: true, run: [${JSON.stringify(script)}, 'a "b",c:d', "$$(id)"], env: { VALUE: "$$(id) a,b\\nc" },
       inputs: { lib: lib, edited: lib/b }, outputs: { edited: edited }`,
      { 'a "b",c:d': "a\n", "lib/b": "b\n" },
    );
    for (const name of ["PYTHONPATH", "APPTAINERENV_PYTHONPATH"]) vi.stubEnv(name, "/mine");
    expect(await readStdout(project, { cache: "x y,z:w" })).toBe(
      `a\nb\nread-only\n${process.getuid?.()}\n/segflow||$(id) a,b\nc|$(id)\nb\nmore\n`,
    );
  });

  // The imitation of Docker stops a container as Podman does.
  test.each(runtime === "docker" ? [] : ["cancellation", "SIGKILL"])(
    "%s leaves no container running",
    async (cause) => {
      const seconds = 100_000 + process.pid;
      const project = createProject(pinnedImage, `shell: true, run: "trap '' TERM; sleep ${seconds}; :"`);
      const controller = new AbortController();
      const child = cause === "SIGKILL" ? spawnSegflow(project.directory, "run", "p.yaml") : undefined;
      const completion = child ?? project.run({ signal: controller.signal });
      await vi.waitUntil(() => isSleeping(seconds), { timeout: 60_000, interval: 200 });
      controller.abort();
      child?.kill("SIGKILL");
      await completion;
      await vi.waitUntil(() => !isSleeping(seconds), { timeout: 60_000, interval: 200 });
      const listContainers = async () => (await execa("podman", ["ps", "--all", "--quiet"])).stdout;
      if (runtime === "podman") await expect.poll(listContainers, { timeout: 60_000, interval: 500 }).toBe("");
    },
  );
});

test("Apptainer keeps the image that a tag had until it is updated, and needs no network meanwhile", async () => {
  vi.stubEnv("SEGFLOW_CONTAINER_RUNTIME", undefined);
  registry.pushImage("moving", "one");
  const project = createProject(`${repository}:moving`, READ_VERSION);
  expect(await readStdout(project)).toBe("one\n");
  registry.pushImage("moving", "two");
  const { requestCount } = registry;
  expect(await readStdout(project, { set: ["a.env={ X: 1 }"] })).toBe("one\n");
  rmSync(globSync(project.getPath(".segflow/environments/*/image.sif"))[0]);
  expect(await project.runAndCountTasks()).toEqual({});
  expect(registry.requestCount).toBe(requestCount);
  expect((await project.run({ set: ["a.env={ X: 2 }"] })).failures[0]).toContain("a new pull differs");
  await spawnSegflow(project.directory, "env", "install", "p.yaml", "--update");
  expect(await readStdout(project)).toBe("two\n");
});

test("a replaced .sif file changes the key, and an output can't link to a file of the image", async () => {
  const project = createProject("a b,c:d.sif", READ_VERSION);
  const digests = [];
  for (const version of ["one", "two"]) {
    await execa("apptainer", ["build", "--force", project.getPath("a b,c:d.sif"), createRootFileSystem(version)]);
    expect(await readStdout(project)).toBe(`${version}\n`);
    digests.push(readSoftware(project)?.[0].digest);
  }
  expect(new Set(digests.filter((digest) => /^sha256:\w{64}$/.test(digest ?? ""))).size).toBe(2);
  const { failures } = await project.run({ set: ["a.run=[ln, -s, /etc/os-release, x]", "a.outputs={ x: x }"] });
  expect(failures[0]).toContain('wrote "x" as a link to a file outside its working directory');
});

test("Podman's key follows a moved tag, and the pinned image gives the same key", async () => {
  vi.stubEnv("SEGFLOW_CONTAINER_RUNTIME", "podman");
  const image = `${repository}:local`;
  registry.pushImage("local", "two");
  const project = createProject(image, READ_VERSION);
  expect(await readStdout(project)).toBe("two\n");
  const { stdout } = await spawnSegflow(project.directory, "env", "lock", "a");
  expect(stdout).toMatch(/@sha256:/);
  expect(await project.runAndCountTasks({ set: [`a.container=${stdout}`] })).toEqual({});
  registry.pushImage("local", "three");
  await execa("podman", ["pull", image]);
  expect(await readStdout(project)).toBe("three\n");
  await expect(project.run({ set: [`a.container=${repository}:absent`] })).rejects.toThrow(
    'podman could not pull the container image of step "a"',
  );
});
