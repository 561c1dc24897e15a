import { formatList } from "../../../engine/common/format.ts";
import { type Claim, listClaimTypes } from "../../data/claims.ts";
import { type Table, tableRecords } from "../../data/table.ts";
import type { Cohort } from "./cohort.ts";

export interface GateStatus {
  /** The reason that the claim cannot be tested, if one of its types has a gate that is not set. */
  readonly failure?: string;
  /** The markers whose gates separate poorly. */
  readonly weakMarkers: readonly string[];
}

/** Looks up the gates of the types that `claim` depends on. `types` is that output of phenotype or gmm-gate. */
export function findGateStatus(claim: Claim, cohort: Cohort, types: Table | undefined): GateStatus {
  const names = [...new Set(listClaimTypes(claim).flatMap((name) => cohort.listBaseTypes(name)))];
  const records = types ? tableRecords(types) : [];
  const listMarkers = (name: string, status: string) =>
    records
      .filter((record) => record.type === name && record.status === status)
      .flatMap(({ gates }) => String(gates).split(", "));
  const unsetMarkers = names.map((name) => [...listMarkers(name, "not set"), ...cohort.types.listUngatedMarkers(name)]);
  const failedNames = names.filter((_, index) => unsetMarkers[index].length > 0);
  const markers = [...new Set(unsetMarkers.flat())];
  return {
    failure:
      failedNames.length > 0
        ? `no gate could be set for ${formatList(markers)}, so ${formatList(failedNames)} cannot be identified`
        : undefined,
    weakMarkers: [
      ...new Set(names.flatMap((name) => [...listMarkers(name, "weak"), ...cohort.types.listWeakMarkers(name)])),
    ].filter(Boolean),
  };
}
