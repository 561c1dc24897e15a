import { Workspace } from "../command/workspace.ts";
import { explainAllocationFailure, partitionAddressSpace } from "../common/address-space.ts";
import type { TaskResources } from "../pipeline/model.ts";
import type { Batch, BatchOutcome } from "./executor.ts";
import { LocalExecutor } from "./local/local-executor.ts";

/**
 * The local executor of a run or a Slurm job. It stays within the process's address space limit, and removes the
 * commands' workspace when it closes.
 */
export class StandaloneExecutor extends LocalExecutor {
  constructor(workerUrl: string, workerCount: number, onCapacityAvailable: () => void) {
    super(workerUrl, partitionAddressSpace(workerCount), onCapacityAvailable);
  }

  override async execute(batch: Batch, resources: TaskResources): Promise<BatchOutcome> {
    const outcome = await super.execute(batch, resources);
    return outcome.kind === "failed" ? { ...outcome, message: explainAllocationFailure(outcome.message) } : outcome;
  }

  override async close(): Promise<void> {
    await super.close();
    await Workspace.closeIdle();
  }
}
