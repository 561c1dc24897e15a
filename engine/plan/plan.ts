import { extname } from "node:path";
import type { TypeInfo } from "../catalog/info.ts";
import { Diagnostics, SourceError } from "../common/diagnostics.ts";
import { formatInteger } from "../common/format.ts";
import type { AxisAnalyzer } from "../pipeline/axis-analyzer.ts";
import { countAxisPoints, enumerateAxisPoints, evaluateExpression } from "../pipeline/evaluate.ts";
import { collectExpressionLeaves } from "../pipeline/expression.ts";
import { PIPELINE_LIMITS } from "../pipeline/limits.ts";
import type { CompiledPipeline, Expression, PipelineOutput, Step } from "../pipeline/model.ts";
import { createCallResolver } from "./call-resolver.ts";
import { createPathFormatter, OutputPathRegistry } from "./output-paths.ts";
import { assertWritableExtension } from "./port-binder.ts";
import { finalizePipelineSummaries } from "./summary.ts";
import type { Plan, PlannedOutput } from "./task.ts";
import { TaskList } from "./task-list.ts";

const sum = (counts: readonly number[]) => counts.reduce((total, count) => total + count, 0);

/** Returns an upper bound on the number of gathered parts in `expression` at one point. */
function countGatheredParts(expression: Expression): number {
  switch (expression.kind) {
    case "gather":
      return countAxisPoints(expression.over) * Math.max(1, countGatheredParts(expression.operand));
    case "list":
      return sum(expression.items.map(countGatheredParts));
    case "map":
      return sum(Array.from(expression.entries.values(), ({ value }) => countGatheredParts(value)));
    case "lookup":
      return [...expression.choices.values()].reduce(
        (maxCount, choice) => Math.max(maxCount, countGatheredParts(choice)),
        0,
      );
    default:
      return "operand" in expression ? countGatheredParts(expression.operand) : 0;
  }
}

/** Rejects a pipeline whose tasks or gathered parts exceed `PIPELINE_LIMITS`, without enumerating them. */
function validatePlanSize({ steps }: CompiledPipeline, axisAnalyzer: AxisAnalyzer): void {
  const assertWithinLimit = (itemName: string, limit: number, countItems: (step: Step) => number, hint = "") => {
    const counts = steps.map(countItems);
    if (sum(counts) <= limit) return;
    const { name, location } = steps[counts.indexOf(Math.max(...counts))];
    throw new SourceError(
      location,
      `the pipeline has ${formatInteger(sum(counts))} ${itemName}, with the largest count in step "${name}", and the limit is ${formatInteger(limit)}.${hint}`,
    );
  };
  const countTasks = (step: Step) => countAxisPoints(axisAnalyzer.getStepAxes(step));
  assertWithinLimit("tasks", PIPELINE_LIMITS.tasks, countTasks);
  assertWithinLimit(
    "gathered parts",
    PIPELINE_LIMITS.gatheredParts,
    (step) => countTasks(step) * sum(Array.from(step.args.values(), countGatheredParts)),
    " If many tasks take the same gather, merge it once in a separate step.",
  );
}

/**
 * Returns the plan of every task that an output depends on. `runDirectories` lists the real paths of the cache and the
 * output directory. Throws an InputError that lists all errors found.
 */
export function createPlan(
  pipeline: CompiledPipeline & { axisAnalyzer: AxisAnalyzer },
  mergeableTypes: readonly TypeInfo[],
  runDirectories: readonly string[],
): Plan {
  const { axisAnalyzer } = pipeline;
  validatePlanSize(pipeline, axisAnalyzer);
  const diagnostics = new Diagnostics();
  const resolveCall = createCallResolver(axisAnalyzer, diagnostics);
  const taskList = new TaskList(mergeableTypes, runDirectories, diagnostics);
  const pathRegistry = new OutputPathRegistry();
  const outputs: PlannedOutput[] = [];

  const addOutput = (output: PipelineOutput) => {
    const axes = axisAnalyzer.getAxes(output.value);
    const formatOutputPath = createPathFormatter(output, axes);
    validateOutputFormat(output);
    for (const point of enumerateAxisPoints(axes, new Map(), output.location)) {
      diagnostics.attempt(() => {
        const path = formatOutputPath(point);
        const value = evaluateExpression(output.value, point, resolveCall);
        pathRegistry.register(path, output.location);
        if (value.kind === "scalar" && value.value === null) outputs.push({ path, nullReason: value.nullReason });
        else
          outputs.push({ path, outputRef: taskList.binder.toFileOutput(value, path, true), isShown: output.isShown });
      });
    }
  };
  for (const output of pipeline.outputs) diagnostics.attempt(() => addOutput(output));
  diagnostics.throwIfAny();

  const distinctColumns = pipeline.axes.flatMap((axis) => axis.distinctColumns ?? []);
  return {
    summary: finalizePipelineSummaries(pipeline, axisAnalyzer, taskList.tasks),
    tasks: taskList.tasks,
    outputs,
    distinctColumns,
  };
}

/** Validates the extension of an output, even if the output is null in this run. */
function validateOutputFormat({ value, location, template }: PipelineOutput): void {
  for (const leaf of collectExpressionLeaves(value)) {
    const type = leaf.kind === "output" ? leaf.step.module.outputs[leaf.port] : undefined;
    if (type && !type.isBytes) assertWritableExtension(type, extname(template).toLowerCase(), location);
  }
}
