import type { Cache } from "../../cache/cache.ts";
import type { Digest } from "../../cache/digest.ts";
import { computeTaskKey, type KeyParts } from "../../cache/key.ts";
import { formatPath } from "../common/diagnostics.ts";
import type { BatchFailure, ResolvedSource, TaskArguments } from "../executors/executor.ts";
import {
  isInputFileReadTask,
  listTaskSources,
  mapBindingSources,
  type Task,
  type TaskOutputRef,
  type ValueSource,
} from "../plan/task.ts";
import { findBatchGroups } from "./batch-groups.ts";
import type { CacheEvictor } from "./cache-evictor.ts";
import type { TaskCompletion } from "./events.ts";
import type { RerunTracer } from "./rerun-tracer.ts";
import { ResultIndex } from "./result-index.ts";
import type { Scheduler, TaskOutcome } from "./scheduler.ts";
import type { OutputDigests, TaskKeyBuilder } from "./task-key-builder.ts";

/** Maximum number of times that a task's corrupt inputs are recomputed. Further corruption indicates a disk failure. */
const MAX_REPAIR_ATTEMPTS = 5;

export interface ExecutionPassContext {
  readonly cache: Cache;
  readonly keyBuilder: TaskKeyBuilder;
  readonly tracer: RerunTracer;
  readonly scheduler: Scheduler;
  readonly evictor: CacheEvictor;
  onTaskEnd(task: Task, completion: TaskCompletion): void;
  /**
   * Returns whether `task` passes preflight validation. This method is called only on a cache miss, so a fully cached
   * run skips validation.
   */
  isTaskValid(task: Task): Promise<boolean>;
}

interface ResolvedTask {
  readonly parts: KeyParts;
  readonly key: Digest;
  readonly outputs: OutputDigests;
}

/**
 * One traversal of a plan. A task is resolved when its output digests are known, either from the cache index or from
 * executing the task. An output's stored file is required only when another task or the publisher reads the file, and
 * is recomputed if missing.
 */
export class ExecutionPass {
  /**
   * Whether a recomputed task produced different digests, which invalidates downstream keys and requires another pass.
   */
  isOutdated = false;
  private readonly resolutionPromises: Promise<ResolvedTask | undefined>[] = [];
  private readonly resolvedTasks: (ResolvedTask | undefined)[] = [];
  /** The computations in progress by cache key, so that tasks with equal keys run only once. */
  private readonly activeComputations = new Map<Digest, Promise<OutputDigests | BatchFailure | undefined>>();
  private batchGroups: ReadonlyMap<Task, readonly Task[]> = new Map();
  private readonly groupPromises = new Map<readonly Task[], Promise<unknown>>();
  private readonly results: ResultIndex;
  private readonly context: ExecutionPassContext;

  constructor(context: ExecutionPassContext) {
    this.context = context;
    this.results = new ResultIndex(context.cache.index);
  }

  /** Resolves all `tasks`, which must be in topological order. */
  async resolveTasks(tasks: readonly Task[]): Promise<void> {
    this.context.evictor.startPass();
    this.batchGroups = findBatchGroups(tasks);
    for (const task of tasks) this.resolutionPromises[task.index] = this.resolveTask(task);
    await Promise.all(this.resolutionPromises);
    this.context.tracer.history.recordCacheHits(tasks, (task) => this.resolvedTasks[task.index]);
  }

  /**
   * Waits for `task` to be resolved, and returns its output digests, or undefined if the task failed or did not run.
   */
  async waitForOutputs(task: Task): Promise<OutputDigests | undefined> {
    return (await this.resolutionPromises[task.index])?.outputs;
  }

  getOutputDigest({ task, port }: TaskOutputRef): Digest | undefined {
    return this.resolvedTasks[task.index]?.outputs[port];
  }

  /**
   * Ensures that the output `port` of the resolved `task` is in the store, recomputing the task if necessary. Returns
   * whether the output is available with its resolved digest.
   */
  async materializeOutput({ task, port }: TaskOutputRef): Promise<boolean> {
    const resolved = this.resolvedTasks[task.index];
    if (!resolved || this.isOutdated) return false;
    if (this.context.cache.store.has(resolved.outputs[port])) return true;
    const outputs = await this.computeOnce(task, resolved.parts, resolved.key);
    const isDifferent = outputs && Object.keys(outputs).some((name) => outputs[name] !== resolved.outputs[name]);
    if (isDifferent) this.isOutdated = true;
    return outputs !== undefined && !isDifferent;
  }

  private waitForDependencies({ dependencies }: Task): Promise<(ResolvedTask | undefined)[]> {
    return Promise.all(dependencies.map(({ index }) => this.resolutionPromises[index]));
  }

  private waitForGroupDependencies(group: readonly Task[]): Promise<unknown> {
    return this.groupPromises.getOrInsertComputed(group, () =>
      Promise.all(group.map((task) => this.waitForDependencies(task))),
    );
  }

