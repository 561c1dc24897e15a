import type { TaskResources } from "../pipeline/model.ts";
import { getOperationCode, type Task } from "../plan/task.ts";

/** The number of a step's tasks that must finish before their duration predicts that of the others. */
const MIN_OBSERVED_TASK_COUNT = 32;
/** The expected duration of a batch, which is short enough that no other worker idles for long. */
const BATCH_SECONDS = 0.02;
const MAX_BATCH_TASK_COUNT = 40;
/** The memory estimate above which a task may take much longer than the finished tasks of its step. */
const MAX_ESTIMATED_MEMORY_BYTES = 1 << 20;

/**
 * Returns whether `task` may share a batch with unrelated tasks of its step: it runs built-in code that has no batches
 * of its own, and its inputs are known to be small.
 */
export function isShortTaskCandidate(
  { operation, inputs }: Task,
  { estimatedMemoryBytes = 0 }: TaskResources,
): boolean {
  if (operation.kind !== "module" || getOperationCode(operation).userCode) return false;
  const { isCommand, varying, inputs: ports } = operation.module;
  if (isCommand || varying.length > 0 || estimatedMemoryBytes > MAX_ESTIMATED_MEMORY_BYTES) return false;
  return Object.entries(inputs).every(
    ([port, binding]) =>
      binding.kind === "one" && binding.source.kind !== "file" && ports[port].type.files !== "in place",
  );
}

/** Sizes the batches of short tasks, for which a round trip to a worker takes as long as the task. */
export class ShortTaskTimer {
  private readonly totalsByStep = new Map<string | undefined, { taskCount: number; seconds: number }>();

  recordBatch(step: string | undefined, taskCount: number, seconds: number): void {
    const totals = this.totalsByStep.getOrInsert(step, { taskCount: 0, seconds: 0 });
    totals.taskCount += taskCount;
    totals.seconds += seconds;
  }

  /** Returns the maximum number of tasks in the next batch of `step`, which is at least 1. */
  getBatchSize(step: string | undefined): number {
    const totals = this.totalsByStep.get(step);
    if (!totals || totals.taskCount < MIN_OBSERVED_TASK_COUNT) return 1;
    const taskCount = Math.floor((BATCH_SECONDS * totals.taskCount) / totals.seconds);
    return Math.min(Math.max(taskCount, 1), MAX_BATCH_TASK_COUNT);
  }
}
