import type { TSchema } from "@sinclair/typebox";
import type { ModuleInfo, PortInfo } from "./info.ts";

function describePort({ type, arity, optional }: PortInfo): string {
  const description = { one: type.name, many: `${type.name}, one or many`, named: `${type.name}, by name` }[arity];
  return optional ? `${description} (optional)` : description;
}

function describeSchema(schema: TSchema): string {
  if (schema.enum) return schema.enum.join(", ");
  const types: string[] = schema.anyOf?.map(describeSchema) ?? [schema.type ?? "any"].flat();
  return types.map((type) => ({ array: "list", object: "map", string: "text" })[type] ?? type).join(" or ");
}

/** Returns a module's inputs, parameters and outputs as table rows, for `segflow modules` and docs/modules.md. */
export function buildModuleReference({ inputs, params, requiredParams, outputs }: ModuleInfo) {
  const formatDefault = (name: string, schema: TSchema) =>
    "default" in schema ? JSON.stringify(schema.default) : requiredParams.includes(name) ? "required" : "none";
  return {
    inputs: Object.entries(inputs).map(([name, port]) => [name, describePort(port)]),
    params: Object.entries(params).map(([name, schema]) => [
      name,
      describeSchema(schema),
      formatDefault(name, schema),
      schema.description ?? "",
    ]),
    outputs: Object.entries(outputs).map(([name, type]) => [name, type.name, type.extensions.join(" ")]),
  };
}
