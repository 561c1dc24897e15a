import type { DataType, Part, SketchedPart } from "./data-type.ts";

export type PortArity = "one" | "many" | "named";

/**
 * An input port of a module. `Received` is the type that `run` receives, and `Sketched` the type that `check` receives.
 */
export interface Port<Received, Sketched = unknown> {
  readonly type: DataType<unknown>;
  readonly arity: PortArity;
  readonly optional: boolean;
  /** Phantom members that carry the type parameters. They are never set. */
  readonly received?: Received;
  readonly sketched?: Sketched;
}

export type PortOrType = Port<unknown> | DataType<unknown>;
export type PortValue<P> = P extends Port<infer Received> ? Received : P extends DataType<infer T> ? T : never;
/** The type that `check` receives for port `P`. An unknown sketch is null. */
export type PortSketch<P> =
  P extends Port<unknown, infer Sketched> ? Sketched : P extends DataType<unknown, infer S> ? S | null : never;

export function toPort(port: PortOrType): Port<unknown> {
  return "arity" in port ? port : { type: port, arity: "one", optional: false };
}

/**
 * Declares an input port that accepts a gather, a list or a single value.
 *
 * @param type The type of each value.
 * @returns A port on which `run` receives an array of parts.
 */
export function many<T, S>(type: DataType<T, S>): Port<Part<T>[], SketchedPart<S>[]> {
  return { type, arity: "many", optional: false };
}

/**
 * Declares an input port that accepts a map from names to values. Null values are omitted, and the input is null if
 * every value is null.
 * @param type The type of each value.
 * @returns A port on which `run` receives a Map.
 */
export function named<T, S>(type: DataType<T, S>): Port<Map<string, T>, Map<string, S | null>> {
  return { type, arity: "named", optional: false };
}

/**
 * Declares an input as optional, so that the task runs even if the input is missing or null.
 *
 * @param port A type, or a port from `many` or `named`.
 * @returns A port on which `run` receives undefined if the input is missing or null.
 */
export function optional<P extends PortOrType>(port: P): Port<PortValue<P> | undefined, PortSketch<P> | undefined> {
  const { type, arity } = toPort(port);
  return { type, arity, optional: true };
}
