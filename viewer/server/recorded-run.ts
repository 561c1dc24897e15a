import { existsSync } from "node:fs";
import { ContentStore } from "../../cache/content-store.ts";
import type { Digest } from "../../cache/digest.ts";
import { formatPath } from "../../engine/common/diagnostics.ts";
import { InputError } from "../../engine/common/errors.ts";
import { InputLoader } from "../../engine/executors/worker/stored-values.ts";
import type { AxisValue, DataType } from "../../engine/module/data-type.ts";
import { splitPart } from "../../engine/module/split-part.ts";
import {
  type RecordedOperation,
  type RecordedSource,
  type RunGraph,
  readRunGraph,
} from "../../engine/records/run-graph.ts";
import { type Table, tableRecords } from "../../modules/data/table.ts";
import { stackTables } from "../../modules/data/table-stack.ts";
import { LruCache, measureArrayBytes } from "../shared/lru-cache.ts";
import { formatCommandLine } from "./command-line.ts";
import { type LocatedRun, relocatePath } from "./find-run.ts";

const MAX_CACHED_VALUE_BYTES = 400 << 20;

export type OutputSource = Extract<RecordedSource, { task: number }>;

export interface Coordinate {
  readonly column: string;
  readonly value: AxisValue;
  /** The index of `value` on its axis. */
  readonly index: number;
}

/** A task of the recorded graph, with its operation and its coordinates resolved. */
export interface GraphTask extends RecordedOperation {
  readonly index: number;
  /** The task's sample. It is undefined if the task does not vary along the sample axis. */
  readonly sample?: string;
  /** The task's coordinates on the other axes. */
  readonly coordinates: readonly Coordinate[];
  readonly inputs: Readonly<Record<string, readonly RecordedSource[]>>;
  readonly outputs: Readonly<Record<string, Digest | undefined>>;
}

/** A value that the cache no longer has, or that its task never produced. */
export class MissingValueError extends InputError {}

export const createOutputSource = (task: GraphTask, port: string): OutputSource => ({ task: task.index, port });

/** Returns the sources of the task's first bound input port whose type is one of `typeNames`. */
export function findInputSources(task: GraphTask, ...typeNames: string[]): readonly RecordedSource[] {
  const port = Object.keys(task.inputs).find((name) => typeNames.includes(task.inputTypes[name]));
  return port === undefined ? [] : task.inputs[port];
}

/** Returns undefined for a `MissingValueError`, and rethrows any other error. */
export function ignoreMissingValue(error: unknown): undefined {
  if (!(error instanceof MissingValueError)) throw error;
}

function readCompatibleGraph({ record, cacheDirectory }: LocatedRun, storageDigest: Digest): RunGraph {
  const graph = readRunGraph(cacheDirectory, record.id);
  if (graph?.storageDigest === storageDigest) return graph;
  const cause = graph
    ? `is from segflow ${record.versions.segflow}, which stores values in another format`
    : "has no task graph, because it did not finish, is from an earlier segflow, or is too large";
  throw new InputError(`Run ${record.id} ${cause}. Run it again:\n  ${formatCommandLine(record.options)}`);
}

/** The task graph of one run. Every value that the viewer serves is loaded through a source in this graph. */
export class RecordedRun {
  readonly location: LocatedRun;
  readonly tasks: readonly GraphTask[];
  /** The axis whose column is `sample` or, if there is none, the first axis that a sample sheet defines. */
  readonly sampleAxis?: RunGraph["axes"][number];
  /** The digests of the values that were requested, but that the cache no longer has. */
  private readonly missedDigests = new Set<Digest>();
  private readonly store: ContentStore;
  private readonly values = new LruCache<unknown>(MAX_CACHED_VALUE_BYTES, measureArrayBytes);

  constructor(location: LocatedRun, storageDigest: Digest) {
    const { axes, operations, tasks } = readCompatibleGraph(location, storageDigest);
    this.location = location;
    this.store = new ContentStore(location.cacheDirectory);
    const sampleAxes = axes.filter(({ column }) => column === "sample");
    this.sampleAxis = sampleAxes.find(({ sheet }) => sheet) ?? sampleAxes[0] ?? axes.find(({ sheet }) => sheet);
    this.tasks = tasks.map(({ operation, point, inputs, outputs }, index) => {
      const coordinates = point.map(([axis, valueIndex]) => {
        return { column: axes[axis].column, value: axes[axis].values[valueIndex], index: valueIndex };
      });
      const sample = coordinates.find(({ column }) => column === this.sampleAxis?.column);
      return {
        ...operations[operation],
        ...{ index, inputs, outputs },
        sample: sample && String(sample.value),
        coordinates: coordinates.filter((coordinate) => coordinate !== sample),
      };
    });
  }

