import type { ModuleInfo } from "../catalog/info.ts";
import { AlreadyReportedError, SourceError, type SourceLocation } from "../common/diagnostics.ts";
import { suggest } from "../common/errors.ts";
import { describeParameter, toValidatedData, validatePortTypes } from "./arguments.ts";
import { addDeclaredOutputs } from "./command-declaration.ts";
import { parseConditions } from "./conditions.ts";
import { listAcceptedKeys, type PipelineDefinition, type StepDefinition } from "./definition.ts";
import { collectExpressionLeaves, parseExpression } from "./expression.ts";
import { PIPELINE_LIMITS } from "./limits.ts";
import { type Axis, type Expression, getCanonicalAxis, type Step, type StepGuard } from "./model.ts";
import { createNullNode, type DataNode, getNodeMember, isNullNode, toPlainObject } from "./node.ts";
import { compileOutputs } from "./outputs.ts";
import { resolveExecutionPolicy } from "./policy.ts";
import { type CompiledStep, PipelineScope } from "./scope.ts";

/** Compiles the step `name`. If the step uses a sub-pipeline instead of a module, the sub-pipeline is inlined. */
export function compileStep(name: string, definition: StepDefinition, scope: PipelineScope): CompiledStep {
  const { location, target, settings } = definition;
  const args = parseArguments(name, definition, scope);
  const guard = {
    conditions: parseConditions(settings, scope),
    retainedArgs: parseReplacedArguments(name, definition, scope),
  };
  const policy = resolveExecutionPolicy(settings, scope.parent.policy);
  if (target.kind === "module") {
    const outputs = args.get("outputs");
    const evaluateOutputs = () => outputs && scope.evaluateConstant(outputs, `the outputs of step "${name}"`);
    const module = target.module.isCommand ? addDeclaredOutputs(target.module, evaluateOutputs()) : target.module;
    const step = { name, location, module, args, sourceArgs: toPlainObject(definition.args), guard, policy };
    return addDroppedOutputs(addStep(step, scope), name, definition, guard);
  }
  const innerScope = new PipelineScope(
    target,
    { prefix: `${name}/`, args, conditions: guard.conditions, policy },
    scope.compilation,
  );
  return addDroppedOutputs(inlineSubPipeline(innerScope, guard, scope, location), name, definition, guard);
}

/** The error message for each null value that replaces an output after a swap. */
const droppedOutputMessages = new WeakMap<Expression, string>();

/** Adds a null value, which varies along the step's axes, for each output that the step had only before a swap. */
function addDroppedOutputs(
  step: CompiledStep,
  name: string,
  { swaps }: StepDefinition,
  guard: StepGuard,
): CompiledStep {
  const outputs = new Map(step.outputs);
  for (const { location, originalOutputs } of swaps) {
    for (const port of originalOutputs.filter((port) => !outputs.has(port))) {
      const message = `step "${name}" has no output "${port}" after the swap`;
      const operand = createNullNode(location, message);
      droppedOutputMessages.set(operand, message);
      outputs.set(port, { kind: "guarded", location, operand, guard });
    }
  }
  return { outputs };
}

/** Throws if the required input `key` is an output that a swap dropped, since `step` would be skipped. */
function validateRequiredInput(step: Step, key: string, argument: Expression): void {
  if (!listRequiredKeys(step).includes(key)) return;
  let source = argument;
  while ("operand" in source) source = source.operand;
  const message = droppedOutputMessages.get(source);
  if (message) throw new SourceError(source.location, `${message}, but step "${step.name}" needs it as "${key}".`);
}

function listRequiredKeys(target: { module: ModuleInfo } | PipelineDefinition): string[] {
  if (!("module" in target))
    return [...target.params].filter(([, { value }]) => !getNodeMember(value, "default")).map(([key]) => key);
  const { inputs, requiredParams } = target.module;
  return [...Object.keys(inputs).filter((port) => !inputs[port].optional), ...requiredParams];
}

function parseArguments(
  name: string,
  { location, target, args }: StepDefinition,
  scope: PipelineScope,
): Map<string, Expression> {
  const { diagnostics } = scope.compilation;
  const acceptedKeys = listAcceptedKeys(target);
  const parsedArgs = new Map<string, Expression>();
  for (const [key, { keyLocation, value }] of args) {
    if (acceptedKeys.includes(key)) diagnostics.attempt(() => parsedArgs.set(key, parseExpression(value, scope)));
    else diagnostics.add(keyLocation, `step "${name}" has no parameter "${key}". ${suggest(key, acceptedKeys)}`);
  }
  const missingKeys = listRequiredKeys(target).filter((key) => !args.has(key));
  for (const key of missingKeys) diagnostics.add(location, `step "${name}" needs "${key}" under "with".`);
  if (parsedArgs.size < args.size || missingKeys.length > 0) throw new AlreadyReportedError();
  return parsedArgs;
}

