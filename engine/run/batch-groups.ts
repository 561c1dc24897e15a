import { digestValue } from "../../cache/digest.ts";
import { mapBindingSources, type Task, type ValueSource } from "../plan/task.ts";
import { BATCH_LIMITS } from "./scheduler.ts";

const identifySource = (source: ValueSource) =>
  source.kind === "taskOutput" ? [source.task.index, source.port] : source;

/** Returns a key that is equal for tasks that can share a batch and an in-place input, or else undefined. */
function computeGroupKey({ operation, step, params, inputs, policy }: Task): string | undefined {
  if (operation.kind !== "module" || policy.resources.seconds !== undefined) return undefined;
  const { varying, inputs: ports } = operation.module;
  if (!varying.some((name) => name in inputs)) return undefined;
  const isShared = ([name]: [string, unknown]) => !varying.includes(name);
  const sharedInputs = Object.entries(inputs).filter(isShared);
  if (!sharedInputs.some(([name]) => ports[name]?.type.files === "in place")) return undefined;
  return digestValue("batch group", [
    step,
    Object.entries(params).filter(isShared),
    sharedInputs.map(([name, binding]) => [name, mapBindingSources(binding, identifySource)]),
  ]);
}

/**
 * Returns the group of each task that should wait for the other tasks of its batch, even if a worker is idle. Such
 * tasks share an in-place input, such as an image, which each batch decodes again.
 */
export function findBatchGroups(tasks: readonly Task[]): Map<Task, readonly Task[]> {
  const openGroupsByKey = new Map<string, Task[]>();
  const groupsByTask = new Map<Task, readonly Task[]>();
  for (const task of tasks) {
    const key = computeGroupKey(task);
    if (!key) continue;
    const group = openGroupsByKey.getOrInsert(key, []);
    groupsByTask.set(task, group);
    if (group.push(task) === BATCH_LIMITS.tasks) openGroupsByKey.delete(key);
  }
  return groupsByTask;
}
