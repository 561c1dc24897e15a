import { type Static, type TObject, type TProperties, type TUnsafe, Type } from "@sinclair/typebox";
import type { Awaitable, DataType } from "./data-type.ts";
import type { Gpu } from "./gpu.ts";
import { definedJobsByName, type Job, type Parallel } from "./parallel.ts";
import type { PortOrType, PortSketch, PortValue } from "./port.ts";

/** The compute resources that a module's `run` or `runBatch` receives. */
export interface TaskContext {
  /** Distributes jobs across idle worker threads. */
  readonly parallel: Parallel;
  /** The shared GPU. It is undefined outside a pipeline run, as in `apply`. */
  readonly gpu?: Gpu;
}

export type InputPorts = Record<string, PortOrType>;
export type OutputPorts = Record<string, DataType<unknown>>;
type Arguments<I extends InputPorts, P extends TProperties> = { [K in keyof I]: PortValue<I[K]> } & Static<TObject<P>>;
export type ModuleResults<O extends OutputPorts> = { [K in keyof O]: PortValue<O[K]> };

/**
 * Runs one part of a preflight check, so that the check can continue after an error.
 *
 * @param callback The function to call. An InputError that it throws is recorded as a validation error of the task.
 * @returns The result of `callback`, or null if it threw an InputError.
 * @throws Any other error that `callback` throws.
 */
export type Attempt = <Result>(callback: () => Result) => Result | null;

interface PreflightCheck<I extends InputPorts, P extends TProperties, O extends OutputPorts> {
  /**
   * Validates a task before any task runs. This method may reject only arguments that `run` would certainly reject.
   * @param args The parameters, and the sketch of each input. A sketch is null if it is unknown.
   * @param attempt A function that runs a callback and records its InputError, so that one check can report several
   * errors.
   * @returns The sketches of any outputs that can be predicted.
   * @throws {InputError} If the arguments are invalid.
   */
  check?(
    args: { [K in keyof I]: PortSketch<I[K]> } & Static<TObject<P>>,
    attempt: Attempt,
    // biome-ignore lint/suspicious/noConfusingVoidType: most checks return no value.
  ): { [K in keyof O]?: PortSketch<O[K]> } | void;
  /**
   * Whether the `exact` member of each sketch that `check` returns is true of that output. Otherwise the engine removes
   * the member, so that a filter can return the sketch of its input.
   */
  readonly hasExactSketches?: boolean;
}

interface ModuleDeclaration<I extends InputPorts, P extends TProperties, O extends OutputPorts> {
  /** The name of the module, as it appears in messages and run records. */
  readonly name: string;
  /** A one-sentence description of the module. */
  readonly summary: string;
  /** The port or type of each input, by name. */
  readonly inputs: I;
  /** The schema of each parameter, by name. A parameter is required unless it has a `default` or is `Type.Optional`. */
  readonly params: P;
  /** The type of each output, by name. */
  readonly outputs: O;
}

interface SingleRunner<A, R> {
  /**
   * Runs one task.
   *
   * @param args The inputs and parameters, by name.
   * @param task The compute resources of the task.
   * @returns The value of each output, by name.
   * @throws {InputError} If the arguments are invalid.
   */
  run(args: A, task: TaskContext): Awaitable<R>;
}

interface BatchRunner<A, R> {
  /** The inputs and parameters in which the tasks of one batch may differ. */
  readonly varying: readonly (keyof A & string)[];
  /**
   * Runs a batch of tasks. Each result must be identical to the result of running that task alone.
   *
   * @param batch The inputs and parameters of each task.
   * @param task The compute resources of the batch.
   * @returns The outputs of each task, in the order of `batch`.
   * @throws {InputError} If the arguments are invalid.
   */
  runBatch(batch: A[], task: TaskContext): Awaitable<R[]>;
}

export type Module<
  I extends InputPorts = InputPorts,
  P extends TProperties = TProperties,
  O extends OutputPorts = OutputPorts,
> = ModuleDeclaration<I, P, O> &
  PreflightCheck<I, P, O> &
  SingleRunner<Arguments<I, P>, ModuleResults<O>> &
  BatchRunner<Arguments<I, P>, ModuleResults<O>> & {
    readonly jobs: ReadonlyMap<string, Job<unknown>>;
    readonly isCommand?: boolean;
  };

/**
 * Defines a module.
 *
 * @param module The ports and parameters, an optional `check`, and either `run` or both `varying` and `runBatch`.
 * @returns A module that implements both `run` and `runBatch`, to be the default export of its file.
 */
export function defineModule<I extends InputPorts, P extends TProperties, O extends OutputPorts>(
  module: ModuleDeclaration<I, P, O> &
    NoInfer<PreflightCheck<I, P, O>> &
    (
      | SingleRunner<Arguments<I, P>, NoInfer<ModuleResults<O>>>
      | BatchRunner<NoInfer<Arguments<I, P>>, NoInfer<ModuleResults<O>>>
    ),
): Module<I, P, O> {
  if ("run" in module) {
    return {
      ...module,
      jobs: definedJobsByName,
      varying: [],
      runBatch: async ([args], task) => [await module.run(args, task)],
    };
  }
  return { ...module, jobs: definedJobsByName, run: async (args, task) => (await module.runBatch([args], task))[0] };
}

/**
 * Returns the default parameter values of a module, so that another module can call its `run`.
 *
 * @param module A module that has no required parameter.
 * @returns The value of each parameter that has a default, by name.
 */
export function defaultsOf<P extends TProperties>(module: { readonly params: P }): Static<TObject<P>> {
  const entries = Object.entries(module.params).flatMap(([name, param]) =>
    "default" in param ? [[name, param.default]] : [],
  );
  return Object.fromEntries(entries);
}

/** Returns the names of the parameters that have no default and are not `Type.Optional`. */
export function listRequiredParams(params: TProperties): string[] {
  return Object.keys(params).filter(
    (name) => !(Symbol.for("TypeBox.Optional") in params[name]) && !("default" in params[name]),
  );
}

/**
 * Creates the schema of a string enum parameter. Unlike a union of literals, it reports an invalid value in a single
 * error.
 *
 * @param values The allowed strings.
 * @param options The description of the parameter, and its default value if it has one.
 * @returns The parameter schema.
 */
export function choice<const Value extends string>(
  values: readonly Value[],
  options: { default?: NoInfer<Value>; description: string },
): TUnsafe<Value> {
  return Type.Unsafe<Value>({ type: "string", enum: [...values], ...options });
}
