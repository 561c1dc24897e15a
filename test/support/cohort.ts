import { join } from "node:path";
import { apply } from "../../engine/run/apply.ts";
import type { Claims } from "../../modules/data/claims.ts";
import { type Table, tableFromRecords, tableRecords } from "../../modules/data/table.ts";
import { stackTables } from "../../modules/data/table-stack.ts";
import { readGates } from "../../modules/io/gates/gates-file.ts";
import { parseClaims } from "../../modules/io/parse-claims.ts";
import testClaims from "../../modules/robustness/claims/test-claims.module.ts";
import type { ClaimResult } from "../../modules/robustness/claims/test-claims.ts";
import { REPOSITORY_ROOT } from "./directories.ts";
import { createTablePart } from "./tables.ts";

export const cohortGates = await readGates(join(REPOSITORY_ROOT, "configs/gates/cohort.yaml"));

/** Returns sample sheet rows for patients who alternate between two groups. */
export const createSampleSheet = (patientCount: number, samplesPerPatient: number) =>
  Array.from({ length: patientCount * samplesPerPatient }, (_, index) => {
    const patient = Math.floor(index / samplesPerPatient);
    return { sample: `s${index}`, patient: `p${patient}`, group: patient % 2 ? "control" : "treated", area_mm2: 1 };
  });

export const stackSampleTables = (sheet: readonly { sample: string }[], tables: readonly Table[]) =>
  stackTables(tables.map((table, index) => createTablePart(table, [["sample", sheet[index].sample]])));

/** Claims that are all false for a simulated cohort without aggregates. */
export const NULL_CLAIMS = parseClaims({
  claims: {
    share: { share: "CD8 T", higher_in: "treated" },
    density: { density: "Macrophage", higher_in: "treated" },
    "marker, between groups": { marker: "Ki67", of: "Tumour", higher_in: "treated" },
    "marker, between types": { marker: "Ki67", higher_in: "T cell", than: "Macrophage" },
    contact: { contact: ["T cell", "B cell"] },
    "contact, rare": { contact: ["CD8 T", "CD8 T"] },
  },
});

export async function evaluateClaims(
  claims: Claims,
  sheet: ReturnType<typeof createSampleSheet>,
  tables: Record<"cells" | "labels" | "contacts", Table>,
  correction: "holm" | "none" = "holm",
): Promise<ClaimResult[]> {
  const samples = tableFromRecords(sheet);
  const { results } = await apply(testClaims, {
    claims,
    ...tables,
    samples,
    gates: cohortGates,
    correction,
    permutations: 0,
    spillover: false,
  });
  return tableRecords(results) as ClaimResult[];
}

/** Returns, for each claim, the number of runs whose row satisfies `predicate`. */
export function countRunsByClaim<Row extends { claim: unknown }>(
  runs: readonly Row[][],
  predicate: (row: Row) => unknown,
) {
  return Object.fromEntries(
    runs[0].map(({ claim }, index) => [claim, runs.filter((rows) => predicate(rows[index])).length]),
  );
}
