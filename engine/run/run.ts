import { availableParallelism } from "node:os";
import { type Cache, withCache } from "../../cache/cache.ts";
import type { Digest } from "../../cache/digest.ts";
import { LiveRun } from "../../cache/live-runs.ts";
import type { Catalog } from "../catalog/catalog.ts";
import { assertWritable, describeStorageFault, toStorageError } from "../common/storage-errors.ts";
import { createExecutor } from "../executors/create-executor.ts";
import { groupSkippedOutputs, isInputFileReadTask, type Task, type TaskOutputRef } from "../plan/task.ts";
import { buildRunGraph, type RunGraph } from "../records/run-graph.ts";
import type { InputNotes, RunResult } from "../records/run-record.ts";
import { CacheEvictor } from "./cache-evictor.ts";
import type { RunEvent, RunEventListener, TaskCompletion } from "./events.ts";
import { ExecutionPass, type ExecutionPassContext } from "./execution-pass.ts";
import { describeTaskFailure, describeValidationErrors } from "./failure-messages.ts";
import { collectInputNotes } from "./input-notes.ts";
import {
  assertPublishable,
  createEmptyPublication,
  OutputPublisher,
  type PublishedOutputs,
} from "./outputs/output-publisher.ts";
import { type FileReadState, runPreflightValidation, type ValidationErrors, validateConsumers } from "./preflight.ts";
import { type PlanOptions, type PreparedRun, prepareRun } from "./prepare.ts";
import { RerunTracer } from "./rerun-tracer.ts";
import { RunRecorder } from "./run-recorder.ts";
import { Scheduler } from "./scheduler.ts";
import { TaskCounter } from "./task-counter.ts";
import { TaskHistory } from "./task-history.ts";
import { TaskKeyBuilder } from "./task-key-builder.ts";

/** The entries of the cache directory that every run may write. */
const WRITTEN_CACHE_ENTRIES = ["index.sqlite", "objects", "tmp", "live", "runs"];

/** The options of `run`. */
export interface RunOptions extends PlanOptions {
  /** The maximum number of local worker threads. The default is `os.availableParallelism()`. */
  readonly workers?: number;
  /** Whether to run, after a failure, every task that does not depend on the failed one. The default is false. */
  readonly keepGoing?: boolean;
  /** A signal that stops the run, which then has the status `interrupted`. Completed results stay cached. */
  readonly signal?: AbortSignal;
  /** A callback that receives a `planned` event, and then a `started` or `ended` event when a task starts or ends. */
  readonly listener?: RunEventListener;
  /** A callback that receives the result's `inputNotes` once, after the input files are read and before any step runs. */
  readonly onInputNotes?: (inputNotes: readonly InputNotes[]) => void;
  /** A callback that receives a message when a Conda environment or an image is solved, installed or waited for. */
  readonly onSoftwareStatus?: (message: string) => void;
  /**
   * The digests of task outputs to recompute if the cache no longer stores them. By default, such an output is
   * recomputed only if another task or an output file needs it.
   */
  readonly restoredDigests?: readonly string[];
}

/**
 * Runs a pipeline. Throws an `InputError` if the pipeline cannot be planned, and a `StorageError` if the cache or the
 * output directory cannot be written. Task failures are reported in the result.
 */
export async function runPipeline(options: RunOptions, catalog: Catalog): Promise<RunResult> {
  const { signal, onSoftwareStatus } = options;
  const prepared = await prepareRun(options, catalog, { mode: "online", signal, onStatus: onSoftwareStatus });
  const { plan, cacheDirectory } = prepared;
  const cacheLocation = { directory: cacheDirectory, option: "--cache" } as const;
  assertWritable(cacheLocation, WRITTEN_CACHE_ENTRIES);
  assertPublishable(prepared);
  return withCache(cacheDirectory, "write", async (cache) => {
    const liveRun = new LiveRun(cacheDirectory);
    const evictor = new CacheEvictor(plan, cache, liveRun, prepared.maxCacheBytes);
    return new PipelineRun(prepared, cache, options, catalog).executePlan(evictor).finally(() => liveRun.end());
  }).catch((error) => {
    throw toStorageError(error, cacheLocation);
  });
}

class PipelineRun {
  private readonly counter: TaskCounter;
  private readonly failures = new Map<Task, Extract<TaskCompletion, { state: "failed" }>>();
  private preflightPromise?: Promise<void>;
  private inputNotes?: readonly InputNotes[];
  private readonly validationErrors = new Map<Task, readonly string[]>();
  private readonly recorder: RunRecorder;
  private readonly scheduler: Scheduler;
  private readonly prepared: PreparedRun;
  private readonly cache: Cache;
  private readonly options: RunOptions;
  private readonly catalog: Catalog;