/**
 * Returns the arguments that the step had before each module swap. The step retains the axes of these arguments. Throws
 * if a swap adds an axis.
 */
function parseReplacedArguments(name: string, { swaps }: StepDefinition, scope: PipelineScope): Expression[] {
  return swaps.flatMap(({ location, originalArgs, addedArgs }) => {
    const parseList = (nodes: readonly DataNode[]) => parseExpression({ kind: "list", location, items: nodes }, scope);
    const retained = parseList(originalArgs);
    const addedAxis = scope.axisAnalyzer
      .getAxes(parseList(addedArgs))
      .find((axis) => !scope.axisAnalyzer.getAxes(retained).includes(axis));
    if (addedAxis)
      throw new SourceError(
        location,
        `a swap can't change a step's axes, but this one adds "${addedAxis.name}" to step "${name}".`,
      );
    return retained;
  });
}

const chainLengths = new WeakMap<Step, number>();

function addStep(step: Step, scope: PipelineScope): CompiledStep {
  const { diagnostics, steps } = scope.compilation;
  const { name, module, location } = step;
  let chainLength = 1;
  for (const [key, argument] of step.args) {
    for (const leaf of collectExpressionLeaves(argument)) {
      if (leaf.kind === "output") chainLength = Math.max(chainLength, 1 + (chainLengths.get(leaf.step) ?? 0));
    }
    diagnostics.attempt(() => {
      validatePortTypes(name, module, key, argument);
      validateRequiredInput(step, key, argument);
      // Only constant parameters are validated during compilation. Planning validates the other parameters, for the
      // steps that an output depends on.
      const acceptsFiles = module.isCommand && ["run", "conda", "container"].includes(key);
      const value = Object.hasOwn(module.params, key) && !acceptsFiles && scope.tryEvaluateConstant(argument);
      if (value && !isNullNode(value))
        toValidatedData(value, module.params[key], describeParameter(name, key), diagnostics);
    });
  }
  if (chainLength > PIPELINE_LIMITS.chainLength)
    throw new SourceError(location, `this chain of steps is over the limit of ${PIPELINE_LIMITS.chainLength}.`);
  chainLengths.set(step, chainLength);
  steps.push(step);
  const outputs = new Map<string, Expression>();
  for (const port of Object.keys(module.outputs)) outputs.set(port, { kind: "output", location, step, port });
  return { outputs };
}

function inlineSubPipeline(
  innerScope: PipelineScope,
  guard: StepGuard,
  outerScope: PipelineScope,
  location: SourceLocation,
): CompiledStep {
  const outputs = new Map<string, Expression>();
  compileOutputs(innerScope);
  for (const [name, { value }] of innerScope.definition.results) {
    const result = parseExpression(value, innerScope);
    for (const axis of innerScope.getVisibleAxes(innerScope.axisAnalyzer.getAxes(result)).values())
      exportAxis(axis, outerScope, location);
    const isGuarded = guard.conditions.length + guard.retainedArgs.length > 0;
    outputs.set(name, isGuarded ? { kind: "guarded", location: result.location, operand: result, guard } : result);
  }
  return { outputs };
}

/**
 * Unifies `axis`, which belongs to a sub-pipeline, with the axis of the same name in `outerScope`. If there is no such
 * axis, adds `axis` to `outerScope`.
 */
function exportAxis(axis: Axis, outerScope: PipelineScope, location: SourceLocation): void {
  const outerAxis = outerScope.axes.get(axis.name);
  if (!outerAxis) {
    if (outerScope.definition.steps.has(axis.name))
      throw new SourceError(location, `this step's results have an axis "${axis.name}", which also names a step.`);
    outerScope.axes.set(axis.name, axis);
  } else if (getCanonicalAxis(outerAxis) !== getCanonicalAxis(axis)) {
    const [innerValues, outerValues] = [axis, outerAxis].map((comparedAxis) =>
      JSON.stringify(comparedAxis.values.map(({ value }) => value)),
    );
    if (innerValues !== outerValues) {
      throw new SourceError(
        location,
        `this step's results have axis "${axis.name}" with values ${innerValues}, but outside it has ${outerValues}.`,
      );
    }
    getCanonicalAxis(axis).unifiedWith = outerAxis;
    outerScope.axisAnalyzer.clearCache();
  }
}
