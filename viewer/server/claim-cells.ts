import { type Claim, getClaimMeasure, listClaimTypes } from "../../modules/data/claims.ts";
import { quantile } from "../../modules/numerics/statistics.ts";
import type { MembershipMask } from "../../modules/phenotype/cell-types.ts";
import type { Cohort } from "../../modules/robustness/claims/cohort.ts";

/** The quantile of a type's marker values above which its cells are shown as driving a claim about the marker. */
const BRIGHT_QUANTILE = 0.9;

type NamedCells = readonly [name: string, members: MembershipMask];

/** Returns the cells of the claim's first type that contribute most to its estimate, if some do more than others. */
function selectDrivers(claim: Claim, cohort: Cohort): NamedCells | undefined {
  const measure = getClaimMeasure(claim);
  if (measure?.kind === "marker") {
    const [members, values] = [cohort.selectMembers(measure.of), cohort.types.getIntensities(measure.marker)];
    const cutoff = quantile(
      values.filter((value, row) => members[row] && Number.isFinite(value)),
      BRIGHT_QUANTILE,
    );
    return [
      `${measure.of}, top 10% in ${measure.marker}`,
      members.map((flag, row) => flag && Number(values[row] > cutoff)),
    ];
  }
  const endpoints = measure?.kind === "contact" ? cohort.graph?.endpoints : undefined;
  if (measure?.kind !== "contact" || !endpoints) return undefined;
  const [first, second] = measure.types.map((name) => cohort.selectMembers(name));
  const isTouching = new Uint8Array(first.length);
  for (let index = 0; index < endpoints.length; index++)
    isTouching[endpoints[index]] |= first[endpoints[index]] & second[endpoints[index ^ 1]];
  return [`${measure.types[0]} beside ${measure.types[1]}`, isTouching];
}

/** Assigns each cell of `cohort` the first category of `claim` that it belongs to, or -1 if it belongs to none. */
export function classifyClaimCells(claim: Claim, cohort: Cohort): { categories: string[]; codes: Int8Array } {
  const drivers = selectDrivers(claim, cohort);
  const types = Array.from(new Set(listClaimTypes(claim)), (name, index): NamedCells => {
    return [drivers && index === 0 ? `Other ${name}` : name, cohort.selectMembers(name)];
  });
  const groups = drivers ? [drivers, ...types] : types;
  const codes = new Int8Array(groups[0][1].length).fill(-1);
  for (const [code, [, members]] of groups.entries())
    for (let row = 0; row < codes.length; row++) if (members[row] && codes[row] < 0) codes[row] = code;
  return { categories: groups.map(([name]) => name), codes };
}
