import { AlreadyReportedError, type Diagnostics, SourceError, type SourceLocation } from "../common/diagnostics.ts";
import { suggest } from "../common/errors.ts";
import type { AxisValue } from "../module/data-type.ts";
import type { PipelineSummary } from "../module/pipeline-summary.ts";
import { defineAxis } from "./axes.ts";
import type { AxisAnalyzer } from "./axis-analyzer.ts";
import type { PipelineDefinition, StepDefinition } from "./definition.ts";
import { evaluateExpression, toDataNode } from "./evaluate.ts";
import { collectExpressionLeaves, type NameResolver, parseExpression, validateName } from "./expression.ts";
import { PIPELINE_LIMITS } from "./limits.ts";
import {
  type Axis,
  type ExecutionPolicy,
  type Expression,
  getCanonicalAxis,
  type PipelineOutput,
  type Step,
  type StepGuard,
} from "./model.ts";
import { createNullNode, type DataNode, getNodeMember, isNullNode, type MapEntry } from "./node.ts";
import { summarizeParam, validateParam } from "./params.ts";

export interface CompiledStep {
  /** The expression that `$step.NAME` refers to, by output name. */
  readonly outputs: ReadonlyMap<string, Expression>;
}

/** The state that all scopes share while one pipeline and its sub-pipelines are compiled. */
export interface CompilationState {
  readonly diagnostics: Diagnostics;
  readonly axisAnalyzer: AxisAnalyzer;
  /** The value of `$pipeline` for each file, keyed by its step name prefix. */
  readonly summaries: Map<string, PipelineSummary>;
  readonly axes: Axis[];
  readonly steps: Step[];
  readonly outputs: PipelineOutput[];
  /** The names of the steps being compiled, each of which references the next. The stack is used to detect cycles. */
  readonly stepStack: string[];
  /** Compiles one step. The function is injected because it creates a nested scope for a sub-pipeline. */
  readonly compileStep: (name: string, definition: StepDefinition, scope: PipelineScope) => CompiledStep;
}

/** The context that a sub-pipeline inherits from the step that uses it. */
interface ParentContext {
  /** The prefix of step names, such as `outer/`. It is empty at the top level. */
  readonly prefix: string;
  readonly args: ReadonlyMap<string, Expression>;
  readonly conditions: StepGuard["conditions"];
  readonly policy: ExecutionPolicy;
}

/**
 * The symbol table of one use of a pipeline file: its params, axes and steps. A step is compiled on first reference.
 */
export class PipelineScope implements NameResolver {
  readonly axisAnalyzer: AxisAnalyzer;
  /**
   * The params by name. In `params`, `axes` and `steps`, an undefined value marks a name whose error is already
   * recorded.
   */
  readonly params = new Map<string, Expression | undefined>();
  readonly axes = new Map<string, Axis | undefined>();
  private readonly summary: PipelineSummary;
  private readonly steps = new Map<string, CompiledStep | undefined>();
  readonly definition: PipelineDefinition;
  readonly parent: ParentContext;
  readonly compilation: CompilationState;

  constructor(definition: PipelineDefinition, parent: ParentContext, compilation: CompilationState) {
    this.definition = definition;
    this.parent = parent;
    this.compilation = compilation;
    const { diagnostics } = compilation;
    this.axisAnalyzer = compilation.axisAnalyzer;
    this.summary = { name: definition.name, params: {}, axes: {}, graph: [], settings: {} };
    compilation.summaries.set(parent.prefix, this.summary);
    for (const name of definition.params.keys())
      this.params.set(
        name,
        diagnostics.attempt(() => this.bindParam(name)),
      );
    for (const [name, entry] of definition.axes) {
      validateName(name, entry.keyLocation, diagnostics);
      this.axes.set(
        name,
        diagnostics.attempt(() => this.findInheritedAxis(name, entry.value) ?? this.createAxis(name, entry)),
      );
    }
    for (const [name, { location }] of definition.steps) {
      validateName(name, location, diagnostics);
      if (definition.axes.has(name)) diagnostics.add(location, `"${name}" names both a step and an axis.`);
      diagnostics.attempt(() => this.getCompiledStep(name, location));
    }
    this.summarizeParamsAndAxes();
  }

