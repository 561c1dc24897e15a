import { cpSync, existsSync, readdirSync, renameSync, rmSync, statSync, writeFileSync } from "node:fs";
import { join, relative } from "node:path";
import { setTimeout } from "node:timers/promises";
import { beforeEach, describe, expect, test, vi } from "vitest";
import { ContentStore } from "../../../../cache/content-store.ts";
import { digestBytes } from "../../../../cache/digest.ts";
import { createSlurmClient } from "../../../../engine/executors/slurm/client.ts";
import { decryptBatch } from "../../../../engine/executors/slurm/item-encryption.ts";
import { runWorkerJob } from "../../../../engine/executors/slurm/node/worker-job.ts";
import { waitUntil } from "../../../../engine/executors/slurm/polling.ts";
import { runBatch } from "../../../../engine/executors/worker/run-batch.ts";
import { serial } from "../../../../engine/module/parallel.ts";
import { createExitBehavior, type JobBehavior, MockSlurmClient, MockSlurmJob } from "../../../support/mock-slurm.ts";
import { catalog, modifyFile, Project, readDirectoryContents } from "../../../support/project.ts";

vi.mock("../../../../engine/executors/slurm/client.ts", async (importOriginal) => ({
  ...(await importOriginal()),
  createSlurmClient: vi.fn(),
}));
const consoleError = vi.spyOn(console, "error").mockImplementation(() => undefined);
beforeEach(() => void consoleError.mockClear());

const createEchoProject = (settings = "") =>
  Project.create(
    `steps: { a: { use: command, with: { run: [echo, hi] }, ${settings} } }\noutputs: { a.txt: $a.stdout }`,
  );
const createEchoAxisProject = (count: number) =>
  Project.create(`
axes: { n: { count: ${count} } }
steps: { a: { use: command, with: { run: [echo, $n] } } }
outputs: { "{n}.txt": $a.stdout }`);
const repeatBehavior = (count: number, behavior: JobBehavior) => Array.from({ length: count }, () => behavior);

async function runOnSlurm(slurm: MockSlurmClient, project: Project, settings = {}, options = {}) {
  vi.mocked(createSlurmClient).mockReturnValue(slurm);
  project.write({ "site.yaml": JSON.stringify({ executor: { poll: "20ms", file_wait: "50ms", ...settings } }) });
  const result = await project.run({ config: ["slurm", "site.yaml"], ...options });
  expect(slurm.listLiveJobs()).toEqual([]);
  return result;
}

/** Renames files to simulate delayed visibility, and returns a function that restores them. */
function hideFiles(paths: string[]): () => void {
  for (const path of paths) renameSync(path, `${path}-hidden`);
  return () => paths.map((path) => renameSync(`${path}-hidden`, path));
}

