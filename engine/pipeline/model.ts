import type { ModuleInfo } from "../catalog/info.ts";
import type { SourceLocation, WithSourceLocation } from "../common/diagnostics.ts";
import type { PipelineSummary } from "../module/pipeline-summary.ts";
import type { ListNode, MapNode, ScalarNode } from "./node.ts";

/** A file column of an axis in which no two rows may have identical content. */
export interface DistinctColumn {
  readonly name: string;
  /** The key and the path of each row that has a file in this column. */
  readonly rows: readonly { readonly key: string; readonly file: ScalarNode }[];
  /** Whether the column is valid if every row has its own copy of one file, such as a grid that serves as a mask. */
  readonly mayBeUniform: boolean;
  /** The name of the param that lists the columns that are exempt, if there is one. */
  readonly exemptionParam?: string;
}

export interface Axis extends WithSourceLocation {
  readonly name: string;
  /** The name of the column that a gather adds. */
  readonly column: string;
  /** Index of the axis in declaration order. */
  readonly order: number;
  readonly values: readonly ScalarNode[];
  /** The index of each value in `values`, keyed by its string form. */
  readonly indexByValue: ReadonlyMap<string, number>;
  /** Path of the sample sheet that defines the axis, if there is one. */
  readonly sheet?: string;
  /** Returns the value of the column `name` in each row. Only an axis that is defined by rows has this function. */
  readonly readColumn?: (name: string, location: SourceLocation) => readonly ScalarNode[];
  /** Returns the columns that the axis does not declare, by header. Only an axis that is defined by rows has this function. */
  readonly readOtherColumns?: () => ReadonlyMap<string, readonly ScalarNode[]>;
  readonly distinctColumns?: readonly DistinctColumn[];
  /** The outer axis of the same name, set when a sub-pipeline's result varies along this axis. */
  unifiedWith?: Axis;
}

/** Returns the representative of the axes that are unified with `axis`, which is the outermost one. */
export function getCanonicalAxis(axis: Axis): Axis {
  return axis.unifiedWith ? getCanonicalAxis(axis.unifiedWith) : axis;
}

/** A map from each canonical axis to an index into that axis's `values`. */
export type AxisPoint = ReadonlyMap<Axis, number>;

export interface StepGuard {
  /** The guarded value is null unless each condition is truthy, or falsy if `isNegated` is set. */
  readonly conditions: readonly { readonly subject: string; readonly value: Expression; readonly isNegated: boolean }[];
  /**
   * The arguments that a step had before a swap. They are never evaluated, but the step still varies along their axes.
   */
  readonly retainedArgs: readonly Expression[];
}

/** A reference to `$pipeline` or one of its members. `value` is completed at the end of planning. */
export interface SummaryReference extends WithSourceLocation {
  readonly kind: "summary";
  readonly value: unknown;
}

export type Expression =
  | ScalarNode
  | ListNode<Expression>
  | MapNode<Expression>
  | SummaryReference
  | (WithSourceLocation & { readonly kind: "axis"; readonly axis: Axis; readonly values: readonly ScalarNode[] })
  | (WithSourceLocation & { readonly kind: "output"; readonly step: Step; readonly port: string })
  | (WithSourceLocation & { readonly kind: "gather"; readonly operand: Expression; readonly over: readonly Axis[] })
  | (WithSourceLocation & {
      readonly kind: "fix";
      readonly operand: Expression;
      readonly at: readonly (readonly [Axis, Expression])[];
    })
  | (WithSourceLocation & {
      readonly kind: "lookup";
      readonly choices: ReadonlyMap<string, Expression>;
      readonly key: Expression;
    })
  | (WithSourceLocation & { readonly kind: "first" | "max"; readonly operand: Expression })
  | (WithSourceLocation & { readonly kind: "guarded"; readonly operand: Expression; readonly guard: StepGuard });

export interface TaskResources {
  readonly cpus: number;
  readonly memoryBytes: number;
  /** The scheduler's estimate of the task's peak memory use, from the size of its inputs. */
  readonly estimatedMemoryBytes?: number;
  readonly seconds?: number;
  readonly gpus?: number;
}

export interface ExecutionPolicy {
  readonly resources: TaskResources;
  readonly retries: number;
  readonly keep: boolean;
}

export interface Step extends WithSourceLocation {
  /** The name of the step, which is `outer/inner` for a step of a sub-pipeline. */
  readonly name: string;
  readonly module: ModuleInfo;
  readonly args: ReadonlyMap<string, Expression>;
  /** The arguments as plain data, with references unresolved. */
  readonly sourceArgs: Record<string, unknown>;
  readonly guard: StepGuard;
  readonly policy: ExecutionPolicy;
}

export interface PipelineOutput extends WithSourceLocation {
  /** The directory prefix formed by the enclosing sub-pipeline steps, which is empty at the top level. */
  readonly directory: string;
  /** The output path, with `{axis}` placeholders. */
  readonly template: string;
  readonly value: Expression;
  /**
   * The axes in the scope of the file that declares the output. `template` must have a placeholder for each of these
   * axes along which `value` varies.
   */
  readonly localAxes: ReadonlySet<Axis>;
  /** Whether the command line prints the output at the end of the run. */
  readonly isShown: boolean;
}

/** A validated pipeline, with sub-pipelines inlined. */
export interface CompiledPipeline {
  /** All axes, including those of sub-pipelines. */
  readonly axes: readonly Axis[];
  /** The value of `$pipeline` for each file, keyed by its step name prefix, which is empty at the top level. */
  readonly summaries: ReadonlyMap<string, PipelineSummary>;
  /** The steps, in topological order. */
  readonly steps: readonly Step[];
  readonly outputs: readonly PipelineOutput[];
}

export const DEFAULT_EXECUTION_POLICY: ExecutionPolicy = {
  resources: { cpus: 1, memoryBytes: 0 },
  retries: 0,
  keep: true,
};
