import { extname } from "node:path";
import type { ContentStore } from "../../cache/content-store.ts";
import type { Digest } from "../../cache/digest.ts";
import { InputError } from "../common/errors.ts";
import { formatBytes } from "../common/format.ts";
import { InputLoader } from "../executors/worker/stored-values.ts";
import type { DataType } from "../module/data-type.ts";
import { type RunGraph, readRunGraph } from "./run-graph.ts";
import type { RunRecord } from "./run-record.ts";

/** Maximum size in bytes of an output whose content is compared. Both values must fit in memory. */
const MAX_COMPARED_BYTES = 1 << 30;

/** One run's version of an output file. */
export interface RecordedOutput {
  /** The path of the cached file, which has no extension. */
  readonly storedPath: string;
  /** The lowercase extension of the output, including the dot. */
  readonly extension: string;
  /** The columns that a gather added. */
  readonly axisColumns: readonly string[];
  /** Loads the value that the file was written from. Returns undefined unless it has `type` and is still cached. */
  loadValue<Value>(type: DataType<Value>): Promise<Value | undefined>;
}

/** Returns lines that describe how two versions of an output differ. Throws an `InputError` if it cannot read them. */
export type OutputComparer = (before: RecordedOutput, after: RecordedOutput) => Promise<string[]>;

export interface OutputDiffContext {
  readonly store: ContentStore;
  /** The digest of the code that serializes values. The values of a run with another digest are not loaded. */
  readonly storageDigest: Digest;
  /** The comparers by file extension. The entry point supplies them, since they depend on the data's meaning. */
  readonly comparers: Readonly<Record<string, OutputComparer>>;
}

type OutputEntry = RunRecord["outputs"][number];

export const describePresence = (before: unknown, after: unknown) =>
  before === undefined ? "only in the second" : after === undefined ? "only in the first" : "differs";

/** Loads the input of the task in `graph` that wrote `output`, and merges it if it is a gather. */
async function loadWrittenValue<Value>(
  graph: RunGraph,
  output: OutputEntry,
  type: DataType<Value>,
  store: ContentStore,
): Promise<Value | undefined> {
  const writer = graph.tasks.find(({ operation, outputs }) => {
    const { step, inputTypes } = graph.operations[operation];
    return step === undefined && inputTypes.value === type.name && outputs.file === output.digest;
  });
  const parts = [];
  for (const source of writer?.inputs.value ?? []) {
    const digest = "task" in source ? graph.tasks[source.task].outputs[source.port] : undefined;
    // The graphs of release 0.5.0 have no coordinates for the parts of a gather.
    if (!digest || (output.keys.length > 0 && !source.at) || !(await store.isIntact(digest))) return undefined;
    parts.push({ at: source.at ?? [], source: { kind: "stored", digest } as const });
  }
  if (parts.length === 0) return undefined;
  const binding =
    output.keys.length > 0 ? ({ kind: "merged", parts } as const) : ({ kind: "one", ...parts[0] } as const);
  return (await new InputLoader(store).load(binding, type)) as Value;
}

/** Returns one entry for each output that differs between the two `runs`. An entry may have several lines. */
export async function diffOutputs(runs: readonly RunRecord[], context: OutputDiffContext): Promise<string[]> {
  const { store, storageDigest, comparers } = context;
  const graphs = new Map<string, RunGraph | undefined>();
  const describeDifference = async (extension: string, entries: readonly OutputEntry[]): Promise<string | string[]> => {
    if (!Object.hasOwn(comparers, extension)) return "differs";
    for (const { digest } of entries) {
      if (store.getSize(digest) > MAX_COMPARED_BYTES)
        return `differs (files over ${formatBytes(MAX_COMPARED_BYTES)} are not compared)`;
      if (!(await store.isIntact(digest))) return "differs (the cache no longer has both files)";
    }
    const [before, after] = entries.map(
      (entry, index): RecordedOutput => ({
        storedPath: store.getPath(entry.digest),
        extension,
        axisColumns: entry.keys,
        async loadValue(type) {
          const graph = graphs.getOrInsertComputed(runs[index].id, (id) => readRunGraph(store.directory, id));
          return graph?.storageDigest === storageDigest ? loadWrittenValue(graph, entry, type, store) : undefined;
        },
      }),
    );
    // A command's output may have the extension of a format without being valid.
    return comparers[extension](before, after).catch((error) =>
      error instanceof InputError ? "differs" : Promise.reject(error),
    );
  };

  const [before, after] = runs.map((run) => new Map(run.outputs.map((output) => [output.path, output])));
  const firstPathByDetails = new Map<string, string>();
  const lines = [];
  for (const path of new Set([...before.keys(), ...after.keys()])) {
    const [a, b] = [before.get(path), after.get(path)];
    if (a?.digest === b?.digest) continue;
    const difference = a && b ? await describeDifference(extname(path).toLowerCase(), [a, b]) : describePresence(a, b);
    if (typeof difference === "string") lines.push(`${path}: ${difference}`);
    else {
      // An output with several formats is described once.
      const details = difference.map((line) => `\n  ${line}`).join("");
      const firstPath = firstPathByDetails.getOrInsert(path.slice(0, -extname(path).length) + details, path);
      lines.push(firstPath === path ? `${path}:${details}` : `${path}: differs like ${firstPath}`);
    }
  }
  return lines;
}
