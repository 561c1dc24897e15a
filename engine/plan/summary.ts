import { isDeepStrictEqual } from "node:util";
import type { PipelineSummary } from "../module/pipeline-summary.ts";
import type { AxisAnalyzer } from "../pipeline/axis-analyzer.ts";
import { collectExpressionLeaves } from "../pipeline/expression.ts";
import type { CompiledPipeline, Step } from "../pipeline/model.ts";
import { getKeyedParams, listUpstreamSteps, type Task } from "./task.ts";

/** Groups `tasks` by step name, omitting read and write tasks. */
export function groupTasksByStep(tasks: readonly Task[]): Map<string, Task[]> {
  const groups = new Map<string, Task[]>();
  for (const task of tasks) {
    if (task.step === undefined) continue;
    if (!groups.get(task.step)?.push(task)) groups.set(task.step, [task]);
  }
  return groups;
}

/**
 * Adds the graph and settings to the `$pipeline` summary of each pipeline file. The summaries are modified in place,
 * because tasks already reference them. Returns the top-level summary.
 */
export function finalizePipelineSummaries(
  { summaries, steps }: CompiledPipeline,
  axisAnalyzer: AxisAnalyzer,
  tasks: readonly Task[],
): PipelineSummary {
  const groups = groupTasksByStep(tasks);
  for (const step of steps) {
    const stepTasks = groups.get(step.name);
    if (!stepTasks) continue;
    const dependencies = new Set(stepTasks.flatMap(listUpstreamSteps));
    const settings = findSharedParams(step, stepTasks);
    for (const [prefix, summary] of summaries) {
      if (!step.name.startsWith(prefix)) continue;
      const name = step.name.slice(prefix.length);
      summary.graph.push({
        name,
        module: step.module.name,
        axes: axisAnalyzer.getStepAxes(step).map((axis) => axis.name),
        needs: summary.graph.map((earlier) => earlier.name).filter((earlier) => dependencies.has(prefix + earlier)),
      });
      summary.settings[name] = settings;
    }
  }
  return summaries.get("") as PipelineSummary;
}

function findSharedParams(step: Step, [first, ...others]: readonly Task[]): Record<string, unknown> {
  const containsSummary = (key: string) => {
    const argument = step.args.get(key);
    return argument !== undefined && [...collectExpressionLeaves(argument)].some((leaf) => leaf.kind === "summary");
  };
  const isShared = ([key, value]: [string, unknown]) =>
    !containsSummary(key) && others.every((task) => isDeepStrictEqual(task.params[key], value));
  return Object.fromEntries(Object.entries(getKeyedParams(first)).filter(isShared));
}
