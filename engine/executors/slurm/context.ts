import type { Digest } from "../../../cache/digest.ts";
import type { SlurmClient } from "./client.ts";
import type { ExitStateResolver } from "./exit-state-resolver.ts";
import type { ExpectedInputIndex } from "./expected-inputs.ts";
import type { JobRegistry } from "./job-registry.ts";
import type { QueueRegistry } from "./queue-registry.ts";
import type { SlurmSession } from "./session.ts";
import type { SlurmSettings } from "./settings.ts";
import type { WorkItemTracker } from "./work-item-tracker.ts";

/** The dependencies that the components of one Slurm executor share. */
export interface SlurmContext {
  readonly slurm: SlurmClient;
  readonly settings: SlurmSettings;
  readonly session: SlurmSession;
  readonly expectedInputs: ExpectedInputIndex;
  readonly encryptionKey: Digest;
  readonly jobRegistry: JobRegistry;
  readonly queueRegistry: QueueRegistry;
  readonly tracker: WorkItemTracker;
  readonly exitStates: ExitStateResolver;
  readonly abortController: AbortController;
  /** Prints a message that explains a delay or a retry. */
  logNotice(message: string): void;
}
