// Runs error-study on a three-node Slurm cluster with accounting and the default polling settings, kills one node while
// it runs a task, and checks that every output has the same bytes as in a local run. It takes about five minutes.
// Usage, as root and after a build: node test/bench/slurm-node-failure.ts

import assert from "node:assert/strict";
import { existsSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { FileQueue } from "../../engine/executors/slurm/file-queue.ts";
import { waitUntil } from "../../engine/executors/slurm/polling.ts";
import { runPipelineCli } from "../support/cli.ts";
import { createTempDirectory, setup } from "../support/directories.ts";
import { readOutputFiles } from "../support/project.ts";
import { findMissingPrerequisite, SlurmTestCluster } from "../support/slurm-cluster.ts";

/** Each node has room for one job, so the study's first jobs use all three. */
const CLUSTER_OPTIONS = { nodeCount: 3, cpusPerNode: 1, hasAccounting: true };
const STUDY_CONFIG = `
params:
  { f1: [80], replicates: 2, seeds: 2, doublet_seeds: 1, kmeans_k: [3], doublet_k: [3], leiden_k: [10],
    neighborhood_k: [10], transforms: [log1p] }
steps: { simulate: { with: { cells: 300 } }, two_sample: { with: { rounds: 10 } } }`;
/** The number of work items that a job finishes before its node is killed. */
const MIN_FINISHED_ITEMS = 15;

/** Returns the ID of a job that is running a work item, and has finished `MIN_FINISHED_ITEMS` before it. */
function findBusyJob(directory: string): string | undefined {
  const parent = join(directory, ".segflow/slurm");
  const [session] = existsSync(parent) ? readdirSync(parent) : [];
  if (!session || !existsSync(join(parent, session, "claimed"))) return undefined;
  const claims = new FileQueue(join(parent, session)).listClaims("claimed");
  return claims.find(({ sequenceNumber }) => sequenceNumber >= MIN_FINISHED_ITEMS)?.jobId;
}

/** Kills the node of a busy job, and returns both. Slurm is not told, so it still reports the job as running. */
async function killBusyNode(cluster: SlurmTestCluster, directory: string) {
  assert(await waitUntil(() => findBusyJob(directory), 300_000), "No job became busy.");
  const lines = await cluster.runCommand("squeue", "--noheader", "--array", "--states=RUNNING", "--format=%i %N");
  const nodesByJobId = new Map(lines.split("\n").map((line) => line.split(" ") as [string, string]));
  const jobId = await waitUntil(() => findBusyJob(directory), 60_000);
  const node = nodesByJobId.get(jobId ?? "");
  assert(node, `Job ${jobId} is not running.`);
  cluster.killNode(node);
  return { jobId, node };
}

const missingPrerequisite = await findMissingPrerequisite(CLUSTER_OPTIONS);
assert(!missingPrerequisite, missingPrerequisite);
const removeTempDirectories = setup();
const directory = createTempDirectory({ "study.yaml": STUDY_CONFIG });
const studyArgs = ["error-study", "--config", "study.yaml"];
const cluster = new SlurmTestCluster(CLUSTER_OPTIONS);
try {
  await cluster.start();
  const [slurmRun, { jobId, node }] = await Promise.all([
    runPipelineCli(directory, ...studyArgs, "--config", "slurm"),
    killBusyNode(cluster, directory),
  ]);
  const accounting = await cluster.runCommand("sacct", "--allocations", "--parsable2", "--format=JobID,NodeList,State");
  const calls = (await cluster.runCommand("sdiag")).match(
    /REQUEST_(JOB_(USER_)?INFO|SUBMIT_BATCH_JOB|KILL_JOB) .*?count:\d+/g,
  );
  console.log(`Killed ${node}, which ran job ${jobId}.\n${slurmRun.stderr.match(/^(Slurm|Done) .*/gm)?.join("\n")}`);
  console.log(`${accounting}\n${calls?.join("\n")}`);
  assert.match(slurmRun.stderr, new RegExp(`Slurm job ${jobId} ended as \\w+, so its task will be retried`));
  assert.equal(new Set(accounting.match(/node\d/g)).size, CLUSTER_OPTIONS.nodeCount);

  const localRun = await runPipelineCli(directory, ...studyArgs, "--cache", "local-cache", "--out", "local");
  const [actual, expected] = ["results", "local"].map((name) => readOutputFiles(join(directory, name)));
  assert.deepEqual(slurmRun.tasks, localRun.tasks);
  assert.deepEqual(Object.keys(actual), Object.keys(expected));
  assert.deepEqual(
    Object.keys(expected).filter((path) => actual[path] !== expected[path]),
    [],
  );
  console.log(`All ${Object.keys(expected).length} outputs of ${localRun.tasks.total} tasks equal a local run's.`);
} finally {
  await cluster.stop();
  removeTempDirectories();
}
