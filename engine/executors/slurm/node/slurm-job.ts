/**
 * Entry point of a Slurm job. Its imports must not include the cache index, because SQLite is unsafe across machines.
 */

import { restartIfAddressSpaceLimited } from "../../../common/address-space.ts";
import { runWorkerJob, type WorkerJobConfig } from "./worker-job.ts";

restartIfAddressSpaceLimited();
const { SEGFLOW_JOB_ID = "", SEGFLOW_JOB_CONFIG = "" } = process.env;
const abortController = new AbortController();
process.on("SIGTERM", () => abortController.abort());

try {
  await runWorkerJob(JSON.parse(SEGFLOW_JOB_CONFIG) as WorkerJobConfig, SEGFLOW_JOB_ID, abortController.signal);
} catch (error) {
  console.error((error as Error).message);
  process.exitCode = 1;
}
