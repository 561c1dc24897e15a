import { extname, resolve } from "node:path";
import type { PortInfo, TypeInfo } from "../catalog/info.ts";
import { type Diagnostics, formatPath, SourceError, type SourceLocation } from "../common/diagnostics.ts";
import { suggest } from "../common/errors.ts";
import type { Coordinates } from "../module/data-type.ts";
import { toValidatedData } from "../pipeline/arguments.ts";
import type { EvaluatedValue, StepCall } from "../pipeline/evaluate.ts";
import { DEFAULT_EXECUTION_POLICY } from "../pipeline/model.ts";
import { getSourceText, isNullNode, type ScalarNode } from "../pipeline/node.ts";
import { resolveExistingPath } from "../pipeline/paths.ts";
import type { PortBinding, Task, TaskOutputRef, TaskSpec, ValueSource } from "./task.ts";

export interface TaskFactory {
  getOrCreateTask(call: StepCall): Task;
  add(task: TaskSpec): Task;
}

function getOutputType(value: EvaluatedValue): TypeInfo | undefined {
  if (value.kind === "gathered") return getOutputType(value.parts[0].value);
  return value.kind === "stepOutput" ? value.call.step.module.outputs[value.port] : undefined;
}

/** Throws unless the type has a writer for `extension`. */
export function assertWritableExtension(
  { name, extensions }: TypeInfo,
  extension: string,
  location: SourceLocation,
): void {
  if (extensions.includes(extension)) return;
  throw new SourceError(location, `type ${name} can't be written as "${extension}". ${suggest(extension, extensions)}`);
}

/**
 * Binds values to input ports. Adds a read task where a file must be converted to a typed value, and a write task where
 * a typed value must be converted to a file.
 */
export class PortBinder {
  private readonly sources = new Map<string, ValueSource>();
  private readonly taskFactory: TaskFactory;
  /** The built-in types that can merge the parts of a gather. */
  private readonly mergeableTypes: readonly TypeInfo[];
  private readonly diagnostics: Diagnostics;

  constructor(taskFactory: TaskFactory, mergeableTypes: readonly TypeInfo[], diagnostics: Diagnostics) {
    this.taskFactory = taskFactory;
    this.mergeableTypes = mergeableTypes;
    this.diagnostics = diagnostics;
  }

  bind(value: EvaluatedValue, { type, arity }: PortInfo, subject: string): PortBinding {
    if (arity === "one") return this.bindOne(value, type, subject);
    if (arity === "many") return { kind: "many", parts: this.resolveParts(value, [], type, subject) };
    if (value.kind !== "map") throw new SourceError(value.location, `${subject} takes a map from names to values.`);
    const bindEntry = (name: string, entry: EvaluatedValue): PortBinding =>
      type.isBytes && getOutputType(entry)
        ? { kind: "one", source: this.toFileOutput(entry, name, false) }
        : this.bindOne(entry, type, subject);
    const nonNullEntries = [...value.entries].filter(([, entry]) => !isNullNode(entry.value));
    return { kind: "named", entries: nonNullEntries.map(([name, entry]) => [name, bindEntry(name, entry.value)]) };
  }

  /**
   * Returns a reference to a stored file that contains `value`, which is a step output or a gather of step outputs. The
   * extension of `name` selects the format.
   */
  toFileOutput(value: EvaluatedValue, name: string, keep: boolean): TaskOutputRef {
    const actualType = getOutputType(value);
    if (!actualType) throw new SourceError(value.location, `"${name}" must be a step's output. Is a "$" missing?`);
    if (actualType.isBytes && value.kind === "stepOutput") return this.getOutputRef(value.call, value.port);
    const extension = extname(name).toLowerCase();
    // Commands' table files are merged as tables, with a column for each axis. Other files are concatenated.
    const type =
      (actualType.isBytes &&
        this.mergeableTypes.find((mergeableType) => mergeableType.extensions.includes(extension))) ||
      actualType;
    const writerExtension = type.isBytes ? "" : extension;
    assertWritableExtension(type, writerExtension, value.location);
    const inputs = { value: this.bindOne(value, type, `"${name}"`) };
    const task = this.taskFactory.add({
      operation: { kind: "write", type },
      label: name,
      params: { type: type.name, writes: writerExtension },
      inputs,
      policy: { ...DEFAULT_EXECUTION_POLICY, keep },
    });
    return { kind: "taskOutput", task, port: "file" };
  }

