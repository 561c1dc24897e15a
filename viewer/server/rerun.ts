import { type ChildProcess, fork } from "node:child_process";
import type { RunResult } from "../../engine/records/run-record.ts";
import type { RunOptions } from "../../engine/run/run.ts";
import type { StepTaskCounts } from "../../engine/run/task-counter.ts";

const MAX_REPORTED_FAILURES = 20;

type StepProgress = StepTaskCounts & { readonly name: string };
type RerunResult = Pick<RunResult, "status" | "failures"> & { readonly id?: string };
export type RerunMessage = { readonly steps: readonly StepProgress[] } | { readonly result: RerunResult };

export interface RerunStatus {
  readonly state: "running" | RunResult["status"];
  readonly steps: readonly StepProgress[];
  readonly failures: readonly string[];
}

/** One execution of a pipeline in a child process, so that neither its crash nor its memory affects the server. */
export class Rerun {
  status: RerunStatus = { state: "running", steps: [], failures: [] };
  private readonly child: ChildProcess;
  private readonly completion: Promise<void>;

  /** `onDone` receives the ID of the new run record, before `status` reports the state `done`. */
  constructor(options: RunOptions, workingDirectory: string, onDone: (runId: string) => void) {
    this.child = fork(new URL("rerun-process.js", import.meta.url), {
      cwd: workingDirectory,
      stdio: ["ignore", 2, 2, "ipc"],
    });
    let result: RerunResult | undefined;
    this.child.on("message", (message: RerunMessage) => {
      if ("steps" in message) this.status = { ...this.status, steps: message.steps };
      else result = message.result;
    });
    this.completion = new Promise<RerunResult>((resolve, reject) => {
      this.child.on("error", reject).on("close", (exitCode, signal) => {
        if (result) resolve(result);
        else
          reject(
            new Error(`The run's process ended with ${signal ?? `status ${exitCode}`}. It may have run out of memory.`),
          );
      });
    })
      .then(({ id, status, failures }) => {
        if (id && status === "done") onDone(id);
        this.status = { ...this.status, state: status, failures: failures.slice(0, MAX_REPORTED_FAILURES) };
      })
      .catch((error: Error) => {
        this.status = { ...this.status, state: "failed", failures: [error.message] };
      });
    this.child.send(options);
  }

  /** Aborts the run, and waits for its process to exit. Completed tasks stay cached. */
  cancel(): Promise<void> {
    if (this.child.connected) this.child.send("abort");
    return this.completion;
  }
}
