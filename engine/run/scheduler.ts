import TinyQueue from "tinyqueue";
import type { ContentStore } from "../../cache/content-store.ts";
import { type Digest, digestValue } from "../../cache/digest.ts";
import type { Batch, BatchOutcome, BatchSuccess, Executor, TaskArguments } from "../executors/executor.ts";
import type { TaskResources } from "../pipeline/model.ts";
import { getOperationCode, listBindingSources, listTaskSources, type Task } from "../plan/task.ts";
import { estimateTaskMemory } from "./memory-estimate.ts";
import { isShortTaskCandidate, ShortTaskTimer } from "./short-tasks.ts";

/**
 * The limits on one batch's task count and input bytes. A larger batch would be only slightly faster, would use more
 * memory, and would lose more work if interrupted.
 */
export const BATCH_LIMITS = { tasks: 100, inputBytes: 384 << 20 };

export type TaskOutcome =
  | (Omit<BatchSuccess, "outputs"> & { readonly outputs: Record<string, Digest> })
  | Exclude<BatchOutcome, BatchSuccess>
  | { readonly kind: "stopped" };

interface QueuedTask {
  readonly task: Task;
  readonly args: TaskArguments;
  readonly resources: TaskResources;
  /** Whether the task's batch is sized by `ShortTaskTimer`. */
  readonly isShort: boolean;
  /**
   * The queued tasks that can share a batch with this task, including this task. A task is removed from the set when it
   * starts.
   */
  peers: Set<QueuedTask>;
  readonly resolve: (outcome: TaskOutcome) => void;
}

/**
 * Returns the priority of each task. Tasks deeper in the graph run first, so that large intermediate results are
 * consumed soon after they are produced. Read tasks have the highest priority, so that an invalid file fails early.
 */
function computePriorities(tasks: readonly Task[]): Float64Array {
  const depths = new Float64Array(tasks.length);
  for (const task of tasks)
    depths[task.index] = task.dependencies.reduce(
      (maxDepth, dependency) => Math.max(maxDepth, depths[dependency.index] + 1),
      0,
    );
  return depths.map((depth, index) => {
    const { operation, inputs } = tasks[index];
    if (operation.kind !== "module") return operation.kind === "read" ? Number.MAX_VALUE : depth;
    // A task that is batched over an input has a lower priority than that input's producers and their dependencies, so
    // that the other tasks of the batch become ready before the batch starts.
    const batchedSources = operation.module.varying.flatMap((key) =>
      inputs[key] ? listBindingSources(inputs[key]) : [],
    );
    return batchedSources.reduce(
      (minPriority, source) =>
        source.kind === "taskOutput" ? Math.min(minPriority, depths[source.task.index] - 1.5) : minPriority,
      depth,
    );
  });
}

/** Returns a key that is equal for tasks that can share a batch, or undefined if the task cannot be batched. */
function computeBatchKey({ operation, step }: Task, { params, inputs }: TaskArguments): string | undefined {
  if (operation.kind !== "module" || operation.module.varying.length === 0) return undefined;
  const fixedArguments = Object.entries({ ...params, ...inputs }).filter(
    ([key]) => !operation.module.varying.includes(key),
  );
  return digestValue("batch", [step, fixedArguments]);
}

/** Groups ready tasks into batches, and starts the batches in priority order whenever the executor has capacity. */
export class Scheduler {
  private executor!: Executor;
  private readonly queue: TinyQueue<QueuedTask>;
  private readonly peersByBatchKey = new Map<string, Set<QueuedTask>>();
  private readonly shortTaskTimer = new ShortTaskTimer();
  private isDispatchScheduled = false;
  private readonly startFilters = new Set<(task: Task) => boolean>();
  private readonly store: ContentStore;
  private readonly onStart: (task: Task) => void;

  constructor(tasks: readonly Task[], store: ContentStore, onStart: (task: Task) => void) {
    this.store = store;
    this.onStart = onStart;
    const priorities = computePriorities(tasks);
    this.queue = new TinyQueue<QueuedTask>(
      [],
      (a, b) => priorities[b.task.index] - priorities[a.task.index] || a.task.index - b.task.index,
    );
  }

  /** Sets the executor. This method must be called before the first `scheduleTask` call. */
  setExecutor(executor: Executor): void {
    this.executor = executor;
  }

