import type { Digest } from "../../../cache/digest.ts";
import type { BatchFailure, BatchOutcome, BatchRecalled, BatchSuccess } from "../executor.ts";
import { type FileQueue, getQueueName, type WorkClaim, type WorkItem } from "./file-queue.ts";
import { DemandEstimator, type WorkLoad } from "./job-demand.ts";
import type { JobRegistry } from "./job-registry.ts";

/**
 * Time in milliseconds for which a result file is retained after it is read, in case the coordinator is killed before
 * it records the result in the cache index.
 */
const RESULT_RETENTION_MS = 5000;

/**
 * The outcome of a work item. An item is `lost` if its job ended without writing a result, or if the item's file is
 * missing.
 */
export type WorkItemOutcome =
  | { readonly kind: "reported"; readonly keys: readonly Digest[]; readonly outcome: BatchOutcome }
  | { readonly kind: "lost"; readonly claim?: WorkClaim }
  | BatchFailure
  | BatchRecalled;

interface TrackedItem {
  /** The batch's step and size, or undefined for a recovered item. */
  readonly work?: Pick<WorkLoad, "step" | "taskCount">;
  readonly enqueuedMs: number;
  readonly resolve: (outcome: WorkItemOutcome) => void;
  claim?: WorkClaim;
  claimedMs?: number;
  /** The time at which the job reported that it will not finish the item. */
  abandonedMs?: number;
  /** The `performance.now()` time since which the item has been neither pending nor claimed by a running job. */
  missingSinceMs?: number;
}

/** Tracks the dispatched work items of a `FileQueue` on the coordinator, and resolves each one with its outcome. */
export class WorkItemTracker {
  /** The number of work items that jobs have claimed, by queue name. */
  readonly claimCounts = new Map<string, number>();
  readonly demand = new DemandEstimator();
  private readonly activeItems = new Map<string, TrackedItem>();
  private readonly resultReadTimes = new Map<string, number>();
  private readonly fileQueue: FileQueue;
  private readonly fileTimeoutMs: number;

  constructor(fileQueue: FileQueue, fileTimeoutMs: number) {
    this.fileQueue = fileQueue;
    this.fileTimeoutMs = fileTimeoutMs;
  }

  dispatchItem(queue: string, item: WorkItem): Promise<WorkItemOutcome> {
    const { step, action, address, tasks } = item.batch;
    // Tasks that read or write a file belong to no step.
    const work = { step: step ?? `${action} ${address.url}`, taskCount: tasks.length };
    return this.trackItem(this.fileQueue.enqueueItem(queue, item), work);
  }

  /**
   * Tracks the claimed and completed work items of a killed coordinator. Pending work items are removed, because they
   * may be stale.
   */
  recoverItems(): { keys: readonly Digest[]; itemId: string; outcome: Promise<WorkItemOutcome> }[] {
    const { fileQueue } = this;
    for (const itemId of fileQueue.listPendingItems()) fileQueue.withdrawItem(itemId);
    const keysByItem = new Map<string, readonly Digest[]>();
    for (const claim of fileQueue.listClaims("claimed"))
      keysByItem.set(claim.itemId, fileQueue.readItem(claim)?.batch.tasks.map(({ key }) => key) ?? []);
    for (const claim of fileQueue.listClaims("results"))
      keysByItem.set(claim.itemId, fileQueue.readResult(claim)?.keys ?? []);
    return Array.from(keysByItem, ([itemId, keys]) => ({ keys, itemId, outcome: this.trackItem(itemId) }));
  }

  /**
   * Lists `pending`, `claimed` and `results` in the order in which an item moves through these directories, so that no
   * item is missed. Returns whether any item was resolved.
   */
  pollQueue(jobRegistry: JobRegistry): boolean {
    const initialCount = this.activeItems.size;
    const pendingIds = new Set(this.fileQueue.listPendingItems());
    for (const claim of this.fileQueue.listClaims("claimed")) this.recordClaim(claim);
    for (const claim of this.fileQueue.listClaims("results")) this.collectResult(claim);
    for (const [itemId, tracked] of this.activeItems) {
      if (!this.isItemLost(tracked, pendingIds.has(itemId), jobRegistry)) continue;
      if (tracked.claim) this.fileQueue.removeFile("claimed", tracked.claim);
      this.resolveItem(itemId, { kind: "lost", claim: tracked.claim });
    }
    return this.activeItems.size < initialCount;
  }

  listClaims(): WorkClaim[] {
    return [...this.activeItems.values()].flatMap(({ claim }) => claim ?? []);
  }

  /** Returns the waiting and running items by queue name. */
  listWorkLoads(): Map<string, WorkLoad[]> {
    const loadsByQueue = new Map<string, WorkLoad[]>();
    for (const [itemId, { work, enqueuedMs, claim, claimedMs }] of this.activeItems) {
      if (!work && !claim) continue;
      const elapsedSeconds = (performance.now() - (claimedMs ?? enqueuedMs)) / 1000;
      loadsByQueue
        .getOrInsert(getQueueName(itemId), [])
        .push({ taskCount: 1, ...work, jobId: claim?.jobId, elapsedSeconds });
    }
    return loadsByQueue;
  }

