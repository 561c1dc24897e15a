import type { RecordedSource } from "../../engine/records/run-graph.ts";
import {
  type Coordinate,
  createOutputSource,
  findInputSources,
  type GraphTask,
  type RecordedRun,
} from "./recorded-run.ts";

/** The modules whose `labels` are clusters or smoothed types, rather than the run's cell types. */
const CLUSTER_MODULES = ["leiden", "kmeans", "doublet-cluster", "neighbor-vote", "nearest-cluster"];
/** The built-in modules that output per-cell results on the port `cells`, which otherwise has measurements. */
const CELL_RESULT_MODULES = ["cell-stability", "mixed-clusters"];
/** Matches the axes along which a step is only repeated. Of those tasks, the first is shown. */
const REPETITION_AXIS_PATTERN = /seed|^(replicate|run)$/;

/** A value for each sample. The key `undefined` holds a value that covers all samples. */
export type BySample<Value> = Map<string | undefined, Value>;

export const getForSample = <Value>(values: BySample<Value>, sample: string) =>
  values.get(sample) ?? values.get(undefined);

/** An output port that may contain per-cell results for one segmentation. */
export interface CellResult {
  /** The step's name, followed by the coordinates that distinguish the result from the step's others. */
  readonly title: string;
  readonly port: string;
  readonly tasks: BySample<GraphTask>;
}

/** One way of dividing the samples into cells, with the results that were computed from it. */
export interface Segmentation {
  /** The step that produced the masks. */
  readonly family: string;
  /** The coordinates of the masks on the axes other than the sample axis. */
  readonly coordinates: readonly Coordinate[];
  /** The masks. The map is empty if the cells come from a table. */
  readonly masks: BySample<RecordedSource>;
  /** The sources of the table of measurements. */
  readonly measurements: BySample<readonly RecordedSource[]>;
  /** The tasks that analyze the measurements, directly or indirectly, in topological order. */
  readonly analyses: GraphTask[];
}

/** The displayed text of the coordinates that the built-in pipelines use, where "COLUMN VALUE" would be obscure. */
const COORDINATE_TEXTS = new Map([
  ["level own", "own F1"],
  ["level fixed", ""],
]);

export function formatCoordinates(coordinates: readonly Coordinate[]): string {
  const texts = coordinates.map(({ column, value }) =>
    column === "segmentation" ? `${value}` : `${column === "f1" ? "F1" : column} ${value}`,
  );
  return texts
    .map((text) => COORDINATE_TEXTS.get(text) ?? text)
    .filter(Boolean)
    .join(", ");
}

function compareCoordinates(first: readonly Coordinate[], second: readonly Coordinate[]): number {
  const differences = first.map(({ index }, axis) => index - (second[axis]?.index ?? -1));
  return differences.find(Boolean) ?? first.length - second.length;
}

const getStepDepth = ({ step = "" }: GraphTask) => step.split("/").length;
const hasInputOfType = (task: GraphTask, typeName: string) => findInputSources(task, typeName).length > 0;
/** Returns the sources of the cells that a task analyzes, which are on its port `cells`, or else on its first table port. */
const getSubjectSources = (task: GraphTask): readonly RecordedSource[] =>
  task.inputs.cells ?? findInputSources(task, "table", "neighbors", "file");

/** Returns whether `task` measures the cells of a mask in an image. */
const isMeasurementTask = (task: GraphTask) =>
  task.outputTypes.cells === "table" && hasInputOfType(task, "image") && hasInputOfType(task, "mask");

/** Collects the segmentations of a run, by following the edges of its task graph. */
class SegmentationCollector {
  readonly segmentationsByKey = new Map<string, Segmentation>();
  /** The segmentation whose cells each task describes, by task index. */
  private readonly subjects = new Map<number, Segmentation>();
  private readonly segmentationsBySource = new Map<string, Segmentation>();
  private readonly run: RecordedRun;

  constructor(run: RecordedRun) {
    this.run = run;
  }

