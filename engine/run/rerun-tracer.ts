import type { ExecutionRow, SourceFingerprint } from "../../cache/cache-index.ts";
import type { Digest } from "../../cache/digest.ts";
import { formatCount, formatTruncatedList } from "../common/format.ts";
import { listBindingSources, type Task, type ValueSource } from "../plan/task.ts";
import type { RerunCause } from "../records/run-record.ts";
import {
  CODE_CHANGE,
  formatKeyChange,
  getOperationName,
  type KeyChange,
  type TaskHistory,
  type TaskState,
  type TaskStateGetter,
} from "./task-history.ts";
import type { OutputDigests } from "./task-key-builder.ts";

const MAX_CAUSES = 12;
const MAX_LISTED_DETAILS = 3;
const MAX_LISTED_LABELS = 2;
const FILE_CHANGE = "input file changed:";
const NONDETERMINISM = "it is not deterministic: the same inputs and parameters produced a different result";

/** A node of the graph that links a task to the root causes of its change. */
interface Explanation {
  readonly task: Task;
  /** The changes that originate in the task. */
  changes: KeyChange[];
  /** The explanations of the dependencies whose outputs changed. */
  upstream: Explanation[];
}

const createExplanation = (task: Task, summaries: readonly string[] = []): Explanation => ({
  task,
  changes: summaries.map((summary) => ({ summary })),
  upstream: [],
});

/**
 * Explains why tasks run. A changed input is traced by comparing the execution that produces it now with the execution
 * that produced it before, recursively, so the root cause is found even if the tasks in between are cache hits.
 */
export class RerunTracer {
  /** The explanations of the tasks that ran or would run, by step name. */
  private readonly explanationsByStep = new Map<string | undefined, Explanation[]>();
  /** The explanations of the tasks whose results may have changed, which excludes recomputed tasks. */
  private readonly explanationsByTask = new Map<Task, Explanation>();
  /** The memoized results of `traceDependency`. */
  private readonly comparisons = new Map<string, Explanation>();
  readonly history: TaskHistory;

  constructor(history: TaskHistory) {
    this.history = history;
  }

  /**
   * Traces why `task` has to run, relative to its last execution, and returns the reasons that concern its own key.
   * Call this method for a task's dependencies first.
   */
  explainRerun(task: Task, state: TaskState, getState: TaskStateGetter): readonly string[] {
    const previous = this.history.findLastExecution(task);
    const changes = previous ? this.history.listChanges(task, state.parts, previous) : [];
    let reasons = state.staleReasons;
    if (state.parts.inputs && changes.length === 0) reasons ??= [previous ? "its stored result is gone" : "new"];
    const explanation =
      reasons || !previous
        ? createExplanation(task, reasons ?? ["new"])
        : this.traceChanges(task, changes, previous, getState);
    this.explanationsByTask.set(task, explanation);
    this.addExplanation(explanation);
    return reasons ?? changes.map(formatKeyChange);
  }

  /** Records a completed execution of `task`, and returns the reasons why it ran. */
  recordExecution(task: Task, state: TaskState & { key: Digest }, getState: TaskStateGetter): readonly string[] {
    const reasons = task.step === undefined ? [] : this.explainRerun(task, state, getState);
    this.history.recordExecution(task, state, getState);
    return reasons;
  }

  /**
   * Records that `task` was a cache hit with the digests `expectedOutputs`, and was recomputed because a stored file
   * was missing. Returns the reasons why it ran.
   */
  recordRecomputation(task: Task, expectedOutputs: OutputDigests, outputs: OutputDigests): readonly string[] {
    const reasons = [
      task.policy.keep
        ? "its stored result was deleted or corrupt, and was needed again"
        : "its result was evicted from the cache (keep: false), and was needed again",
    ];
    if (Object.keys(outputs).some((port) => outputs[port] !== expectedOutputs[port])) reasons.push(NONDETERMINISM);
    this.addExplanation(createExplanation(task, reasons));
    return reasons;
  }