  resolveReference(name: string, suffix: string | undefined, location: SourceLocation): Expression {
    if (name === "params") return this.resolveParamReference(suffix ?? "", location);
    if (name === "pipeline") return this.resolveSummaryReference(suffix, location);
    if (this.axes.has(name)) return this.resolveAxisReference(name, suffix, location);
    if (this.definition.steps.has(name)) {
      const { outputs } = this.getCompiledStep(name, location);
      const output = outputs.get(suffix ?? "");
      if (output) return output.kind === "output" ? { ...output, location } : output;
      const message = suffix ? `step "${name}" has no output "${suffix}"` : `name an output of step "${name}"`;
      throw new SourceError(location, `${message}. ${suggest(suffix ?? "", outputs.keys())}`);
    }
    const { steps, definitionNames } = this.definition;
    const knownNames = [...this.axes.keys(), ...steps.keys(), ...definitionNames, "params", "pipeline"];
    const hint = this.params.has(name) ? `Did you mean "$params.${name}"?` : suggest(name, knownNames);
    throw new SourceError(location, `there is no step, axis or definition "${name}". ${hint}`);
  }

  getVisibleAxes(axes: readonly Axis[]): ReadonlyMap<string, Axis> {
    const localAxes = [...this.axes.values()].filter((axis) => axis !== undefined);
    return new Map(localAxes.filter((axis) => axes.includes(getCanonicalAxis(axis))).map((axis) => [axis.name, axis]));
  }

  /** Returns the value of `expression`, or undefined if it depends on an axis, a step output or `$pipeline`. */
  tryEvaluateConstant(expression: Expression): DataNode | undefined {
    const hasOnlyStaticLeaves = [...collectExpressionLeaves(expression)].every(
      (leaf) => leaf.kind !== "output" && leaf.kind !== "summary",
    );
    if (!hasOnlyStaticLeaves || this.axisAnalyzer.getAxes(expression).length > 0) return undefined;
    const rejectStepCall = (_: Step, __: unknown, location: SourceLocation) => {
      throw new SourceError(location, "this must be known before anything runs, so it can't come from a step.");
    };
    return toDataNode(evaluateExpression(expression, new Map(), rejectStepCall), "this");
  }

  evaluateConstant(expression: Expression, subject: string): DataNode {
    const value = this.tryEvaluateConstant(expression);
    if (!value) throw new SourceError(expression.location, `${subject} can't depend on a step or on another axis.`);
    return value;
  }

  private createAxis(name: string, entry: MapEntry<DataNode>): Axis {
    const { axes, diagnostics } = this.compilation;
    const evaluateNode = (node: DataNode) => this.evaluateConstant(parseExpression(node, this), `axis "${name}"`);
    const axis = defineAxis(name, entry, axes.length, evaluateNode, diagnostics);
    axes.push(axis);
    return axis;
  }

  /**
   * Returns the outer axis named `name` if `values` refers to that axis, as when the axis is passed to a sub-pipeline's
   * param.
   */
  private findInheritedAxis(name: string, values: DataNode): Axis | undefined {
    const expression = values.kind === "scalar" ? parseExpression(values, this) : undefined;
    const isWholeAxis = expression?.kind === "axis" && expression.values === expression.axis.values;
    return isWholeAxis && expression.axis.name === name ? expression.axis : undefined;
  }

  /** Adds the constant params and the axes to the summary. Planning adds the graph and the settings. */
  private summarizeParamsAndAxes(): void {
    for (const [name, param] of this.params) {
      const value = param && this.compilation.diagnostics.attempt(() => this.tryEvaluateConstant(param));
      if (value) this.summary.params[name] = summarizeParam(value);
    }
    for (const [name, axis] of this.axes)
      this.summary.axes[name] = axis?.values.map(({ value }) => value as AxisValue) ?? [];
  }

