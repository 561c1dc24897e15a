import type { SourceLocation, WithSourceLocation } from "../common/diagnostics.ts";
import { SourceError } from "../common/diagnostics.ts";
import { suggest } from "../common/errors.ts";
import { formatInteger } from "../common/format.ts";
import type { Coordinates } from "../module/data-type.ts";
import { findEntryByScalar, sortAxes } from "./axis-analyzer.ts";
import { PIPELINE_LIMITS } from "./limits.ts";
import {
  type Axis,
  type AxisPoint,
  type Expression,
  getCanonicalAxis,
  type Step,
  type StepGuard,
  type SummaryReference,
} from "./model.ts";
import {
  createNullNode,
  createScalarNode,
  type DataNode,
  isNullNode,
  type ListNode,
  type MapNode,
  mapNodeValues,
  type ScalarNode,
} from "./node.ts";

/**
 * A step with its arguments evaluated at one axis point. The call becomes a task if a pipeline output depends on its
 * result.
 */
export interface StepCall {
  readonly kind: "call";
  readonly step: Step;
  readonly point: AxisPoint;
  /** The evaluated arguments, excluding nulls. */
  readonly args: ReadonlyMap<string, EvaluatedValue>;
}

interface GatheredValue extends WithSourceLocation {
  readonly kind: "gathered";
  readonly parts: readonly { readonly at: Coordinates; readonly value: EvaluatedValue }[];
}

/** The value of an expression at one point. */
export type EvaluatedValue =
  | ScalarNode
  | ListNode<EvaluatedValue>
  | MapNode<EvaluatedValue>
  | SummaryReference
  | GatheredValue
  | (WithSourceLocation & { readonly kind: "stepOutput"; readonly call: StepCall; readonly port: string });

/** Returns the call of `step` at `point`, or a null scalar if the step is skipped at that point. */
export type CallResolver = (step: Step, point: AxisPoint, location: SourceLocation) => StepCall | ScalarNode;

/** Returns the size of the Cartesian product of `axes`. */
export function countAxisPoints(axes: readonly Axis[]): number {
  return axes.reduce((count, axis) => count * axis.values.length, 1);
}

/**
 * Returns the Cartesian product of the indices of `axes`, each point extending `base`. The last axis varies fastest.
 */
export function enumerateAxisPoints(axes: readonly Axis[], base: AxisPoint, location: SourceLocation): AxisPoint[] {
  if (countAxisPoints(axes) > PIPELINE_LIMITS.tasks) {
    throw new SourceError(
      location,
      `this has ${formatInteger(countAxisPoints(axes))} parts, and the limit is ${formatInteger(PIPELINE_LIMITS.tasks)}.`,
    );
  }
  return axes.reduce<AxisPoint[]>(
    (points, axis) =>
      points.flatMap((partialPoint) => axis.values.map((_, index) => new Map(partialPoint).set(axis, index))),
    [base],
  );
}

export function getAxisValue(axis: Axis, point: AxisPoint): ScalarNode {
  return axis.values[point.get(getCanonicalAxis(axis)) as number];
}

/**
 * Returns the value of a scalar, parsed as `type` if it is untyped text such as a sheet field. Returns undefined for a
 * non-scalar.
 */
function coerceValue(value: EvaluatedValue, type: "boolean" | "number"): unknown {
  const coerced = value.kind === "scalar" ? (value.coerce?.(type) ?? value) : value;
  return coerced.kind === "scalar" ? coerced.value : undefined;
}

/**
 * Returns undefined if all `conditions` hold at `point`. Otherwise returns a null scalar that records why the first
 * failing condition failed.
 */
export function evaluateGuard(
  { conditions }: StepGuard,
  point: AxisPoint,
  resolveCall: CallResolver,
): ScalarNode | undefined {
  for (const { subject, value, isNegated } of conditions) {
    const condition = evaluateExpression(value, point, resolveCall);
    const isTruthy = !isNullNode(condition) && coerceValue(condition, "boolean") !== false;
    if (isTruthy !== isNegated) continue;
    return condition.kind === "scalar" && condition.nullReason
      ? condition
      : createNullNode(value.location, `${subject} is ${isTruthy ? "set" : "off"}`);
  }
  return undefined;
}

export function evaluateExpression(
  expression: Expression,
  point: AxisPoint,
  resolveCall: CallResolver,
): EvaluatedValue {
  const { location } = expression;
  switch (expression.kind) {
    case "scalar":
    case "summary":
      return expression;
    case "list":
      return { ...expression, items: expression.items.map((item) => evaluateExpression(item, point, resolveCall)) };
    case "map":
      return mapNodeValues(expression, (value) => evaluateExpression(value, point, resolveCall));
    case "axis":
      return expression.values[point.get(getCanonicalAxis(expression.axis)) as number];
    case "output": {
      const stepCall = resolveCall(expression.step, point, location);
      return stepCall.kind === "call"
        ? { kind: "stepOutput", location, call: stepCall, port: expression.port }
        : stepCall;
    }
    case "guarded":
      return (
        evaluateGuard(expression.guard, point, resolveCall) ??
        evaluateExpression(expression.operand, point, resolveCall)
      );
    case "first":
      return evaluateFirst(expression.operand, point, resolveCall);
    case "max":
      return evaluateMax(evaluateExpression(expression.operand, point, resolveCall), location);
    case "gather":
      return evaluateGather(
        expression.operand,
        sortAxes(expression.over.map(getCanonicalAxis)),
        point,
        resolveCall,
        location,
      );
    case "fix": {
      const fixedPoint = new Map(point);
      for (const [axis, value] of expression.at) {
        const key = resolveAxisKey(axis, evaluateExpression(value, point, resolveCall));
        if (isNullNode(key)) return key;
        fixedPoint.set(
          getCanonicalAxis(axis),
          lookUpChoice(key, axis.indexByValue, `axis "${axis.name}" has no value`, location),
        );
      }
      return evaluateExpression(expression.operand, fixedPoint, resolveCall);
    }
    case "lookup":
      return evaluateExpression(
        lookUpChoice(
          evaluateExpression(expression.key, point, resolveCall),
          expression.choices,
          "the map has no entry",
          location,
        ),
        point,
        resolveCall,
      );
  }
}

