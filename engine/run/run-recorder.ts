import { randomBytes } from "node:crypto";
import { mkdirSync, renameSync, writeFileSync } from "node:fs";
import { dirname, join, relative } from "node:path";
import { ContentStore } from "../../cache/content-store.ts";
import type { Digest } from "../../cache/digest.ts";
import { listTaskVariables } from "../command/secrets.ts";
import type { Task } from "../plan/task.ts";
import { digestEnvironment, type RecordedEnvironment } from "../records/environment-digests.ts";
import { buildRunCrate, getCrateSourcePaths } from "../records/ro-crate.ts";
import { RUN_GRAPH_FILE_NAME, type RunGraph } from "../records/run-graph.ts";
import {
  getRunDirectory,
  RUN_RECORD_FORMAT_VERSION,
  type RunRecord,
  type RunResult,
  type StepRecord,
  type TaskRecord,
} from "../records/run-record.ts";
import { renderTimelinePage } from "../records/timeline.ts";
import { CriticalPathFinder } from "./critical-path.ts";
import type { RunEvent } from "./events.ts";
import type { PlanOptions, PreparedRun } from "./prepare.ts";
import type { RerunTracer } from "./rerun-tracer.ts";
import type { TaskKeyBuilder } from "./task-key-builder.ts";

function listGatheredColumns(task: Task | undefined): string[] {
  const binding = task?.operation.kind === "write" ? task.inputs.value : undefined;
  return binding?.kind === "merged" ? binding.parts[0].at.map(([column]) => column) : [];
}

/** Collects a run's task events, and writes its record, timeline and RO-Crate when the run ends. */
export class RunRecorder {
  private readonly startedAt = new Date();
  /** The run ID. It starts with a timestamp, so that IDs sort chronologically. */
  readonly id =
    `${this.startedAt.toISOString().replace(/[-:Z]/g, "").replace(/[T.]/g, "-")}-${randomBytes(2).toString("hex")}`;
  private readonly startCpuUsage = process.threadCpuUsage();
  private readonly criticalPath = new CriticalPathFinder();
  private readonly startTimes = new Map<Task, number>();
  private readonly executed: TaskRecord[] = [];
  private readonly prepared: PreparedRun;
  private readonly options: PlanOptions;
  private readonly version: string;

  constructor(prepared: PreparedRun, options: PlanOptions, version: string) {
    this.prepared = prepared;
    this.options = options;
    this.version = version;
  }

  handleEvent(event: RunEvent): void {
    if (event.kind === "planned") return;
    const now = (Date.now() - this.startedAt.getTime()) / 1000;
    if (event.kind === "started") return void this.startTimes.set(event.task, now);
    const { task, end: completion } = event;
    const started = this.startTimes.get(task) ?? now;
    if (completion.state === "cached") return void this.criticalPath.addTask(task);
    this.criticalPath.addTask(task, { recordIndex: this.executed.length, seconds: now - started });
    const log = completion.log && relative(this.prepared.cacheDirectory, completion.log);
    const executionDetails = completion.state === "ran" && {
      // The key is an unsalted digest of the environment, among other parts, so it could confirm a guessed value.
      key: listTaskVariables(task).length > 0 ? undefined : completion.key,
      seconds: completion.seconds,
      memoryBytes: completion.memoryBytes,
      reasons: completion.reasons,
    };
    this.executed.push({
      step: task.step,
      label: task.label,
      state: completion.state,
      started,
      ended: now,
      ...executionDetails,
      log,
    });
  }

  saveRecord(
    result: RunResult,
    keyBuilder: TaskKeyBuilder,
    tracer: RerunTracer,
    written: ReadonlyMap<string, Digest>,
    graph?: RunGraph,
  ): void {
    const { cacheDirectory, files, outputDirectory, redactor } = this.prepared;
    const record = redactor.redactRecord(this.buildRecord(result, keyBuilder, tracer, written));
    const sourceTexts = Array.from(files, ([path, text]) => redactor.redactFile(path, text));
    const contents = new Map<string, string>([
      ["run.json", JSON.stringify(record)],
      ["timeline.html", renderTimelinePage(record)],
      ["ro-crate-metadata.json", JSON.stringify(buildRunCrate(record, [...files.keys()], outputDirectory), null, 1)],
      ...getCrateSourcePaths([...files.keys()]).map((name, index) => [name, sourceTexts[index]] as const),
    ]);
    if (graph) contents.set(RUN_GRAPH_FILE_NAME, JSON.stringify(graph));
    const stagingDirectory = new ContentStore(cacheDirectory).createTemporaryPath();
    mkdirSync(join(stagingDirectory, "workflow"), { recursive: true });
    for (const [name, content] of contents) writeFileSync(join(stagingDirectory, name), content);
    mkdirSync(dirname(getRunDirectory(cacheDirectory, this.id)), { recursive: true });
    renameSync(stagingDirectory, getRunDirectory(cacheDirectory, this.id));
  }

  private buildRecord(
    { id, status, tasks, steps, failures }: RunResult,
    keyBuilder: TaskKeyBuilder,
    tracer: RerunTracer,
    written: ReadonlyMap<string, Digest>,
  ): RunRecord & RecordedEnvironment {
    const { plan, cacheDirectory } = this.prepared;
    const { pipeline, config, param, use, set, out, cache } = this.options;
    const directory = process.cwd();
    const plannedSteps = this.prepared.steps.filter(({ name }) => Object.hasOwn(steps, name));
    const stepRecords = plannedSteps.map(({ name, module, sourceArgs }): [string, StepRecord] => [
      name,
      {
        module: module.name,
        code: keyBuilder.codeDigests.get(module.code),
        with: sourceArgs,
        ...steps[name],
        causes: tracer.listRootCauses(name),
      },
    ]);
    const toolVersions = plan.tasks.flatMap(({ step, params }) =>
      typeof params["tool version"] === "string" ? [[`step ${step}`, params["tool version"]]] : [],
    );
    const { user, system } = process.threadCpuUsage(this.startCpuUsage);
    return {
      format: RUN_RECORD_FORMAT_VERSION,
      id,
      status,
      startedAt: this.startedAt.toISOString(),
      endedAt: new Date().toISOString(),
      folder: directory,
      options: { pipeline, config, param, use, set, out, cache },
      versions: {
        segflow: this.version,
        node: process.versions.node,
        platform: `${process.platform} ${process.arch}`,
        ...keyBuilder.codeDigests.getPackageVersions(),
        ...Object.fromEntries(toolVersions),
      },
      software: this.prepared.software.listRecords(keyBuilder.inputSnapshots),
      pipeline: plan.summary,
      environment: digestEnvironment(plan.tasks, cacheDirectory),
      tasks,
      steps: Object.fromEntries(stepRecords),
      failures,
      inputs: Array.from(keyBuilder.inputSnapshots, ([path, { digest, isDirectory }]) => ({
        path: relative(directory, path),
        digest,
        isFolder: isDirectory,
      })),
      outputs: plan.outputs.flatMap(({ path, outputRef }) => {
        const digest = written.get(path);
        return digest ? { path, digest, keys: listGatheredColumns(outputRef?.task) } : [];
      }),
      executed: this.executed,
      criticalPath: this.criticalPath.listRecordIndices(),
      coordinatorSeconds: (user + system) / 1e6,
    };
  }
}
