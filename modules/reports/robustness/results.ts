import type { PipelineSummary } from "../../../engine/module/index.ts";
import type { Table } from "../../data/table.ts";
import { findNearestValue } from "../../numerics/statistics.ts";
import { summarizeOwnF1 } from "../../perturb/plausible/own-f1.ts";
import { type ResultRow, ResultTables } from "../common/result-tables.ts";
import { type ClaimRecords, groupClaimRecords } from "./claim-records.ts";

/** The robustness pipeline's result tables, and the F1 level and statistical unit that its report uses. */
export class RobustnessResults extends ResultTables {
  readonly claims: readonly ClaimRecords[];
  /** The F1 of the user's masks, and whether it was `estimated`, `given` or `assumed`. */
  readonly accuracy: { readonly f1: number; readonly source: string };
  /** The F1 of the replicates that decide the verdicts: that of `accuracy`, or else the nearest fixed level. */
  readonly featuredLevel: number;
  /** The shares of each type in those replicates. There are none if the run had no masks. */
  readonly featuredShares: readonly ResultRow[];
  readonly patientCount: number;
  readonly unit: "patient" | "sample";

  constructor(tables: ReadonlyMap<string, Table>, pipeline: PipelineSummary, defaultF1: number) {
    super(tables, pipeline);
    this.claims = groupClaimRecords({
      reference: this.getRows("claims"),
      verdicts: this.getRows("verdicts"),
      units: this.getRows("claims_units"),
      own: this.getRows("claims_own"),
      replicates: this.getRows("claims_replicates"),
    });
    const accuracy = tables.get("own_f1");
    this.accuracy = accuracy ? summarizeOwnF1(accuracy) : { f1: defaultF1, source: "assumed" };
    const nearestLevel = findNearestValue(this.getDistinctValues("shares_replicates", "f1"), this.accuracy.f1);
    const hasOwnLevel = this.hasRows("shares_own");
    this.featuredLevel = Math.round(hasOwnLevel ? this.accuracy.f1 : nearestLevel);
    this.featuredShares = hasOwnLevel
      ? this.getRows("shares_own")
      : this.getRows("shares_replicates", { f1: nearestLevel });
    this.patientCount = this.getDistinctValues("samples", "patient").filter(Boolean).length;
    this.unit = this.patientCount > 0 ? "patient" : "sample";
  }

  /** The number of perturbed masks of each sample at one level, which is 0 if the run had no masks. */
  get replicateCount(): number {
    return new Set(this.featuredShares.map(({ replicate }) => replicate)).size;
  }
}
