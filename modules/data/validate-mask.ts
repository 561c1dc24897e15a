import type { Mask } from "./mask.ts";
import { assertArray, assertField, assertIndices, assertInteger, assertObject } from "./validate-fields.ts";

function validateRuns({ width, height, firstRun, runStart, runEnd }: Mask): void {
  assertField(firstRun[0] === 0, "firstRun[0]", "0", firstRun[0]);
  for (let y = 0; y < height; y++)
    if (firstRun[y + 1] < firstRun[y])
      assertField(false, `firstRun[${y + 1}]`, `at least ${firstRun[y]}`, firstRun[y + 1]);
  for (let y = 0; y < height; y++) {
    for (let run = firstRun[y], previousEnd = 0; run < firstRun[y + 1]; previousEnd = runEnd[run++]) {
      if (previousEnd <= runStart[run] && runStart[run] < runEnd[run] && runEnd[run] <= width) continue;
      throw new TypeError(
        `Run ${run} in row ${y} has the columns [${runStart[run]}, ${runEnd[run]}). A row's runs must be nonempty, sorted, disjoint and within the width of ${width}.`,
      );
    }
  }
}

function validateLabels({ labels, runCell }: Mask): void {
  assertIndices("runCell", runCell, labels.length);
  const hasRun = new Uint8Array(labels.length);
  for (let run = 0; run < runCell.length; run++) hasRun[runCell[run]] = 1;
  for (let cell = 0, previousLabel = 0; cell < labels.length; previousLabel = labels[cell++]) {
    if (labels[cell] <= previousLabel)
      assertField(false, `labels[${cell}]`, `greater than ${previousLabel}`, labels[cell]);
    if (!hasRun[cell]) throw new TypeError(`Label ${labels[cell]} has no runs.`);
  }
}

/** Throws a `TypeError` unless `mask` is a consistent run-length encoding. Its labels need not be plausible cells. */
export function validateMask(mask: Mask): void {
  assertObject("A mask", mask, ["width", "height", "labels", "firstRun", "runStart", "runEnd", "runCell", "origin"]);
  assertInteger("width", mask.width, 0);
  assertInteger("height", mask.height, 0);
  assertField(typeof mask.origin === "string", "origin", "a string", mask.origin);
  assertArray("labels", mask.labels, Uint32Array);
  assertArray("firstRun", mask.firstRun, Uint32Array, mask.height + 1);
  for (const name of ["runStart", "runEnd", "runCell"] as const)
    assertArray(name, mask[name], Uint32Array, mask.firstRun[mask.height]);
  validateRuns(mask);
  validateLabels(mask);
}
