import { labelCellComponents } from "../../data/connected-components.ts";
import { assertOneChannel, assertSameSize } from "../../data/dimension-checks.ts";
import { type Image, splitIntoBands, type Window } from "../../data/image.ts";
import { labelsInWindow, type Mask } from "../../data/mask.ts";
import { MaskBuilder, relabelRuns } from "../../data/mask-builder.ts";
import { assertValidMask } from "../../data/mask-validation.ts";
import { readBinaryWindow } from "../../data/windows.ts";
import { computeSquaredRadius } from "../../numerics/distances.ts";
import { generateNearestLabels } from "./nearest-labels.ts";

/** Assigns each pixel the label of the nearest nucleus within `distance` pixels, inside `limit` if it is given. */
export function growNuclei(nuclei: Mask, distance: number, limit?: Image): Mask {
  assertSameSize({ "mask of nuclei": nuclei, limit });
  assertOneChannel("limit", limit);
  if (nuclei.labels.length > 0) assertValidMask(nuclei);
  const seeds = limit ? clipMask(nuclei, limit) : nuclei;
  const builder = new MaskBuilder(nuclei.width);
  for (const row of generateNearestLabels(seeds, computeSquaredRadius(distance))) builder.addRows(row);
  const grownMask = builder.finish();
  return limit ? keepSeededComponents(clipMask(grownMask, limit), seeds) : grownMask;
}

function clipMask(mask: Mask, limit: Image): Mask {
  const builder = new MaskBuilder(mask.width);
  for (const band of splitIntoBands(mask)) builder.addRows(readClippedLabels(mask, limit, band));
  return builder.finish();
}

function readClippedLabels(mask: Mask, limit: Image, band: Window): Uint32Array {
  const labels = labelsInWindow(mask, band);
  const inside = readBinaryWindow(limit, band);
  for (let pixel = 0; pixel < labels.length; pixel++) labels[pixel] *= inside[pixel];
  return labels;
}

/**
 * Removes the connected components of `grownMask` that contain no pixel of `seeds`. They occur where clipping
 * disconnects part of a cell from its nucleus, for example across a lumen.
 */
function keepSeededComponents(grownMask: Mask, seeds: Mask): Mask {
  const runComponents = labelCellComponents(grownMask);
  const isSeeded = new Uint8Array(runComponents.length);
  for (let y = 0; y < grownMask.height; y++) {
    // Every run of `seeds` starts inside a run of `grownMask`.
    for (let seedRun = seeds.firstRun[y], run = grownMask.firstRun[y]; seedRun < seeds.firstRun[y + 1]; seedRun++) {
      while (grownMask.runEnd[run] <= seeds.runStart[seedRun]) run++;
      isSeeded[runComponents[run]] = 1;
    }
  }
  return relabelRuns(grownMask, (run) => isSeeded[runComponents[run]] * grownMask.labels[grownMask.runCell[run]]);
}
