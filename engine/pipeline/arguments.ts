import type { ModuleInfo } from "../catalog/info.ts";
import { AlreadyReportedError, type Diagnostics, SourceError } from "../common/diagnostics.ts";
import { type EvaluatedValue, listValueMembers, toDataNode } from "./evaluate.ts";
import { collectExpressionLeaves } from "./expression.ts";
import type { Expression } from "./model.ts";
import { toPlainData } from "./node.ts";
import { coerceNode } from "./params.ts";
import { validateAgainstSchema } from "./validate.ts";

/** Throws unless each step output in `argument` has, or converts to, the type of the module's input `key`. */
export function validatePortTypes(stepName: string, module: ModuleInfo, key: string, argument: Expression): void {
  const type = Object.hasOwn(module.inputs, key) ? module.inputs[key].type : undefined;
  const expectedType = type?.name;
  for (const leaf of collectExpressionLeaves(argument)) {
    if (leaf.kind !== "output") continue;
    const { outputs } = leaf.step.module;
    const actualType = outputs[leaf.port].name;
    const isConvertible = type?.isBytes || (outputs[leaf.port].isBytes && type && type.files !== "none");
    // A step output in a command's `run` is rejected during planning, with a more specific message.
    if (actualType === expectedType || isConvertible || (module.isCommand && key === "run")) continue;
    if (!expectedType)
      throw new SourceError(
        leaf.location,
        `"${key}" of step "${stepName}" is a parameter, so it can't take a step's output.`,
      );
    const matchingPort = Object.keys(outputs).find((port) => outputs[port].name === expectedType);
    const hint = matchingPort ? ` Did you mean "$${leaf.step.name}.${matchingPort}"?` : "";
    throw new SourceError(
      leaf.location,
      `input "${key}" of step "${stepName}" takes type ${expectedType}, but "$${leaf.step.name}.${leaf.port}" has type ${actualType}.${hint}`,
    );
  }
}

function toPlainValue(value: EvaluatedValue, subject: string): unknown {
  if (value.kind === "summary") return value.value;
  if (value.kind === "map") {
    return Object.fromEntries(Array.from(value.entries, ([key, entry]) => [key, toPlainValue(entry.value, subject)]));
  }
  // A file is rejected as a parameter, because the module would read content that is not part of the cache key.
  if (value.kind === "scalar" && value.isFile)
    throw new SourceError(value.location, `${subject} can't take a file: only inputs can.`);
  return (
    listValueMembers(value)?.map((member) => toPlainValue(member, subject)) ?? toPlainData(toDataNode(value, subject))
  );
}

/** Converts `value` to plain data, validates it against `schema`, and applies the schema's defaults. */
export function toValidatedData(
  value: EvaluatedValue,
  schema: object,
  subject: string,
  diagnostics: Diagnostics,
): unknown {
  const coerced = value.kind === "scalar" ? coerceNode(value, "type" in schema && schema.type) : value;
  const data = toPlainValue(coerced, subject);
  if (!validateAgainstSchema(schema, data, coerced, subject, diagnostics)) throw new AlreadyReportedError();
  return data;
}

export const describeParameter = (step: string, key: string) => `parameter "${key}" of step "${step}"`;