  /**
   * Returns the root causes of the explained tasks of `step`, nearest first. Equal changes to many tasks are merged.
   */
  listRootCauses(step: string): RerunCause[] {
    const groups = new Map<string, { summary: string; chain: string[]; details: Set<string>; tasks: Set<Task> }>();
    const reportedFiles = new Set<string | undefined>();
    // The iterator of a Map also visits the entries that the loop adds, so the search is breadth-first.
    const chains = new Map(this.explanationsByStep.get(step)?.map((explanation) => [explanation, [step]]));
    for (const [{ task, changes, upstream }, chain] of chains) {
      for (const { summary, detail } of changes) {
        if (summary === FILE_CHANGE && reportedFiles.has(detail)) continue;
        if (summary === FILE_CHANGE) reportedFiles.add(detail);
        const isCodeChange = summary === CODE_CHANGE;
        const group = groups.getOrInsertComputed(isCodeChange ? summary : `${chain[0]}\0${summary}`, () => ({
          summary: isCodeChange ? `${summary} in` : summary,
          chain,
          details: new Set(),
          tasks: new Set(),
        }));
        if (isCodeChange || detail) group.details.add(detail ?? getOperationName(task));
        if (!isCodeChange && summary !== FILE_CHANGE && task.step !== undefined) group.tasks.add(task);
      }
      for (const explanation of upstream) {
        const upstreamStep = explanation.task.step;
        if (!chains.has(explanation)) chains.set(explanation, upstreamStep ? [upstreamStep, ...chain] : chain);
      }
    }
    const causes = Array.from(groups.values(), ({ summary, chain, details, tasks }) => ({
      reason: formatKeyChange({ summary, detail: formatTruncatedList([...details].sort(), MAX_LISTED_DETAILS) }),
      chain,
      taskCount: tasks.size,
      labels: [...tasks]
        .sort((a, b) => a.index - b.index)
        .slice(0, MAX_LISTED_LABELS)
        .flatMap(({ label }) => label || []),
    }));
    if (causes.length <= MAX_CAUSES) return causes;
    const reason = `and ${formatCount(causes.length - MAX_CAUSES, "more cause")}`;
    return [...causes.slice(0, MAX_CAUSES), { reason, chain: [step], taskCount: 0, labels: [] }];
  }

  private addExplanation(explanation: Explanation): void {
    this.explanationsByStep.getOrInsertComputed(explanation.task.step, () => []).push(explanation);
  }

  /** Returns the explanation of `changes`, which are those of `task` since `previous`, with each input traced. */
  private traceChanges(
    task: Task,
    changes: readonly KeyChange[],
    previous: ExecutionRow,
    getState: TaskStateGetter,
  ): Explanation {
    const explanation: Explanation = { task, changes: changes.filter(({ port }) => port === undefined), upstream: [] };
    if (previous.module !== undefined && previous.module !== getOperationName(task)) return explanation;
    const inputChanges = new Map(
      changes.flatMap((change) => (change.port === undefined ? [] : [[change.port, change]])),
    );
    // While a dependency is pending, the key has no inputs to compare, so every port is traced.
    const hasPendingInput = task.dependencies.some((dependency) => !getState(dependency).outputs);
    for (const port of hasPendingInput ? Object.keys({ ...task.inputs, ...previous.sources }) : inputChanges.keys()) {
      const traced = this.traceInput(task, port, previous, getState);
      const untracedChange = traced.changes.length + traced.upstream.length === 0 && inputChanges.get(port);
      explanation.changes = explanation.changes.concat(untracedChange || traced.changes);
      explanation.upstream = explanation.upstream.concat(traced.upstream);
    }
    return explanation;
  }