describe("a job that ends while running a task", () => {
  test.each(["NODE_FAIL", "PREEMPTED", "BOOT_FAIL", "COMPLETED", "FAILED"])("as %s is replaced", async (state) => {
    const [slurm, project] = [new MockSlurmClient([createExitBehavior(state)]), createEchoProject()];
    expect((await runOnSlurm(slurm, project)).status).toBe("done");
    expect(project.read("results/a.txt")).toBe("hi\n");
    expect(slurm.getSubmittedValues("mem")).toEqual(["4096M", "4096M"]);
    expect(consoleError).toHaveBeenCalledWith(`Slurm job 1_0 ended as ${state}, so its task will be retried.`);
  });

  test("is replaced a limited number of times", async () => {
    const { failures } = await runOnSlurm(
      new MockSlurmClient(repeatBehavior(9, createExitBehavior("PREEMPTED"))),
      createEchoProject(),
    );
    expect(failures[0]).toContain(
      "attempted in 6 Slurm jobs, and none returned a result. The last, 6_0, ended as PREEMPTED.",
    );
  });

  test("as OUT_OF_MEMORY is retried with twice the memory, up to max_memory", async () => {
    const slurm = new MockSlurmClient(repeatBehavior(9, createExitBehavior("OUT_OF_MEMORY")));
    const { failures } = await runOnSlurm(slurm, createEchoProject("resources: { memory: 1 GB }"), {
      max_memory: "3 GB",
    });
    expect(slurm.getSubmittedValues("mem")).toEqual(["1024M", "2048M", "3072M"]);
    expect(failures[0]).toContain('ran out of memory with 3.0 GB, in Slurm job 3_0. Raise "memory"');
  });

  test("as OUT_OF_MEMORY is retried up to eight times the first request, or the cluster's limit", async () => {
    const [large, small] = [1, 2].map(
      () => new MockSlurmClient(repeatBehavior(9, createExitBehavior("OUT_OF_MEMORY"))),
    );
    await runOnSlurm(large, createEchoProject());
    expect(large.getSubmittedValues("mem")).toEqual(["4096M", "8192M", "16384M", "32768M"]);
    small.maxMegabytes = 5000;
    expect((await runOnSlurm(small, createEchoProject())).failures[0]).toMatch(
      /ran out of memory.*8192 MB. Slurm rejected the job/,
    );
  });

  test("as OUT_OF_MEMORY is retried with twice the memory per CPU, if memory_request is per-cpu", async () => {
    const slurm = new MockSlurmClient([createExitBehavior("OUT_OF_MEMORY")]);
    await runOnSlurm(slurm, createEchoProject("resources: { cpus: 3, memory: 1 GB }"), { memory_request: "per-cpu" });
    expect(["mem", "mem-per-cpu"].map((name) => slurm.getSubmittedValues(name).join())).toEqual([",", "342M,683M"]);
  });

  test.each([
    [
      "SLURM_MEM_PER_CPU",
      ["1", "2", "3"],
      'with 3.0 GB, in Slurm job 3_0. The cluster allocates memory per CPU, so raise "cpus"',
    ],
    ["SLURM_MEM_PER_NODE", ["1"], 'with 1.0 GB, in Slurm job 1_0. "memory_request" is none'],
  ])("as OUT_OF_MEMORY with no memory request is retried according to %s", async (variable, cpuCounts, message) => {
    const exceedMemory: JobBehavior = async (job) => {
      vi.stubEnv(variable, "1024").stubEnv("SLURM_CPUS_ON_NODE", String(job.config.resources.cpus));
      await runWorkerJob(job.config, job.id, AbortSignal.abort()).finally(vi.unstubAllEnvs);
      await createExitBehavior("OUT_OF_MEMORY")(job);
    };
    const slurm = new MockSlurmClient(repeatBehavior(9, exceedMemory));
    const settings = { memory_request: "none", max_memory: "3 GB", jobs: 1, poll: "1s" };
    expect((await runOnSlurm(slurm, createEchoProject(), settings)).failures[0]).toContain(message);
    expect(slurm.getSubmittedValues("cpus-per-task")).toEqual(cpuCounts);
    expect(slurm.submissions.flat().filter((option) => option.startsWith("--mem"))).toEqual([]);
  });

  test("at its time limit fails the task only if it was the job's first task", async () => {
    const slurm = new MockSlurmClient([createExitBehavior("TIMEOUT", 3), createExitBehavior("TIMEOUT")]);
    const { failures } = await runOnSlurm(slurm, createEchoProject(), { time: "10m" });
    expect(slurm.jobs.map(({ config }) => config.resources.isDedicated)).toEqual([false, true]);
    expect(failures[0]).toContain('exceeded the time limit of 10 minutes, in Slurm job 2_0. Raise "time"');
  });

  test.each([
    ["nothing", undefined, "", "UNKNOWN"],
    ["sacct", "OUT_OF_MEMORY", "", "OUT_OF_MEMORY"],
    ["its log", undefined, "error: Detected 1 oom-kill event(s) in StepId=1.batch.", "OUT_OF_MEMORY"],
    ["its log", undefined, "*** JOB 1 ON n CANCELLED AT 12:00 DUE TO PREEMPTION ***", "PREEMPTED"],
  ])("and disappears from squeue gets its exit state from %s", async (_, accountingState, logMessage, state) => {
    const slurm = new MockSlurmClient([
      async (job) => {
        await job.claimItem();
        job.appendLog(logMessage);
        job.isListed = false;
      },
    ]);
    if (accountingState) slurm.accountingStates.set("1_0", accountingState);
    expect((await runOnSlurm(slurm, createEchoProject())).status).toBe("done");
    expect(consoleError.mock.calls[0][0]).toContain(`ended as ${state}`);
  });

  test("because its command was killed gets more memory only if Slurm reports OUT_OF_MEMORY", async () => {
    const project = Project.create(
      "steps: { a: { use: command, with: { run: [sh, die.sh] } } }\noutputs: { a.txt: $a.stdout }",
      { "die.sh": "kill -9 $$" },
    );
    const slurm = new MockSlurmClient([
      (job) => job.runWorker().then(() => Object.assign(job, { state: "OUT_OF_MEMORY" })),
    ]);
    const [failure] = (await runOnSlurm(slurm, project)).failures;
    expect(slurm.getSubmittedValues("mem")).toEqual(["4096M", "8192M", "8192M"]);
    expect(project.read(/its log is (.*)/.exec(failure)[1])).toContain("The command was stopped by SIGKILL");
  });
});

