import { AlreadyReportedError, type Diagnostics } from "../common/diagnostics.ts";
import type { AxisAnalyzer } from "../pipeline/axis-analyzer.ts";
import {
  type CallResolver,
  type EvaluatedValue,
  evaluateExpression,
  evaluateGuard,
  listValueMembers,
  type StepCall,
} from "../pipeline/evaluate.ts";
import type { AxisPoint, Step } from "../pipeline/model.ts";
import { createNullNode, isNullNode, type ScalarNode } from "../pipeline/node.ts";

/**
 * Returns a null scalar if `value` is treated as null, and undefined otherwise. If `acceptsMultiple` is true, a list or
 * map that contains only nulls is treated as null, like a gather of nulls.
 */
function findNullCause(value: EvaluatedValue, acceptsMultiple: boolean): ScalarNode | undefined {
  if (value.kind === "scalar") return isNullNode(value) ? value : undefined;
  const members =
    value.kind === "map" ? Array.from(value.entries.values(), (entry) => entry.value) : listValueMembers(value);
  if (!acceptsMultiple || !members?.every((member) => findNullCause(member, true))) return undefined;
  return members.length > 0 ? findNullCause(members[0], true) : createNullNode(value.location, "it receives no values");
}

function evaluateCall(step: Step, point: AxisPoint, resolveCall: CallResolver): StepCall | ScalarNode {
  const createSkipResult = (cause: ScalarNode, defaultReason: string): ScalarNode =>
    cause.nullReason?.step
      ? cause
      : createNullNode(step.location, cause.nullReason?.reason ?? defaultReason, step.name);
  const guardFailure = evaluateGuard(step.guard, point, resolveCall);
  if (guardFailure) return createSkipResult(guardFailure, "");
  const { inputs, requiredParams } = step.module;
  const args = new Map<string, EvaluatedValue>();
  for (const [key, expression] of step.args) {
    const value = evaluateExpression(expression, point, resolveCall);
    const port = Object.hasOwn(inputs, key) ? inputs[key] : undefined;
    const nullCause = findNullCause(value, port !== undefined && port.arity !== "one");
    if (!nullCause) args.set(key, value);
    else if (port ? !port.optional : requiredParams.includes(key))
      return createSkipResult(nullCause, `its "${key}" is null`);
  }
  return { kind: "call", step, point, args };
}

/**
 * Returns a resolver that evaluates steps lazily. Calls are memoized by step and by the indices on the axes along which
 * that step varies.
 */
export function createCallResolver(axisAnalyzer: AxisAnalyzer, diagnostics: Diagnostics): CallResolver {
  const calls = new Map<Step, Map<string, StepCall | ScalarNode | undefined>>();
  const resolveCall: CallResolver = (step, outerPoint) => {
    const axes = axisAnalyzer.getStepAxes(step, outerPoint);
    let key = "";
    for (const axis of axes) key += `${axis.order}:${outerPoint.get(axis)},`;
    const callsByPoint = calls.get(step) ?? new Map();
    calls.set(step, callsByPoint);
    if (!callsByPoint.has(key)) {
      const point = new Map(axes.map((axis) => [axis, outerPoint.get(axis) as number]));
      callsByPoint.set(
        key,
        diagnostics.attempt(() => evaluateCall(step, point, resolveCall)),
      );
    }
    const result = callsByPoint.get(key);
    if (!result) throw new AlreadyReportedError();
    return result;
  };
  return resolveCall;
}
