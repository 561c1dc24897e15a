import { existsSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import type { Digest } from "../../cache/digest.ts";
import { formatPath } from "../common/diagnostics.ts";
import { InputError, suggest } from "../common/errors.ts";
import type { SoftwareRecord } from "../environments/plan-software.ts";
import type { PipelineSummary } from "../module/pipeline-summary.ts";
import type { PipelineOptions } from "../pipeline/options.ts";

/** The format version of `run.json`. A record with a higher version is rejected. */
export const RUN_RECORD_FORMAT_VERSION = 1;

/** How input files were interpreted, such as which of a table's columns are markers. */
export interface InputNotes {
  /** The absolute paths of the files that have these notes. A path ends in `#PART` if a part of the file was read. */
  readonly paths: readonly string[];
  /** The notes, each of one or more sentences. They may quote text from the files. */
  readonly notes: readonly string[];
}

/** Files that a run moved to a subdirectory of the output directory. */
export interface SetAsideFiles {
  /**
   * Why the files were moved: they are `stale` outputs of the same pipeline, outputs of an `other pipeline`, or each is
   * a `user file`, which segflow did not write or which was modified since.
   */
  readonly reason: "stale" | "other pipeline" | "user file";
  /** The name of the pipeline that wrote the files, if `reason` is `other pipeline`. */
  readonly pipeline?: string;
  /** The directory that now contains the files, relative to the output directory. */
  readonly directory: string;
  /** The paths that the files had in the output directory, and now have in `directory`. */
  readonly paths: readonly string[];
}

/** The result of running a pipeline. */
export interface RunResult {
  /** The run's ID, which is also the name of its record directory under `runs/` in the cache. */
  readonly id: string;
  /**
   * How the run ended: `done` if no task failed, `bad input` if invalid input caused every failure, `failed` after
   * any other failure, and `interrupted` if the abort signal fired.
   */
  readonly status: "done" | "failed" | "bad input" | "interrupted";
  /** The task counts over all steps. Reading input files and writing output files are not counted. */
  readonly tasks: {
    /** The number of planned tasks, including any that never started. */
    total: number;
    /** The number of tasks that ran successfully. */
    ran: number;
    /** The number of tasks that were cache hits. */
    cached: number;
    /** The number of tasks that failed. */
    failed: number;
  };
  /** The task counts and execution time of each step, by step name. */
  readonly steps: Record<
    string,
    {
      /** The number of the step's tasks that ran successfully. */
      ran: number;
      /** The number of the step's tasks that were cache hits. */
      cached: number;
      /** The total execution time in seconds of the tasks that ran, excluding the time to load their inputs. */
      seconds: number;
    }
  >;
  /** One error message for each failed task, and one for each distinct preflight validation error. */
  readonly failures: readonly string[];
  /** The notes on how input files were read, whether or not the reads were cached. */
  readonly inputNotes: readonly InputNotes[];
  /** The absolute path of the output directory. */
  readonly outFolder: string;
  /** The output files, as paths relative to the output directory. */
  readonly outputs: {
    /** The outputs of this run, including files that already had the correct content. */
    written: string[];
    /** The outputs that the plan skipped, grouped by the reason for skipping them. */
    skipped: ReadonlyMap<string, string[]>;
    /** The outputs of earlier runs of this pipeline that this run did not write, and left in place because it needs them. */
    leftOver: string[];
    /** The files that this run moved, so that they are neither lost nor mistaken for its outputs. */
    setAside: SetAsideFiles[];
    /** The names of the other pipelines that still have outputs in the directory. */
    otherPipelines: string[];
    /** The written outputs that have `show: true`, whose contents the command line prints. */
    shown: string[];
    /** The contents of the `shown` outputs, in the same order. */
    shownTexts: string[];
  };
}

/** The record of a task that ran or failed. A task that reads or writes a file has no `step`. */
export interface TaskRecord {
  readonly step?: string;
  readonly label: string;
  readonly state: "ran" | "failed";
  readonly key?: Digest;
  /** The start time, in seconds since the run started. All tasks of a batch have the same start and end times. */
  readonly started: number;
  readonly ended: number;
  /** The execution time in seconds, excluding the time to load the inputs. */
  readonly seconds?: number;
  readonly memoryBytes?: number;
  readonly reasons?: readonly string[];
  /** The path of the task's log, relative to the cache directory. */
  readonly log?: string;
}

/** A root cause of the executions of a step. */
export interface RerunCause {
  readonly reason: string;
  /** The steps from the one in which the cause originates to the explained step, inclusive. */
  readonly chain: readonly string[];
  /** The number of tasks of the first step that have this cause, or 0 if `reason` lists files or modules instead. */
  readonly taskCount: number;
  /** The axis values of the first of those tasks. */
  readonly labels: readonly string[];
}

export interface StepRecord {
  readonly module: string;
  readonly code: Digest;
  /** The step's arguments after configs and options are merged, with references left unresolved. */
  readonly with: Record<string, unknown>;
  readonly ran: number;
  readonly cached: number;
  readonly seconds: number;
  /** Why the step's tasks ran. Records of release 0.5.0 or earlier lack it. */
  readonly causes?: readonly RerunCause[];
}

/**
 * The contents of `run.json`. Output paths are relative to the output directory. Other paths are relative to `folder`,
 * the run's working directory.
 */
export interface RunRecord extends Pick<RunResult, "id" | "status" | "tasks" | "failures"> {
  readonly format: number;
  readonly startedAt: string;
  readonly endedAt: string;
  readonly folder: string;
  readonly options: PipelineOptions & { readonly out?: string; readonly cache?: string };
  readonly versions: Record<string, string>;
  /** The Conda environments and container images of the commands. Records of release 0.5.0 and earlier lack it. */
  readonly software?: readonly SoftwareRecord[];
  readonly pipeline: PipelineSummary;
  readonly steps: Record<string, StepRecord>;
  readonly inputs: readonly { path: string; digest: Digest; isFolder: boolean }[];
  /** The written outputs. `keys` lists the axis columns that were added to a table by gathering it over those axes. */
  readonly outputs: readonly { path: string; digest: Digest; keys: readonly string[] }[];
  readonly executed: readonly TaskRecord[];
  /** The indices in `executed` of the chain of dependent tasks with the greatest total duration, in execution order. */
  readonly criticalPath?: readonly number[];
  /** The CPU time of the coordinator's thread between `startedAt` and `endedAt`. */
  readonly coordinatorSeconds?: number;
}

/** Returns whether the step `name` is `step`, or is inside the sub-pipeline that `step` uses. */
export const isStepOrDescendant = (name: string, step: string) => name === step || name.startsWith(`${step}/`);

export const getRunDirectory = (cacheDirectory: string, id: string) => join(cacheDirectory, "runs", id);

/** Returns the IDs of the recorded runs, oldest first. */
export function listRunIds(cacheDirectory: string): string[] {
  const directory = getRunDirectory(cacheDirectory, "");
  return existsSync(directory)
    ? readdirSync(directory)
        .filter((id) => existsSync(join(directory, id, "run.json")))
        .sort()
    : [];
}

/** Reads a file of a run record. Throws an `InputError` if it is corrupt, or if its format exceeds `maxFormat`. */
export function readVersionedJson<Contents extends { format: number }>(path: string, maxFormat: number): Contents {
  let contents: Contents;
  try {
    contents = JSON.parse(readFileSync(path, "utf8"));
  } catch (error) {
    throw new InputError(`${formatPath(path)} is corrupt: ${(error as Error).message}`);
  }
  if (contents.format > maxFormat)
    throw new InputError(`${formatPath(path)} has format ${contents.format}, from a newer segflow.`);
  return contents;
}

/** Reads the record of run `id`. Throws an `InputError` if the record is corrupt or has a newer format version. */
export function readRunRecord(cacheDirectory: string, id: string): RunRecord {
  return readVersionedJson(join(getRunDirectory(cacheDirectory, id), "run.json"), RUN_RECORD_FORMAT_VERSION);
}

/**
 * Reads the record that `name` selects: a number from `segflow runs`, a unique substring of an ID, `last` or
 * `previous`. Throws an `InputError` unless exactly one run matches.
 */
export function findRunRecord(cacheDirectory: string, name: string): RunRecord {
  const ids = listRunIds(cacheDirectory);
  if (ids.length === 0) throw new InputError(`No run is recorded in ${formatPath(cacheDirectory)}.`);
  const idsByAlias = new Map([
    ...ids.map((id, index) => [`${index + 1}`, id] as const),
    ["last", ids.at(-1)],
    ["previous", ids.at(-2)],
  ]);
  const matchingIds = name.length >= 4 ? ids.filter((id) => id.includes(name)) : [];
  const id = idsByAlias.get(name) ?? (matchingIds.length === 1 ? matchingIds[0] : undefined);
  if (!id)
    throw new InputError(
      `"${name}" names ${matchingIds.length > 1 ? "several runs" : "no run"}. ${suggest(name, matchingIds.length > 1 ? matchingIds : ids)}`,
    );
  return readRunRecord(cacheDirectory, id);
}
