import type { Catalog } from "../catalog/catalog.ts";
import type { ModuleInfo } from "../catalog/info.ts";
import { isObject, mapValues } from "../common/objects.ts";
import { configSchema, pipelineSchema } from "./schema.ts";

/** Matches null, a reference or an operator, any of which may replace a literal value. */
const EXPRESSION_SCHEMA = {
  anyOf: [
    { type: "null" },
    { type: "string", pattern: "^\\$[^$]" },
    ...["gather", "pick", "first", "max"].map((operator) => ({ type: "object", required: [operator] })),
  ],
};

type Schema = Record<string, unknown>;

/** Returns a copy of a parameter's schema that also allows an expression at every depth. */
function allowExpressions(schema: Schema): Schema {
  const literalSchema = { ...schema };
  for (const key of ["items", "additionalProperties"])
    if (isObject(literalSchema[key]) && !Array.isArray(literalSchema[key]))
      literalSchema[key] = allowExpressions(literalSchema[key]);
  for (const key of ["properties", "patternProperties"])
    if (isObject(literalSchema[key]))
      literalSchema[key] = mapValues(literalSchema[key] as Record<string, Schema>, allowExpressions);
  if (Array.isArray(literalSchema.anyOf)) literalSchema.anyOf = literalSchema.anyOf.map(allowExpressions);
  // A scalar is coerced to a one-item list, and a number to a string.
  const coercibleSchemas =
    schema.type === "array" || (schema.type === "string" && !schema.enum) ? [{ type: ["string", "number"] }] : [];
  return {
    description: schema.description,
    default: schema.default,
    anyOf: [literalSchema, ...coercibleSchemas, { $ref: "#/definitions/computed" }],
  };
}

function buildArgumentsSchema({ name, summary, inputs, params }: ModuleInfo): object {
  const ports = Object.entries(inputs).map(([port, { type }]) => [
    port,
    { description: `Type ${type.name}. ${type.summary}` },
  ]);
  const properties = { ...Object.fromEntries(ports), ...mapValues(params, allowExpressions) };
  // The schema uses `not` and `else`, because an object with a `then` property is treated as a promise.
  return {
    if: { not: { properties: { use: { const: name } }, required: ["use"] } },
    else: { properties: { with: { description: summary, properties, additionalProperties: false } } },
  };
}

/** Returns the JSON Schema of pipeline or config files for editors, including the keys of each built-in module. */
export function buildEditorSchema(kind: "pipeline" | "config", { modules, pipelines }: Catalog): object {
  const base = kind === "pipeline" ? pipelineSchema : configSchema;
  const { steps } = base.properties as { steps: { additionalProperties: { properties: object } } };
  const moduleSchemas = Array.from(modules.values(), ({ name, summary }) => ({ const: name, description: summary }));
  const use = {
    anyOf: [...moduleSchemas, { enum: [...pipelines.keys()] }, { type: "string", pattern: "\\.(m?[jt]s|ya?ml)$" }],
  };
  const step = {
    ...steps.additionalProperties,
    properties: { ...steps.additionalProperties.properties, use },
    allOf: Array.from(modules.values(), buildArgumentsSchema),
  };
  return {
    $schema: "http://json-schema.org/draft-07/schema#",
    title: `segflow ${kind}`,
    ...base,
    properties: { ...base.properties, steps: { ...steps, additionalProperties: step } },
    definitions: { computed: EXPRESSION_SCHEMA },
  };
}
