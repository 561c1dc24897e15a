import { type ChildProcess, fork } from "node:child_process";
import { once } from "node:events";
import { BOUNDS_CHECK_OPTION, limitWorkerCount } from "../../common/address-space.ts";
import type { TaskResources } from "../../pipeline/model.ts";
import { type Batch, type BatchOutcome, type BatchRecalled, createBatchFailure, type Executor } from "../executor.ts";

export interface BatchRequest {
  readonly id: number;
  readonly batch: Batch;
  readonly resources: TaskResources;
}

export type HostRequest = BatchRequest | "recall" | "close";

export interface HostResponse {
  readonly id: number;
  readonly outcome: BatchOutcome | BatchRecalled;
}

/**
 * Runs the local executor in a child process that has `BOUNDS_CHECK_OPTION`. A program that uses segflow as a library
 * under an address space limit needs this executor, because its own process cannot be restarted with that option.
 */
export class SubprocessExecutor implements Executor {
  /** The child process. It is started lazily, because a fully cached run does not need it. */
  private host?: ChildProcess;
  private hostExited?: Promise<void>;
  private readonly pendingResolvers = new Map<number, (outcome: HostResponse["outcome"]) => void>();
  private nextId = 0;
  private readonly workerUrl: string;
  private readonly workerCount: number;

  constructor(workerUrl: string, workerCount: number) {
    this.workerUrl = workerUrl;
    this.workerCount = limitWorkerCount(workerCount);
  }

  /** Limits only the number of batches. The child process queues a batch until its resources are available. */
  canAccept(): boolean {
    return this.pendingResolvers.size < this.workerCount;
  }

  setBacklog(): void {}

  execute(batch: Batch, resources: TaskResources): Promise<BatchOutcome | BatchRecalled> {
    const id = this.nextId++;
    this.host ??= this.startHost();
    this.sendRequest({ id, batch, resources });
    return new Promise((resolve) => this.pendingResolvers.set(id, resolve));
  }

  recallQueuedBatches(): void {
    this.sendRequest("recall");
  }

  async close(): Promise<void> {
    this.sendRequest("close");
    await this.hostExited;
  }

  private sendRequest(request: HostRequest): void {
    // A send error means that the child process has exited, which fails its pending batches.
    this.host?.send(request, () => undefined);
  }

  private startHost(): ChildProcess {
    const host = fork(new URL("executor-host.js", this.workerUrl), [this.workerUrl, String(this.workerCount)], {
      execArgv: [BOUNDS_CHECK_OPTION],
      serialization: "advanced",
    });
    host.on("message", ({ id, outcome }: HostResponse) => {
      this.pendingResolvers.get(id)?.(outcome);
      this.pendingResolvers.delete(id);
    });
    this.hostExited = once(host, "close").then(
      ([status, signal]) => this.handleHostExit(signal ?? `status ${status}`),
      (error: Error) => this.handleHostExit(error.message),
    );
    return host;
  }

  private handleHostExit(cause: string): void {
    this.host = undefined;
    const failure = createBatchFailure(`The worker process exited with ${cause}.`);
    for (const resolve of this.pendingResolvers.values()) resolve(failure);
    this.pendingResolvers.clear();
  }
}