  /** Adds every mask, except those that only pass through `check-mask`, whose output would duplicate them. */
  addMasks(): void {
    const listMaskSources = (task: GraphTask) =>
      Object.entries(task.inputs).filter(([port]) => task.inputTypes[port] === "mask");
    const checkTasks = this.run.tasks.filter(({ module }) => module === "check-mask");
    const checkedSources = new Set(checkTasks.map((task) => this.getSourceKey(task.inputs.mask[0], task)));
    for (const task of this.run.tasks) {
      for (const [port, sources] of task.module === "check-mask" ? [] : listMaskSources(task)) {
        for (const source of sources) {
          const producer = this.run.getProducer(source);
          if (!producer || this.segmentationsBySource.has(this.getSourceKey(source, task))) continue;
          // A mask that is read from a file has no coordinates, so it takes those of its first consumer.
          if (producer.step !== undefined) this.addOutputMask(producer, (source as { port: string }).port);
          else if (sources.length === 1) this.addMask(`${task.step} ${port}`, task, source);
        }
      }
      for (const [port, typeName] of Object.entries(task.step === undefined ? {} : task.outputTypes)) {
        const isChecked = checkedSources.has(this.getSourceKey(createOutputSource(task, port), task));
        if (typeName === "mask" && !isChecked) this.addOutputMask(task, port);
      }
    }
  }

  /** Attaches each mask's measurements. Of several steps that measure a mask, the outermost and earliest is used. */
  addMeasurements(): void {
    for (const task of this.run.tasks.filter(isMeasurementTask).sort((a, b) => getStepDepth(a) - getStepDepth(b))) {
      const segmentation = this.segmentationsBySource.get(this.getSourceKey(findInputSources(task, "mask")[0], task));
      if (!segmentation || segmentation.measurements.has(task.sample)) continue;
      segmentation.measurements.set(task.sample, [createOutputSource(task, "cells")]);
      this.subjects.set(task.index, segmentation);
    }
  }

  /** Adds the cells of a run without masks: those of the first step that takes input tables. */
  addTableCells(): void {
    const isFileTable = (source: RecordedSource) => {
      const producer = this.run.getProducer(source);
      return producer?.step === undefined && producer?.outputTypes.value === "table";
    };
    const steps = this.run.tasks.filter(({ step }) => step !== undefined);
    const joinTask = steps.find(({ module }) => module === "assemble-cohort");
    const firstTask = joinTask ?? steps.find((task) => findInputSources(task, "table").some(isFileTable));
    if (!firstTask) return;
    const segmentation = this.getOrAddSegmentation("table", []);
    for (const task of steps.filter(({ step }) => step === firstTask.step)) {
      const sources = joinTask ? [createOutputSource(task, "cells")] : findInputSources(task, "table");
      segmentation.measurements.set(task.sample, sources);
      for (const source of sources) if ("task" in source) this.subjects.set(source.task, segmentation);
    }
  }

  addAnalyses(): void {
    for (const task of this.run.tasks) {
      if (this.subjects.has(task.index) || isMeasurementTask(task)) continue;
      const [subject, ...others] = new Set(
        getSubjectSources(task).map((source) => ("task" in source ? this.subjects.get(source.task) : undefined)),
      );
      if (!subject || others.length > 0) continue;
      this.subjects.set(task.index, subject);
      subject.analyses.push(task);
    }
  }

  /** Identifies a mask. One file may be the mask of several samples, so its key includes the consumer's sample. */
  private getSourceKey(source: RecordedSource, consumer: GraphTask): string {
    if (!("task" in source)) return "";
    return JSON.stringify([source.task, source.port, this.run.tasks[source.task].step ?? consumer.sample]);
  }

  private addOutputMask(task: GraphTask, port: string): void {
    this.addMask(
      port === "mask" || port === task.step ? `${task.step}` : `${task.step} ${port}`,
      task,
      createOutputSource(task, port),
    );
  }

