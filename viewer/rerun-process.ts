import { loadBuiltInCatalog } from "../built-in.ts";
import { type RunOptions, runPipeline } from "../engine/run/run.ts";
import { TaskCounter } from "../engine/run/task-counter.ts";
import type { RerunMessage } from "./server/rerun.ts";

// This is the entry point of the process that reruns a pipeline in the run's working directory. The first message has
// the options. Any later message, or the loss of the IPC channel, aborts the run.

const PROGRESS_INTERVAL_MS = 200;

const sendMessage = (message: RerunMessage) => new Promise((resolve) => process.send?.(message, resolve));

process.once("message", async (options: RunOptions) => {
  const abortController = new AbortController();
  for (const event of ["message", "disconnect", "SIGINT", "SIGTERM", "SIGHUP"])
    process.on(event, () => abortController.abort());
  let counter: TaskCounter | undefined;
  const sendProgress = () =>
    sendMessage({ steps: Array.from(counter?.steps ?? [], ([name, counts]) => ({ name, ...counts })) });
  setInterval(sendProgress, PROGRESS_INTERVAL_MS);
  const result = await runPipeline(
    {
      ...options,
      signal: abortController.signal,
      listener(event) {
        if (event.kind === "planned") counter = new TaskCounter(event.plan);
        else if (event.kind === "ended") counter?.add(event.task, event.end);
      },
    },
    loadBuiltInCatalog(import.meta.url),
  ).then(
    ({ id, status, failures }) => ({ id, status, failures }),
    (error: Error) => ({ status: "failed" as const, failures: [error.message] }),
  );
  await sendProgress();
  await sendMessage({ result });
  process.exit();
});
