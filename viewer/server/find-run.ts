import { existsSync } from "node:fs";
import { dirname, isAbsolute, join, relative, resolve } from "node:path";
import { formatPath } from "../../engine/common/diagnostics.ts";
import { InputError } from "../../engine/common/errors.ts";
import { formatTruncatedList } from "../../engine/common/format.ts";
import { resolveRealPath } from "../../engine/common/paths.ts";
import { RUN_GRAPH_FILE_NAME } from "../../engine/records/run-graph.ts";
import {
  findRunRecord,
  getRunDirectory,
  listRunIds,
  type RunRecord,
  readRunRecord,
} from "../../engine/records/run-record.ts";

const DEFAULT_CACHE_NAME = ".segflow";
const DEFAULT_RESULTS_NAME = "results";

/** A run record, with the current paths of the run's directories. */
export interface LocatedRun {
  readonly record: RunRecord;
  readonly cacheDirectory: string;
  readonly workingDirectory: string;
  readonly outputDirectory: string;
}

export interface RunSelection {
  readonly results?: string;
  readonly cache?: string;
  readonly run?: string;
}

/** Locates a run. If its cache had a relative path and has moved, the working directory is assumed to have moved too. */
export function locateRun(cacheDirectory: string, record: RunRecord): LocatedRun {
  const { cache = DEFAULT_CACHE_NAME, out = DEFAULT_RESULTS_NAME } = record.options;
  const recordedCache = resolve(record.folder, cache);
  const hasMoved = !isAbsolute(cache) && resolveRealPath(recordedCache) !== resolveRealPath(resolve(cacheDirectory));
  const workingDirectory = hasMoved ? resolve(cacheDirectory, relative(recordedCache, record.folder)) : record.folder;
  return { record, cacheDirectory, workingDirectory, outputDirectory: resolve(workingDirectory, out) };
}

/** Returns the current path of a file that the run recorded as the absolute path `path`. */
export function relocatePath({ record, workingDirectory }: LocatedRun, path: string): string {
  const movedPath = resolve(workingDirectory, relative(record.folder, path));
  return existsSync(movedPath) || !existsSync(path) ? movedPath : path;
}

function listAncestors(directory: string): string[] {
  return directory === dirname(directory) ? [directory] : [directory, ...listAncestors(dirname(directory))];
}

function listCacheDirectories({ results, cache }: RunSelection): string[] {
  if (cache) return [resolve(cache)];
  const directories = [process.cwd(), ...listAncestors(resolve(results ?? "."))];
  return [...new Set(directories.map((directory) => join(directory, DEFAULT_CACHE_NAME)))];
}

function* iterateRunsFromNewest(cacheDirectories: readonly string[]): Generator<LocatedRun> {
  for (const directory of cacheDirectories)
    for (const id of listRunIds(directory).reverse()) yield locateRun(directory, readRunRecord(directory, id));
}

/** Returns whether the run published outputs. A failed run does so only with `--keep-going`. */
const hasResults = ({ record, cacheDirectory }: LocatedRun) =>
  record.status === "done" || existsSync(join(getRunDirectory(cacheDirectory, record.id), RUN_GRAPH_FILE_NAME));

/** Returns the run that `selection` names: by default, the last one with results, in `results` if that is given. */
export function findRun(selection: RunSelection): LocatedRun {
  const { results, run: runName } = selection;
  const cacheDirectories = listCacheDirectories(selection).filter((directory) => listRunIds(directory).length > 0);
  if (cacheDirectories.length === 0) {
    throw new InputError(
      `No run is recorded in ${formatPath(listCacheDirectories(selection)[0])}. ` +
        "Run a pipeline first, or pass the run's cache directory as --cache.",
    );
  }
  if (runName !== undefined) return locateRun(cacheDirectories[0], findRunRecord(cacheDirectories[0], runName));
  const outputDirectories = new Set<string>();
  for (const run of iterateRunsFromNewest(cacheDirectories).filter(hasResults)) {
    if (results === undefined || resolveRealPath(run.outputDirectory) === resolveRealPath(resolve(results))) return run;
    outputDirectories.add(formatPath(run.outputDirectory));
  }
  if (outputDirectories.size === 0)
    throw new InputError(`No run in ${formatPath(cacheDirectories[0])} has finished. "segflow runs" lists the runs.`);
  throw new InputError(
    `No recorded run wrote to ${results}. The runs wrote to: ${formatTruncatedList([...outputDirectories], 6)}. ` +
      "If the results were moved or copied, select their run with --run, and its cache with --cache.",
  );
}