  private addMask(family: string, task: GraphTask, source: RecordedSource): void {
    const segmentation = this.getOrAddSegmentation(family, task.coordinates);
    segmentation.masks.set(task.sample, source);
    this.segmentationsBySource.set(this.getSourceKey(source, task), segmentation);
  }

  private getOrAddSegmentation(family: string, coordinates: readonly Coordinate[]): Segmentation {
    return this.segmentationsByKey.getOrInsertComputed(JSON.stringify([family, coordinates]), () => {
      return { family, coordinates, masks: new Map(), measurements: new Map(), analyses: [] };
    });
  }
}

/**
 * Returns the segmentations of `run`, grouped by family. The first is the reference: a measured one with the fewest
 * coordinates, if there is any, and preferably not the truth of a simulation.
 */
export function listSegmentations(run: RecordedRun): Segmentation[] {
  const collector = new SegmentationCollector(run);
  collector.addMasks();
  collector.addMeasurements();
  if (collector.segmentationsByKey.size === 0) collector.addTableCells();
  collector.addAnalyses();
  const families = [...Map.groupBy(collector.segmentationsByKey.values(), ({ family }) => family).values()];
  for (const members of families) members.sort((a, b) => compareCoordinates(a.coordinates, b.coordinates));
  const getRank = ([{ family, measurements, coordinates }]: Segmentation[]) =>
    measurements.size > 0 ? 2 * coordinates.length + Number(family === "simulate") : Number.MAX_SAFE_INTEGER;
  return families.sort((a, b) => getRank(a) - getRank(b)).flat();
}

function listResultPorts({ module = "", isCustom, outputTypes }: GraphTask, isCommandOutput: boolean): string[] {
  const isResult = (port: string) =>
    isCustom || isCommandOutput || port === "labels" || (port === "cells" && CELL_RESULT_MODULES.includes(module));
  return Object.keys(outputTypes).filter((port) => outputTypes[port] === "table" && isResult(port));
}

/** Returns the outputs that may have per-cell results for `segmentation`, from the outermost steps first. */
export function listCellResults(run: RecordedRun, { analyses, coordinates }: Segmentation): CellResult[] {
  const ownColumns = new Set(coordinates.map(({ column }) => column));
  const isSetting = ({ column }: Coordinate) =>
    !ownColumns.has(column) && column !== "side" && !REPETITION_AXIS_PATTERN.test(column);
  // The table of a command is the output of the task that reads the command's file.
  const getOwner = (task: GraphTask) =>
    (task.step === undefined && task.inputs.file && run.getProducer(task.inputs.file[0])) || task;
  const results = new Map<string, CellResult>();
  const sortedTasks = analyses.toSorted(
    (a, b) =>
      getStepDepth(getOwner(a)) - getStepDepth(getOwner(b)) ||
      compareCoordinates(getOwner(a).coordinates, getOwner(b).coordinates),
  );
  for (const task of sortedTasks) {
    const owner = getOwner(task);
    const settings = formatCoordinates(owner.coordinates.filter(isSetting));
    const title = `${owner.step}${settings && ` (${settings})`}`;
    for (const port of listResultPorts(task, owner !== task)) {
      results.getOrInsert(`${title}\0${port}`, { title, port, tasks: new Map() }).tasks.getOrInsert(owner.sample, task);
    }
  }
  return [...results.values()];
}

/** Returns the result that has the segmentation's cell types, as opposed to clusters. */
export function findTypeResult(results: readonly CellResult[]): CellResult | undefined {
  const candidates = results.filter(({ port, tasks }) => {
    const [{ module = "" }] = tasks.values();
    return port === "labels" && !CLUSTER_MODULES.includes(module);
  });
  const isClassifier = ({ tasks }: CellResult) => tasks.values().some((task) => hasInputOfType(task, "gates"));
  return candidates.find(isClassifier) ?? candidates.find(({ tasks }) => tasks.values().some((task) => !task.isCustom));
}
