import { existsSync } from "node:fs";
import { join } from "node:path";
import type { Digest } from "../../cache/digest.ts";
import { mapValues } from "../common/objects.ts";
import type { AxisValue, Coordinates } from "../module/data-type.ts";
import type { Axis } from "../pipeline/model.ts";
import type { Plan, PortBinding, Task, TaskOutputRef, ValueSource } from "../plan/task.ts";
import { getRunDirectory, readVersionedJson } from "./run-record.ts";

export const RUN_GRAPH_FILE_NAME = "graph.json";
const RUN_GRAPH_FORMAT_VERSION = 1;
/** Maximum number of edges in a recorded graph. A larger graph would add seconds to a fully cached run. */
export const MAX_RECORDED_EDGES = 2_000_000;

/** The source of one input value. `at` has its coordinates in a gather, unless one step takes it from another. */
export type RecordedSource = (
  | { readonly task: number; readonly port: string }
  | { readonly file: string }
  | { readonly literal: unknown }
) & { readonly at?: Coordinates };

/** The properties that the tasks of one step share. A task that reads or writes a file has no `step` or `module`. */
export interface RecordedOperation {
  readonly step?: string;
  readonly module?: string;
  /** Whether the module is a user's module or an external command. */
  readonly isCustom?: boolean;
  /** The type name of each input port, in declaration order. */
  readonly inputTypes: Readonly<Record<string, string>>;
  readonly outputTypes: Readonly<Record<string, string>>;
}

export interface RecordedTask {
  /** An index into `RunGraph.operations`. */
  readonly operation: number;
  /** For each axis of the task, an index into `RunGraph.axes` and an index into that axis's values. */
  readonly point: readonly (readonly [axis: number, value: number])[];
  readonly inputs: Readonly<Record<string, readonly RecordedSource[]>>;
  /** The digest of each output. An output is absent if the task failed or did not run. */
  readonly outputs: Readonly<Record<string, Digest | undefined>>;
}

/**
 * The contents of `graph.json`: every task of a run with the digests of its outputs. It locates a run's values in the
 * content store without planning, and therefore remains valid after the run's input files change.
 */
export interface RunGraph {
  readonly format: number;
  /** The digest of the code that serialized the values. */
  readonly storageDigest: Digest;
  readonly axes: readonly { readonly column: string; readonly values: readonly AxisValue[]; readonly sheet?: string }[];
  readonly operations: readonly RecordedOperation[];
  /** The tasks in topological order. */
  readonly tasks: readonly RecordedTask[];
}

interface RunGraphContext {
  readonly storageDigest: Digest;
  getOutputDigest(output: TaskOutputRef): Digest | undefined;
  redactLiteral(literal: unknown): unknown;
}

function describeOperation({ operation, step }: Task): RecordedOperation {
  if (operation.kind !== "module") {
    const [value, file] = [{ value: operation.type.name }, { file: "file" }];
    return operation.kind === "read"
      ? { inputTypes: file, outputTypes: value }
      : { inputTypes: value, outputTypes: file };
  }
  const { name, inputs, outputs, isCommand, code } = operation.module;
  return {
    step,
    module: name,
    isCustom: isCommand || code.userCode !== undefined,
    inputTypes: mapValues(inputs, ({ type }) => type.name),
    outputTypes: mapValues(outputs, (type) => type.name),
  };
}

/** Returns the graph of `plan`, or undefined if it has more than `MAX_RECORDED_EDGES` edges. */
export function buildRunGraph(plan: Plan, context: RunGraphContext): RunGraph | undefined {
  if (plan.tasks.reduce((count, task) => count + task.dependencies.length, 0) > MAX_RECORDED_EDGES) return undefined;
  const axisIndices = new Map<Axis, number>();
  const operationIndices = new Map<string, number>();
  const operations: RecordedOperation[] = [];

  const describeSource = (consumer: Task, source: ValueSource, at?: Coordinates): RecordedSource => {
    if (source.kind === "file") return { file: source.path, at };
    if (source.kind === "literal") return { literal: context.redactLiteral(source.value), at };
    const isBetweenSteps = consumer.step !== undefined && source.task.step !== undefined;
    return { task: source.task.index, port: source.port, at: isBetweenSteps ? undefined : at };
  };
  const listSources = (consumer: Task, binding: PortBinding): RecordedSource[] => {
    if (binding.kind === "one") return [describeSource(consumer, binding.source)];
    if (binding.kind === "named") return binding.entries.flatMap(([, entry]) => listSources(consumer, entry));
    return binding.parts.map(({ source, at }) => describeSource(consumer, source, at));
  };
  const tasks = plan.tasks.map((task): RecordedTask => {
    const operationKey =
      task.operation.kind === "module" ? `step ${task.step}` : `${task.operation.kind} ${task.operation.type.name}`;
    const operation = operationIndices.getOrInsertComputed(
      operationKey,
      () => operations.push(describeOperation(task)) - 1,
    );
    return {
      operation,
      point: Array.from(task.point ?? [], ([axis, index]) => [axisIndices.getOrInsert(axis, axisIndices.size), index]),
      inputs: mapValues(task.inputs, (binding) => listSources(task, binding)),
      outputs: mapValues(operations[operation].outputTypes, (_, port) =>
        context.getOutputDigest({ kind: "taskOutput", task, port }),
      ),
    };
  });
  const axes = Array.from(axisIndices.keys(), ({ column, values, sheet }) => ({
    column,
    values: values.map(({ value }) => value as AxisValue),
    sheet,
  }));
  return { format: RUN_GRAPH_FORMAT_VERSION, storageDigest: context.storageDigest, axes, operations, tasks };
}

/**
 * Reads the graph of run `id`, or returns undefined if the run has none. Throws an `InputError` if the graph is corrupt
 * or has a newer format version.
 */
export function readRunGraph(cacheDirectory: string, id: string): RunGraph | undefined {
  const path = join(getRunDirectory(cacheDirectory, id), RUN_GRAPH_FILE_NAME);
  return existsSync(path) ? readVersionedJson(path, RUN_GRAPH_FORMAT_VERSION) : undefined;
}
