import { randomUUID } from "node:crypto";
import { chmodSync, existsSync, readdirSync, renameSync } from "node:fs";
import { join } from "node:path";
import { execa, type ResultPromise } from "execa";
import { afterAll, test as baseTest, beforeAll, describe, expect, vi } from "vitest";
import { runPipelineCli, spawnSegflow } from "../support/cli.ts";
import { createTempDirectory, REPOSITORY_ROOT } from "../support/directories.ts";
import { Project, readDirectoryContents } from "../support/project.ts";
import { findMissingPrerequisite, SlurmTestCluster } from "../support/slurm-cluster.ts";

const CLUSTER_OPTIONS = { nodeCount: 1, cpusPerNode: 32 };
const missingPrerequisite = await findMissingPrerequisite(CLUSTER_OPTIONS);
const isSkipped = missingPrerequisite !== undefined && !process.env.CI;
if (isSkipped) console.warn(`The Slurm tests are skipped: ${missingPrerequisite}.`);

const cluster = new SlurmTestCluster(CLUSTER_OPTIONS);
const SLURM_RUN_ARGS = ["p.yaml", "--config", "slurm", "--config", "site.yaml"];
const waitForAssertion = (assertion: () => unknown) => vi.waitFor(assertion, { timeout: 60_000, interval: 100 });
const listSessionDirectories = (project: Project) => readdirSync(project.getPath(".segflow/slurm"));

const waitForOutput = ({ stderr }: ResultPromise, pattern: RegExp) =>
  new Promise<void>((resolve, reject) =>
    stderr.on("data", (text) => pattern.test(text) && resolve()).on("end", reject),
  );

/** Spawns a Slurm run of `project`, from a shell that first runs `shellLine`. */
function spawnRun({ directory }: Project, shellLine = ":") {
  const command = [process.execPath, join(REPOSITORY_ROOT, "dist/cli.js"), "run", ...SLURM_RUN_ARGS, "--json"];
  return execa("sh", ["-c", `${shellLine}; exec "$@"`, "sh", ...command], { cwd: directory, reject: false });
}

/** One test's use of the cluster. The tests run concurrently, so each identifies its jobs by a comment. */
class Site {
  private readonly comment = randomUUID();

  createConfig(settings: object = {}) {
    const executor = { poll: "1s", file_wait: "300ms", jobs: 4, sbatch: [`--comment=${this.comment}`], ...settings };
    return { "site.yaml": JSON.stringify({ executor }) };
  }

  listJobs(format: string, states?: string): Promise<string[]> {
    return cluster.listJobs(this.comment, format, states);
  }
}

const test = baseTest.extend("site", ({ task: _ }, { onCleanup }) => {
  const site = new Site();
  onCleanup(() => waitForAssertion(async () => expect(await site.listJobs("%i")).toEqual([])));
  return site;
});

/** A pipeline in which task N logs its start, reads `word.txt`, and blocks until the file `go-N` exists. */
class BlockingPipeline {
  readonly project: Project;

  constructor(site: Site, taskCount: number, settings = {}) {
    const line = 'cat word; echo $1 >> "$HERE/starts"; until [ -e "$HERE/go-$1" ]; do sleep 0.1; done; echo $1';
    this.project = Project.create(
      `
axes: { n: { count: ${taskCount} } }
steps:
  wait:
    use: command
    with: { shell: true, run: ['${line}', $n], env: { HERE: "@HERE" }, inputs: { word: word.txt } }
outputs: { all.txt: { gather: $wait.stdout, over: all } }`,
      { ...site.createConfig({ jobs: 1, ...settings }), "word.txt": "old", starts: "" },
    );
  }

  spawnRun(shellLine?: string) {
    return spawnRun(this.project, shellLine);
  }

  listStartedTasks(): string[] {
    return this.project.read("starts").split(/\s+/).filter(Boolean).sort();
  }

  waitForStarts(count: number) {
    return waitForAssertion(() => expect(this.listStartedTasks()).toHaveLength(count));
  }

  releaseTasks(...tasks: number[]): void {
    this.project.write(Object.fromEntries(tasks.map((task) => [`go-${task}`, ""])));
  }

  readOutput(): string {
    return this.project.read("results/all.txt");
  }

