import type { PipelineSummary } from "../../../engine/module/index.ts";
import type { Field, Table } from "../../data/table.ts";
import { findNearestValue } from "../../numerics/statistics.ts";
import { ResultTables } from "../common/result-tables.ts";

/** The F1 level that the paper analyzes in most detail. */
const FEATURED_LEVEL = 90;

/** The error study's result tables and F1 levels. */
export class ErrorStudyResults extends ResultTables {
  /** The F1 levels of the run, in ascending order. */
  readonly levels: number[];
  /** The run's F1 level that is nearest to `FEATURED_LEVEL`. */
  readonly featuredLevel: number;
  /** True if each level studies only the cells that all of its replicates have. */
  readonly dropsLostCells: boolean;

  constructor(tables: ReadonlyMap<string, Table>, pipeline: PipelineSummary) {
    super(tables, pipeline);
    this.levels = this.getDistinctValues("cells_kept", "f1")
      .map(Number)
      .sort((a, b) => a - b);
    this.featuredLevel = findNearestValue(this.levels, FEATURED_LEVEL);
    this.dropsLostCells = pipeline.settings.common?.drop_lost === true;
  }

  /**
   * Returns the transform for which findings are reported: log1p, as in the paper's figures, if `table` contains it,
   * and otherwise the last transform in `table`.
   */
  getFeaturedTransform(table: string): Field {
    const transforms = this.getDistinctValues(table, "transform");
    return transforms.includes("log1p") ? "log1p" : transforms[transforms.length - 1];
  }
}
