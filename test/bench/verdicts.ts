// Counts the verdicts for simulated cohorts, from their images and their masks with segmentation errors. The steps are
// those of the robustness pipeline, at each mask's own F1.
// Usage: node test/bench/verdicts.ts [COHORT_COUNT]

import { apply } from "../../engine/run/apply.ts";
import type { Mask } from "../../modules/data/mask.ts";
import { type Table, tableFromRecords, tableRecords } from "../../modules/data/table.ts";
import featurize from "../../modules/features/featurize.module.ts";
import qualityControl from "../../modules/features/quality-control.module.ts";
import { parseClaims } from "../../modules/io/parse-claims.ts";
import cellContacts from "../../modules/masks/cell-contacts.module.ts";
import assessMask from "../../modules/perturb/plausible/assess-mask.module.ts";
import plausibleErrors from "../../modules/perturb/plausible/plausible-errors.module.ts";
import phenotype from "../../modules/phenotype/phenotype.module.ts";
import judgeClaims from "../../modules/robustness/claims/judge-claims.module.ts";
import testClaims from "../../modules/robustness/claims/test-claims.module.ts";
import simulatePatient from "../../modules/simulate/cohort/simulate-patient.module.ts";
import { cohortGates, createSampleSheet, stackSampleTables } from "../support/cohort.ts";

const [cohortCount = 10] = process.argv.slice(2).map(Number);
const REPLICATE_COUNT = 10;
const sheet = createSampleSheet(8, 1);
const claims = parseClaims({
  claims: {
    "true: share": { share: "CD8 T", higher_in: "treated" },
    "true: contact": { contact: ["T cell", "B cell"] },
    "true: marker": { marker: "Ki67", higher_in: "Tumour", than: "Immune" },
    "true: cutoff": { patient: "p0", share: "CD8 T", above: "8%" },
    "artifact: marker": { marker: "CD20", higher_in: "T cell", than: "Macrophage" },
    "artifact: cutoff": { patient: "p0", marker: "CD20", of: "T cell", above: "4" },
    "no effect: density": { density: "Macrophage", higher_in: "treated" },
    "no effect: marker": { marker: "Ki67", of: "Tumour", higher_in: "treated" },
  },
});

function simulateCohort(seed: number) {
  return Array.fromAsync(sheet, async ({ patient, group }) => {
    const { image, panel, mask } = await apply(simulatePatient, {
      seed,
      patient,
      cd8_factor: group === "treated" ? 3 : 1,
    });
    return { image, panel, mask, assessment: await apply(assessMask, { image, panel, mask }) };
  });
}

async function testOnMasks(samples: Awaited<ReturnType<typeof simulateCohort>>, masks: Mask[], spillover: boolean) {
  const [cellTables, contactTables]: Table[][] = [[], []];
  for (const [index, { image, panel }] of samples.entries()) {
    const { cells } = await apply(featurize, { image, panel, mask: masks[index] });
    cellTables.push((await apply(qualityControl, { cells })).cells);
    contactTables.push((await apply(cellContacts, { mask: masks[index] })).contacts);
  }
  const [cells, contacts] = [await stackSampleTables(sheet, cellTables), await stackSampleTables(sheet, contactTables)];
  const inputs = { cells, contacts, gates: cohortGates };
  const { labels, types, staining } = await apply(phenotype, inputs);
  const options = { claims, samples: tableFromRecords(sheet), permutations: 0, spillover };
  return (await apply(testClaims, { ...inputs, labels, types, staining, ...options })).results;
}

const counts: Record<string, Record<string, number>> = {};
for (let seed = 1; seed <= cohortCount; seed++) {
  const samples = await simulateCohort(seed);
  const reference = await testOnMasks(
    samples,
    samples.map(({ mask }) => mask),
    true,
  );
  const ownRows = [];
  for (let replicate = 1; replicate <= REPLICATE_COUNT; replicate++) {
    const masks = await Array.fromAsync(
      samples,
      async ({ mask, assessment }) =>
        (await apply(plausibleErrors, { mask, ...assessment, replicate, seed: ["own", replicate] })).mask,
    );
    ownRows.push(...tableRecords(await testOnMasks(samples, masks, false)));
  }
  const { verdicts } = await apply(judgeClaims, { reference, own: tableFromRecords(ownRows) });
  for (const { claim, verdict, segmentation } of tableRecords(verdicts)) {
    counts[claim] ??= {};
    counts[claim][`${verdict}, ${segmentation}`] = (counts[claim][`${verdict}, ${segmentation}`] ?? 0) + 1;
  }
}
console.log(counts);