  private bindParam(name: string): Expression {
    const declaration = this.definition.params.get(name);
    if (!declaration) throw new AlreadyReportedError();
    if (name === "__proto__") throw new SourceError(declaration.keyLocation, `"${name}" is a reserved word.`);
    const validateValue = (value: DataNode) => validateParam(name, declaration, value, this.compilation.diagnostics);
    const defaultValue = getNodeMember(declaration.value, "default");
    const argument = this.parent.args.get(name);
    const constant = argument && this.tryEvaluateConstant(argument);
    if (constant && !(isNullNode(constant) && defaultValue && !isNullNode(defaultValue)))
      return validateValue(constant);
    if (argument && !constant) {
      const hasDefault = defaultValue && !isNullNode(defaultValue) && argument.kind !== "map";
      const { location } = argument;
      return hasDefault
        ? {
            kind: "first",
            location,
            operand: { kind: "list", location, items: [argument, validateValue(defaultValue)] },
          }
        : argument;
    }
    if (!defaultValue)
      throw new SourceError(
        declaration.keyLocation,
        `param "${name}" has no value. Set it with --param ${name}=VALUE.`,
      );
    return isNullNode(defaultValue)
      ? createNullNode(defaultValue.location, `param "${name}" is not set`)
      : validateValue(defaultValue);
  }

  private resolveParamReference(path: string, location: SourceLocation): Expression {
    const [name, ...keys] = path.split(".");
    if (!this.params.has(name))
      throw new SourceError(location, `there is no param "${name}". ${suggest(name, this.params.keys())}`);
    return keys.reduce(
      (container, key) => {
        if (isNullNode(container)) return container;
        const entries = container.kind === "map" ? container.entries : new Map<string, never>();
        const value = entries.get(key)?.value;
        if (!value)
          throw new SourceError(location, `param "${name}" has no key "${key}". ${suggest(key, entries.keys())}`);
        return value;
      },
      requireValid(this.params.get(name)),
    );
  }

  private resolveSummaryReference(part: string | undefined, location: SourceLocation): Expression {
    const parts = new Map(Object.entries(this.summary));
    if (part && !parts.has(part))
      throw new SourceError(location, `"$pipeline" has no part "${part}". ${suggest(part, parts.keys())}`);
    return { kind: "summary", location, value: part ? parts.get(part) : this.summary };
  }

  private resolveAxisReference(name: string, column: string | undefined, location: SourceLocation): Expression {
    const axis = requireValid(this.axes.get(name));
    if (column === "*" && axis.readOtherColumns) {
      const entries = Array.from(
        axis.readOtherColumns(),
        ([header, values]) =>
          [header, { keyLocation: location, value: { kind: "axis", location, axis, values } }] as const,
      );
      return { kind: "map", location, entries: new Map(entries) };
    }
    const values = column === undefined ? axis.values : axis.readColumn?.(column, location);
    if (!values) throw new SourceError(location, `axis "${name}" has no columns. Did you mean "$${name}"?`);
    return { kind: "axis", location, axis, values };
  }

  private getCompiledStep(name: string, location: SourceLocation): CompiledStep {
    const { stepStack, diagnostics, compileStep } = this.compilation;
    const fullName = this.parent.prefix + name;
    if (stepStack.includes(fullName)) {
      const cycle = [...stepStack.slice(stepStack.indexOf(fullName)), fullName];
      throw new SourceError(location, `steps depend on each other in a cycle: ${cycle.join(" -> ")}.`);
    }
    if (stepStack.length > PIPELINE_LIMITS.chainLength)
      throw new SourceError(location, `this chain of steps is over the limit of ${PIPELINE_LIMITS.chainLength}.`);
    if (!this.steps.has(name)) {
      stepStack.push(fullName);
      this.steps.set(
        name,
        diagnostics.attempt(() => compileStep(fullName, requireValid(this.definition.steps.get(name)), this)),
      );
      stepStack.pop();
    }
    return requireValid(this.steps.get(name));
  }
}

/** Returns `value`, or throws an AlreadyReportedError if it is undefined because of an earlier error. */
function requireValid<Value>(value: Value | undefined): Value {
  if (value === undefined) throw new AlreadyReportedError();
  return value;
}