  constructor(prepared: PreparedRun, cache: Cache, options: RunOptions, catalog: Catalog) {
    this.prepared = prepared;
    this.cache = cache;
    this.options = options;
    this.catalog = catalog;
    this.counter = new TaskCounter(prepared.plan);
    this.recorder = new RunRecorder(prepared, options, catalog.version);
    this.scheduler = new Scheduler(prepared.plan.tasks, cache.store, (task) =>
      this.emitEvent({ kind: "started", task }),
    );
  }

  async executePlan(evictor: CacheEvictor): Promise<RunResult> {
    const { prepared, cache, catalog, scheduler } = this;
    const { plan, notes, cacheDirectory } = prepared;
    const { signal, workers = availableParallelism() } = this.options;
    const keyBuilder = await TaskKeyBuilder.create(plan, cache, catalog.storageDigest);
    const executor = await createExecutor(prepared.executor, {
      catalog,
      plan,
      inputSnapshots: keyBuilder.inputSnapshots,
      cacheDirectory,
      outputDirectory: prepared.outputDirectory,
      workerCount: workers,
      onCapacityAvailable: () => scheduler.scheduleDispatch(),
    });
    scheduler.setExecutor(executor);
    const handleAbort = () => {
      scheduler.restrictTasks(() => false);
      void executor.close();
    };
    signal?.addEventListener("abort", handleAbort);
    const tracer = new RerunTracer(new TaskHistory(cache.index, plan.summary.name, keyBuilder));
    const publisher = new OutputPublisher(prepared, cache);
    let published = createEmptyPublication();
    let graph: RunGraph | undefined;
    try {
      this.emitEvent({ kind: "planned", plan, notes });
      for (let needsPass = true; needsPass && this.canPublish();) {
        const pass = this.createPass({ cache, keyBuilder, tracer, scheduler, evictor });
        await pass.resolveTasks(plan.tasks);
        // If every cache miss depended on an unreadable file, preflight validation has not run on the other inputs yet.
        if (this.failures.size > 0) await this.runPreflightOnce(pass);
        // A fully cached run skips preflight validation, which otherwise reports the notes.
        await this.reportInputNotes(pass);
        if (this.canPublish()) await this.restoreOutputs(pass);
        if (this.canPublish() && !pass.isOutdated) await publisher.stageOutputs(pass, signal);
        needsPass = pass.isOutdated;
        if (this.canPublish() && !needsPass) graph = this.buildGraph(pass);
      }
      if (this.canPublish()) published = await publisher.commitOutputs();
    } finally {
      signal?.removeEventListener("abort", handleAbort);
      publisher.close();
      await executor.close();
    }
    const result = this.buildResult(published);
    try {
      this.recorder.saveRecord(result, keyBuilder, tracer, published.written, this.canPublish() ? graph : undefined);
    } catch (error) {
      // The error is suppressed unless the status is `done`, because the task failure messages are more informative
      // when the disk is full.
      if (result.status === "done") throw error;
    }
    return result;
  }

  private async restoreOutputs(pass: ExecutionPass): Promise<void> {
    const digests = new Set(this.options.restoredDigests);
    if (digests.size === 0) return;
    const restoreTask = async (task: Task) => {
      for (const [port, digest] of Object.entries((await pass.waitForOutputs(task)) ?? {}))
        if (digests.has(digest)) await pass.materializeOutput({ kind: "taskOutput", task, port });
    };
    await Promise.all(this.prepared.plan.tasks.map(restoreTask));
  }

  private buildGraph(pass: ExecutionPass): RunGraph | undefined {
    return buildRunGraph(this.prepared.plan, {
      storageDigest: this.catalog.storageDigest,
      getOutputDigest: (output) => pass.getOutputDigest(output),
      redactLiteral: (literal) => this.prepared.redactor.maskData(literal),
    });
  }

  private createPass(context: Omit<ExecutionPassContext, "onTaskEnd" | "isTaskValid">): ExecutionPass {
    const pass: ExecutionPass = new ExecutionPass({
      ...context,
      onTaskEnd: (task, completion) => this.handleTaskEnd(task, completion),
      isTaskValid: (task) => this.isTaskValid(pass, task),
    });
    return pass;
  }

  /** Returns whether the software of `task` is installed. A failure is reported only for the first task that needs it. */
  private async installSoftware(task: Task): Promise<boolean> {
    try {
      // After a failure or an interruption, the scheduler starts no more tasks.
      if (this.canPublish()) await this.prepared.software.installForTask(task);
      return true;
    } catch (error) {
      const { message, name } = error as Error;
      if (!this.failures.values().some((failure) => failure.message === message))
        this.handleTaskEnd(task, { state: "failed", isBadInput: name === "InputError", message });
      return false;
    }
  }

