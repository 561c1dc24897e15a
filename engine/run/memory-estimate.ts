import type { ContentStore } from "../../cache/content-store.ts";
import type { ResolvedSource, TaskArguments } from "../executors/executor.ts";
import { listBindingSources, type Task } from "../plan/task.ts";

/**
 * Peak memory use per byte of loaded input. The steps that need the most, nearest neighbors and Leiden on a whole slide,
 * need 4 to 5 times their input.
 */
const MEMORY_PER_INPUT_BYTE = 5;

/**
 * Estimates the peak memory use of `task` from the stored inputs that it loads in full. Inputs that are opened in place,
 * and the parts on a `many` port, are read on demand and are not counted.
 */
export function estimateTaskMemory({ operation }: Task, { inputs }: TaskArguments, store: ContentStore): number {
  if (operation.kind === "module" && operation.module.isCommand) return 0;
  const loadedSources = Object.entries(inputs).flatMap(([port, binding]): readonly ResolvedSource[] => {
    const type = operation.kind === "module" ? operation.module.inputs[port].type : operation.type;
    return type.files === "in place" || binding.kind === "many" ? [] : listBindingSources(binding);
  });
  const digests = new Set(loadedSources.flatMap((source) => (source.kind === "stored" ? source.digest : [])));
  return MEMORY_PER_INPUT_BYTE * digests.values().reduce((sum, digest) => sum + store.getSize(digest), 0);
}
