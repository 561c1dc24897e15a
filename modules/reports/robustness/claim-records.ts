import type { ReplicateResult } from "../../robustness/claims/judge.ts";
import type { ClaimResult, ClaimUnitRow } from "../../robustness/claims/test-claims.ts";
import type { ResultRow } from "../common/result-tables.ts";

/** The rows of the result tables that belong to one claim. */
export interface ClaimRecords {
  readonly reference: ClaimResult;
  readonly verdict: ResultRow;
  readonly points: readonly ClaimUnitRow[];
  /** The replicates at the F1 of the user's masks. */
  readonly own: readonly ClaimResult[];
  /** The replicates at the fixed F1 levels. */
  readonly replicates: readonly ReplicateResult[];
}

type ClaimTables = Record<"reference" | "verdicts" | "units" | "own" | "replicates", readonly ResultRow[]>;

/** Splits the rows of `tables` by claim, in the order of the claims file. */
export function groupClaimRecords(tables: ClaimTables): ClaimRecords[] {
  const [verdicts, units, own, replicates] = [tables.verdicts, tables.units, tables.own, tables.replicates].map(
    (rows) => Map.groupBy(rows, ({ claim }) => claim),
  );
  return (tables.reference as ClaimResult[]).map((reference) => ({
    reference,
    verdict: verdicts.get(reference.claim)?.[0] ?? {},
    points: (units.get(reference.claim) ?? []) as ClaimUnitRow[],
    own: (own.get(reference.claim) ?? []) as ClaimResult[],
    replicates: (replicates.get(reference.claim) ?? []) as ReplicateResult[],
  }));
}