  scheduleTask(task: Task, args: TaskArguments): Promise<TaskOutcome> {
    const resources = { ...task.policy.resources, estimatedMemoryBytes: estimateTaskMemory(task, args, this.store) };
    const isShort = isShortTaskCandidate(task, resources);
    const batchKey = isShort ? `step ${task.step}` : computeBatchKey(task, args);
    // A task with a time limit is never batched, because the limit applies to a single task.
    const key = resources.seconds === undefined ? batchKey : undefined;
    const peers = (key && this.peersByBatchKey.get(key)) || new Set<QueuedTask>();
    if (key) this.peersByBatchKey.set(key, peers);
    return new Promise((resolve) => this.enqueueTask({ task, args, resources, isShort, peers, resolve }));
  }

  /** Prevents tasks for which `canStart` returns false from starting. Running tasks are not affected. */
  restrictTasks(canStart: (task: Task) => boolean): void {
    if (!this.startFilters.has(canStart)) this.executor.recallQueuedBatches?.();
    this.startFilters.add(canStart);
    this.scheduleDispatch();
  }

  private enqueueTask(queuedTask: QueuedTask): void {
    queuedTask.peers.add(queuedTask);
    this.queue.push(queuedTask);
    this.scheduleDispatch();
  }

  /**
   * Defers dispatching with `setImmediate`, so that all tasks that become ready after one result are queued before any
   * of them starts.
   */
  scheduleDispatch(): void {
    if (this.isDispatchScheduled) return;
    this.isDispatchScheduled = true;
    setImmediate(() => {
      this.isDispatchScheduled = false;
      this.dispatchTasks();
    });
  }

  private dispatchTasks(): void {
    for (let next = this.queue.peek(); next; next = this.queue.peek()) {
      const isQueued = next.peers.has(next);
      const { task } = next;
      const canStart = isQueued && [...this.startFilters].every((filter) => filter(task));
      if (canStart && !this.executor.canAccept(next.resources)) break;
      this.queue.pop();
      const maxTaskCount = next.isShort ? this.shortTaskTimer.getBatchSize(task.step) : BATCH_LIMITS.tasks;
      if (canStart) void this.startBatch(dequeueBatch(next, maxTaskCount, this.store));
      else if (next.peers.delete(next)) next.resolve({ kind: "stopped" });
    }
    this.executor.setBacklog(this.queue.length > 0);
  }

  private async startBatch({ members, isLarge }: DequeuedBatch): Promise<void> {
    const { operation, step } = members[0].task;
    const { url, userCode } = getOperationCode(operation);
    const address = { url, path: operation.kind === "module" ? ["default"] : operation.type.path };
    const batch: Batch = {
      cacheDirectory: this.store.directory,
      action: operation.kind === "module" && operation.module.isCommand ? "command" : operation.kind,
      address,
      tasks: members.map(({ args }) => args),
      step,
      isLarge,
      userCode,
    };
    for (const { task } of members) this.onStart(task);
    const outcome = await this.executor.execute(batch, members[0].resources);
    if (outcome.kind === "done" && members[0].isShort)
      this.shortTaskTimer.recordBatch(step, members.length, outcome.seconds);
    for (const [index, member] of members.entries()) {
      if (outcome.kind === "done")
        member.resolve({ ...outcome, outputs: outcome.outputs[index], seconds: outcome.seconds / members.length });
      else if (outcome.kind === "recalled") this.enqueueTask({ ...member, peers: new Set() });
      // The members of a failed batch are retried individually, so that one failing task does not fail the others.
      else if (outcome.kind === "failed" && members.length > 1) this.enqueueTask({ ...member, peers: new Set() });
      else member.resolve(outcome);
    }
    this.scheduleDispatch();
  }
}

interface DequeuedBatch {
  readonly members: readonly QueuedTask[];
  readonly isLarge: boolean;
}

function dequeueBatch(first: QueuedTask, maxTaskCount: number, store: ContentStore): DequeuedBatch {
  const members = new Set<QueuedTask>();
  const countedDigests = new Set<Digest>();
  let inputBytes = 0;
  const addMember = (member: QueuedTask) => {
    members.add(member);
    first.peers.delete(member);
    if (member.isShort) return;
    for (const source of listTaskSources(member.args)) {
      if (source.kind !== "stored" || countedDigests.has(source.digest) || first.peers.size === 0) continue;
      // The first member's inputs are not counted, because inputs that all members share are loaded only once.
      if (member !== first) inputBytes += store.getSize(source.digest);
      countedDigests.add(source.digest);
    }
  };
  addMember(first);
  for (const peer of first.peers) {
    if (members.size === maxTaskCount || inputBytes > BATCH_LIMITS.inputBytes) break;
    addMember(peer);
  }
  return { members: [...members], isLarge: inputBytes > BATCH_LIMITS.inputBytes / 2 };
}
