import { formatBytes, formatCount, formatDuration, formatPercent } from "../common/format.ts";
import type { RunRecord, TaskRecord } from "./run-record.ts";

/** Maximum number of bars, which keeps the page responsive. The shortest tasks are omitted first. */
const MAX_BARS = 5000;
const FILES_ROW = "(reading and writing files)";

const STYLE = `
body { margin: 2rem; color: #1c2430; font: 14px/1.4 system-ui, sans-serif; }
h1 { margin: 0; font-size: 1.4rem; }
table { width: 100%; border-collapse: collapse; font-variant-numeric: tabular-nums; }
th, td { padding: 2px 12px 2px 0; border-bottom: 1px solid #e3e7ed; text-align: right; white-space: nowrap; }
th:first-child, td:first-child { text-align: left; }
th:last-child { width: 100%; }
th span { float: left; }
.track { position: relative; height: 14px; }
.track i { position: absolute; height: 100%; min-width: 2px; background: #4477aa; opacity: .6; }
.track i[data-critical] { z-index: 1; background: #ee9922; opacity: 1; }
.track i:hover { opacity: 1; outline: 1px solid #000; }
.track i.failed { background: #cc3311; opacity: 1; }
pre { padding: .6rem; background: #fbeeee; white-space: pre-wrap; }`;

const escapeHtml = (text: string) => text.replace(/[&<>"']/g, (character) => `&#${character.charCodeAt(0)};`);

function renderBar(
  { label, state, started, ended, seconds, memoryBytes, reasons = [] }: TaskRecord,
  totalSeconds: number,
  isCritical: boolean,
): string {
  const formatPercentage = (time: number) => `${((100 * time) / totalSeconds).toFixed(3)}%`;
  const tooltipParts = [
    label,
    seconds === undefined ? state : `${seconds.toPrecision(3)} s`,
    memoryBytes ? formatBytes(memoryBytes) : "",
    ...reasons,
  ];
  return `<i class="${state}"${isCritical ? " data-critical" : ""} style="left:${formatPercentage(started)};width:${formatPercentage(ended - started)}" title="${escapeHtml(tooltipParts.filter(Boolean).join("; "))}"></i>`;
}

/** Returns a run's critical path, its total duration, and the time from the first task's start to the last task's end. */
export function summarizeTiming({ executed, criticalPath: indices = [] }: RunRecord) {
  const criticalPath = indices.map((index) => executed[index]);
  const firstStart = executed.reduce((time, { started }) => Math.min(time, started), executed[0]?.started ?? 0);
  return {
    criticalPath,
    pathSeconds: criticalPath.reduce((sum, { started, ended }) => sum + ended - started, 0),
    activeSeconds: (executed.at(-1)?.ended ?? 0) - firstStart,
  };
}

function describeTiming(record: RunRecord, totalSeconds: number): string {
  const { criticalPath, pathSeconds, activeSeconds } = summarizeTiming(record);
  const formatShare = (seconds: number) => `${formatDuration(seconds)} (${formatPercent(seconds / totalSeconds)})`;
  const stepNames = criticalPath.flatMap(({ step }) => step ?? []).join(" → ");
  return [
    criticalPath.length > 0 &&
      `The critical path (orange), the longest chain of dependent tasks, took ${formatShare(pathSeconds)}${stepNames && `: ${stepNames}`}.`,
    `Before the first task and after the last, hashing and publishing took ${formatShare(totalSeconds - activeSeconds)}.`,
    record.coordinatorSeconds && `The coordinator's CPU time was ${formatShare(record.coordinatorSeconds)}.`,
  ]
    .filter(Boolean)
    .join(" ");
}

/** Returns an HTML page with a row for each step and a bar for each executed task. */
export function renderTimelinePage(record: RunRecord): string {
  const { id, status, pipeline, tasks, steps, executed, failures, startedAt, endedAt } = record;
  const criticalTasks = new Set(summarizeTiming(record).criticalPath);
  const totalSeconds = Math.max(0.001, (Date.parse(endedAt) - Date.parse(startedAt)) / 1000);
  const getDisplayPriority = (task: TaskRecord) =>
    task.state === "failed" || criticalTasks.has(task) ? Number.MAX_VALUE : task.ended - task.started;
  const visibleTasks = new Set(
    [...executed].sort((a, b) => getDisplayPriority(b) - getDisplayPriority(a)).slice(0, MAX_BARS),
  );
  const groups = new Map<string, TaskRecord[]>([...Object.keys(steps), FILES_ROW].map((name) => [name, []]));
  for (const task of executed) groups.get(task.step ?? FILES_ROW)?.push(task);
  const rows = Array.from(groups, ([name, stepTasks]) => {
    const seconds = stepTasks.reduce((sum, task) => sum + (task.seconds ?? 0), 0);
    const peakMemoryBytes = stepTasks.reduce((max, task) => Math.max(max, task.memoryBytes ?? 0), 0);
    const cells = [
      name,
      stepTasks.length,
      steps[name]?.cached ?? "",
      stepTasks.length > 0 ? formatDuration(seconds) : "",
      peakMemoryBytes ? formatBytes(peakMemoryBytes) : "",
    ];
    const bars = stepTasks
      .filter((task) => visibleTasks.has(task))
      .map((task) => renderBar(task, totalSeconds, criticalTasks.has(task)));
    return `<tr>${cells.map((cell) => `<td>${escapeHtml(String(cell))}</td>`).join("")}<td><div class="track">${bars.join("")}</div></td></tr>`;
  });
  const omissionNote =
    executed.length > MAX_BARS ? ` Only the ${formatCount(MAX_BARS, "longest task")} have bars.` : "";
  return `<!doctype html>
<html lang="en">
<meta charset="utf-8">
<link rel="icon" href="data:,">
<title>${escapeHtml(pipeline.name)}: timeline</title>
<style>${STYLE}</style>
<h1>${escapeHtml(pipeline.name)}</h1>
<p>Run ${id}: ${status} after ${formatDuration(totalSeconds)}. ${formatCount(tasks.ran, "task")} ran, ${tasks.cached} cached, ${tasks.failed} failed. Point at a bar for its task.${omissionNote}</p>
<p>${escapeHtml(describeTiming(record, totalSeconds))}</p>
${failures.map((failure) => `<pre>${escapeHtml(failure)}</pre>`).join("\n")}
<table>
<tr><th>Step</th><th>Ran</th><th>Cached</th><th>Time</th><th>Memory</th><th><span>0 s</span>${formatDuration(totalSeconds)}</th></tr>
${rows.join("\n")}
</table>
</html>
`;
}
