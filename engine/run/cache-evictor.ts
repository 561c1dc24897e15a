import type { Cache } from "../../cache/cache.ts";
import type { Digest } from "../../cache/digest.ts";
import { listStoredObjects } from "../../cache/entries.ts";
import { type LiveRun, touchFile } from "../../cache/live-runs.ts";
import { removeEntryIfUnused } from "../../cache/maintenance.ts";
import type { Plan, Task } from "../plan/task.ts";
import type { OutputDigests } from "./task-key-builder.ts";

export const DEFAULT_MAX_CACHE_BYTES = 16 * 2 ** 30;

/** Evicts `keep: false` results while the cache exceeds `maxBytes`, except for those that a live run still needs. */
export class CacheEvictor {
  /** For each task index, the number of consumers of its outputs that have not finished. */
  private pendingConsumerCounts: number[] = [];
  private outputs: (OutputDigests | undefined)[] = [];
  /**
   * The number of this run's tasks that reference each digest. The count of a `keep: true` or published output never
   * drops to 0.
   */
  private readonly referenceCounts = new Map<Digest, number>();
  private readonly pinnedDigests = new Set<Digest>();
  /**
   * The size in bytes of each stored file, by digest. Sizes are read when the first task stores its outputs, because a
   * fully cached run cannot grow the cache.
   */
  private sizes?: Map<Digest, number>;
  private totalBytes = 0;
  /** The digests that may be evicted, least recently used first. */
  private evictionCandidates = new Set<Digest>();
  private hasLoadedOldCandidates = false;
  private readonly plan: Plan;
  private readonly cache: Cache;
  private readonly liveRun: LiveRun;
  private readonly maxBytes: number;

  constructor(plan: Plan, cache: Cache, liveRun: LiveRun, maxBytes: number) {
    this.plan = plan;
    this.cache = cache;
    this.liveRun = liveRun;
    this.maxBytes = maxBytes;
  }

  startPass(): void {
    this.pendingConsumerCounts = this.plan.tasks.map(() => 0);
    this.outputs = [];
    this.referenceCounts.clear();
    const publishedTasks = this.plan.outputs.flatMap(({ outputRef }) => outputRef?.task ?? []);
    for (const dependency of [...this.plan.tasks.flatMap((task) => task.dependencies), ...publishedTasks])
      this.pendingConsumerCounts[dependency.index]++;
  }

  /**
   * Retains the `outputs` of the resolved `task`, releases the inputs that have no other pending consumer, and evicts
   * files if the cache exceeds `maxBytes`.
   */
  onTaskResolved(task: Task, outputs: OutputDigests): void {
    const { store, index } = this.cache;
    this.outputs[task.index] = outputs;
    for (const digest of Object.values(outputs)) {
      if (!this.referenceCounts.has(digest)) touchFile(store.getPath(digest));
      this.referenceCounts.set(digest, (this.referenceCounts.get(digest) ?? 0) + 1);
      if (task.policy.keep) this.pinnedDigests.add(digest);
      const isEvictable = !this.pinnedDigests.has(digest);
      if ((index.get("droppable", digest) ?? false) !== isEvictable) index.set("droppable", digest, isEvictable);
    }
    for (const dependency of task.dependencies)
      if (--this.pendingConsumerCounts[dependency.index] === 0) this.releaseOutputs(dependency);
    this.evictToLimit();
  }

  /**
   * Retains the inputs of `task` while `callback` runs. A task that is being recomputed needs this, because its inputs
   * were released when the task was first resolved.
   */
  async withInputsRetained<Result>(task: Task, callback: () => Promise<Result>): Promise<Result> {
    const evictableDependencies = task.dependencies.filter((dependency) => !dependency.policy.keep);
    for (const dependency of evictableDependencies) {
      for (const digest of Object.values(this.outputs[dependency.index] ?? {}))
        this.referenceCounts.set(digest, (this.referenceCounts.get(digest) ?? 0) + 1);
    }
    const result = await callback();
    for (const dependency of evictableDependencies) this.releaseOutputs(dependency);
    return result;
  }

  onOutputsStored(outputs: OutputDigests): void {
    const { store } = this.cache;
    if (!this.sizes) {
      const objects = listStoredObjects(store.directory).sort((a, b) => a.lastUsedMs - b.lastUsedMs);
      this.sizes = new Map(objects.map(({ digest, bytes }) => [digest, bytes]));
      this.totalBytes = objects.reduce((sum, { bytes }) => sum + bytes, 0);
    }
    for (const digest of Object.values(outputs)) {
      if (this.sizes.has(digest)) continue;
      const bytes = store.getSize(digest);
      this.sizes.set(digest, bytes);
      this.totalBytes += bytes;
    }
  }

  private releaseOutputs(task: Task): void {
    if (task.policy.keep) return;
    for (const digest of Object.values(this.outputs[task.index] ?? {})) {
      this.referenceCounts.set(digest, (this.referenceCounts.get(digest) ?? 1) - 1);
      this.evictionCandidates.add(digest);
    }
  }

  private evictToLimit(): void {
    const { store, index } = this.cache;
    if (!this.sizes || this.totalBytes <= this.maxBytes) return;
    if (!this.hasLoadedOldCandidates) {
      const oldCandidates = [...this.sizes.keys()].filter((digest) => index.get("droppable", digest));
      this.evictionCandidates = new Set([...oldCandidates, ...this.evictionCandidates]);
      this.hasLoadedOldCandidates = true;
    }
    const inUseSinceMs = this.evictionCandidates.size > 0 ? this.liveRun.getEarliestOtherStartMs() : 0;
    for (const digest of this.evictionCandidates) {
      if (this.totalBytes <= this.maxBytes) return;
      // A referenced digest becomes a candidate again when it is released. A digest that another run may need is not
      // reconsidered until a later run, because rechecking it after each task would take quadratic time.
      this.evictionCandidates.delete(digest);
      const isReferenced = this.pinnedDigests.has(digest) || (this.referenceCounts.get(digest) ?? 0) > 0;
      if (isReferenced || !removeEntryIfUnused({ path: store.getPath(digest) }, inUseSinceMs)) continue;
      this.totalBytes -= this.sizes.get(digest) ?? 0;
      this.sizes.delete(digest);
    }
  }
}
