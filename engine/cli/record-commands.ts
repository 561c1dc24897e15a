import { ContentStore } from "../../cache/content-store.ts";
import { formatPath } from "../common/diagnostics.ts";
import { InputError } from "../common/errors.ts";
import { formatDuration, formatTable, replaceControlCharacters } from "../common/format.ts";
import type { OutputDiffContext } from "../records/diff-outputs.ts";
import { diffRuns } from "../records/diff-runs.ts";
import { formatRunArguments } from "../records/run-arguments.ts";
import { findRunRecord, getRunDirectory, listRunIds, type RunRecord, readRunRecord } from "../records/run-record.ts";
import { resolveCacheDirectory } from "../run/prepare.ts";

interface RecordCommandOptions {
  readonly cache?: string;
  readonly json?: boolean;
}

/** Formats what a run computed, without the directories that it used. */
export function formatCommandLine({ options }: RunRecord): string {
  return formatRunArguments({ ...options, out: undefined, cache: undefined });
}

/** Yields the run records lazily, newest first. A record that cannot be read is reported on stderr and skipped. */
export function* iterateRecords(cacheDirectory: string): Generator<RunRecord & { number: number }> {
  for (const [index, id] of [...listRunIds(cacheDirectory).entries()].reverse()) {
    try {
      yield { ...readRunRecord(cacheDirectory, id), number: index + 1 };
    } catch (error) {
      if (!(error instanceof InputError)) throw error;
      console.error(error.message);
    }
  }
}

/** Implements `segflow runs`, which lists the recorded runs, oldest first. */
export function printRuns(options: RecordCommandOptions): void {
  const cacheDirectory = resolveCacheDirectory(options);
  const runs = Array.from(iterateRecords(cacheDirectory), (record) => {
    const { number, id, status, tasks, startedAt, endedAt } = record;
    return {
      number,
      id,
      status,
      tasks,
      seconds: (Date.parse(endedAt) - Date.parse(startedAt)) / 1000,
      command: formatCommandLine(record),
    };
  }).reverse();
  if (options.json) console.log(JSON.stringify(runs));
  else if (runs.length === 0) console.log(`No run is recorded in ${formatPath(cacheDirectory)}.`);
  else {
    const rows = runs.map(({ number, id, status, tasks, seconds, command }) =>
      [number, id, status, formatDuration(seconds), tasks.ran, tasks.cached, command].map(String),
    );
    console.log(formatTable([["run", "id", "status", "time", "ran", "cached", "command"], ...rows]));
    console.log(
      `\nEach run's record, timeline and RO-Crate are in ${formatPath(getRunDirectory(cacheDirectory, "ID"))}.`,
    );
  }
}

/** Implements `segflow diff`. `first` and `second` each select a run, in a form that `findRunRecord` accepts. */
export async function printRunDiff(
  first: string,
  second: string,
  options: RecordCommandOptions,
  context: Omit<OutputDiffContext, "store">,
): Promise<void> {
  const cacheDirectory = resolveCacheDirectory(options);
  const [before, after] = [first, second].map((name) => findRunRecord(cacheDirectory, name));
  const sections = await diffRuns(before, after, { ...context, store: new ContentStore(cacheDirectory) });
  if (options.json) return console.log(JSON.stringify(sections));
  console.log(
    formatTable(
      [before, after].map((run, index) => [index === 0 ? "From" : "To", run.id, run.status, formatCommandLine(run)]),
    ),
  );
  const changedSections = Object.entries(sections).filter(([, lines]) => lines.length > 0);
  for (const [heading, lines] of changedSections)
    console.log(
      `\n${heading}\n${lines
        .join("\n")
        .split("\n")
        .map((line) => `  ${replaceControlCharacters(line)}`)
        .join("\n")}`,
    );
  if (changedSections.length === 0) console.log("\nNothing differs.");
}
