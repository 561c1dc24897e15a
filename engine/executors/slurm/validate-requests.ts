import { randomBytes } from "node:crypto";
import { InputError } from "../../common/errors.ts";
import { DEFAULT_EXECUTION_POLICY } from "../../pipeline/model.ts";
import type { Plan } from "../../plan/task.ts";
import type { SlurmClient, SlurmError } from "./client.ts";
import { buildResourceOptions } from "./queue-registry.ts";
import { type SlurmSettings, toJobResources } from "./settings.ts";

const EMPTY_SCRIPT = "#!/bin/bash\n";
const MEMORY_HINT = 'If the cluster restricts how memory is requested, set "memory_request" to per-cpu or none.';

/**
 * Throws a `SlurmError` unless Slurm accepts a job with `options`. `sbatch --test-only` also fails if it cannot predict
 * a start time, as when the nodes are drained, with the same message as for a request that no node can satisfy. Its
 * rejection is therefore confirmed with a real job, whose start is deferred and which is canceled at once.
 */
async function checkRequest(slurm: SlurmClient, options: readonly string[]): Promise<void> {
  try {
    return await slurm.testJob(options, EMPTY_SCRIPT);
  } catch (error) {
    if ((error as SlurmError).isTransient) throw error;
  }
  const name = `segflow-check-${randomBytes(4).toString("hex")}`;
  const probeOptions = ["--begin=now+1hour", `--job-name=${name}`, "--output=/dev/null", "--error=/dev/null"];
  const cancelProbe = () => slurm.cancelJobs([`--name=${name}`]).catch(() => undefined);
  await slurm.submitJob([...options, ...probeOptions], EMPTY_SCRIPT).then(cancelProbe, async (error: SlurmError) => {
    // Slurm may have accepted the job although its reply was lost.
    if (error.isTransient) await cancelProbe();
    throw error;
  });
}

/** Checks each distinct resource request, so that a rejected one is reported once, before any task runs. */
export async function validateJobRequests(slurm: SlurmClient, settings: SlurmSettings, { tasks }: Plan): Promise<void> {
  const policies = new Map([
    [undefined, DEFAULT_EXECUTION_POLICY],
    ...tasks.map(({ step, policy }) => [step, policy] as const),
  ]);
  const checkedRequests = new Set<string>();
  for (const [step, { resources }] of policies) {
    const options = buildResourceOptions(toJobResources(resources, settings), settings);
    if (checkedRequests.has(options.join(" "))) continue;
    checkedRequests.add(options.join(" "));
    try {
      await checkRequest(slurm, options);
    } catch (error) {
      const { message, isTransient } = error as SlurmError;
      if (isTransient) return;
      const subject = step === undefined ? "Jobs" : `Jobs for step "${step}"`;
      const hint = /\bmem(ory)?\b/i.test(message) && settings.memoryRequest !== "none" ? `\n${MEMORY_HINT}` : "";
      throw new InputError(`${subject} can't be submitted to Slurm (${options.join(" ")}).\n${message}${hint}`);
    }
  }
}
