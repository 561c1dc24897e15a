import { Console } from "node:console";
import { once } from "node:events";
import { writeSync } from "node:fs";
import { Writable } from "node:stream";
import { MessageChannel, type MessagePort, parentPort } from "node:worker_threads";
import { type ExportAddress, importValue } from "../../catalog/info.ts";
import type { Module } from "../../module/define.ts";
import type { Batch, BatchOutcome } from "../executor.ts";
import { createGpuProxy, type GpuHostRequest, type GpuResponse } from "../gpu/messages.ts";
import { runBatch } from "../worker/run-batch.ts";
import { collectGarbage, collectGarbageIfNeeded } from "./garbage-collection.ts";
import { createLeaderParallel, type HelperRequest, PoolCounterIndex, runHelperThread } from "./thread-group.ts";

/** A leader thread's request for a helper, which the coordinator forwards to an idle worker. */
export interface HelperMessage {
  readonly batchId: number;
  readonly address: ExportAddress;
  readonly request: HelperRequest;
}

/** A leader thread's GPU request, which the coordinator forwards to the GPU host process. */
export interface GpuMessage extends GpuHostRequest {
  readonly replyPort: MessagePort;
}

export type ThreadAssignment = {
  readonly poolCounters: Int32Array;
  /** Whether the batch may use so much memory that the thread must free it before it becomes idle. */
  readonly isMemoryIntensive?: boolean;
} & (
  | { readonly kind: "lead"; readonly id: number; readonly batch: Batch }
  | { readonly kind: "help"; readonly message: HelperMessage }
  | { readonly kind: "load"; readonly address: ExportAddress }
);

const STDERR_FD = 2;

// Console output is written synchronously to stderr, because stdout may be reserved for `--json` output and a worker
// thread's streams are not flushed while its event loop is blocked.
globalThis.console = new Console(
  new Writable({
    write(chunk, _, callback) {
      writeSync(STDERR_FD, chunk);
      callback();
    },
  }),
);
process.setSourceMapsEnabled(true);

async function sendGpuRequest(hostRequest: GpuHostRequest): Promise<GpuResponse> {
  const { port1, port2: replyPort } = new MessageChannel();
  parentPort?.postMessage({ ...hostRequest, replyPort } satisfies GpuMessage, [replyPort]);
  const [response] = await once(port1, "message");
  port1.close();
  return response;
}

/** Runs `assignment`. This function is the entry point of each thread in the pool. */
export default async function runAssignment(assignment: ThreadAssignment): Promise<BatchOutcome | undefined> {
  const workerCount = assignment.poolCounters[PoolCounterIndex.workerCount];
  collectGarbageIfNeeded(workerCount);
  const outcome = await executeAssignment(assignment);
  // The pool still references the assignment, so a helper's arguments must be removed from it.
  if (assignment.kind === "help") Object.assign(assignment.message.request, { args: undefined });
  if (assignment.isMemoryIntensive) collectGarbage();
  else if (assignment.kind === "lead" && assignment.batch.action === "read") collectGarbageIfNeeded(workerCount);
  return outcome;
}

async function executeAssignment(assignment: ThreadAssignment): Promise<BatchOutcome | undefined> {
  if (assignment.kind === "load") {
    await importValue(assignment.address);
    return undefined;
  }
  if (assignment.kind === "help") {
    const { address, request } = assignment.message;
    const job = (await importValue<Module>(address)).jobs.get(request.jobName);
    if (job) runHelperThread(assignment.poolCounters, job, request);
    return undefined;
  }
  const { id, poolCounters, batch } = assignment;
  const requestHelper = (request: HelperRequest) =>
    parentPort?.postMessage({ batchId: id, address: batch.address, request } satisfies HelperMessage);
  const gpu = createGpuProxy((request) => sendGpuRequest({ batchId: id, request }));
  return runBatch(
    batch,
    createLeaderParallel(poolCounters, poolCounters[PoolCounterIndex.workerCount], requestHelper),
    undefined,
    gpu,
  );
}
