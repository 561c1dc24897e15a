import { availableParallelism } from "node:os";
import { join } from "node:path";
import type { Catalog } from "../catalog/catalog.ts";
import { formatPath } from "../common/diagnostics.ts";
import {
  formatCount,
  formatDuration,
  formatSkippedOutputs,
  formatTruncatedList,
  replaceControlCharacters,
} from "../common/format.ts";
import type { RunResult, SetAsideFiles } from "../records/run-record.ts";
import { type RunOptions, runPipeline } from "../run/run.ts";
import { EXIT_STATUS } from "./exit-status.ts";
import { showProgress } from "./progress.ts";
import { redirectStdout } from "./redirect-stdout.ts";

const MAX_PRINTED_FAILURES = 20;
const FORCE_EXIT_DELAY_MS = 1500;

/**
 * Aborts the run on a termination signal. The listeners stay registered, because listr2 and execa exit the process
 * immediately on a signal that has no other listener.
 */
function abortOnSignals(abortController: AbortController): void {
  for (const signal of ["SIGINT", "SIGTERM", "SIGHUP"]) {
    process.on(signal, () => {
      if (abortController.signal.aborted) return;
      abortController.abort();
      // `npm start` forwards the SIGINT that the terminal already sent, so a second signal forces an exit only after
      // `FORCE_EXIT_DELAY_MS`.
      setTimeout(() => process.on(signal, () => process.exit(EXIT_STATUS.interrupted)), FORCE_EXIT_DELAY_MS).unref();
    });
  }
}

/** Implements `segflow run`, and returns the exit status. */
export async function runPipelineCommand(options: RunOptions & { json?: boolean }, catalog: Catalog): Promise<number> {
  const workers = options.workers ?? availableParallelism();
  const printLine = redirectStdout();
  const progress = showProgress(workers);
  const abortController = new AbortController();
  const listener: typeof progress.listener = (event) => {
    // Signal handlers are installed only after planning, because no task results exist to preserve before that point.
    if (event.kind === "planned") abortOnSignals(abortController);
    progress.listener(event);
  };
  const result = await runPipeline(
    {
      ...options,
      workers,
      listener,
      onInputNotes: progress.onInputNotes,
      onSoftwareStatus: console.error,
      signal: abortController.signal,
    },
    catalog,
  ).finally(progress.finish);

  const { failures, status, tasks } = result;
  // Preflight errors are all printed, because they are already deduplicated and each one has to be fixed.
  const maxFailures = status === "bad input" && tasks.ran === 0 ? failures.length : MAX_PRINTED_FAILURES;
  for (const failure of failures.slice(0, maxFailures)) console.error(`\n${failure}`);
  if (failures.length > maxFailures) console.error(`\n... and ${failures.length - maxFailures} more.`);
  const report = formatRunSummary(result).join("\n");
  (options.json ? console.error : printLine)(report);
  if (options.json) printLine(JSON.stringify({ tasks, steps: result.steps }));
  return EXIT_STATUS[status];
}

function formatSetAsideFiles({ reason, pipeline, directory, paths }: SetAsideFiles, outputDirectory: string): string {
  const subject = {
    stale: formatCount(paths.length, "stale output"),
    "other pipeline": `${formatCount(paths.length, "output")} of another pipeline, "${pipeline}",`,
    "user file": formatCount(paths.length, "edited or unrecognized file"),
  }[reason];
  return `Moved ${subject} to ${formatPath(join(outputDirectory, directory))}: ${formatTruncatedList(paths, 6)}`;
}

function formatRunSummary({ status, tasks, outputs, outFolder: outputDirectory }: RunResult): string[] {
  const { written, skipped, leftOver, setAside, otherPipelines, shownTexts } = outputs;
  const statusPrefix = {
    done: "Done in",
    failed: "Failed after",
    "bad input": "Failed after",
    interrupted: "Interrupted after",
  }[status];
  const failedSuffix = tasks.failed > 0 ? `, ${tasks.failed} failed` : "";
  const lines = [
    "",
    `${statusPrefix} ${formatDuration(process.uptime())}: ${formatCount(tasks.ran, "task")} ran, ${tasks.cached} cached${failedSuffix}.`,
  ];
  if (status === "done" || written.length > 0) {
    const topLevel = new Set(written.map((path) => path.replace(/\/.*/, "/")));
    lines.push(
      `${formatCount(written.length, "output")} in ${formatPath(outputDirectory)}${written.length > 0 ? `: ${formatTruncatedList([...topLevel], 8)}` : ""}`,
    );
    lines.push(...formatSkippedOutputs(skipped));
    if (leftOver.length > 0)
      lines.push(`Left over from an earlier run, since this run needs them: ${formatTruncatedList(leftOver, 6)}`);
    if (otherPipelines.length > 0)
      lines.push(`${formatPath(outputDirectory)} also has outputs of: ${otherPipelines.join(", ")}`);
    lines.push(...setAside.map((files) => formatSetAsideFiles(files, outputDirectory)));
  }
  for (const text of shownTexts) lines.push("", ...text.trimEnd().split("\n"));
  if (status !== "done") lines.push("Completed tasks are cached, so a rerun resumes from here.");
  return lines.map(replaceControlCharacters);
}
