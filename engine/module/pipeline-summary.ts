import type { AxisValue } from "./data-type.ts";

/** One step in the graph of a `PipelineSummary`. */
export interface StepSummary {
  /** The name of the step, which is `outer/inner` for a step of a sub-pipeline. */
  name: string;
  /** The name of the step's module. */
  module: string;
  /** The names of the axes along which the step varies. */
  axes: string[];
  /** The names of the steps whose outputs this step consumes. */
  needs: string[];
}

/** The value of `$pipeline`. Files appear by base name only, so that moving a project doesn't change any cache key. */
export interface PipelineSummary {
  /** The name of the pipeline. */
  name: string;
  /** The value of each param that is constant across tasks, by name. */
  params: Record<string, unknown>;
  /** The values of each axis, by name. */
  axes: Record<string, AxisValue[]>;
  /** The steps that have at least one task, in topological order. */
  graph: StepSummary[];
  /** By step name, the parameters whose values are equal in all of the step's tasks, with defaults applied. */
  settings: Record<string, Record<string, unknown>>;
}
