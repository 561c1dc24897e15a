import type { Mask } from "./mask.ts";
import type { NumberColumn, TextColumn } from "./table.ts";

/** A mask with per-cell attributes, for export to a viewer. Each column has one row per entry of `mask.labels`. */
export interface Outlines {
  readonly mask: Mask;
  /** Each cell's class, or an empty string if it has none. */
  readonly classes?: TextColumn;
  readonly measurements: readonly NumberColumn[];
}