  private async resolveTask(task: Task): Promise<ResolvedTask | undefined> {
    const dependencies = await this.waitForDependencies(task);
    if (dependencies.includes(undefined)) return undefined;
    const parts = this.context.keyBuilder.getKeyParts(
      task,
      (dependency) => (this.resolvedTasks[dependency.index] as ResolvedTask).outputs,
    );
    const key = computeTaskKey(parts);
    const group = this.batchGroups.get(task);
    // The wait precedes `computeOnce`, because a task upstream of the group could otherwise wait for this task's key.
    if (group && !this.results.findOutputs(task, key)) await this.waitForGroupDependencies(group);
    const cachedOutputs = this.results.findOutputs(task, key);
    if (cachedOutputs) this.context.onTaskEnd(task, { state: "cached" });
    const outputs = cachedOutputs ?? (await this.computeOnce(task, parts, key));
    this.resolvedTasks[task.index] = outputs && { parts, key, outputs };
    if (outputs) this.context.evictor.onTaskResolved(task, outputs);
    return this.resolvedTasks[task.index];
  }

  private async computeOnce(task: Task, parts: KeyParts, key: Digest): Promise<OutputDigests | undefined> {
    const duplicate = this.activeComputations.get(key);
    const computation =
      duplicate ?? this.context.evictor.withInputsRetained(task, () => this.executeWithRetries(task, parts, key));
    this.activeComputations.set(key, computation);
    const result = await computation;
    if (result && isFailure(result)) {
      this.context.onTaskEnd(task, { ...result, state: "failed" });
      return undefined;
    }
    if (duplicate && result && this.results.isFromOtherLocation(task, key)) return this.computeOnce(task, parts, key);
    if (duplicate && result) this.context.onTaskEnd(task, { state: "cached" });
    if (!duplicate && result) this.activeComputations.delete(key);
    return result;
  }

  private async executeWithRetries(
    task: Task,
    parts: KeyParts,
    key: Digest,
  ): Promise<OutputDigests | BatchFailure | undefined> {
    const { cache, tracer, evictor } = this.context;
    if (!isInputFileReadTask(task) && !(await this.context.isTaskValid(task))) return undefined;
    let outcome = await this.attemptTask(task, key);
    for (let retry = 0; retry < task.policy.retries && outcome.kind === "failed" && !outcome.isBadInput; retry++) {
      const retryOutcome = await this.attemptTask(task, key);
      if (retryOutcome.kind === "stopped") break;
      outcome = retryOutcome;
    }
    if (outcome.kind === "stopped") return undefined;
    for (const path of task.files) {
      if (!(await cache.inputs.isUnchanged(path))) {
        return {
          kind: "failed",
          isBadInput: true,
          message: `${formatPath(path)} changed during the run. Run again to use its current contents.`,
        };
      }
    }
    if (outcome.kind === "failed") return outcome;
    const staleReasons = this.results.explainStaleResult(task, key);
    const { implicitInputs, ...success } = outcome;
    this.results.recordResult(task, key, outcome.outputs, implicitInputs);
    evictor.onOutputsStored(outcome.outputs);
    const getState = ({ index }: Task) => this.resolvedTasks[index] as ResolvedTask;
    const reasons = this.resolvedTasks[task.index]
      ? tracer.recordRecomputation(task, getState(task).outputs, outcome.outputs)
      : tracer.recordExecution(task, { parts, key, staleReasons }, getState);
    this.context.onTaskEnd(task, { ...success, state: "ran", key, reasons });
    return outcome.outputs;
  }

  private async attemptTask(task: Task, key: Digest): Promise<Exclude<TaskOutcome, { kind: "corrupt-input" }>> {
    const { cache, scheduler } = this.context;
    const outputRefs = listTaskSources(task).filter((source) => source.kind === "taskOutput");
    for (let repairCount = 0; repairCount <= MAX_REPAIR_ATTEMPTS; repairCount++) {
      const arePresent = await Promise.all(outputRefs.map((outputRef) => this.materializeOutput(outputRef)));
      if (arePresent.includes(false) || this.isOutdated) return { kind: "stopped" };
      const outcome = await scheduler.scheduleTask(task, this.buildArguments(task, key));
      if (outcome.kind !== "corrupt-input") return outcome;
      // All stored inputs are verified, because a worker stops at the first corrupt input and a task that gathers many
      // inputs may have several corrupt ones.
      for (const digest of new Set(outputRefs.map((outputRef) => this.getOutputDigest(outputRef) as Digest))) {
        await cache.store.removeIfCorrupt(digest);
      }
    }
    return {
      kind: "failed",
      isBadInput: false,
      message: `Files in the cache at ${cache.store.directory} are repeatedly missing or corrupt.`,
    };
  }

  private buildArguments({ params, inputs }: Task, key: Digest): TaskArguments {
    const resolveSource = (source: ValueSource): ResolvedSource =>
      source.kind === "taskOutput" ? { kind: "stored", digest: this.getOutputDigest(source) as Digest } : source;
    return {
      key,
      params,
      inputs: Object.fromEntries(
        Object.entries(inputs).map(([port, binding]) => [port, mapBindingSources(binding, resolveSource)]),
      ),
    };
  }
}

/** Returns whether `result` is a failure. An output port named `kind` cannot match, since no digest equals "failed". */
function isFailure(result: OutputDigests | BatchFailure): result is BatchFailure {
  return result.kind === "failed";
}
