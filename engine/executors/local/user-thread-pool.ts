import { Worker } from "node:worker_threads";
import { THREAD_RESOURCE_LIMITS } from "../../common/address-space.ts";
import type { GpuMessage, HelperMessage } from "./thread.ts";
import type { UserAssignment, UserAssignmentResult } from "./user-thread.ts";

/**
 * The threads that run user code. They are separate from the threads of built-in modules, which need no access
 * tracking. Piscina is unsuitable here: it keeps a thread's event loop alive, which hides a promise that never settles.
 * The caller limits the number of concurrent assignments.
 */
export class UserThreadPool {
  private readonly workers = new Set<Worker>();
  private readonly idleWorkers = new Set<Worker>();
  private readonly entryUrl: URL;
  private readonly onRequest: (message: HelperMessage | GpuMessage) => void;

  /** `workerUrl` is the URL of the built-in threads' entry point, which is in the same directory as this pool's. */
  constructor(workerUrl: string, onRequest: (message: HelperMessage | GpuMessage) => void) {
    this.entryUrl = new URL("user-thread.js", workerUrl);
    this.onRequest = onRequest;
  }

  /** Runs `assignment` on an idle or new thread. Rejects if the thread crashes, or `signal` aborts and terminates it. */
  async run(assignment: UserAssignment, signal?: AbortSignal): Promise<UserAssignmentResult> {
    const [worker = this.startWorker()] = this.idleWorkers;
    this.idleWorkers.delete(worker);
    const { promise, resolve, reject } = Promise.withResolvers<UserAssignmentResult>();
    const handleMessage = (message: UserAssignmentResult | HelperMessage | GpuMessage) =>
      "isReusable" in message ? resolve(message) : this.onRequest(message);
    const handleExit = (code: number) => reject(new Error(`it exited with code ${code}`));
    const terminateWorker = () => void worker.terminate();
    worker.on("message", handleMessage).on("error", reject).on("exit", handleExit).postMessage(assignment);
    signal?.addEventListener("abort", terminateWorker);
    try {
      const result = await promise;
      if (result.isReusable && !signal?.aborted) this.idleWorkers.add(worker);
      return result;
    } finally {
      worker.off("message", handleMessage).off("error", reject).off("exit", handleExit);
      signal?.removeEventListener("abort", terminateWorker);
    }
  }

  async close(): Promise<void> {
    this.idleWorkers.clear();
    await Promise.all(Array.from(this.workers, (worker) => worker.terminate()));
  }

  private startWorker(): Worker {
    const worker = new Worker(this.entryUrl, {
      execArgv: ["--permission-audit"],
      resourceLimits: THREAD_RESOURCE_LIMITS,
    });
    const removeWorker = () => {
      this.workers.delete(worker);
      this.idleWorkers.delete(worker);
    };
    this.workers.add(worker);
    return worker.on("error", removeWorker).on("exit", removeWorker);
  }
}
