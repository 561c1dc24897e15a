import type { Field } from "../../data/table.ts";
import { type ResultRow, ResultTables } from "../common/result-tables.ts";

/** The result tables of compare-segmentations. Mask names are compared as strings, even if they are numeric. */
export class SegmentationResults extends ResultTables {
  /** The names of the masks in rank order, starting with the best. */
  get maskNames(): string[] {
    return this.getRows("ranking").map(({ segmentation }) => String(segmentation));
  }

  get hasReference(): boolean {
    return this.hasRows("accuracy");
  }

  getMaskRows(table: string, name: string, filter: Record<string, Field> = {}) {
    return this.getRows(table, filter).filter(({ segmentation }) => String(segmentation) === name);
  }

  getRankingValue(name: string, column: string): number {
    return Number(this.getMaskRows("ranking", name)[0][column]);
  }

  /** Returns the row of the comparisons table that says whether the mask `name` is better than `otherName`. */
  getComparison(name: string, otherName: string): ResultRow {
    return this.getMaskRows("comparisons", name).filter(({ against }) => String(against) === otherName)[0];
  }

  /** The mask that the images show to be better than every other mask, if there is one. */
  get imageWinner(): string | undefined {
    return this.maskNames.find((name) => this.getMaskRows("comparisons", name).every(({ better }) => better));
  }

  countCells(name: string): number {
    return this.getMaskRows("cells", name).reduce((sum, { cells }) => sum + Number(cells), 0);
  }

  /**
   * Returns the fraction of cells with an impossible marker pair in the mask `name`. Only pairs that were gated in
   * every mask are pooled, so that the masks are comparable. Returns NaN if there is no such pair.
   */
  computeImpossibleFraction(name: string): number {
    const isGated = (pair: Field) => this.getNumbers("coexpression", "share", { pair }).every(Number.isFinite);
    const rows = this.getMaskRows("coexpression", name).filter(({ pair }) => isGated(pair));
    const [both, either] = ["both", "either"].map((column) => rows.reduce((sum, row) => sum + Number(row[column]), 0));
    return both / either;
  }

  /**
   * Partitions the mask names by whether `claim` holds. Both arrays are empty if `claim` could not be tested with any
   * mask.
   */
  partitionByOutcome(claim: Field): { holding: string[]; failing: string[] } {
    const names = this.sum("claims", "tested", { claim }) > 0 ? this.maskNames : [];
    const isClaimSupported = (name: string) => this.getMaskRows("claims", name, { claim, holds: 1 }).length > 0;
    return { holding: names.filter(isClaimSupported), failing: names.filter((name) => !isClaimSupported(name)) };
  }
}
