import type { Digest } from "../../../cache/digest.ts";
import { InputError } from "../../common/errors.ts";
import type { Part } from "../../module/data-type.ts";
import type { Attempt, Module } from "../../module/define.ts";
import { toPort } from "../../module/port.ts";

/** An output that violates its module's declaration. The message identifies the cause, so no stack trace is shown. */
export class OutputError extends Error {
  override name = "OutputError";
}

/**
 * Repeats a user module's `check` with the sketches of the actual inputs, so that the resources it reads become
 * implicit inputs. Preflight validation has already reported its errors, but is skipped for a cached task.
 */
export async function replayCheck(module: Module, args: Record<string, unknown>): Promise<void> {
  const attempt: Attempt = (callback) => {
    try {
      return callback();
    } catch {
      return null;
    }
  };
  const sketches = { ...args };
  for (const [name, port] of Object.entries(module.inputs)) {
    if (args[name] === undefined) continue;
    const { type, arity } = toPort(port);
    const computeSketch = (value: unknown) => attempt(() => type.sketch?.(value)) ?? null;
    if (arity === "one") sketches[name] = computeSketch(args[name]);
    else if (arity === "many") sketches[name] = (args[name] as Part<unknown>[]).map(({ at }) => ({ at, sketch: null }));
    else
      sketches[name] = new Map(
        Array.from(args[name] as Map<string, unknown>, ([key, value]) => [key, computeSketch(value)]),
      );
  }
  await Promise.try(() => module.check?.(sketches as never, attempt)).catch(() => undefined);
}

/** Validates the `value` of a user module's output `port`, and stores it by calling `storeOutput`. */
export async function storeUserOutput(
  module: Module,
  port: string,
  value: unknown,
  storeOutput: () => Promise<Digest>,
): Promise<Digest> {
  const type = module.outputs[port];
  try {
    if (value instanceof Promise) throw new Error("It is a promise. Await it before returning.");
    await type.validate?.(value);
    return await storeOutput();
  } catch (error) {
    // A system error, such as a full disk, is unrelated to the value.
    if (!(error instanceof Error) || "syscall" in error) throw error;
    const isStackOverflow = error instanceof RangeError && error.message.includes("call stack");
    const cause = isStackOverflow ? "It contains a circular reference, or is nested too deeply." : error.message;
    const message = `Module "${module.name}" returned an invalid ${type.name} as its output "${port}": ${cause}`;
    throw error.name === "InputError" ? new InputError(message) : new OutputError(message);
  }
}