function evaluateFirst(operand: Expression, point: AxisPoint, resolveCall: CallResolver): EvaluatedValue {
  if (operand.kind !== "list") {
    const value = evaluateExpression(operand, point, resolveCall);
    return (
      listValueMembers(value)?.find((member) => !isNullNode(member)) ??
      (listValueMembers(value) ? createScalarNode(null, operand.location) : value)
    );
  }
  const nulls: ScalarNode[] = [];
  for (const option of operand.items) {
    const value = evaluateExpression(option, point, resolveCall);
    if (value.kind !== "scalar" || value.value !== null) return value;
    nulls.push(value);
  }
  // A missing param or column explains the result better than an optional step that is disabled.
  const missingInput = nulls.find(({ nullReason }) => nullReason && !nullReason.step);
  return missingInput ?? nulls[0] ?? createScalarNode(null, operand.location);
}

/**
 * Resolves `{ nearest: N }` to the closest value of `axis`, preferring the first on a tie. Other keys are unchanged.
 */
function resolveAxisKey(axis: Axis, key: EvaluatedValue): EvaluatedValue {
  const requested = key.kind === "map" && key.entries.size === 1 ? key.entries.get("nearest")?.value : undefined;
  if (!requested || isNullNode(requested)) return requested ?? key;
  const [target, ...numbers] = [requested, ...axis.values].map((value) => coerceValue(value, "number"));
  if (numbers.length === 0 || ![target, ...numbers].every((number) => typeof number === "number"))
    throw new SourceError(
      key.location,
      `"nearest" takes a number, and needs axis "${axis.name}" to have numeric values.`,
    );
  const distances = numbers.map((number) => Math.abs(Number(number) - Number(target)));
  return axis.values[distances.indexOf(distances.reduce((minDistance, distance) => Math.min(minDistance, distance)))];
}

function lookUpChoice<Choice>(
  key: EvaluatedValue,
  choices: ReadonlyMap<string, Choice>,
  errorPrefix: string,
  location: SourceLocation,
): Choice {
  if (key.kind !== "scalar") throw new SourceError(key.location, `each value under "at" must be a number or a string.`);
  const choice = findEntryByScalar(key, choices);
  if (choice === undefined)
    throw new SourceError(location, `${errorPrefix} "${key.value}". ${suggest(String(key.value), choices.keys())}`);
  return choice;
}

function evaluateGather(
  operand: Expression,
  gatheredAxes: readonly Axis[],
  point: AxisPoint,
  resolveCall: CallResolver,
  location: SourceLocation,
): EvaluatedValue {
  let firstNull: EvaluatedValue | undefined;
  const parts = enumerateAxisPoints(gatheredAxes, point, location).flatMap((partPoint): GatheredValue["parts"] => {
    const value = evaluateExpression(operand, partPoint, resolveCall);
    if (isNullNode(value)) {
      firstNull ??= value;
      return [];
    }
    const coordinates = gatheredAxes.map((axis) => [axis.column, getAxisValue(axis, partPoint).value]) as Coordinates;
    if (value.kind !== "gathered") return [{ at: coordinates, value }];
    return value.parts.map((part) => ({ at: [...coordinates, ...part.at], value: part.value }));
  });
  return parts.length > 0
    ? { kind: "gathered", location, parts }
    : (firstNull ??
        createNullNode(
          location,
          `axis "${gatheredAxes.find((axis) => axis.values.length === 0)?.name}" has no values`,
        ));
}

/** Returns the members of a list or a gather, or undefined for any other value. */
export function listValueMembers(value: EvaluatedValue): readonly EvaluatedValue[] | undefined {
  if (value.kind === "gathered") return value.parts.map((part) => part.value);
  return value.kind === "list" ? value.items : undefined;
}

function evaluateMax(value: EvaluatedValue, location: SourceLocation): ScalarNode {
  const collectNumbers = (item: EvaluatedValue): number[] => {
    const number = coerceValue(item, "number");
    if (typeof number === "number") return [number];
    const members = isNullNode(item) ? [] : listValueMembers(item);
    if (!members) throw new SourceError(item.location, `"max" takes only numbers.`);
    return members.flatMap(collectNumbers);
  };
  const numbers = collectNumbers(value);
  return createScalarNode(numbers.length > 0 ? numbers.reduce((a, b) => Math.max(a, b)) : null, location);
}

/**
 * Converts `value` to a data node, in which each gather becomes a list. If `value` contains a step output, throws an
 * error that names `subject`.
 */
export function toDataNode(value: EvaluatedValue, subject: string): DataNode {
  if (value.kind === "scalar") return value;
  if (value.kind === "map") return mapNodeValues(value, (member) => toDataNode(member, subject));
  const members = listValueMembers(value);
  if (members)
    return { kind: "list", location: value.location, items: members.map((member) => toDataNode(member, subject)) };
  throw new SourceError(value.location, `${subject} must be known before anything runs, so it can't come from a step.`);
}
