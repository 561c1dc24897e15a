import type { TSchema } from "@sinclair/typebox";

export type Awaitable<T> = T | Promise<T>;
/** One value of an axis. */
export type AxisValue = string | number | boolean;

/** The axis values of one part of a gather: a column name and value for each gathered axis, in declaration order. */
export type Coordinates = readonly (readonly [column: string, value: AxisValue])[];

/** One value on a `many` port. Parts are loaded on demand, so they need not all fit in memory. */
export interface Part<T> {
  /** The axis values of the part. The list is empty if the part is not from a gather. */
  readonly at: Coordinates;
  /**
   * Loads the value of the part.
   *
   * @returns The value.
   * @throws {Error} If the stored value is missing or corrupt.
   */
  load(): Promise<T>;
}

/** One part of a gather during preflight validation, before its value is computed. */
export interface SketchedPart<Sketch> {
  /** The axis values of the part. */
  readonly at: Coordinates;
  /** The sketch of the part, or null if it is unknown. */
  readonly sketch: Sketch | null;
}

/**
 * The type of the values on a port. Unless the type defines `inPlace`, values must be plain data (objects, arrays,
 * strings, numbers and typed arrays), which the engine serializes.
 *
 * @typeParam T The in-memory value.
 * @typeParam Sketch The metadata of a value, for preflight validation.
 */
export interface DataType<T, Sketch = unknown> {
  /** The name of the type. An output connects to an input whose type has the same name. */
  readonly name: string;
  /** A one-sentence description of the type. */
  readonly summary: string;
  /**
   * Reads an input file. The result is cached by the file's content and extension, so it must not depend on the file
   * name.
   *
   * @param path The path of the file.
   * @returns The value in the file.
   * @throws {InputError} If the file is invalid.
   */
  read?(path: string): Awaitable<T>;
  /**
   * Describes how an input file was interpreted, such as which of a table's columns are markers. Every run prints these
   * notes with the file's path, whether or not the read is cached.
   *
   * @param value The result of `read`.
   * @returns One or more sentences for each note. Like the value, they must not depend on the file name.
   */
  listNotes?(value: T): readonly string[];
  /**
   * Validates a value that a user's module returns, before the value is stored.
   *
   * @param value The returned value, which may be of any type.
   * @throws {Error} If the value is not a consistent `T`. The task fails with the error's message.
   */
  validate?(value: T): void;
  /**
   * Whether a path may be a directory, or may end in `#PART` to select a part of a file or directory. The reader
   * receives the path including that suffix, and can parse it with `splitPart`. The part name is included in the cache
   * key.
   */
  readonly containers?: boolean;
  /**
   * The names of the `#NAME=VALUE` settings that adjust the value without selecting another part. Addresses that differ
   * only in these settings count as the same file in a sample sheet's `distinct` columns.
   */
  readonly adjustmentSettings?: readonly string[];
  /** Accessors for data that is too large to load into memory, and is opened in place instead. */
  readonly inPlace?: {
    /**
     * Opens a value without loading its data.
     *
     * @param path An input file or directory, or a file that `save` wrote, which has no extension.
     * @returns A handle to the data.
     * @throws {InputError} If the input is invalid.
     */
    open(path: string): Awaitable<T>;
    /**
     * Writes a value in a format that `open` can read.
     *
     * @param value The value to write.
     * @param path The path of the file to create.
     */
    save(value: T, path: string): Awaitable<void>;
  };
  /** Allows a value to be written inline in a pipeline. A string is always a path, never a literal. */
  readonly literal?: {
    /** The schema that a literal must satisfy. */
    readonly schema: TSchema;
    /**
     * Converts a literal to a value.
     *
     * @param literal Plain data that satisfies `schema`.
     * @returns The value.
     * @throws {InputError} If the literal is invalid.
     */
    parse(literal: unknown): T;
  };
  /**
   * Writers for a pipeline's `outputs`, keyed by lowercase extension including the dot. Each writer receives the value
   * and the path of the file to create. That path has no extension.
   */
  readonly write?: Readonly<Record<string, { save(value: T, path: string): Awaitable<void> }["save"]>>;
  /**
   * Merges the parts of a gather into one value.
   *
   * @param parts The parts, in axis order.
   * @returns The merged value.
   * @throws {InputError} If the parts are incompatible.
   */
  merge?(parts: readonly Part<T>[]): Promise<T>;
  /**
   * Computes the metadata that modules' `check` functions use for preflight validation.
   *
   * @param value The value to describe.
   * @returns The sketch, which must be small, plain data.
   */
  sketch?(value: T): Sketch;
  /**
   * Computes a sketch of a stored value without loading it. Before a module with `hasExactSketches` runs on a large
   * value, the engine uses this sketch to validate the tasks that will consume the module's outputs.
   *
   * @param numbers The value's top-level members that are numbers, by name.
   * @returns The sketch.
   */
  sketchNumbers?(numbers: Readonly<Record<string, number>>): Sketch;
  /**
   * Computes the sketch of the result of `merge`.
   *
   * @param parts The sketches of the parts, in axis order.
   * @returns The sketch of the merged value.
   */
  mergeSketches?(parts: readonly SketchedPart<Sketch>[]): Sketch;
}

/**
 * Defines a port type.
 *
 * @param type The name, readers and writers of the type.
 * @returns `type`, unchanged.
 */
export function defineType<T, Sketch = unknown>(type: DataType<T, Sketch>): DataType<T, Sketch> {
  return type;
}
