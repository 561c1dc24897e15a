import { basename } from "node:path";
import { AlreadyReportedError, type Diagnostics, SourceError } from "../common/diagnostics.ts";
import {
  createScalarNode,
  type DataNode,
  getNodeItems,
  getNodeMember,
  getSourceText,
  isNullNode,
  type MapEntry,
  toPlainData,
} from "./node.ts";
import { resolveExistingPath } from "./paths.ts";
import { validateAgainstSchema } from "./validate.ts";

const PARAM_SCHEMAS: Record<string, { type: string }> = {
  file: { type: "string" },
  string: { type: "string" },
  number: { type: "number" },
  integer: { type: "integer" },
  boolean: { type: "boolean" },
  list: { type: "array" },
  map: { type: "object" },
};

/** Coerces a scalar to the JSON type `type` if the conversion is unambiguous. Otherwise returns `node` unchanged. */
export function coerceNode(node: DataNode, type: unknown): DataNode {
  if (node.kind !== "scalar" || node.value === null || typeof type !== "string") return node;
  const coerced = node.coerce?.(type);
  if (coerced) return coerced;
  if (type === "array") return { kind: "list", location: node.location, items: [node] };
  return type === "string" ? { ...node, value: getSourceText(node) } : node;
}

/** Validates `node` against the declaration of the param `name`, and returns it coerced to the declared type. */
export function validateParam(
  name: string,
  declaration: MapEntry<DataNode>,
  node: DataNode,
  diagnostics: Diagnostics,
): DataNode {
  if (isNullNode(node)) return node;
  const type = getSourceText(getNodeMember(declaration.value, "type") as DataNode);
  const enumValues = getNodeItems(getNodeMember(declaration.value, "values")).map(toPlainData);
  if (type === "enum" && enumValues.length === 0)
    throw new SourceError(declaration.keyLocation, `param "${name}" is an enum, so it needs "values".`);
  const value = coerceNode(node, PARAM_SCHEMAS[type]?.type);
  if (
    !validateAgainstSchema(
      PARAM_SCHEMAS[type] ?? { enum: enumValues },
      toPlainData(value),
      value,
      `param "${name}"`,
      diagnostics,
    )
  )
    throw new AlreadyReportedError();
  if (type !== "file" || value.kind !== "scalar") return value;
  resolveExistingPath(value, "container");
  return { ...createScalarNode(value.value, value.location), isFile: true };
}

/** Returns the value of a param as it appears in `$pipeline`, where a file is represented by its base name. */
export function summarizeParam(value: DataNode): unknown {
  return value.kind === "scalar" && value.isFile ? basename(getSourceText(value)) : toPlainData(value);
}
