import { formatRoundedCount } from "../../../engine/common/format.ts";
import { InputError } from "../../../engine/module/index.ts";
import { type Claim, getClaimMeasure, listClaimTypes } from "../../data/claims.ts";
import { ALL_CELLS_TYPE_NAME } from "../../phenotype/cell-types.ts";
import { type Cohort, intersectMemberships } from "./cohort.ts";
import { foldName } from "./study-design.ts";

// These checks detect a count of 0 that is due to a type's definition or labels, and not to the tissue.

/** Like `foldName`, but a hyphen that ends a word is a sign, so that `ER- tumor` differs from `ER tumor`. */
const foldLabel = (label: string) => foldName(label.replace(/\p{Pd}(?=[\s_])/gu, "\u2212"));

/** Throws an InputError if a type of `claim` omits a label that differs from its own only in case or separators. */
export function assertConsistentSpelling(claim: Claim, cohort: Cohort): void {
  const labels = cohort.types.names;
  for (const name of listClaimTypes(claim)) {
    const parts = cohort.listBaseTypes(name).filter((part) => labels.includes(part));
    for (const part of parts) {
      const variant = labels.find((label) => !parts.includes(label) && foldLabel(label) === foldLabel(part));
      if (variant === undefined) continue;
      throw new InputError(
        `The types "${part}" and "${variant}" differ only in letter case or separators. Use one spelling for the ` +
          'same type, or list both in a union under "types".',
      );
    }
  }
}

/**
 * Excludes the samples that lack a marker by which the types of `claim` are gated, and describes the samples that lack
 * any of its markers. `isGated` is false if the labels are the user's, so that only rules depend on markers.
 */
export function excludeUnmeasuredSamples(claim: Claim, cohort: Cohort, isGated: boolean) {
  const gateMarkers = listClaimTypes(claim)
    .flatMap((name) => cohort.listBaseTypes(name))
    .filter((name) => {
      // Reports an unknown name, with the names of the unions among its suggestions.
      cohort.selectMembers(name);
      return isGated || !cohort.types.names.includes(name);
    })
    .flatMap((name) => cohort.types.getConditions(name).map(({ marker }) => marker));
  const measure = getClaimMeasure(claim);
  const markers = new Set([...gateMarkers, ...(measure?.kind === "marker" ? [measure.marker] : [])]);
  return {
    cohort: cohort.excludeSamples(new Set(gateMarkers.flatMap((marker) => cohort.listUnmeasuredSamples(marker)))),
    notes: [...markers].flatMap((marker) => {
      const count = cohort.listUnmeasuredSamples(marker).length;
      return count > 0 ? `${marker} has no values in ${formatRoundedCount(count, "sample")}.` : [];
    }),
  };
}

/** Explains that a share is 0 by definition, because its type and its population are different labels. */
export function describeDisjointShare(claim: Claim, cohort: Cohort): string | undefined {
  const measure = getClaimMeasure(claim);
  if (measure?.kind !== "share" || measure.of === undefined) return undefined;
  const { type, of } = measure;
  const isLabel = (name: string) => name === ALL_CELLS_TYPE_NAME || cohort.types.names.includes(name);
  if (![type, of].flatMap((name) => cohort.listBaseTypes(name)).every(isLabel)) return undefined;
  const members = cohort.selectMembers(type);
  if (!members.includes(1) || intersectMemberships(members, cohort.selectMembers(of)).includes(1)) return undefined;
  return `${type} is not part of ${of}, so "of" needs a union of both under "types"`;
}
