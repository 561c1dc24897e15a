import { Ajv, type ErrorObject } from "ajv";
import type { Diagnostics, SourceLocation, WithSourceLocation } from "../common/diagnostics.ts";
import { suggest } from "../common/errors.ts";
import type { ListNode, MapNode } from "./node.ts";

// The schemas are defined in code, so they are not validated. Validating the schemas or optimizing their validators
// would double the startup time.
const ajv = new Ajv({
  allErrors: true,
  verbose: true,
  useDefaults: true,
  ownProperties: true,
  strict: false,
  strictNumbers: true,
  meta: false,
  validateSchema: false,
  code: { optimize: false },
});

const TYPE_DESCRIPTIONS: Record<string, string> = {
  string: "text",
  number: "a number",
  integer: "an integer",
  boolean: "true or false",
  array: "a list",
  object: "a map",
  null: "null",
};

interface LocatedNode extends WithSourceLocation {
  readonly kind: string;
}

function getChild(node: LocatedNode, key: string): { keyLocation?: SourceLocation; value: LocatedNode } | undefined {
  if (node.kind === "map") return (node as MapNode<LocatedNode>).entries.get(key);
  return node.kind === "list" ? { value: (node as ListNode<LocatedNode>).items[Number(key)] } : undefined;
}

function describeSchemaError({ keyword, params, data, parentSchema, message }: ErrorObject): string {
  const actual = JSON.stringify(data)?.slice(0, 60);
  switch (keyword) {
    case "additionalProperties":
      return `has no key "${params.additionalProperty}". ${suggest(params.additionalProperty, Object.keys(parentSchema?.properties ?? {}))}`;
    case "required":
      return `needs "${params.missingProperty}".`;
    case "enum":
      return `can't be ${actual}. ${suggest(String(data), params.allowedValues.map(String))}`;
    case "type":
      return `must be ${[params.type]
        .flat()
        .map((type) => TYPE_DESCRIPTIONS[type])
        .join(" or ")}, not ${actual}.`;
    case "pattern":
      return `can't be ${actual}. ${parentSchema?.description ?? ""}`;
    default:
      return `${message}, not ${actual}.`;
  }
}

/**
 * Validates `data` against `schema`, applies defaults in place, and returns whether `data` is valid. Each error is
 * recorded in `diagnostics` at the corresponding location in `node`, from which `data` was derived. `subject` names
 * `data` in messages.
 */
export function validateAgainstSchema(
  schema: object,
  data: unknown,
  node: LocatedNode,
  subject: string,
  diagnostics: Diagnostics,
): boolean {
  const validator = ajv.compile(schema);
  if (validator(data)) return true;
  for (const error of validator.errors ?? []) {
    if (error.keyword === "if" || /\/(anyOf|oneOf)\/\d+\//.test(error.schemaPath)) continue;
    const path = error.instancePath
      .split("/")
      .slice(1)
      .map((key) => key.replaceAll("~1", "/").replaceAll("~0", "~"));
    const invalidNode = path.reduce((parent, key) => getChild(parent, key)?.value ?? parent, node);
    const location =
      (error.keyword === "additionalProperties" &&
        getChild(invalidNode, error.params.additionalProperty)?.keyLocation) ||
      invalidNode.location;
    diagnostics.add(
      location,
      `${subject}${path.length > 0 ? `: "${path.join(".")}"` : ""} ${describeSchemaError(error)}`,
    );
  }
  return false;
}
