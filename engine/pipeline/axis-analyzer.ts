import { type Axis, type AxisPoint, type Expression, getCanonicalAxis, type Step, type StepGuard } from "./model.ts";
import type { ScalarNode } from "./node.ts";

const EMPTY_POINT: AxisPoint = new Map();

/** Returns `axes` sorted in declaration order. */
export const sortAxes = (axes: Iterable<Axis>) => [...axes].sort((a, b) => a.order - b.order);

/**
 * Infers the axes along which an expression or a step varies. The result can depend on the axis point: if the point
 * determines the key of a map lookup, only the axes of the selected entry are included. A step that selects between
 * branches therefore has, for each branch, only the tasks that the branch needs.
 */
export class AxisAnalyzer {
  /** The axes whose values select between branches. Indices on other axes can't affect the inferred axes. */
  private readonly selectorAxes = new Set<Axis>();
  private readonly stepAxesCache = new Map<Step, Map<string, readonly Axis[]>>();

  addSelector(value: Expression): void {
    if (value.kind === "axis" && !this.selectorAxes.has(value.axis)) {
      this.selectorAxes.add(value.axis);
      this.clearCache();
    }
  }

  /** Discards the cached results. Call this method after unifying axes. */
  clearCache(): void {
    this.stepAxesCache.clear();
  }

  getAxes(expression: Expression, point = EMPTY_POINT): Axis[] {
    return sortAxes(this.collectAxes(expression, point, new Set()));
  }

  getStepAxes(step: Step, point = EMPTY_POINT): readonly Axis[] {
    let signature = "";
    for (const selector of this.selectorAxes) signature += `${point.get(getCanonicalAxis(selector))},`;
    const axesBySignature = this.stepAxesCache.get(step) ?? new Map<string, readonly Axis[]>();
    let axes = axesBySignature.get(signature);
    if (!axes) {
      const result = this.collectGuardAxes(step.guard, point, new Set());
      for (const argument of step.args.values()) this.collectAxes(argument, point, result);
      axes = sortAxes(result);
      this.stepAxesCache.set(step, axesBySignature.set(signature, axes));
    }
    return axes;
  }

  private collectGuardAxes({ conditions, retainedArgs }: StepGuard, point: AxisPoint, result: Set<Axis>): Set<Axis> {
    for (const expression of [...conditions.map(({ value }) => value), ...retainedArgs])
      this.collectAxes(expression, point, result);
    return result;
  }

  private collectAxes(expression: Expression, point: AxisPoint, result: Set<Axis>): Set<Axis> {
    const collectFromAll = (children: Iterable<Expression>) => {
      for (const child of children) this.collectAxes(child, point, result);
      return result;
    };
    switch (expression.kind) {
      case "scalar":
      case "summary":
        return result;
      case "list":
        return collectFromAll(expression.items);
      case "map":
        return collectFromAll(Array.from(expression.entries.values(), (entry) => entry.value));
      case "first":
      case "max":
        return collectFromAll([expression.operand]);
      case "axis":
        return result.add(getCanonicalAxis(expression.axis));
      case "guarded":
        return this.collectAxes(expression.operand, point, this.collectGuardAxes(expression.guard, point, result));
      case "output":
        for (const axis of this.getStepAxes(expression.step, point)) result.add(axis);
        return result;
      case "gather":
        return this.collectAxesExcept(
          expression.operand,
          expression.over.map((axis) => [axis, undefined]),
          point,
          result,
        );
      case "fix": {
        collectFromAll(expression.at.map(([, value]) => value));
        const indices = expression.at.map(
          ([axis, value]) => [axis, findEntryAtPoint(value, point, axis.indexByValue)] as const,
        );
        return this.collectAxesExcept(expression.operand, indices, point, result);
      }
      case "lookup": {
        const choice = findEntryAtPoint(expression.key, point, expression.choices);
        return collectFromAll([expression.key, ...(choice ? [choice] : expression.choices.values())]);
      }
    }
  }

  /**
   * Adds the axes of `inner` to `result`, except those in `excludedAxes`. While `inner` is analyzed, each excluded axis
   * is fixed at its paired index, or is unconstrained if that index is undefined.
   */
  private collectAxesExcept(
    inner: Expression,
    excludedAxes: readonly (readonly [Axis, number | undefined])[],
    point: AxisPoint,
    result: Set<Axis>,
  ): Set<Axis> {
    const innerPoint = new Map(point);
    for (const [axis, index] of excludedAxes) {
      if (index === undefined) innerPoint.delete(getCanonicalAxis(axis));
      else innerPoint.set(getCanonicalAxis(axis), index);
    }
    const axes = this.collectAxes(inner, innerPoint, new Set());
    for (const [axis] of excludedAxes) axes.delete(getCanonicalAxis(axis));
    for (const axis of axes) result.add(axis);
    return result;
  }
}

/**
 * Returns the value for `key` in `entries`. The source text of `key` is tried first, so that a sample named `001`
 * matches, and then its parsed YAML value.
 */
export function findEntryByScalar<Value>(key: ScalarNode, entries: ReadonlyMap<string, Value>): Value | undefined {
  return entries.get(key.text ?? String(key.value)) ?? entries.get(String(key.value));
}

function findEntryAtPoint<Value>(
  key: Expression,
  point: AxisPoint,
  entries: ReadonlyMap<string, Value>,
): Value | undefined {
  const value = key.kind === "axis" ? key.values[point.get(getCanonicalAxis(key.axis)) ?? -1] : key;
  return value?.kind === "scalar" ? findEntryByScalar(value, entries) : undefined;
}