  /** Compares the sources of one input port with its sources in `previous`. */
  private traceInput(task: Task, port: string, previous: ExecutionRow, getState: TaskStateGetter): Explanation {
    const { changes, upstream } = createExplanation(task);
    const wasBound = Object.hasOwn(previous.parts, `input "${port}"`);
    if (wasBound !== Object.hasOwn(task.inputs, port))
      return createExplanation(task, [`input "${port}" is ${wasBound ? "no longer" : "now"} set`]);
    const sources = listBindingSources(task.inputs[port]);
    const previousSources = previous.sources?.[port];
    if (!previousSources) {
      // The row is from an earlier release or the gather is too large, so only tasks that run now can be followed.
      for (const source of sources) {
        const explanation = source.kind === "taskOutput" && this.explanationsByTask.get(source.task);
        if (explanation) upstream.push(explanation);
      }
      return { task, changes, upstream };
    }

    const isSameLength = sources.length === previousSources.length;
    if (!isSameLength)
      changes.push({
        summary: `input "${port}" changed`,
        detail: `from ${previousSources.length} to ${formatCount(sources.length, "value")}`,
      });
    const previousDigests = new Set(previousSources.flatMap(([digest]) => digest || []));
    // In a gather whose length changed, sources are paired by their step and axis values, or by their path.
    const identifySource = ([, origin, , label = ""]: SourceFingerprint) => `${origin}\0${label}`;
    const previousByIdentity = new Map(
      isSameLength ? [] : previousSources.map((source) => [identifySource(source), source]),
    );
    for (const [index, source] of sources.entries()) {
      const fingerprint = this.history.fingerprintSource(source, getState);
      const [digest, origin] = fingerprint;
      if (source.kind === "literal" || previousDigests.has(digest)) continue;
      const previousSource = isSameLength
        ? previousSources[index]
        : previousByIdentity.get(identifySource(fingerprint));
      if (!previousSource) continue;
      const cause = this.traceSource(port, source, origin, previousSource, getState);
      if (cause && "task" in cause) upstream.push(cause);
      else if (cause) changes.push(cause);
    }
    return { task, changes, upstream };
  }

  /**
   * Returns why `source`, whose step or path is `origin`, has other content than `previousSource`, if that is known.
   */
  private traceSource(
    port: string,
    source: ValueSource,
    origin: string,
    [, previousOrigin, previousKey, previousLabel = ""]: SourceFingerprint,
    getState: TaskStateGetter,
  ): KeyChange | Explanation | undefined {
    if (source.kind === "file" && previousKey === undefined && previousOrigin)
      return {
        summary: FILE_CHANGE,
        detail: origin === previousOrigin ? origin : `${origin} replaces ${previousOrigin}`,
      };
    if (source.kind === "taskOutput" && previousKey !== undefined && origin === previousOrigin)
      return this.traceDependency(source.task, previousLabel, previousKey, getState);
    const describeOrigin = (name: string, isTask: boolean) =>
      isTask && name ? `step "${name}"` : "a file or a literal";
    const [before, after] = [
      describeOrigin(previousOrigin, previousKey !== undefined),
      describeOrigin(origin, source.kind === "taskOutput"),
    ];
    return { summary: `input "${port}" changed`, detail: before === after ? undefined : `from ${before} to ${after}` };
  }

  /** Explains why the outputs of `task` differ from those of its step's execution with that label and key prefix. */
  private traceDependency(
    task: Task,
    previousLabel: string,
    previousKey: string,
    getState: TaskStateGetter,
  ): Explanation | undefined {
    const state = getState(task);
    const previous = this.history.findExecution({ step: task.step, label: previousLabel }, previousKey);
    if (!previous) return this.explanationsByTask.get(task);
    return this.comparisons.getOrInsertComputed(`${task.index} ${state.key} ${previousKey} ${previousLabel}`, () => {
      if (!state.key?.startsWith(previousKey))
        return this.traceChanges(task, this.history.listChanges(task, state.parts, previous), previous, getState);
      const staleReasons = state.outputs
        ? this.history.findStaleReasons(state.key)
        : (state.staleReasons ?? ["its stored result is gone"]);
      return createExplanation(task, staleReasons ?? [NONDETERMINISM]);
    });
  }
}
