import type { CodeInfo, ModuleInfo, TypeInfo } from "../catalog/info.ts";
import type { Coordinates } from "../module/data-type.ts";
import type { PipelineSummary } from "../module/pipeline-summary.ts";
import type { AxisPoint, DistinctColumn, ExecutionPolicy } from "../pipeline/model.ts";
import type { NullReason } from "../pipeline/node.ts";

export interface TaskOutputRef {
  readonly kind: "taskOutput";
  readonly task: Task;
  readonly port: string;
}

/** The source of one input value: a task output, an input file or a literal. */
export type ValueSource =
  | TaskOutputRef
  | { readonly kind: "file"; readonly path: string }
  | { readonly kind: "literal"; readonly value: unknown };

/** The sources of one input port, and how they are combined. */
export type PortBinding<S = ValueSource> =
  | { readonly kind: "one"; readonly source: S }
  | { readonly kind: "merged" | "many"; readonly parts: readonly { readonly at: Coordinates; readonly source: S }[] }
  | { readonly kind: "named"; readonly entries: readonly (readonly [string, PortBinding<S>])[] };

/**
 * The operation that a task performs. Reading an input file and writing an output are also tasks, so they are cached
 * and run in parallel. A read converts the port `file` to the port `value`, and a write converts `value` to `file`. A
 * read of an input file also outputs `sketch`, if the type defines one.
 */
export type TaskOperation =
  | { readonly kind: "module"; readonly module: ModuleInfo }
  | { readonly kind: "read" | "write"; readonly type: TypeInfo };

export interface Task {
  /** Index of the task in `Plan.tasks`, which is in topological order. */
  readonly index: number;
  readonly operation: TaskOperation;
  /** The name of the step. It is undefined for read and write tasks. */
  readonly step?: string;
  /** The axis values of the task, or the file that it reads or writes, for messages. */
  readonly label: string;
  /** The task's index on each axis along which it varies. It is undefined for read and write tasks. */
  readonly point?: AxisPoint;
  readonly params: Readonly<Record<string, unknown>>;
  /** The parameters that contain the value of an environment variable, and therefore must not be recorded. */
  readonly secretParams?: readonly string[];
  /** The Conda package specs that a command declares, such as `scanpy=1.12`, for the explanation of reruns. */
  readonly packageSpecs?: readonly string[];
  readonly inputs: Readonly<Record<string, PortBinding>>;
  readonly policy: ExecutionPolicy;
  /** The tasks whose outputs this task consumes, with one entry for each use. */
  readonly dependencies: readonly Task[];
  /** The input files and directories that this task reads directly. */
  readonly files: readonly string[];
}

export type TaskSpec = Omit<Task, "index" | "dependencies" | "files">;

export interface PlannedOutput {
  /** Path relative to the output directory. */
  readonly path: string;
  /** The task output to copy to `path`. It is undefined if the output is null. */
  readonly outputRef?: TaskOutputRef;
  /** The reason why the output is null. */
  readonly nullReason?: NullReason;
  readonly isShown?: boolean;
}

export interface Plan {
  readonly summary: PipelineSummary;
  readonly tasks: readonly Task[];
  readonly outputs: readonly PlannedOutput[];
  readonly distinctColumns: readonly DistinctColumn[];
}

/** Returns the paths of the null outputs, grouped by the reason why they are null. */
export function groupSkippedOutputs({ outputs }: Plan): Map<string, string[]> {
  const skipped = new Map<string, string[]>();
  for (const { path, outputRef, nullReason } of outputs) {
    if (outputRef) continue;
    const cause = nullReason?.step
      ? `step "${nullReason.step}" is left out, since ${nullReason.reason}`
      : (nullReason?.reason ?? "the value is null");
    if (!skipped.get(cause)?.push(path)) skipped.set(cause, [path]);
  }
  return skipped;
}

export function isInputFileReadTask(task: Task): boolean {
  return task.operation.kind === "read" && task.files.length > 0;
}

export function getOperationCode(operation: TaskOperation): CodeInfo {
  return operation.kind === "module" ? operation.module.code : operation.type.code;
}

/** Returns the parameters that are part of the task's cache key: all parameters except those marked `unkeyed`. */
export function getKeyedParams({ operation, params }: Task): Task["params"] {
  if (operation.kind !== "module") return params;
  const isKeyed = (name: string) => !operation.module.params[name]?.unkeyed;
  if (Object.keys(params).every(isKeyed)) return params;
  return Object.fromEntries(Object.entries(params).filter(([name]) => isKeyed(name)));
}

export function mapBindingSources<From, To>(
  binding: PortBinding<From>,
  convert: (source: From) => To,
): PortBinding<To> {
  if (binding.kind === "one") return { kind: "one", source: convert(binding.source) };
  if (binding.kind === "named") {
    return {
      kind: "named",
      entries: binding.entries.map(([name, entry]) => [name, mapBindingSources(entry, convert)]),
    };
  }
  return {
    kind: binding.kind,
    parts: binding.parts.map(({ at: coordinates, source }) => ({ at: coordinates, source: convert(source) })),
  };
}

export function listBindingSources<S>(binding: PortBinding<S>, sources: S[] = []): S[] {
  if (binding.kind === "one") sources.push(binding.source);
  else if (binding.kind === "named") for (const [, entry] of binding.entries) listBindingSources(entry, sources);
  else for (const { source } of binding.parts) sources.push(source);
  return sources;
}

export function listTaskSources<S>({ inputs }: { inputs: Readonly<Record<string, PortBinding<S>>> }): S[] {
  const sources: S[] = [];
  for (const port in inputs) listBindingSources(inputs[port], sources);
  return sources;
}

/** Returns the names of the steps whose outputs `task` consumes, directly or through read and write tasks. */
export function listUpstreamSteps(task: Task): string[] {
  return task.dependencies.flatMap((dependency) => dependency.step ?? listUpstreamSteps(dependency));
}

/** Returns the paths of all input files and directories that the plan's tasks read. */
export function listInputPaths({ tasks }: Plan): Set<string> {
  const paths = new Set<string>();
  for (const { files } of tasks) for (const path of files) paths.add(path);
  return paths;
}

export function describeTask({ operation, step, label }: Task): string {
  if (step === undefined) return `${operation.kind === "read" ? "Reading" : "Writing"} ${label}`;
  return `Step "${step}"${label ? ` (${label})` : ""}`;
}