  private async isTaskValid(pass: ExecutionPass, task: Task): Promise<boolean> {
    await this.runPreflightOnce(pass);
    if (this.validationErrors.has(task)) return false;
    const getDigest = (output: TaskOutputRef) => pass.getOutputDigest(output) as Digest;
    this.failInvalidTasks(await validateConsumers(this.prepared.plan, this.cache.store, task, getDigest));
    return !this.validationErrors.has(task) && this.installSoftware(task);
  }

  private failInvalidTasks(errors: ValidationErrors): void {
    for (const [task, messages] of errors) {
      if (this.validationErrors.has(task)) continue;
      this.validationErrors.set(task, messages);
      this.handleTaskEnd(task, { state: "failed", isBadInput: true, message: messages.join("\n") });
    }
  }

  private runPreflightOnce(pass: ExecutionPass): Promise<void> {
    this.preflightPromise ??= this.runPreflight(pass);
    return this.preflightPromise;
  }

  /** Waits for all input files to be read, and fails each task that preflight validation rejects. */
  private async runPreflight(pass: ExecutionPass): Promise<void> {
    const { plan } = this.prepared;
    const readStates = new Map<Task, FileReadState>();
    for (const readTask of plan.tasks.filter(isInputFileReadTask))
      readStates.set(readTask, (await pass.waitForOutputs(readTask)) ?? "failed");
    await this.reportInputNotes(pass);
    if (this.options.signal?.aborted) return;
    const errors = await runPreflightValidation(
      plan,
      this.cache.store,
      (readTask) => readStates.get(readTask) as FileReadState,
    );
    this.failInvalidTasks(errors);
  }

  private async reportInputNotes(pass: ExecutionPass): Promise<void> {
    if (this.inputNotes) return;
    this.inputNotes = await collectInputNotes(this.prepared.plan, pass, this.cache.store);
    this.options.onInputNotes?.(this.inputNotes);
  }

  private canPublish(): boolean {
    return !this.options.signal?.aborted && (this.options.keepGoing || this.failures.size === 0);
  }

  private emitEvent(event: RunEvent): void {
    this.recorder.handleEvent(event);
    this.options.listener?.(event);
  }

  private handleTaskEnd(task: Task, completion: TaskCompletion): void {
    if (completion.state === "failed") {
      if (this.options.signal?.aborted) return;
      this.failures.set(task, completion);
      // Read tasks continue, so that one run reports all invalid input files.
      if (!this.options.keepGoing) this.scheduler.restrictTasks(isInputFileReadTask);
    }
    // A task that failed in an earlier pass may succeed in a later one.
    if (completion.state === "ran") this.failures.delete(task);
    this.counter.add(task, completion);
    this.emitEvent({ kind: "ended", task, end: completion });
  }

  /** Returns a line with the remedy if a task's error `message` is from writing to the cache, or else "". */
  private describeCacheFault(message: string): string {
    const directory = this.prepared.cacheDirectory;
    // A task writes only in the cache, but its error may be from a path that it read. The first line of a command's
    // failure has no path, and its later lines may quote any argument.
    const hasOtherPath = (text: string) => /'[^']*[/\\][^']*'/.test(text) && !text.includes(directory);
    const description = [message.split("\n", 1)[0], message]
      .map((text) => !hasOtherPath(text) && describeStorageFault(text, { directory, option: "--cache" }))
      .find(Boolean);
    return description ? `\n  ${description}` : "";
  }

  private buildResult({ written, ...published }: PublishedOutputs): RunResult {
    const { counter, prepared } = this;
    const failed = [...this.failures].sort(([a], [b]) => a.index - b.index);
    const failedStatus = failed.every(([, { isBadInput }]) => isBadInput) ? "bad input" : "failed";
    return {
      id: this.recorder.id,
      status: this.options.signal?.aborted ? "interrupted" : failed.length > 0 ? failedStatus : "done",
      tasks: {
        total: counter.getTotal("total"),
        ran: counter.getTotal("ran"),
        cached: counter.getTotal("cached"),
        failed: counter.getTotal("failed"),
      },
      steps: Object.fromEntries(
        Array.from(counter.steps, ([name, { ran, cached, seconds }]) => [name, { ran, cached, seconds }]),
      ),
      failures: [
        ...failed.flatMap(([task, failure]) =>
          this.validationErrors.has(task)
            ? []
            : describeTaskFailure(task, failure) + this.describeCacheFault(failure.message),
        ),
        ...describeValidationErrors(this.validationErrors),
      ],
      inputNotes: this.inputNotes ?? [],
      outFolder: prepared.outputDirectory,
      outputs: { written: [...written.keys()], skipped: groupSkippedOutputs(prepared.plan), ...published },
    };
  }
}
