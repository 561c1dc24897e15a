import { chmodSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { build } from "esbuild";
import { afterEach, expect, test, vi } from "vitest";
import { createSlurmClient } from "../../../../engine/executors/slurm/client.ts";
import { isTransientMessage } from "../../../../engine/executors/slurm/transient-errors.ts";
import { createTempDirectory, REPOSITORY_ROOT } from "../../../support/directories.ts";
import { catalog, Project } from "../../../support/project.ts";

afterEach(() => void vi.unstubAllEnvs());

/** Returns a real Slurm client whose PATH contains only `program`, as a shell script with `body`. */
function createStubbedClient(program: string, body: string) {
  const directory = createTempDirectory({ [program]: `#!/bin/sh\n${body}\n` });
  chmodSync(join(directory, program), 0o755);
  vi.stubEnv("PATH", directory);
  return createSlurmClient(new AbortController().signal);
}

test("without sbatch, a run is rejected with one InputError", async () => {
  createStubbedClient("other", "");
  const project = Project.create("steps: { a: { use: ./say.ts, with: { word: hi } } }\noutputs: { a.txt: $a.text }");
  await expect(project.run({ config: ["slurm"] })).rejects.toMatchObject({
    name: "InputError",
    message: expect.stringContaining('There is no "sbatch" on the PATH.'),
  });
});

test("the job ID is parsed from sbatch output that includes a site's notices", async () => {
  expect(await createStubbedClient("sbatch", "echo '3 days to downtime'; echo '42;east'").submitJob([], "")).toBe("42");
  expect(await createStubbedClient("sbatch", "echo 'Submitted batch job 43'").submitJob([], "")).toBe("43");
  await expect(createStubbedClient("sbatch", "echo OK").submitJob([], "")).rejects.toMatchObject({ isTransient: true });
});

test.each([
  ["Socket timed out on send/recv operation", true],
  ["QOSMaxSubmitJobPerUserLimit", true],
  ["Invalid account or account/partition combination specified", false],
])("the sbatch error %s is transient: %s", async (message, isTransient) => {
  const slurm = createStubbedClient("sbatch", `echo '${message}' >&2; exit 1`);
  await expect(slurm.submitJob([], "")).rejects.toMatchObject({ message, isTransient });
});

test("Slurm's messages are classified as transient or permanent", () => {
  const transientMessages = [
    "Required partition not available (inactive or drain)",
    "System submissions disabled",
    "Rate limit exceeded, please retry later",
    "Message receive failure",
    "Message send failure",
    "Unexpected message received",
    "Communication connection failure",
    "Unable to contact slurm controller (connect failure)",
    "Zero Bytes were transmitted or received",
    "Header lengths are longer than data received",
    "Slurm backup controller in standby mode",
    "Protocol authentication error",
    "Resource temporarily unavailable",
    "MaxJobCount limit reached",
    "Required node not available (down, drained or reserved)",
    "Requested reservation not usable now",
    "AssocGrpSubmitJobsLimit\nJob violates accounting/QOS policy (job submit limit, user's size and/or time limits)",
  ];
  const permanentMessages = [
    "QOSMaxWallDurationPerJobLimit\nJob violates accounting/QOS policy (job submit limit, user's size and/or time limits)",
    "Invalid partition name specified",
    "Requested node configuration is not available",
    "Requested time limit is invalid (missing or exceeds some limit)",
    "Memory required by task is not available",
    "Access/permission denied",
    "Incompatible versions of client and server code",
    "This site does not allow --mem. Please try again without it.\nUnspecified error",
  ];
  expect([...transientMessages, ...permanentMessages].filter(isTransientMessage)).toEqual(transientMessages);
});

test("a job inherits neither the memory size of the coordinator's job nor SBATCH_WAIT", async () => {
  vi.stubEnv("SLURM_MEM_PER_NODE", "1").stubEnv("SBATCH_WAIT", "2").stubEnv("SBATCH_ACCOUNT", "3");
  const slurm = createStubbedClient("sbatch", 'echo "$SLURM_MEM_PER_NODE$SBATCH_WAIT$SBATCH_ACCOUNT"');
  expect(await slurm.submitJob([], "")).toBe("3");
});

test("the maximum array size is the lower of Slurm's two limits", async () => {
  const config = "echo 'MaxArraySize      = 5000'; echo 'SchedulerParameters = defer,max_array_tasks=300'";
  expect(await createStubbedClient("scontrol", config).getMaxArraySize()).toBe(300);
});

test("SQUEUE_ environment variables do not filter the job list", async () => {
  vi.stubEnv("SQUEUE_PARTITION", "other");
  const slurm = createStubbedClient(
    "squeue",
    `[ -n "$SQUEUE_PARTITION" ] || echo '7_1|PENDING|x|a,b|ReqNodeNotAvail, Reserved'`,
  );
  expect(await slurm.listJobs()).toEqual([
    { id: "7_1", state: "PENDING", name: "x", partition: "a,b", reason: "ReqNodeNotAvail, Reserved" },
  ]);
});

test("getAccountingState returns the state without its suffix, or undefined if accounting is disabled", async () => {
  expect(await createStubbedClient("sacct", "echo 'CANCELLED by 1000'").getAccountingState("7_1")).toBe("CANCELLED");
  expect(await createStubbedClient("sacct", "echo disabled >&2; exit 1").getAccountingState("7_1")).toBeUndefined();
});

test("nothing that a node runs imports SQLite", async () => {
  const importsSqlite = async (entryPoints: string[]) => {
    const options = { bundle: true, write: false, packages: "external", platform: "node", format: "esm" } as const;
    const { outputFiles } = await build({
      ...options,
      entryPoints,
      splitting: true,
      outdir: "unused",
      logLevel: "error",
    });
    return outputFiles.some(({ text }) => text.includes("better-sqlite3"));
  };
  const urls = [catalog.workerUrl, ...Array.from(catalog.modules.values(), ({ code }) => code.url)];
  expect(await importsSqlite([catalog.slurmJobPath, ...urls.map((url) => fileURLToPath(url))])).toBe(false);
  expect(await importsSqlite([join(REPOSITORY_ROOT, "dist/cli.js")])).toBe(true);
});
