import { Type } from "@sinclair/typebox";

/** The properties of a WebGPU adapter. */
export interface Adapter {
  /** The name of the device. */
  readonly name: string;
  /** Whether the adapter is a software implementation that runs on the CPU. */
  readonly isSoftware: boolean;
  /** Maximum size of one buffer, in bytes. */
  readonly bufferBytes: number;
}

/** One dispatch of a compute shader. A dispatch must finish within the timeout of the driver's watchdog. */
export interface GpuDispatch {
  /** The contents of the uniform buffer at binding 0. */
  readonly uniforms: Uint32Array;
  /** The names of the storage buffers at bindings 1 and up. */
  readonly bindings: readonly string[];
  /** Number of workgroups to dispatch. */
  readonly workgroups: number;
}

/** A compute shader with its buffers, its dispatches and the results to read back. */
export interface Program {
  /** WGSL source code with exactly one entry point. */
  readonly shader: string;
  /**
   * The storage buffers that exist only while this program runs, by name. Each value is the initial contents, or the
   * byte length of a zero-filled buffer.
   */
  readonly buffers: Readonly<Record<string, ArrayBufferView | number>>;
  /** The dispatches, in execution order. */
  readonly dispatches: readonly GpuDispatch[];
  /** Number of bytes to read back from the start of each buffer, by buffer name. */
  readonly read: Readonly<Record<string, number>>;
}

/** The GPU device that all tasks of a run share. It runs one program at a time. */
export interface Gpu {
  /**
   * Opens the device if necessary, and describes its adapter.
   *
   * @returns The properties of the adapter.
   * @throws {InputError} If there is no adapter, or the WebGPU add-on is not installed.
   * @throws {Error} If the device is lost.
   */
  adapter(): Promise<Adapter>;
  /**
   * Creates a storage buffer that this task's programs can bind until the task ends.
   *
   * @param name The name by which dispatches bind the buffer.
   * @param contents The initial contents.
   * @returns A promise that resolves when the buffer exists.
   * @throws {Error} If the allocation fails or the device is lost.
   */
  keep(name: string, contents: ArrayBufferView): Promise<void>;
  /**
   * Runs the dispatches of a program in order.
   *
   * @param program The shader, buffers and dispatches.
   * @returns The contents of each buffer in `program.read`, by name.
   * @throws {Error} If WebGPU reports a validation, internal or out-of-memory error, or the device is lost.
   */
  run(program: Program): Promise<Record<string, Uint32Array>>;
}

/** The values of `deviceParam`. */
export type Device = "cpu" | "gpu" | "auto";

/**
 * The schema of a `device` parameter. The parameter is excluded from the cache key (`unkeyed`), so only a module whose
 * result is identical on every device may use it.
 */
export const deviceParam = /* @__PURE__ */ Type.Unsafe<Device>({
  type: "string",
  enum: ["cpu", "gpu", "auto"],
  default: "cpu",
  unkeyed: true,
  description:
    "The compute device. `auto` uses a hardware GPU if it is measured to be faster. Not part of the cache key.",
});