describe("files with delayed visibility", () => {
  const longFileWait = { file_wait: "20s" };
  const createChainProject = () =>
    Project.create(
      `
steps:
  a: { use: command, with: { run: [echo, hi] } }
  b: { use: command, with: { run: [cat, x, in/word.txt], inputs: { x: $a.stdout } } }
outputs: { b.txt: $b.stdout }`,
      { "in/word.txt": "old" },
    );
  async function createPartlyCachedProject(): Promise<Project> {
    const project = createChainProject();
    await project.run();
    return project.write({ "in/word.txt": "new" });
  }

  test("a result file and an output, after their job has ended", async () => {
    const slurm = new MockSlurmClient([
      async (job) => {
        const claim = await job.claimItem();
        const batch = decryptBatch(job.fileQueue.readItem(claim).batch, job.config.encryptionKey);
        const outcome = await runBatch(batch, serial);
        const restoreFiles = hideFiles([new ContentStore(batch.cacheDirectory).getPath(outcome.outputs[0].stdout)]);
        job.state = "COMPLETED";
        await setTimeout(200);
        job.fileQueue.writeResult(claim, { keys: [batch.tasks[0].key], outcome });
        await setTimeout(200);
        restoreFiles();
      },
    ]);
    const project = createEchoProject();
    await runOnSlurm(slurm, project, longFileWait);
    expect(project.read("results/a.txt")).toBe("hi\n");
    expect(slurm.jobs).toHaveLength(1);
  });

  test.each([
    ["a stored input", (project: Project) => project.listStoredFiles()],
    ["a user's file", (project: Project) => [project.getPath("in")]],
  ])("%s, on the node", async (_, listPaths) => {
    const project = await createPartlyCachedProject();
    const runWithDelayedFiles: JobBehavior = (job) =>
      Promise.all([setTimeout(300).then(hideFiles(listPaths(project))), job.runWorker()]);
    const { steps } = await runOnSlurm(new MockSlurmClient([runWithDelayedFiles]), project, longFileWait);
    expect([steps.a.ran, steps.b.ran]).toEqual([0, 1]);
    expect(project.read("results/b.txt")).toBe("hi\nnew");
  });

  test("an input is recomputed if it is corrupt, but not if it was only invisible to a node", async () => {
    const project = await createPartlyCachedProject();
    const reportCorruptInput: JobBehavior = async (job) => {
      job.fileQueue.writeResult(await job.claimItem(), { keys: [], outcome: { kind: "corrupt-input" } });
      await job.runWorker();
    };
    expect((await runOnSlurm(new MockSlurmClient([reportCorruptInput]), project)).tasks.ran).toBe(1);
    for (const path of project.listStoredFiles()) modifyFile(path, () => Buffer.from("corrupt"));
    await runOnSlurm(new MockSlurmClient(), project.write({ "in/word.txt": "newer" }));
    expect(project.read("results/b.txt")).toBe("hi\nnewer");
  });
});