  private getOutputRef(call: StepCall, port: string): TaskOutputRef {
    return { kind: "taskOutput", task: this.taskFactory.getOrCreateTask(call), port };
  }

  private bindOne(value: EvaluatedValue, type: TypeInfo, subject: string): PortBinding {
    if (value.kind !== "gathered") return { kind: "one", source: this.resolveSource(value, type, subject) };
    if (!type.canMerge)
      throw new SourceError(
        value.location,
        `${subject} takes one ${type.name}, and gathered values of that type can't be merged.`,
      );
    return { kind: "merged", parts: this.resolveParts(value, [], type, subject) };
  }

  private resolveParts(
    value: EvaluatedValue,
    coordinates: Coordinates,
    type: TypeInfo,
    subject: string,
  ): { at: Coordinates; source: ValueSource }[] {
    if (value.kind === "list")
      return value.items.flatMap((item) => this.resolveParts(item, coordinates, type, subject));
    if (value.kind === "gathered")
      return value.parts.flatMap((part) => this.resolveParts(part.value, [...coordinates, ...part.at], type, subject));
    const source = isNullNode(value)
      ? undefined
      : this.diagnostics.attempt(() => this.resolveSource(value, type, subject));
    return source ? [{ at: coordinates, source }] : [];
  }

  private resolveSource(value: EvaluatedValue, type: TypeInfo, subject: string): ValueSource {
    if (value.kind === "stepOutput") {
      const actualType = getOutputType(value) as TypeInfo;
      const outputRef = this.getOutputRef(value.call, value.port);
      if (actualType.name === type.name || (actualType.isBytes && type.files === "in place")) return outputRef;
      if (!actualType.isBytes || type.files === "none")
        throw new SourceError(value.location, `${subject} takes type ${type.name}, not ${actualType.name}.`);
      const { index, step, label } = outputRef.task;
      const description = `${actualType.fileName} from step "${step}"${label ? ` (${label})` : ""}`;
      return this.getOrCreateSource(type, `${index}.${value.port}`, () =>
        this.addReadTask(outputRef, type, description, actualType.fileName),
      );
    }
    if (value.kind === "scalar" && typeof value.value === "string" && type.files !== "none") {
      const number = type.literal && value.coerce?.("number");
      return number ? this.resolveSource(number, type, subject) : this.resolveInputFile(value, type);
    }
    if (type.literal)
      return { kind: "literal", value: toValidatedData(value, type.literal, subject, this.diagnostics) };
    throw new SourceError(
      value.location,
      `${subject} takes one ${type.name}: a step's output${type.files === "none" ? "" : " or a path"}.`,
    );
  }

  private resolveInputFile(name: ScalarNode, type: TypeInfo): ValueSource {
    return this.getOrCreateSource(type, resolve(name.location.directory, getSourceText(name)), () => {
      const path = resolveExistingPath(
        name,
        type.containers ? "container" : type.files === "read" ? "file" : "file or directory",
      );
      return type.files === "read"
        ? this.addReadTask({ kind: "file", path }, type, formatPath(path))
        : { kind: "file", path };
    });
  }

  private addReadTask(source: ValueSource, type: TypeInfo, label: string, fileName?: string): ValueSource {
    const params = fileName ? { type: type.name, fileName } : { type: type.name };
    const task = this.taskFactory.add({
      operation: { kind: "read", type },
      label,
      params,
      inputs: { file: { kind: "one", source } },
      policy: DEFAULT_EXECUTION_POLICY,
    });
    return { kind: "taskOutput", task, port: "value" };
  }

  private getOrCreateSource(type: TypeInfo, identity: string, createSource: () => ValueSource): ValueSource {
    const key = [type.code.url, type.name, identity].join("\0");
    const source = this.sources.get(key) ?? createSource();
    this.sources.set(key, source);
    return source;
  }
}
