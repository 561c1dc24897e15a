import { withCache } from "../../cache/cache.ts";
import { computeTaskKey } from "../../cache/key.ts";
import type { Catalog } from "../catalog/catalog.ts";
import { InputError } from "../common/errors.ts";
import { groupTasksByStep } from "../plan/summary.ts";
import { listUpstreamSteps, type Plan, type Task } from "../plan/task.ts";
import type { RerunCause } from "../records/run-record.ts";
import { describeValidationErrors } from "./failure-messages.ts";
import { runPreflightValidation } from "./preflight.ts";
import { type PlanOptions, prepareRun } from "./prepare.ts";
import { RerunTracer } from "./rerun-tracer.ts";
import { ResultIndex } from "./result-index.ts";
import { TaskHistory, type TaskState } from "./task-history.ts";
import { type OutputDigests, TaskKeyBuilder } from "./task-key-builder.ts";

/** The result of `plan` for one step: the number of cached tasks, and the reasons why the uncached tasks would run. */
export interface StepForecast {
  /** The number of tasks in the step. */
  readonly total: number;
  /** The number of tasks whose results are known to be cached. */
  readonly cached: number;
  /** The maximum number of tasks that would run. Fewer run if an upstream task reproduces its previous output. */
  readonly toRun: number;
  /** The distinct reasons why tasks would run, such as `new`, `input "mask" changed` or `follows knn`. */
  readonly reasons: readonly string[];
}

export interface DryRunResult {
  readonly plan: Plan;
  readonly notes: readonly string[];
  readonly steps: ReadonlyMap<string, StepForecast>;
  /** The messages of the preflight validation errors that would cause a run to fail. */
  readonly problems: readonly string[];
  /** Returns the root causes of the tasks of `step` that would run. */
  listRootCauses(step: string): RerunCause[];
  /** Returns the number of cached tasks of `step` that lack a stored file. */
  countEvictedTasks(step: string): number;
}

function describePendingDependency(pendingDependency: Task): string {
  const [step] = pendingDependency.step === undefined ? listUpstreamSteps(pendingDependency) : [pendingDependency.step];
  return step === undefined ? `${pendingDependency.label} is new or changed` : `follows ${step}`;
}

/** Determines which tasks a run would execute, and validates the inputs, without running or recording any task. */
export async function performDryRun(options: PlanOptions, catalog: Catalog): Promise<DryRunResult> {
  const { plan, notes, cacheDirectory } = await prepareRun(options, catalog);
  const states: TaskState[] = [];
  const getState = ({ index }: Task) => states[index];
  const { reasons, problems, tracer, store } = await withCache(cacheDirectory, "read", async (cache) => {
    const keyBuilder = await TaskKeyBuilder.create(plan, cache, catalog.storageDigest);
    const tracer = new RerunTracer(new TaskHistory(cache.index, plan.summary.name, keyBuilder));
    const results = new ResultIndex(cache.index);
    const lookUpTask = (task: Task): TaskState => {
      const parts = keyBuilder.getKeyParts(task, (dependency) => getState(dependency).outputs as OutputDigests);
      const key = computeTaskKey(parts);
      const outputs = results.findOutputs(task, key);
      return { parts, key, outputs, staleReasons: outputs ? undefined : results.explainStaleResult(task, key) };
    };
    // A task that only writes an output file belongs to no step, so it is omitted from the dry-run result.
    const outputWriters = new Set(
      plan.outputs.map(({ outputRef }) => outputRef?.task.step === undefined && outputRef?.task),
    );
    const reasons = plan.tasks.map((task) => {
      if (outputWriters.has(task)) return [];
      const pendingDependency = task.dependencies.find((dependency) => !getState(dependency).outputs);
      const state: TaskState = pendingDependency ? { parts: keyBuilder.getStaticKeyParts(task) } : lookUpTask(task);
      states[task.index] = state;
      if (state.outputs) return [];
      const ownReasons = task.step === undefined ? ["new"] : tracer.explainRerun(task, state, getState);
      return pendingDependency ? [...ownReasons, describePendingDependency(pendingDependency)] : ownReasons;
    });
    const isAllCached = reasons.every((taskReasons) => taskReasons.length === 0);
    const validationErrors = isAllCached
      ? new Map()
      : await runPreflightValidation(plan, cache.store, (readTask) => getState(readTask).outputs ?? "unread");
    return { reasons, problems: describeValidationErrors(validationErrors), tracer, store: cache.store };
  });
  const groups = groupTasksByStep(plan.tasks);
  const steps = plan.summary.graph.map(({ name }): [string, StepForecast] => {
    const stepReasons = (groups.get(name) ?? []).map((task) => reasons[task.index]);
    const toRun = stepReasons.filter((taskReasons) => taskReasons.length > 0).length;
    return [
      name,
      {
        total: stepReasons.length,
        cached: stepReasons.length - toRun,
        toRun,
        reasons: [...new Set(stepReasons.flat())],
      },
    ];
  });
  const isEvicted = (task: Task) => Object.values(getState(task).outputs ?? {}).some((digest) => !store.has(digest));
  return {
    plan,
    notes,
    steps: new Map(steps),
    problems,
    listRootCauses: (step) => tracer.listRootCauses(step),
    countEvictedTasks: (step) => groups.get(step)?.filter(isEvicted).length ?? 0,
  };
}

/** Throws an `InputError` that lists the validation errors in `problems`, unless `problems` is empty. */
export function assertValidInputs({ problems }: DryRunResult): void {
  if (problems.length > 0) throw new InputError(problems.join("\n\n"));
}