describe("job submission", () => {
  test.each([
    [2, ["0-1", "0-0"]],
    [0, Array(3).fill(undefined)],
  ])("respects `jobs` and a MaxArraySize of %d", async (maxArraySize, arrays) => {
    const slurm = Object.assign(new MockSlurmClient(), { maxArraySize });
    expect((await runOnSlurm(slurm, createEchoAxisProject(30), { jobs: 3, poll: "1h" })).tasks.ran).toBe(30);
    expect(slurm.getSubmittedValues("array")).toEqual(arrays);
    expect(slurm.listCallCount).toBe(0);
  });

  test("cancels an idle job to submit one with different resources", async () => {
    const project = Project.create(`
steps:
  a: { use: command, with: { run: [echo, hi] } }
  b: { use: command, with: { run: [cat, x], inputs: { x: $a.stdout } }, resources: { cpus: 4 } }
outputs: { b.txt: $b.stdout }`);
    const slurm = new MockSlurmClient();
    await runOnSlurm(slurm, project, { jobs: 1, idle: "1h", cpus: 2, qos: "low", sbatch: ["--gres=gpu:1"] });
    expect(["cpus-per-task", "qos", "gres"].map((name) => slurm.getSubmittedValues(name).join())).toEqual([
      "2,4",
      "low,low",
      "gpu:1,gpu:1",
    ]);
    expect(slurm.peakLiveJobCount).toBe(1);
  });

  test("requests GPUs only in the jobs of a step that needs them", async () => {
    const project = Project.create(`
steps:
  a: { use: command, with: { run: [echo, hi] } }
  b: { use: command, with: { run: [cat, x], inputs: { x: $a.stdout } }, resources: { gpus: 2 } }
outputs: { b.txt: $b.stdout }`);
    const slurm = new MockSlurmClient();
    await runOnSlurm(slurm, project, { jobs: 1, gpu_sbatch: ["--partition=cards"] });
    expect(["gres", "partition"].map((name) => slurm.getSubmittedValues(name).join())).toEqual([",gpu:2", ",cards"]);
  });

  test("retries after sbatch and squeue errors, and marks no job as lost meanwhile", async () => {
    const slurm = new MockSlurmClient([
      (job) => job.claimItem().then(() => setTimeout(600).then(() => job.runWorker())),
    ]);
    slurm.transientErrors.submitJob.push("Socket timed out", "Socket timed out");
    slurm.transientErrors.listJobs.push(...Array(5).fill("Unable to contact slurm controller"));
    expect((await runOnSlurm(slurm, createEchoProject())).status).toBe("done");
    expect(slurm.jobs).toHaveLength(1);
    expect(consoleError).toHaveBeenCalledTimes(2);
  });

  test("replaces a job that Slurm holds after a failed launch", async () => {
    const holdJob: JobBehavior = async (job) =>
      Object.assign(job, { state: "PENDING", reason: "launch failed requeued held" });
    expect((await runOnSlurm(new MockSlurmClient([holdJob]), createEchoProject())).status).toBe("done");
  });

  test("waits and logs the reason if another of a job's partitions may accept it", async () => {
    const runAfterPending: JobBehavior = async (job) => {
      Object.assign(job, { state: "PENDING", partition: "short,long", reason: "PartitionTimeLimit" });
      await vi.waitFor(() => expect(consoleError).toHaveBeenCalled(), 10_000);
      await Object.assign(job, { state: "RUNNING" }).runWorker();
    };
    expect((await runOnSlurm(new MockSlurmClient([runAfterPending]), createEchoProject())).status).toBe("done");
    expect(consoleError.mock.calls).toEqual([["Slurm job 1_0 is pending: PartitionTimeLimit."]]);
  });

  test("stops after a failure, without waiting for unclaimed work items", async () => {
    const failOneItem: JobBehavior = async (job) =>
      job.fileQueue.writeResult(await job.claimItem(), {
        keys: [],
        outcome: { kind: "failed", message: "Injected failure.", isBadInput: false },
      });
    const { tasks } = await runOnSlurm(new MockSlurmClient([failOneItem]), createEchoAxisProject(10), { jobs: 1 });
    expect(tasks).toMatchObject({ ran: 0, failed: 1 });
  });
});

test("a killed run's results are found by key, even if the tasks are batched differently", async () => {
  const project = Project.create(`
axes: { step: [2, 4] }
steps: { a: { use: ./batched.ts, with: { base: 10, step: $step, log: "@HERE/log" } } }
outputs: { a.txt: { gather: $a.text, over: all } }`);
  const shouldCopy = (path: string) => !/live|index/.test(relative(project.directory, path));
  const listener = ({ kind }) => {
    if (kind === "ended")
      cpSync(project.getPath(".segflow"), project.getPath("killed-cache"), { recursive: true, filter: shouldCopy });
  };
  await runOnSlurm(new MockSlurmClient(), project, {}, { listener });
  const { tasks } = await runOnSlurm(
    new MockSlurmClient(),
    project.edit("p.yaml", "[2, 4]", "[1, 4, 3, 2, 5]"),
    {},
    { cache: "killed-cache" },
  );
  expect(project.read("results/a.txt")).toBe("step=1:11 step=4:14 step=3:13 step=2:12 step=5:15");
  expect(project.read("log")).toBe("23");
  expect(tasks).toMatchObject({ ran: 5, cached: 0 });
});

