import { formatPath } from "../common/diagnostics.ts";
import { formatCount, formatTruncatedList } from "../common/format.ts";
import type { BatchFailure } from "../executors/executor.ts";
import { describeTask, listBindingSources, type PortBinding, type Task } from "../plan/task.ts";
import type { ValidationErrors } from "./preflight.ts";

const MAX_FILES_PER_PORT = 3;
const MAX_OTHER_TASK_FILES = 12;

/** Returns a task's inputs, excluding a command's `program` and `image` ports, which exist only to contribute to the cache key. */
const listDataInputs = ({ operation, inputs }: Task) =>
  Object.entries(inputs).filter(
    ([port]) => !(["program", "image"].includes(port) && operation.kind === "module" && operation.module.isCommand),
  );
const listFilePaths = (binding: PortBinding) =>
  listBindingSources(binding).flatMap((source) => (source.kind === "file" ? [source.path] : []));

/**
 * Returns the input files that `startTasks` depend on, in breadth-first order. The search stops once it has found more
 * than `MAX_FILES_PER_PORT` files.
 */
function findUpstreamFiles(startTasks: readonly Task[]): string[] {
  const tasks = new Set(startTasks);
  const files = new Set<string>();
  for (const task of tasks) {
    for (const [, binding] of listDataInputs(task)) for (const path of listFilePaths(binding)) files.add(path);
    if (files.size > MAX_FILES_PER_PORT) break;
    for (const dependency of task.dependencies) tasks.add(dependency);
  }
  return [...files];
}

/** Formats a task's failure with the upstream files of each input port, since a module's errors cannot name files. */
export function describeTaskFailure(
  task: Task,
  { message, log }: Pick<BatchFailure, "message" | "log">,
  verb = "failed",
): string {
  const lines = [`${describeTask(task)} ${verb}: ${message}`];
  const inputs = task.step === undefined ? [] : listDataInputs(task);
  const directFiles = inputs.flatMap(([, binding]) => listFilePaths(binding));
  for (const [port, binding] of inputs) {
    const sources = listBindingSources(binding);
    const upstreamFiles = findUpstreamFiles(
      sources.flatMap((source) => (source.kind === "taskOutput" ? [source.task] : [])),
    );
    // Files that the task reads directly are listed under their own port, so they are omitted from `upstreamFiles`
    // unless no other file remains.
    const indirectFiles = upstreamFiles.filter((file) => !directFiles.includes(file));
    const files = [...listFilePaths(binding), ...(indirectFiles.length > 0 ? indirectFiles : upstreamFiles)];
    const fileList = files.slice(0, MAX_FILES_PER_PORT).map(formatPath).join(", ");
    if (fileList)
      lines.push(`  ${port} comes from ${fileList}${files.length > MAX_FILES_PER_PORT ? " and others" : ""}`);
  }
  if (log) lines.push(`  its log is ${formatPath(log)}`);
  return lines.join("\n");
}

/** Returns one message for each distinct validation error, regardless of how many tasks the error affects. */
export function describeValidationErrors(errors: ValidationErrors): string[] {
  const tasksByMessage = new Map<string, Task[]>();
  for (const [task, messages] of errors)
    for (const message of new Set(messages))
      if (!tasksByMessage.get(message)?.push(task)) tasksByMessage.set(message, [task]);
  return Array.from(tasksByMessage, ([message, [first, ...otherTasks]]) => {
    const description = describeTaskFailure(first, { message }, first.step === undefined ? "failed" : "can't run");
    if (otherTasks.length === 0) return description;
    const listedFiles = findUpstreamFiles([first]);
    const files = [...new Set(otherTasks.flatMap((task) => findUpstreamFiles([task])))].filter(
      (file) => !listedFiles.includes(file),
    );
    const filesSuffix =
      files.length > 0 ? `, with ${formatTruncatedList(files.map(formatPath), MAX_OTHER_TASK_FILES)}` : "";
    return `${description}\n  the same error affects ${formatCount(otherTasks.length, "other task")}${filesSuffix}`;
  });
}
