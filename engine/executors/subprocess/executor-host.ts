/** Entry point of the child process of a `SubprocessExecutor`. */

import { StandaloneExecutor } from "../standalone-executor.ts";
import type { BatchRequest, HostRequest, HostResponse } from "./subprocess-executor.ts";

const [workerUrl, workerCount] = process.argv.slice(2);
const executor = new StandaloneExecutor(workerUrl, Number(workerCount), startQueuedBatches);
const queue: BatchRequest[] = [];

const sendResponse = (response: HostResponse) => process.send?.(response, () => undefined);

function startQueuedBatches(): void {
  while (queue.length > 0 && executor.canAccept(queue[0].resources)) {
    const { id, batch, resources } = queue.shift() as BatchRequest;
    void executor.execute(batch, resources).then((outcome) => {
      sendResponse({ id, outcome });
      startQueuedBatches();
    });
  }
  executor.setBacklog(queue.length > 0);
}

function recallQueuedBatches(): void {
  for (const { id } of queue.splice(0)) sendResponse({ id, outcome: { kind: "recalled" } });
}

async function exitProcess(): Promise<void> {
  recallQueuedBatches();
  await executor.close();
  process.exit();
}

process.on("disconnect", exitProcess).on("message", (request: HostRequest) => {
  if (request === "close") return exitProcess();
  if (request === "recall") recallQueuedBatches();
  else queue.push(request);
  return startQueuedBatches();
});
// A terminal signals the whole process group. The parent process decides whether a signal stops the run.
for (const signal of ["SIGINT", "SIGTERM", "SIGHUP"]) process.on(signal, () => undefined);
