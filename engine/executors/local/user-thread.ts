/**
 * The entry point of a thread that runs user code. The thread runs one assignment at a time, tracks its implicit
 * inputs, and reports every way in which it can end.
 */
import { AsyncLocalStorage } from "node:async_hooks";
import { type MessagePort, parentPort } from "node:worker_threads";
import type { ImplicitInputs } from "../../../cache/implicit-inputs.ts";
import { type BatchOutcome, createBatchFailure, type UserCodeBatch } from "../executor.ts";
import { restoreDisabledFunctions } from "../worker/audit-compatibility.ts";
import { InputTracker } from "../worker/input-tracker.ts";
import { describeThrownValue } from "../worker/run-batch.ts";
import runAssignment, { type ThreadAssignment } from "./thread.ts";

export interface UserAssignment {
  readonly assignment: ThreadAssignment;
  /** The batch that `assignment` leads or helps with. */
  readonly batch: UserCodeBatch;
}

export interface UserAssignmentResult {
  /** The outcome of the batch. For a helper thread, it is defined only after a failure. */
  readonly outcome?: BatchOutcome;
  readonly implicitInputs: ImplicitInputs;
  /** Whether the thread can run another assignment. If it cannot, the thread exits. */
  readonly isReusable: boolean;
}

/** The time for which a module's timers and I/O may continue after its outputs are stored. They are then canceled. */
const DRAIN_TIMEOUT_MS = 500;
/**
 * The number of implicit inputs above which a thread exits if a batch adds more. Each batch inherits those of earlier
 * batches, so the index would otherwise grow quadratically.
 */
const MAX_INHERITED_INPUTS = 100;

interface RunningAssignment {
  readonly batch: UserCodeBatch;
  hasReturned: boolean;
  outcome?: BatchOutcome;
  drainTimer?: NodeJS.Timeout;
}

const port = parentPort as MessagePort;
const exitThread = process.exit;
const tracker = new InputTracker();
/** The assignment that started the current asynchronous operation. */
const assignmentStorage = new AsyncLocalStorage<RunningAssignment>();
const inputCountsByUrl = new Map<string, number>();
let running: RunningAssignment | undefined;

function finishAssignment({ batch, outcome, drainTimer }: RunningAssignment, isIdle: boolean): void {
  running = undefined;
  clearTimeout(drainTimer);
  const implicitInputs = tracker.finishBatch();
  const inputCount = Object.keys(implicitInputs).length;
  const previousCount = inputCountsByUrl.get(batch.address.url) ?? inputCount;
  inputCountsByUrl.set(batch.address.url, inputCount);
  const isReusable = isIdle && inputCount <= Math.max(previousCount, MAX_INHERITED_INPUTS);
  port.postMessage({ outcome, implicitInputs, isReusable } satisfies UserAssignmentResult);
  if (isReusable) port.ref();
  else exitThread();
}

/**
 * Fails the running assignment, unless the caller is an unreferenced timer or handle of a finished assignment. Such a
 * callback would never have run in a process of its own, so it must not fail an unrelated task.
 */
function failAssignment(cause: string): void {
  if (!running || (assignmentStorage.getStore() ?? running) !== running) return;
  if (running.outcome?.kind !== "failed")
    running.outcome = createBatchFailure(`Module "${running.batch.userCode.moduleName}" ${cause}`);
  finishAssignment(running, false);
}

await restoreDisabledFunctions();
process.exit = (code) => {
  const exitCall = new Error(`process.exit(${code ?? ""})`);
  failAssignment(`called ${exitCall.message}. Return the outputs, or throw an error.`);
  throw exitCall;
};
process.on("uncaughtException", (error) =>
  failAssignment(`threw an uncaught exception in a callback: ${describeThrownValue(error)}`),
);
process.on("unhandledRejection", (reason) =>
  failAssignment(`left a rejected promise unhandled: ${describeThrownValue(reason)}`),
);
// The port is unreferenced during an assignment, so this event means that the assignment has no pending operation.
process.on("beforeExit", () => {
  if (!running) return;
  if (running.hasReturned) finishAssignment(running, true);
  else assignmentStorage.run(running, failAssignment, "awaits a promise that can never settle: nothing is pending.");
});

port.on("message", async ({ assignment, batch }: UserAssignment) => {
  const current: RunningAssignment = { batch, hasReturned: false };
  running = current;
  port.unref();
  tracker.startBatch(batch);
  current.outcome = await assignmentStorage.run(current, runAssignment, assignment);
  current.hasReturned = true;
  current.drainTimer = setTimeout(() => finishAssignment(current, false), DRAIN_TIMEOUT_MS).unref();
});
