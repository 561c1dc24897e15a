import { formatPath } from "../common/diagnostics.ts";
import { formatCount, formatDuration, formatTruncatedList, replaceControlCharacters } from "../common/format.ts";
import type { Plan } from "../plan/task.ts";
import type { InputNotes } from "../records/run-record.ts";
import type { RunEventListener } from "../run/events.ts";
import { type StepTaskCounts, TaskCounter } from "../run/task-counter.ts";

const REDRAW_INTERVAL_MS = 120;
const PLAIN_REPORT_INTERVAL_MS = 30_000;
const MAX_PATHS_PER_NOTE = 4;

export interface ProgressReporter {
  readonly listener: RunEventListener;
  onInputNotes(inputNotes: readonly InputNotes[]): void;
  finish(): Promise<void>;
}

interface ProgressDisplay {
  onStepEnd(name: string): void;
  finish(): Promise<void>;
}

const countEndedTasks = ({ ran, cached, failed }: StepTaskCounts) => ran + cached + failed;
const isInProgress = (counts: StepTaskCounts) => countEndedTasks(counts) > 0 && countEndedTasks(counts) < counts.total;

function formatStepLine(name: string, counts: StepTaskCounts, workerCount: number, isRunFinished = false): string {
  const { total, ran, cached, failed, seconds } = counts;
  const remainingCount = total - countEndedTasks(counts);
  const details = [
    cached > 0 && `${cached} cached`,
    failed > 0 && `${failed} failed`,
    ran > 0 &&
      (remainingCount > 0 && !isRunFinished
        ? `about ${formatDuration(((seconds / ran) * remainingCount) / Math.min(workerCount, remainingCount))} left`
        : formatDuration(seconds)),
  ];
  return `${name}  ${[`${countEndedTasks(counts)}/${total}`, ...details.filter(Boolean)].join(", ")}`;
}

/**
 * Creates a display for non-TTY output, which prints a line when a step ends and periodically for steps in progress.
 */
function createPlainDisplay(counter: TaskCounter, workerCount: number): ProgressDisplay {
  const printStep = (name: string) =>
    console.error(formatStepLine(name, counter.steps.get(name) as StepTaskCounts, workerCount));
  const timer = setInterval(() => {
    for (const [name, counts] of counter.steps) if (isInProgress(counts)) printStep(name);
  }, PLAIN_REPORT_INTERVAL_MS);
  return { onStepEnd: printStep, finish: async () => clearInterval(timer) };
}

function createTerminalDisplay(
  counter: TaskCounter,
  workerCount: number,
  startedSteps: ReadonlySet<string>,
): ProgressDisplay {
  const redrawCallbacks: ((isFinalFrame: boolean) => void)[] = [];
  let isRunFinished = false;
  const renderPromise = import("listr2").then(({ Listr, ListrLogger, ProcessOutput }) => {
    // Lines that scroll off the screen cannot be redrawn, so a list taller than the terminal shows only the running
    // steps until the run ends.
    const exceedsScreen = counter.steps.size > process.stderr.rows - 4;
    const steps = Array.from(counter.steps, ([name, counts]) => ({
      task: (_: unknown, line: { title: string; skip(message: string): void }) =>
        new Promise<void>((resolve, reject) => {
          const redrawLine = (isFinalFrame: boolean) => {
            const hasEnded = countEndedTasks(counts) === counts.total;
            const isVisible = isFinalFrame || !exceedsScreen || (startedSteps.has(name) && !hasEnded);
            const title = isVisible ? formatStepLine(name, counts, workerCount, isFinalFrame) : "";
            // The title is assigned only when it changes, because each assignment makes listr2 redraw the whole list.
            if (title !== (line.title ?? "")) line.title = title;
            if (isFinalFrame && !hasEnded && counts.failed === 0) line.skip(line.title);
            if (isFinalFrame || (hasEnded && !exceedsScreen))
              counts.failed > 0 ? reject(new Error(line.title)) : resolve();
          };
          redrawCallbacks.push(redrawLine);
          redrawLine(isRunFinished);
        }),
    }));
    // When the list exceeds the screen, most steps are hidden, so an additional line shows the total progress.
    const totalLine = {
      task: (_: unknown, line: { title: string }) =>
        new Promise<void>((resolve) => {
          redrawCallbacks.push((isFinalFrame) => {
            const endedCount = counter.getTotal("ran") + counter.getTotal("cached") + counter.getTotal("failed");
            const title = isFinalFrame ? "" : `all steps  ${endedCount}/${counter.getTotal("total")}`;
            if (title !== (line.title ?? "")) line.title = title;
            if (isFinalFrame) resolve();
          });
          if (isRunFinished) resolve();
        }),
    };
    const logger = new ListrLogger({
      useIcons: true,
      processOutput: new ProcessOutput(process.stderr, process.stderr),
    });
    const rendererOptions = { logger, collapseErrors: true, suffixSkips: false };
    return new Listr(exceedsScreen ? [totalLine, ...steps] : steps, {
      concurrent: true,
      exitOnError: false,
      registerSignalListeners: false,
      forceTTY: true,
      rendererOptions,
    }).run();
  });
  const redrawAllLines = () => {
    for (const redrawLine of redrawCallbacks) redrawLine(isRunFinished);
  };
  const timer = setInterval(redrawAllLines, REDRAW_INTERVAL_MS);
  return {
    onStepEnd: () => undefined,
    async finish() {
      clearInterval(timer);
      isRunFinished = true;
      redrawAllLines();
      await renderPromise;
    },
  };
}

function formatHeading({ summary, tasks }: Plan): string {
  const total = tasks.filter((task) => task.step !== undefined).length;
  return `${summary.name}: ${formatCount(total, "task")} in ${formatCount(summary.graph.length, "step")}`;
}

function formatInputNotes({ paths, notes }: InputNotes): string {
  const heading = `${formatTruncatedList(paths.map(formatPath), MAX_PATHS_PER_NOTE)}:`;
  return [heading, ...notes].map(replaceControlCharacters).join("\n  ");
}

/** Displays a run's progress on stderr, so that stdout contains only the result. */
export function showProgress(workerCount: number): ProgressReporter {
  const startedSteps = new Set<string>();
  let counter: TaskCounter;
  let display: ProgressDisplay | undefined;
  return {
    listener(event) {
      if (event.kind === "planned") {
        for (const line of [...event.notes, formatHeading(event.plan)]) console.error(line);
        counter = new TaskCounter(event.plan);
        if (!process.stderr.isTTY) display = createPlainDisplay(counter, workerCount);
      } else if (event.task.step !== undefined) {
        const { step } = event.task;
        if (event.kind === "started") return void startedSteps.add(step);
        const counts = counter.steps.get(step) as StepTaskCounts;
        const previousEndedCount = countEndedTasks(counts);
        counter.add(event.task, event.end);
        if (previousEndedCount < counts.total && countEndedTasks(counts) === counts.total) display?.onStepEnd(step);
      }
    },
    onInputNotes(inputNotes) {
      for (const entry of inputNotes) console.error(formatInputNotes(entry));
      // The terminal display starts after the notes, because listr2 withholds other output until it finishes.
      display ??= createTerminalDisplay(counter, workerCount, startedSteps);
    },
    finish: async () => display?.finish(),
  };
}