  /** Returns the task that produced `source`, or undefined for a file or a literal. */
  getProducer(source: RecordedSource): GraphTask | undefined {
    return "task" in source ? this.tasks[source.task] : undefined;
  }

  /** Returns the current path of the input file that `source` was read from, with any `#` fragment. */
  findInputPath(source: RecordedSource | undefined): string | undefined {
    if (!source || "literal" in source) return undefined;
    if ("task" in source) {
      const { step, module, inputs } = this.tasks[source.task];
      if (module === "gating-tree") return this.findInputPath(inputs.gates[0]);
      return step === undefined ? this.findInputPath(inputs.file?.[0]) : undefined;
    }
    const { path, part } = splitPart(source.file);
    return relocatePath(this.location, path) + (part === undefined ? "" : `#${part}`);
  }

  /** Returns the path of an in-place value, such as an image. Throws an `InputError` if the file does not exist. */
  getInPlacePath(source: RecordedSource): string {
    if ("task" in source) return this.store.getPath(this.getStoredDigest(source));
    const fullPath = this.findInputPath(source) as string;
    const { path } = splitPart(fullPath);
    if (existsSync(path)) return fullPath;
    throw new InputError(
      `${formatPath(path)} was moved or deleted after this run. Restore it, or correct its path and rerun.`,
    );
  }

  /** Loads a stored value or a literal. `type` is required only for a literal. */
  async loadValue<Value>(source: RecordedSource, type?: DataType<Value>): Promise<Value> {
    if (!("task" in source)) return type?.literal?.parse("literal" in source && source.literal) as Value;
    const loadStoredValue = () =>
      new InputLoader(this.store)
        .load(
          { kind: "one", source: { kind: "stored", digest: this.getStoredDigest(source) } },
          { name: "", summary: "" },
        )
        .catch(() => {
          throw new MissingValueError(
            `The cache's copy of ${this.describeOutput(source)} is corrupt. Run "segflow cache verify", and then rerun from this page.`,
          );
        });
    return (await this.values.getOrLoad(this.tasks[source.task].outputs[source.port] ?? "", loadStoredValue)) as Value;
  }

  /** Loads the table on an input port. The parts of a gather are concatenated, with a key column for each axis. */
  loadTable(sources: readonly RecordedSource[]): Promise<Table> {
    if (sources.length === 1 && !sources[0].at) return this.loadValue(sources[0]);
    return stackTables(
      sources.map((source) => {
        const sample = this.getProducer(source)?.sample;
        return {
          at: source.at ?? (sample === undefined ? [] : [["sample", sample]]),
          load: () => this.loadValue<Table>(source),
        };
      }),
    );
  }

  /** Returns the rows of a small table, or an empty list if `task` or its output `port` does not exist. */
  async loadRecords<Row>(task: GraphTask | undefined, port: string): Promise<Row[]> {
    if (task?.outputTypes[port] !== "table") return [];
    return tableRecords(await this.loadValue<Table>(createOutputSource(task, port))) as Row[];
  }

  /** Returns the digests that the cache lacks, among the inputs and outputs of `tasks` and the values requested so far. */
  listMissingDigests(tasks: readonly GraphTask[]): Digest[] {
    const digests = tasks.flatMap(({ inputs, outputs }) => [
      ...Object.values(outputs),
      ...Object.values(inputs)
        .flat()
        .map((source) => ("task" in source ? this.tasks[source.task].outputs[source.port] : undefined)),
    ]);
    return [...new Set([...digests, ...this.missedDigests])].filter(
      (digest): digest is Digest => digest !== undefined && !this.store.has(digest),
    );
  }

  private describeOutput({ task, port }: OutputSource): string {
    const { step, sample, inputs } = this.tasks[task];
    if (step === undefined) return formatPath(this.findInputPath(inputs.file?.[0]) ?? "an input file");
    return `"${port}" of step "${step}"${sample === undefined ? "" : ` for sample "${sample}"`}`;
  }

  private getStoredDigest(source: OutputSource): Digest {
    const digest = this.tasks[source.task].outputs[source.port];
    if (digest && this.store.has(digest)) return digest;
    if (digest) this.missedDigests.add(digest);
    throw new MissingValueError(
      digest
        ? `The cache no longer has ${this.describeOutput(source)}. Rerun from this page to restore it.`
        : `The run failed before it produced ${this.describeOutput(source)}. Fix the failure, and rerun.`,
    );
  }
}
