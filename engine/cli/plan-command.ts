import type { Catalog } from "../catalog/catalog.ts";
import { formatCount, formatSkippedOutputs, formatTable, formatTruncatedList } from "../common/format.ts";
import { groupSkippedOutputs } from "../plan/task.ts";
import { assertValidInputs, performDryRun } from "../run/forecast.ts";
import type { PlanOptions } from "../run/prepare.ts";

import { type GraphRenderers, writeGraph } from "./graph.ts";
import { redirectStdout } from "./redirect-stdout.ts";

/**
 * Implements `segflow plan`, which prints each step's cached task count and the reasons why its uncached tasks would
 * run.
 */
export async function printPlan(
  options: PlanOptions & { json?: boolean; graph?: string },
  catalog: Catalog,
  imageRenderers: GraphRenderers,
): Promise<void> {
  const printLine = redirectStdout();
  const dryRunResult = await performDryRun(options, catalog);
  const { plan, notes, steps } = dryRunResult;
  if (options.graph) await writeGraph(plan.summary.graph, options.graph, imageRenderers);
  assertValidInputs(dryRunResult);
  const sumField = (field: "total" | "cached" | "toRun") =>
    [...steps.values()].reduce((total, step) => total + step[field], 0);
  const tasks = { total: sumField("total"), cached: sumField("cached"), toRun: sumField("toRun") };
  const skipped = groupSkippedOutputs(plan);
  for (const note of notes) console.error(note);
  if (options.json) {
    printLine(JSON.stringify({ tasks, steps: Object.fromEntries(steps), skipped: [...skipped.values()].flat() }));
    return;
  }
  const rows = Array.from(steps, ([name, { total, cached, toRun, reasons }]) => [
    name,
    ...[total, cached, toRun].map(String),
    formatTruncatedList(reasons, 3, "; "),
  ]);
  printLine(formatTable([["step", "tasks", "cached", "to run", "why"], ...rows]));
  printLine(
    `\n${formatCount(tasks.total, "task")}: ${tasks.cached} cached, ${tasks.toRun > 0 ? `up to ${tasks.toRun}` : "none"} to run.`,
  );
  for (const line of formatSkippedOutputs(skipped)) printLine(line);
}