  waitForResultFile() {
    const getResultsDirectory = () =>
      join(this.project.getPath(".segflow/slurm"), listSessionDirectories(this.project)[0], "results");
    return waitForAssertion(() => expect(readdirSync(getResultsDirectory())).not.toEqual([]));
  }
}

describe.skipIf(isSkipped).concurrent("on a real Slurm", () => {
  beforeAll(() => (missingPrerequisite ? Promise.reject(new Error(missingPrerequisite)) : cluster.start()));
  afterAll(() => cluster.stop());

  test("built-in modules, a user's module and a command produce the same bytes as a local run, in any directory", async ({
    site,
  }) => {
    const project = Project.create(
      `
axes: { f1: [80, 90], replicate: { count: 2 }, seed: { count: 3 } }
steps:
  tissue: { use: simulate-tissue, with: { cells: 150 } }
  calibrate: { use: calibrate, with: { mask: $tissue.mask, f1: $f1 } }
  perturb: { use: perturb, with: { mask: $tissue.mask, strength: $calibrate.strength, seed: [$f1, $replicate] } }
  features: { use: featurize, with: { image: $tissue.image, mask: $perturb.mask, panel: $tissue.panel } }
  graph: { use: knn, with: { cells: $features.cells, k: 10 }, resources: { cpus: 2 } }
  cluster: { use: leiden, with: { neighbors: $graph.neighbors, seed: $seed } }
  count: { use: command, with: { run: [wc, -l, cells.csv], inputs: { cells.csv: $features.cells } } }
  own: { use: ./say.ts, with: { after: word.txt, word: $f1 } }
outputs:
  "masks/{f1}-{replicate}.tiff": $perturb.mask
  clusters.csv: { gather: $cluster.labels, over: all }
  counts.txt: { gather: $count.stdout, over: all }
  own.txt: { gather: $own.text, over: all }`,
      { ...site.createConfig(), "word.txt": "F1 " },
    );
    const unusualPath = join(createTempDirectory(), `it's "100%j" $HOME; \`id\``);
    renameSync(project.directory, unusualPath);
    project.directory = unusualPath;
    const localRun = await runPipelineCli(unusualPath, "p.yaml", "--cache", "local-cache", "--out", "local");
    const slurmRun = await runPipelineCli(unusualPath, ...SLURM_RUN_ARGS);
    expect(slurmRun.tasks).toEqual(localRun.tasks);
    expect(readDirectoryContents(project.getPath("results"))).toEqual(readDirectoryContents(project.getPath("local")));
    expect(listSessionDirectories(project)).toEqual([]);
    expect((await runPipelineCli(unusualPath, "p.yaml")).tasks.ran).toBe(0);
  });

  test("300 short tasks in 15 layers take a few jobs and no polling, in arrays within MaxArraySize", async ({
    site,
  }) => {
    const layers = Array.from(
      { length: 14 },
      (_, index) => `s${index + 1}: { use: ./say.ts, with: { after: $s${index}.text, word: . } }`,
    );
    const project = Project.create(
      `
axes: { n: { count: 20 } }
steps: { s0: { use: ./say.ts, with: { word: $n } }, ${layers.join(", ")} }
outputs: { all.txt: { gather: $s14.text, over: all } }`,
      site.createConfig({ jobs: 5, poll: "1h" }),
    );
    expect((await runPipelineCli(project.directory, ...SLURM_RUN_ARGS)).tasks.ran).toBe(300);
    const arrayIds = await site.listJobs("%F", "all");
    expect([arrayIds.length, new Set(arrayIds).size]).toEqual([4, 2]);
  });

  test("resources and settings reach the job, which does not load SQLite", async ({ site }) => {
    const probeSource = `
import { readFileSync } from "node:fs";
import { defineModule } from "segflow";
import { text } from "./text.ts";
const hasSqlite = () => /sqlite/i.test(readFileSync("/proc/self/maps", "utf8"));
export default defineModule({ name: "probe", summary: "", inputs: {}, params: {}, outputs: { text },
  run: () => ({ text: [process.env.FROM_SETUP, hasSqlite()].join() }) });`;
    const project = Project.create(
      `
steps: { a: { use: ./probe.ts, resources: { cpus: 3, memory: 1.5 GB, time: 90s } } }
outputs: { a.txt: $a.text }`,
      {
        "probe.ts": probeSource,
        ...site.createConfig({ partition: "main", account: "lab", setup: ["export FROM_SETUP=yes"] }),
      },
    );
    await runPipelineCli(project.directory, ...SLURM_RUN_ARGS);
    expect(project.read("results/a.txt")).toBe("yes,false");
    expect(await site.listJobs("%a %P %C %m %l", "all")).toContain("lab main 3 1.50G 2:00");
    await runPipelineCli(project.directory, "p.yaml", "--cache", "local-cache");
    expect(project.read("results/a.txt")).toBe(",true");
  });

  test.for([
    [{ partition: "nowhere" }, "{}", /Jobs can't be submitted.*\n.*invalid partition/],
    [{}, "{ memory: 1 TB }", /Jobs for step "a" can't be submitted.*--mem=1048576M/],
    [{}, "{ gpus: 2 }", /Jobs for step "a" can't be submitted.*--gres=gpu:2.*\n.*Invalid generic resource/],
  ])(
    "a job request that Slurm rejects is one error before any task runs: %j %s",
    async ([settings, resources, message], { site }) => {
      const project = Project.create(
        `steps: { a: { use: command, with: { run: [echo] }, resources: ${resources} } }\noutputs: { a.txt: $a.stdout }`,
        site.createConfig(settings),
      );
      const { exitCode, stderr } = await spawnSegflow(project.directory, "run", ...SLURM_RUN_ARGS);
      expect(stderr).toMatch(message);
      expect(exitCode).toBe(2);
      expect(existsSync(project.getPath(".segflow/slurm"))).toBe(false);
    },
  );

  test("a run waits for drained nodes, and submits no second job after a lost reply", async ({ site }) => {
    const pipeline = new BlockingPipeline(site, 1, { partition: "maintenance", jobs: 4 });
    const sbatchWrapper = `#!/bin/sh
PATH=\${PATH#*:}
case "$*" in *--array*) sbatch "$@"; echo "sbatch: error: Message receive failure" >&2; exit 1 ;; esac
exec sbatch "$@"`;
    chmodSync(pipeline.project.write({ "bin/sbatch": sbatchWrapper }).getPath("bin/sbatch"), 0o755);
    pipeline.releaseTasks(1);
    const subprocess = pipeline.spawnRun(`PATH="$PWD/bin:$PATH"`);
    await waitForOutput(subprocess, /Slurm job \S+ is pending/);
    const [job] = await site.listJobs("%i");
    await cluster.runCommand("scontrol", "update", `JobId=${job}`, "Partition=main");
    expect((await subprocess).exitCode).toBe(0);
    expect((await site.listJobs("%j", "all")).map((name) => name.includes("check")).sort()).toEqual([false, true]);
  });

  test.for([
    ["per-cpu", 32, "750 33554432"],
    ["none", 4, "1000 unlimited"],
  ])(
    "memory_request %s works, and a job inherits a ulimit -v of %d GB only if it fits",
    async ([memoryRequest, gigabytes, expected], { site }) => {
      const setup = ["echo $SLURM_MEM_PER_CPU $(ulimit -v) > limits"];
      const project = Project.create(
        "steps: { a: { use: ./allocate.ts, with: { count: 4, pages: 1 } } }\noutputs: { a.txt: $a.text }",
        site.createConfig({ memory_request: memoryRequest, cpus: 2, memory: "1500 MB", setup }),
      );
      expect((await spawnRun(project, `ulimit -Sv ${gigabytes << 20}`)).exitCode).toBe(0);
      expect(project.read("limits").trim()).toBe(expected);
    },
  );

  test("a job that would stay pending forever fails its task", async ({ site }) => {
    const pipeline = new BlockingPipeline(site, 1, { time: "2d" });
    expect((await pipeline.spawnRun()).stderr).toMatch(/will never start job \d+_0 \(PartitionTimeLimit\)/);
  });

  test("the output of a failing setup line is reported", async ({ site }) => {
    const pipeline = new BlockingPipeline(site, 1, { setup: ["no-such-program"] });
    const { exitCode, stderr } = await pipeline.spawnRun();
    expect(stderr).toMatch(/repeatedly exit before they start a task.*FAILED[\s\S]*no-such-program: command not found/);
    expect(exitCode).toBe(1);
  });

  test("a step's time limit is enforced to the second", async ({ site }) => {
    const project = Project.create(
      "steps: { a: { use: ./inject-fault.ts, with: { mode: hang }, resources: { time: 1s } } }\noutputs: { a.txt: $a.text }",
      site.createConfig(),
    );
    expect((await spawnSegflow(project.directory, "run", ...SLURM_RUN_ARGS)).stderr).toContain(
      "exceeded its time limit of 1 s",
    );
  });

  test("a job that is canceled externally fails its task, and the next run succeeds", async ({ site }) => {
    const pipeline = new BlockingPipeline(site, 1);
    const subprocess = pipeline.spawnRun();
    await pipeline.waitForStarts(1);
    const [job] = await site.listJobs("%i", "RUNNING");
    await cluster.runCommand("scancel", job);
    const { exitCode, stderr } = await subprocess;
    expect(stderr).toContain(`Step "wait" (n=1) failed: Slurm job ${job} was canceled.`);
    expect(exitCode).toBe(1);
    pipeline.releaseTasks(1);
    await pipeline.spawnRun();
    expect(pipeline.readOutput()).toBe("old1\n");
  });

  test("the task of a requeued job runs again, without Slurm's two-minute delay", async ({ site }) => {
    const pipeline = new BlockingPipeline(site, 1);
    const subprocess = pipeline.spawnRun();
    await pipeline.waitForStarts(1);
    const [job] = await site.listJobs("%i", "RUNNING");
    await cluster.runCommand("scontrol", "requeue", job);
    await pipeline.waitForStarts(2);
    pipeline.releaseTasks(1);
    expect((await subprocess).exitCode).toBe(0);
    expect(pipeline.readOutput()).toBe("old1\n");
  });

  test("after kill -9, a new run collects completed results and waits for running tasks", async ({ site }) => {
    const pipeline = new BlockingPipeline(site, 2);
    const killed = pipeline.spawnRun();
    await pipeline.waitForStarts(1);
    killed.kill("SIGKILL");
    await killed;
    pipeline.releaseTasks(Number(pipeline.listStartedTasks()[0]));
    await pipeline.waitForStarts(2);
    const jobs = await site.listJobs("%i", "all");
    pipeline.project.write(site.createConfig());
    const resumed = pipeline.spawnRun();
    await waitForOutput(resumed, /2 tasks in/);
    pipeline.releaseTasks(1, 2);
    expect((await resumed).stderr).toContain("Adopting");
    expect(pipeline.readOutput()).toBe("old1\nold2\n");
    expect(pipeline.listStartedTasks()).toEqual(["1", "2"]);
    // Slurm may have purged finished jobs meanwhile, so only new ones count.
    expect((await site.listJobs("%i", "all")).filter((id) => !jobs.includes(id))).toEqual([]);
    expect(listSessionDirectories(pipeline.project)).toEqual([]);
  });

  test("a killed run's result is not used for an input that has changed since", async ({ site }) => {
    const pipeline = new BlockingPipeline(site, 1);
    const killed = pipeline.spawnRun();
    await pipeline.waitForStarts(1);
    killed.kill("SIGKILL");
    await killed;
    pipeline.releaseTasks(1);
    await pipeline.waitForResultFile();
    pipeline.project.write({ "word.txt": "new" });
    await pipeline.spawnRun();
    expect(pipeline.readOutput()).toBe("new1\n");
  });

  test("Ctrl-C cancels the jobs and keeps completed results, and does not affect another run on the same cache", async ({
    site,
  }) => {
    const pipeline = new BlockingPipeline(site, 2);
    const interrupted = pipeline.spawnRun();
    await pipeline.waitForStarts(1);
    pipeline.releaseTasks(Number(pipeline.listStartedTasks()[0]));
    await pipeline.waitForStarts(2);
    const getPlan = async () =>
      JSON.parse((await spawnSegflow(pipeline.project.directory, "plan", "p.yaml", "--json")).stdout);
    await waitForAssertion(async () => expect((await getPlan()).tasks.cached).toBe(1));
    const other = pipeline.spawnRun();
    await pipeline.waitForStarts(3);
    interrupted.kill("SIGINT");
    expect((await interrupted).exitCode).toBe(130);
    await waitForAssertion(async () => expect(await site.listJobs("%i")).toHaveLength(1));
    pipeline.releaseTasks(1, 2);
    expect(JSON.parse((await other).stdout).tasks).toMatchObject({ ran: 1, cached: 1 });
    expect(pipeline.readOutput()).toBe("old1\nold2\n");
    expect(listSessionDirectories(pipeline.project)).toEqual([]);
  });
});
