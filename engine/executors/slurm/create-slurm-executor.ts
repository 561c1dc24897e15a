import { setMaxListeners } from "node:events";
import { collectSecrets, listTaskVariables } from "../../command/secrets.ts";
import { InputError } from "../../common/errors.ts";
import type { Executor, ExecutorContext } from "../executor.ts";
import { createSlurmClient } from "./client.ts";
import { ExitStateResolver } from "./exit-state-resolver.ts";
import { indexExpectedInputs } from "./expected-inputs.ts";
import { deriveEncryptionKey } from "./item-encryption.ts";
import { JobRegistry } from "./job-registry.ts";
import { QueueRegistry } from "./queue-registry.ts";
import { SlurmSession } from "./session.ts";
import { parseSlurmSettings, type SlurmConfig } from "./settings.ts";
import { SlurmExecutor } from "./slurm-executor.ts";
import { validateJobRequests } from "./validate-requests.ts";
import { WorkItemTracker } from "./work-item-tracker.ts";

/** Opens a session and starts its executor. Throws an `InputError` if Slurm rejects a resource request of the plan. */
export async function createSlurmExecutor(config: SlurmConfig, context: ExecutorContext): Promise<Executor> {
  const { catalog, plan, cacheDirectory, outputDirectory } = context;
  if (cacheDirectory.includes("\\"))
    throw new InputError(
      `Slurm can't write logs under ${cacheDirectory}, since it has a backslash. Choose another --cache.`,
    );
  const settings = parseSlurmSettings(config);
  const abortController = new AbortController();
  // The listener limit is disabled, because every batch that waits for its output files adds a listener to this signal.
  setMaxListeners(0, abortController.signal);
  const slurm = createSlurmClient(abortController.signal);
  const expectedInputs = await indexExpectedInputs(context);
  await validateJobRequests(slurm, settings, plan);

  const session = SlurmSession.open(cacheDirectory, [process.getuid?.(), plan.summary.name, outputDirectory]);
  const jobRegistry = new JobRegistry(slurm, session.jobPrefix, settings, session.isResumed);
  // Notices are suppressed after an abort, because aborted Slurm commands are expected to fail.
  const logNotice = (message: string) => abortController.signal.aborted || console.error(message);
  if (session.isResumed) logNotice("Adopting the Slurm jobs of a run that was killed.");
  const encryptionKey = deriveEncryptionKey(plan);
  const secrets = collectSecrets(plan.tasks.flatMap(listTaskVariables));
  return new SlurmExecutor({
    slurm,
    settings,
    session,
    jobRegistry,
    expectedInputs,
    encryptionKey,
    abortController,
    logNotice,
    queueRegistry: new QueueRegistry(settings, session, catalog, expectedInputs.digest, encryptionKey),
    tracker: new WorkItemTracker(session.fileQueue, settings.fileTimeoutMs),
    exitStates: new ExitStateResolver(slurm, jobRegistry, session.fileQueue, cacheDirectory, secrets),
  });
}
