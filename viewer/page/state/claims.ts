import { batch, computed, signal } from "@preact/signals";
import type { ClaimInfo } from "../../server/claim-store.ts";
import { showMarkers } from "./channels.ts";
import { createResource } from "./resource.ts";
import { activeTab, callRunApi, run, sample, selectSegmentation } from "./run.ts";

/** A cell is shown as flipping if its membership changes in at least this fraction of the replicates. */
export const MIN_FLIP_FRACTION = 0.25;

const claimName = signal<string | undefined>(undefined);
export const evidenceMode = signal<"drivers" | "flips">("drivers");
const isTabActive = computed(() => activeTab.value === "Claims");

export const claims = createResource(() => run.value && isTabActive.value && callRunApi("getClaims", {}));
export const claim = computed(() => claims.value.data?.find(({ name }) => name === claimName.value));
export const evidence = createResource(
  () => claim.value && callRunApi("getClaimEvidence", { claim: claim.value.name, sample: sample.value }),
);

/** Shows the evidence for `selected` on the reference segmentation, in a sample that the claim covers. */
export function selectClaim(selected: ClaimInfo | undefined): void {
  batch(() => {
    claimName.value = selected?.name;
    if (!selected) return;
    const samples = selected.units.flatMap((unit) => unit.samples);
    if (samples.length > 0 && !samples.includes(sample.value)) sample.value = samples[0];
    selectSegmentation(0);
    if (selected.markers.length > 0) showMarkers(selected.markers);
  });
}