test("a killed run's job receives new tasks, even if its own task finishes during a slow squeue call", async () => {
  const project = Project.create(`
steps:
  a: { use: command, with: { run: [echo, hi] } }
  b: { use: command, with: { run: [cat, in], inputs: { in: $a.stdout } } }
outputs: { b.txt: $b.stdout }`);
  const copyCacheWithClaim: JobBehavior = async (job) => {
    await job.claimItem();
    const filter = (path: string) => !/live|index/.test(relative(project.directory, path));
    cpSync(project.getPath(".segflow"), project.getPath("killed-cache"), { recursive: true, filter });
    await job.runWorker();
  };
  const [first, resumed] = [new MockSlurmClient([copyCacheWithClaim]), new MockSlurmClient()];
  await runOnSlurm(first, project);
  rmSync(project.getPath(".segflow"), { recursive: true });
  renameSync(project.getPath("killed-cache"), project.getPath(".segflow"));

  const [{ id, name, config }] = first.jobs;
  const adopted = new MockSlurmJob(id, name, config);
  resumed.jobs.push(adopted);
  vi.spyOn(resumed, "listJobs").mockImplementationOnce(async () => {
    // The job finishes step "a", and claims step "b" only after squeue has returned.
    const [claim] = adopted.fileQueue.listClaims("claimed");
    const batch = decryptBatch(adopted.fileQueue.readItem(claim).batch, config.encryptionKey);
    adopted.fileQueue.writeResult(claim, { keys: [batch.tasks[0].key], outcome: await runBatch(batch, serial) });
    await waitUntil(() => adopted.fileQueue.listPendingItems().length > 0, 10_000);
    void setTimeout(50).then(() => adopted.runWorker());
    return [adopted];
  });
  expect((await runOnSlurm(resumed, project)).tasks.ran).toBe(2);
  expect(resumed.submissions).toEqual([]);
});

test("a job runs nothing once segflow itself has been replaced", async () => {
  const project = createEchoProject().write({ "manifest.json": "new" });
  const manifest = { path: project.getPath("manifest.json"), digest: digestBytes("old") };
  const manifestSpy = vi.spyOn(catalog, "manifest", "get").mockReturnValue(manifest);
  const { failures } = await runOnSlurm(new MockSlurmClient(), project).finally(() => manifestSpy.mockRestore());
  expect(failures[0]).toMatch(/manifest.json on .* does not match its digest/);
});

describe("the session directory", () => {
  test("is removed, except for files that segflow did not write", async () => {
    const project = createEchoProject();
    const writeUnrelatedFile: JobBehavior = (job) => {
      writeFileSync(join(job.config.directory, "logs/notes.txt"), "mine");
      return job.runWorker();
    };
    await runOnSlurm(new MockSlurmClient([writeUnrelatedFile]), project);
    const [name] = readdirSync(project.getPath(".segflow/slurm"));
    expect(readdirSync(project.getPath(`.segflow/slurm/${name}`), { recursive: true })).toEqual([
      "logs",
      "logs/notes.txt",
    ]);
  });

  test("is private, and contains no environment value", async () => {
    const project = createEchoProject().edit("p.yaml", "[echo, hi]", "[printenv, A], env: { A: LEAK }");
    let [queuedFiles, mode] = [[], 0];
    const inspectQueue: JobBehavior = (job) => {
      queuedFiles = Object.values(readDirectoryContents(join(job.config.directory, "pending")));
      mode = statSync(join(job.config.directory, "pending")).mode;
      return job.runWorker();
    };
    await runOnSlurm(new MockSlurmClient([inspectQueue]), project);
    expect(queuedFiles).toEqual([expect.not.stringContaining("LEAK")]);
    expect([mode & 0o077, project.read("results/a.txt")]).toEqual([0, "LEAK\n"]);
  });

  test("fails the run if it is deleted", async () => {
    const project = createEchoProject();
    const removeSessionDirectory: JobBehavior = async (job) => rmSync(job.config.directory, { recursive: true });
    expect((await runOnSlurm(new MockSlurmClient([removeSessionDirectory]), project)).failures[0]).toContain(
      "can no longer monitor its Slurm jobs",
    );
    expect(existsSync(project.getPath("results/a.txt"))).toBe(false);
  });
});
