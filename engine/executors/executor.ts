import type { Digest } from "../../cache/digest.ts";
import type { ImplicitInputs } from "../../cache/implicit-inputs.ts";
import type { InputSnapshot } from "../../cache/input-hasher.ts";
import type { Catalog } from "../catalog/catalog.ts";
import type { ExportAddress, UserCodeInfo } from "../catalog/info.ts";
import type { TaskResources } from "../pipeline/model.ts";
import type { Plan, PortBinding } from "../plan/task.ts";

/** An input source in which a reference to a task output has been replaced by that output's digest. */
export type ResolvedSource =
  | { readonly kind: "stored"; readonly digest: Digest }
  | { readonly kind: "file"; readonly path: string }
  | { readonly kind: "literal"; readonly value: unknown };

export interface TaskArguments {
  /** The task's cache key, by which the Slurm executor looks up the recovered results of a killed run. */
  readonly key: Digest;
  readonly params: Readonly<Record<string, unknown>>;
  readonly inputs: Readonly<Record<string, PortBinding<ResolvedSource>>>;
}

/**
 * A group of tasks that run in one `runBatch` call. A batch is serializable, so it can be sent to a worker thread or to
 * another machine.
 */
export interface Batch {
  readonly cacheDirectory: string;
  /** The operation type. A `command` is a module that only waits for a child process, so it needs no worker thread. */
  readonly action: "module" | "command" | "read" | "write";
  /** The address of the module to run, or of the data type to read or write. */
  readonly address: ExportAddress;
  readonly tasks: readonly TaskArguments[];
  /** The name of the tasks' step, by which the Slurm executor estimates durations. */
  readonly step?: string;
  /** Whether the tasks' unshared inputs total hundreds of megabytes, so that the batch may need gigabytes of memory. */
  readonly isLarge?: boolean;
  /** Defined if `address` is in a user's module. */
  readonly userCode?: UserCodeInfo;
}

export type UserCodeBatch = Batch & { readonly userCode: UserCodeInfo };

export interface BatchFailure {
  readonly kind: "failed";
  readonly message: string;
  /** Whether invalid user input caused the failure, in which case a retry cannot succeed. */
  readonly isBadInput: boolean;
  readonly log?: string;
}

/** Returns a retryable `BatchFailure` with `message`, in which `isBadInput` is false. */
export const createBatchFailure = (message: string): BatchFailure => ({ kind: "failed", isBadInput: false, message });

export interface BatchSuccess {
  readonly kind: "done";
  /** The output digests by port name, for each task of the batch. */
  readonly outputs: readonly Record<string, Digest>[];
  /** For user code, the resources that the batch read without declaring them. */
  readonly implicitInputs?: ImplicitInputs;
  readonly seconds: number;
  readonly memoryBytes?: number;
  readonly log?: string;
}

export type BatchOutcome =
  | BatchSuccess
  /** A stored input was missing or did not match its digest. */
  | { readonly kind: "corrupt-input" }
  | BatchFailure;

/** The outcome of a batch that was removed from the executor's queue before it started. */
export interface BatchRecalled {
  readonly kind: "recalled";
}

/** The state of a run that an executor needs. */
export interface ExecutorContext {
  readonly catalog: Catalog;
  readonly plan: Plan;
  /** The snapshots of the input files from which the cache keys were computed, by path. */
  readonly inputSnapshots: ReadonlyMap<string, InputSnapshot>;
  readonly cacheDirectory: string;
  readonly outputDirectory: string;
  /** The maximum number of worker threads on this machine. */
  readonly workerCount: number;
  /**
   * Notifies the scheduler that `canAccept` may now return true. The executor need not call this method when a batch
   * completes.
   */
  onCapacityAvailable(): void;
}

/** A backend that runs batches. An executor reads and writes the content store, and never opens the cache index. */
export interface Executor {
  /** Returns whether a batch that needs `resources` can start now. The result is true whenever no batch is running. */
  canAccept(resources: TaskResources): boolean;
  /** Runs `batch`. The promise never rejects: errors are returned as a `BatchFailure`. */
  execute(batch: Batch, resources: TaskResources): Promise<BatchOutcome | BatchRecalled>;
  /** Resolves every batch that is still in the executor's own queue with a `BatchRecalled` outcome. */
  recallQueuedBatches?(): void;
  /** Sets `hasBacklog`, which is whether the scheduler has ready tasks that are waiting for capacity. */
  setBacklog(hasBacklog: boolean): void;
  /** Stops all running batches and releases the executor's resources. */
  close(): Promise<void>;
}
