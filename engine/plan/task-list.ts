import type { TypeInfo } from "../catalog/info.ts";
import { AlreadyReportedError, type Diagnostics } from "../common/diagnostics.ts";
import { splitPart } from "../module/split-part.ts";
import { describeParameter, toValidatedData } from "../pipeline/arguments.ts";
import { getAxisValue, type StepCall } from "../pipeline/evaluate.ts";
import { rewriteCommandArguments } from "./command-arguments.ts";
import { PortBinder, type TaskFactory } from "./port-binder.ts";
import { ProgramResolver } from "./program-resolver.ts";
import { listTaskSources, type PortBinding, type Task, type TaskSpec } from "./task.ts";

/** Converts step calls to tasks in depth-first order, and validates their parameters and input files. */
export class TaskList implements TaskFactory {
  readonly tasks: Task[] = [];
  readonly binder: PortBinder;
  private readonly programResolver = new ProgramResolver();
  private readonly tasksByCall = new Map<StepCall, Task | undefined>();
  private readonly diagnostics: Diagnostics;
  private readonly runDirectories: readonly string[];

  constructor(mergeableTypes: readonly TypeInfo[], runDirectories: readonly string[], diagnostics: Diagnostics) {
    this.runDirectories = runDirectories;
    this.diagnostics = diagnostics;
    this.binder = new PortBinder(this, mergeableTypes, diagnostics);
  }

  add({ operation, step, label, point, params, inputs, policy }: TaskSpec): Task {
    const dependencies: Task[] = [];
    const files: string[] = [];
    for (const source of listTaskSources({ inputs })) {
      if (source.kind === "taskOutput") dependencies.push(source.task);
      else if (source.kind === "file") files.push(splitPart(source.path).path);
    }
    const task = {
      index: this.tasks.length,
      operation,
      step,
      label,
      point,
      params,
      inputs,
      policy,
      dependencies,
      files,
    };
    this.tasks.push(task);
    return task;
  }

  getOrCreateTask(call: StepCall): Task {
    const task = this.tasksByCall.has(call)
      ? this.tasksByCall.get(call)
      : this.diagnostics.attempt(() => this.createTask(call));
    this.tasksByCall.set(call, task);
    if (!task) throw new AlreadyReportedError();
    return task;
  }

  private createTask({ step, point, args: callArgs }: StepCall): Task {
    const { module, name, policy } = step;
    const { diagnostics, binder } = this;
    const args = module.isCommand
      ? rewriteCommandArguments(callArgs, this.programResolver, this.runDirectories)
      : callArgs;
    const params: Record<string, unknown> = {};
    const inputs: Record<string, PortBinding> = {};
    // An invalid argument is omitted, so that the other arguments are validated too. A plan with errors never runs.
    for (const key in module.params) {
      const schema = module.params[key];
      const value = args.get(key);
      if (value)
        params[key] = diagnostics.attempt(() =>
          toValidatedData(value, schema, describeParameter(name, key), diagnostics),
        );
      else if ("default" in schema) params[key] = schema.default;
    }
    for (const [key, port] of Object.entries(module.inputs)) {
      const value = args.get(key);
      const binding = value && diagnostics.attempt(() => binder.bind(value, port, `input "${key}" of step "${name}"`));
      if (binding) inputs[key] = binding;
    }
    let label = "";
    for (const axis of point.keys()) label += `${label && ", "}${axis.name}=${getAxisValue(axis, point).value}`;
    return this.add({ operation: { kind: "module", module }, step: name, label, point, params, inputs, policy });
  }
}
