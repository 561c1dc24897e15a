import type { ContentStore } from "../../cache/content-store.ts";
import type { Digest } from "../../cache/digest.ts";
import { guardUserCode } from "../catalog/guard-user-code.ts";
import { importValue, type ModuleInfo, type TypeInfo } from "../catalog/info.ts";
import { readPackedNumbers } from "../executors/worker/packed-numbers.ts";
import { InputLoader } from "../executors/worker/stored-values.ts";
import type { DataType, SketchedPart } from "../module/data-type.ts";
import type { Attempt, Module } from "../module/define.ts";
import {
  isInputFileReadTask,
  listTaskSources,
  type Plan,
  type PortBinding,
  type Task,
  type TaskOutputRef,
  type ValueSource,
} from "../plan/task.ts";

/** The error messages of each task that failed preflight validation. */
export type ValidationErrors = ReadonlyMap<Task, readonly string[]>;

/** The state of a task that reads an input file: its output digests, `failed`, or `unread` if it has not run. */
export type FileReadState = Readonly<Record<string, Digest>> | "failed" | "unread";

/**
 * Returns the message of `error` if it is an `InputError`. Other errors are ignored, so that a bug in a module's
 * `check` cannot reject a valid run.
 */
function getInputErrorMessages(error: unknown): string[] {
  // The error is identified by name, because a user's module bundles its own copy of the class.
  return error instanceof Error && error.name === "InputError" ? [error.message] : [];
}

/** Computes the sketches of the input files, and propagates them through each module's `check` in plan order. */
export async function runPreflightValidation(
  plan: Plan,
  store: ContentStore,
  getReadState: (readTask: Task) => FileReadState,
): Promise<ValidationErrors> {
  const validator = new PreflightValidator(store);
  for (const task of plan.tasks) {
    if (task.operation.kind === "module") await validator.validateModuleTask(task, task.operation.module);
    else if (isInputFileReadTask(task)) await validator.validateRead(task, task.operation.type, getReadState(task));
  }
  return validator.errors;
}

/** The size of a stored input from which a task is costly enough to validate its consumers first. */
const MIN_REVALIDATED_INPUT_BYTES = 4 << 20;

/**
 * Validates the consumers of `task` against the sizes of its computed inputs, which preflight validation may not have
 * known. `getDigest` returns the digest of each of those inputs.
 */
export async function validateConsumers(
  plan: Plan,
  store: ContentStore,
  task: Task,
  getDigest: (output: TaskOutputRef) => Digest,
): Promise<ValidationErrors> {
  const validator = new PreflightValidator(store);
  const { operation, inputs } = task;
  if (operation.kind !== "module" || !operation.module.hasCheck) return validator.errors;
  const largeInputs = Object.entries(inputs).flatMap(([port, binding]) =>
    binding.kind === "one" &&
    binding.source.kind === "taskOutput" &&
    store.getSize(getDigest(binding.source)) >= MIN_REVALIDATED_INPUT_BYTES
      ? [{ source: binding.source, type: operation.module.inputs[port].type }]
      : [],
  );
  if (largeInputs.length === 0 || !(await validator.hasExactSketches(operation.module))) return validator.errors;
  for (const { source, type } of largeInputs) await validator.sketchStoredOutput(source, getDigest(source), type);
  for (const checkedTask of [task, ...plan.tasks.filter(({ dependencies }) => dependencies.includes(task))]) {
    if (checkedTask.operation.kind === "module")
      await validator.validateModuleTask(checkedTask, checkedTask.operation.module);
  }
  return validator.errors;
}

function removeExactMember(sketch: unknown): unknown {
  if (typeof sketch !== "object" || sketch === null || !("exact" in sketch)) return sketch;
  const { exact: _, ...bounds } = sketch;
  return bounds;
}

class PreflightValidator {
  readonly errors = new Map<Task, string[]>();
  /** The output sketches by task index and port name. A missing entry means that the sketch is unknown. */
  private readonly sketches: (Record<string, unknown> | undefined)[] = [];
  /** The memoized sketches of in-place files and literals, which many tasks may share. */
  private readonly sourceSketches = new Map<string, Promise<unknown>>();
  private readonly importedCode = new Map<ModuleInfo | TypeInfo, Promise<unknown>>();
  private readonly store: ContentStore;

  constructor(store: ContentStore) {
    this.store = store;
  }

  async validateRead(task: Task, info: TypeInfo, state: FileReadState): Promise<void> {
    if (state === "failed" || (state !== "unread" && !state.sketch)) return;
    const storedSketch = state === "unread" ? undefined : await this.loadStoredSketch(state.sketch);
    const readSketch = async () => {
      const type = await this.importType(info);
      // The path comes from the source, because `task.files` omits the suffix that selects a part of the file.
      const [sourcePath] = listTaskSources(task).flatMap((source) => (source.kind === "file" ? source.path : []));
      const value = await type.read?.(sourcePath);
      return type.sketch?.(value);
    };
    const value = storedSketch ?? (await readSketch().catch((error) => this.recordError(task, error)));
    if (value !== null) this.sketches[task.index] = { value };
  }

