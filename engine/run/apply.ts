import type { TProperties } from "@sinclair/typebox";
import { explainAllocationFailure } from "../common/address-space.ts";
import { Diagnostics } from "../common/diagnostics.ts";
import {
  type InputPorts,
  listRequiredParams,
  type Module,
  type ModuleResults,
  type OutputPorts,
} from "../module/define.ts";
import { serial } from "../module/parallel.ts";
import { type PortValue, toPort } from "../module/port.ts";
import { validateAgainstSchema } from "../pipeline/validate.ts";

type RequiredInputs<I extends InputPorts> = {
  [K in keyof I as undefined extends PortValue<I[K]> ? never : K]: PortValue<I[K]>;
};

/**
 * Runs a module on in-memory values, on the calling thread and without the cache.
 *
 * @param module The module to run, such as `modules.kmeans` or the result of `defineModule`.
 * @param args The module's input values and parameters, by name. Omitted parameters take their defaults.
 * @returns The module's output values, by port name.
 * @throws An `InputError` if a required argument is missing, a name is unknown, or a parameter does not match its
 * schema. Errors that the module throws are propagated.
 */
export async function apply<I extends InputPorts, P extends TProperties, O extends OutputPorts>(
  module: Module<I, P, O>,
  args: NoInfer<RequiredInputs<I> & Partial<Parameters<Module<I, P, O>["run"]>[0]>>,
): Promise<ModuleResults<O>> {
  const ports = Object.entries(module.inputs);
  const schema = {
    type: "object",
    properties: { ...Object.fromEntries(ports.map(([name]) => [name, {}])), ...module.params },
    required: [
      ...ports.filter(([, port]) => !toPort(port).optional).map(([name]) => name),
      ...listRequiredParams(module.params),
    ],
    additionalProperties: false,
  };
  const resolvedArgs = { ...args };
  const problems = new Diagnostics();
  validateAgainstSchema(
    schema,
    resolvedArgs,
    { kind: "scalar", location: { source: "apply", directory: "" } },
    `module "${module.name}"`,
    problems,
  );
  problems.throwIfAny();
  try {
    return await module.run(resolvedArgs as never, { parallel: serial });
  } catch (error) {
    if (error instanceof RangeError) error.message = explainAllocationFailure(error.message);
    throw error;
  }
}
