import type { Digest } from "../../cache/digest.ts";
import type { BatchFailure, BatchSuccess } from "../executors/executor.ts";
import type { Plan, Task } from "../plan/task.ts";

/** The final state of a task: it ran, was a cache hit, or failed. */
export type TaskCompletion =
  | ({ readonly state: "ran"; readonly key: Digest; readonly reasons: readonly string[] } & Pick<
      BatchSuccess,
      "seconds" | "memoryBytes" | "log"
    >)
  | { readonly state: "cached" }
  | ({ readonly state: "failed" } & Omit<BatchFailure, "kind">);

/**
 * A progress event of a run. A task has two `ended` events if it was a cache hit and its stored output then has to be
 * recomputed.
 */
export type RunEvent =
  | { readonly kind: "planned"; readonly plan: Plan; readonly notes: readonly string[] }
  | { readonly kind: "started"; readonly task: Task }
  | { readonly kind: "ended"; readonly task: Task; readonly end: TaskCompletion };

/** A callback that receives each `RunEvent` synchronously. */
export type RunEventListener = (event: RunEvent) => void;