  async validateModuleTask(task: Task, info: ModuleInfo): Promise<void> {
    if (info.isCommand) return;
    // A task with no known input sketch has nothing to validate, so its module is not imported.
    const hasKnownSketch = (source: ValueSource) => source.kind !== "taskOutput" || this.sketches[source.task.index];
    if (!(info.hasCheck ? listTaskSources(task).some(hasKnownSketch) : task.files.length > 0)) return;
    const args = { ...task.params };
    for (const port in task.inputs)
      args[port] = await this.computeBindingSketch(task, task.inputs[port], info.inputs[port].type);
    if (!info.hasCheck) return;
    const module = await this.importOnce<Module>(info, ["default"]);
    const attempt = this.createAttempt(task);
    const runCheck = () => module.check?.(args as never, attempt);
    const sketches = info.code.userCode
      ? await guardUserCode(runCheck).catch((error) => this.recordError(task, error))
      : attempt(runCheck);
    if (!sketches) return;
    this.sketches[task.index] = module.hasExactSketches
      ? sketches
      : Object.fromEntries(Object.entries(sketches).map(([port, sketch]) => [port, removeExactMember(sketch)]));
  }

  async hasExactSketches(info: ModuleInfo): Promise<boolean> {
    return (await this.importOnce<Module>(info, ["default"])).hasExactSketches === true;
  }

  /** Sets the sketch of a task's output from its stored file. The sketch stays unknown if the file is unreadable. */
  async sketchStoredOutput({ task, port }: TaskOutputRef, digest: Digest, info: TypeInfo): Promise<void> {
    const type = await this.importType(info);
    if (!type.sketchNumbers) return;
    const numbers = await readPackedNumbers(this.store.getPath(digest)).catch(() => undefined);
    if (numbers) this.sketches[task.index] = { ...this.sketches[task.index], [port]: type.sketchNumbers(numbers) };
  }

  private createAttempt(task: Task): Attempt {
    return (callback) => {
      try {
        return callback();
      } catch (error) {
        return this.recordError(task, error);
      }
    };
  }

  private recordError(task: Task, error: unknown): null {
    for (const message of getInputErrorMessages(error))
      this.errors.set(task, [...(this.errors.get(task) ?? []), message]);
    return null;
  }

  private async computeBindingSketch(task: Task, binding: PortBinding, info: TypeInfo): Promise<unknown> {
    if (binding.kind === "one")
      return this.computeSourceSketch(binding.source, info).catch((error) => this.recordError(task, error));
    if (binding.kind === "named") {
      const entries = new Map<string, unknown>();
      for (const [name, entry] of binding.entries)
        entries.set(name, await this.computeBindingSketch(task, entry, info));
      return entries;
    }
    const parts: SketchedPart<unknown>[] = [];
    // If computing a part's sketch throws, the sketch is treated as unknown, because the module may never load that
    // part.
    for (const { at, source } of binding.parts)
      parts.push({ at, sketch: await this.computeSourceSketch(source, info).catch(() => null) });
    if (binding.kind === "many") return parts;
    const type = await this.importType(info);
    return this.createAttempt(task)(() => type.mergeSketches?.(parts)) ?? null;
  }

  private async computeSourceSketch(source: ValueSource, info: TypeInfo): Promise<unknown> {
    if (source.kind === "taskOutput") return this.sketches[source.task.index]?.[source.port] ?? null;
    if (!info.hasSketch) return null;
    const computeSketch = async () => {
      const type = await this.importType(info);
      return type.sketch?.(
        source.kind === "file" ? await type.inPlace?.open(source.path) : type.literal?.parse(source.value),
      );
    };
    const key = JSON.stringify([info.code.url, info.name, source]);
    const sketch = this.sourceSketches.get(key) ?? computeSketch();
    this.sourceSketches.set(key, sketch);
    return sketch;
  }

  /** Returns the stored sketch, or undefined if its file is missing or corrupt. */
  private loadStoredSketch(digest: Digest): Promise<unknown> {
    const plainDataType = { name: "sketch", summary: "" };
    return new InputLoader(this.store)
      .load({ kind: "one", source: { kind: "stored", digest } }, plainDataType)
      .catch(() => {});
  }

  private importType(info: TypeInfo): Promise<DataType<unknown>> {
    return this.importOnce(info, info.path);
  }

  private importOnce<Value>(info: ModuleInfo | TypeInfo, path: readonly string[]): Promise<Value> {
    const value = this.importedCode.get(info) ?? importValue({ url: info.code.url, path });
    this.importedCode.set(info, value);
    return value as Promise<Value>;
  }
}
