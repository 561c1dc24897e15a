import { formatRoundedCount } from "../../../engine/common/format.ts";
import type { PipelineSummary } from "../../../engine/module/index.ts";
import { type Field, type Table, tableRecords } from "../../data/table.ts";
import { mean, median } from "../../numerics/statistics.ts";

export type ResultRow = Record<string, Field>;
export type RowFilter = Readonly<Record<string, Field | undefined>>;

/** A query interface to a run's result tables, which are keyed by file name. A missing table is treated as empty. */
export class ResultTables {
  private readonly records = new Map<string, ResultRow[]>();
  readonly pipeline: PipelineSummary;

  constructor(tables: ReadonlyMap<string, Table>, pipeline: PipelineSummary) {
    this.pipeline = pipeline;
    for (const [name, table] of tables) this.records.set(name, tableRecords(table));
  }

  hasRows(table: string): boolean {
    return this.getRows(table).length > 0;
  }

  /**
   * Returns the rows of `table` whose fields equal the corresponding values in `filter`. Undefined values are ignored.
   */
  getRows(table: string, filter: RowFilter = {}): ResultRow[] {
    const conditions = Object.entries(filter).filter(([, value]) => value !== undefined);
    return (this.records.get(table) ?? []).filter((row) =>
      conditions.every(([column, value]) => row[column] === value),
    );
  }

  getDistinctValues(table: string, column: string, filter?: RowFilter): Field[] {
    return [...new Set(this.getRows(table, filter).map((row) => row[column]))];
  }

  getNumbers(table: string, column: string, filter?: RowFilter): number[] {
    return this.getRows(table, filter).map((row) => Number(row[column]));
  }

  /** Returns the median of `column` over the rows that match `filter`, or NaN if no row matches. */
  median(table: string, column: string, filter?: RowFilter): number {
    return median(this.getNumbers(table, column, filter));
  }

  /** Returns the mean of the finite values of `column` in the rows that match `filter`. */
  mean(table: string, column: string, filter?: RowFilter): number {
    return mean(this.getNumbers(table, column, filter).filter(Number.isFinite));
  }

  sum(table: string, column: string, filter?: RowFilter): number {
    return this.getNumbers(table, column, filter).reduce((sum, value) => sum + value, 0);
  }

  /** Returns the median of `column` for each combination of values in `groupColumns`. */
  computeGroupMedians(
    table: string,
    column: string,
    groupColumns: readonly string[],
    filter: RowFilter = {},
  ): number[] {
    if (groupColumns.length === 0)
      return this.getRows(table, filter).length > 0 ? [this.median(table, column, filter)] : [];
    return this.getDistinctValues(table, groupColumns[0], filter).flatMap((value) =>
      this.computeGroupMedians(table, column, groupColumns.slice(1), { ...filter, [groupColumns[0]]: value }),
    );
  }

  /**
   * Returns the name of the module that `step` used, after config overrides, or undefined if the pipeline lacks `step`.
   */
  getStepModule(step: string): string | undefined {
    return this.pipeline.graph.find(({ name }) => name === step)?.module;
  }
}

/** Formats `count` as "3 samples", or as "3 simulated samples" if the pipeline has a `simulate` step. */
export function formatSampleCount(results: ResultTables, count: number): string {
  return formatRoundedCount(count, results.getStepModule("simulate") ? "simulated sample" : "sample");
}