  /**
   * Withdraws the unclaimed items of `queue`, and resolves them with `outcome`. If `queue` is undefined, all queues are
   * affected.
   */
  withdrawPendingItems(outcome: BatchFailure | BatchRecalled, queue?: string): void {
    for (const [itemId, { claim }] of this.activeItems) {
      if (!claim && (queue ?? getQueueName(itemId)) === getQueueName(itemId) && this.fileQueue.withdrawItem(itemId))
        this.resolveItem(itemId, outcome);
    }
  }

  failAllItems(failure: BatchFailure): void {
    for (const itemId of this.activeItems.keys()) this.resolveItem(itemId, failure);
  }

  private trackItem(itemId: string, work?: TrackedItem["work"]): Promise<WorkItemOutcome> {
    return new Promise((resolve) => this.activeItems.set(itemId, { work, enqueuedMs: performance.now(), resolve }));
  }

  private isItemLost(tracked: TrackedItem, isPending: boolean, jobRegistry: JobRegistry): boolean {
    const { claim, claimedMs = 0, abandonedMs } = tracked;
    if (claim && abandonedMs !== undefined) return jobRegistry.hasExitStateSince(claim.jobId, abandonedMs);
    const missingMs = claim ? jobRegistry.getStoppedDurationMs(claim.jobId, claimedMs) : isPending ? undefined : 0;
    const now = performance.now();
    tracked.missingSinceMs = missingMs === undefined ? undefined : (tracked.missingSinceMs ?? now - missingMs);
    return now - (tracked.missingSinceMs ?? now) > this.fileTimeoutMs;
  }

  private recordClaim(claim: WorkClaim): void {
    const tracked = this.activeItems.get(claim.itemId);
    if (!tracked || tracked.claim) return;
    Object.assign(tracked, { claim, claimedMs: performance.now() });
    this.claimCounts.set(getQueueName(claim.itemId), (this.claimCounts.get(getQueueName(claim.itemId)) ?? 0) + 1);
  }

  private collectResult(claim: WorkClaim): void {
    const tracked = this.activeItems.get(claim.itemId);
    if (!tracked) {
      if (performance.now() - (this.resultReadTimes.get(claim.itemId) ?? 0) < RESULT_RETENTION_MS) return;
      this.fileQueue.removeFile("results", claim);
      this.resultReadTimes.delete(claim.itemId);
      return;
    }
    this.recordClaim(claim);
    const result = tracked.abandonedMs === undefined && this.fileQueue.readResult(claim);
    if (!result) return;
    const { keys, outcome } = result;
    if (!outcome) {
      tracked.abandonedMs = performance.now();
      return;
    }
    if (outcome.kind === "done" && tracked.work)
      this.demand.recordDuration(tracked.work.step, outcome.seconds / tracked.work.taskCount);
    this.resultReadTimes.set(claim.itemId, performance.now());
    this.resolveItem(claim.itemId, { kind: "reported", keys, outcome });
  }

  private resolveItem(itemId: string, outcome: WorkItemOutcome): void {
    this.activeItems.get(itemId)?.resolve(outcome);
    this.activeItems.delete(itemId);
  }
}

/** The work that a killed coordinator's jobs have completed or are still running, indexed by cache key. */
export class RecoveredWork {
  /** The IDs of the recovered work items from which this run has not requested any task. */
  readonly unrequestedItemIds = new Set<string>();
  private readonly tasks = new Map<Digest, { itemId: string; outcome: Promise<WorkItemOutcome> }>();

  constructor(tracker: WorkItemTracker) {
    for (const { keys, itemId, outcome } of tracker.recoverItems()) {
      this.unrequestedItemIds.add(itemId);
      for (const key of keys) this.tasks.set(key, { itemId, outcome });
    }
  }

  /**
   * Removes and returns the recovered result for `key`. A recovered failure is ignored, since it may not recur, and so
   * is a result with implicit inputs, since they may have changed.
   */
  async takeResult(key: Digest): Promise<BatchSuccess | undefined> {
    const task = this.tasks.get(key);
    if (!task) return undefined;
    this.tasks.delete(key);
    this.unrequestedItemIds.delete(task.itemId);
    const itemOutcome = await task.outcome;
    if (itemOutcome.kind !== "reported" || itemOutcome.outcome.kind !== "done") return undefined;
    const { outcome, keys } = itemOutcome;
    if (Object.keys(outcome.implicitInputs ?? {}).length > 0) return undefined;
    return { ...outcome, outputs: [outcome.outputs[keys.indexOf(key)]], seconds: outcome.seconds / keys.length };
  }
}
