import type { Window } from "../../data/image.ts";
import { labelsInWindow, type Mask } from "../../data/mask.ts";
import { MaskBuilder } from "../../data/mask-builder.ts";
import { padWindow, splitIntoTallBands } from "../../data/windows.ts";
import { computeSquaredRadius } from "../../numerics/distances.ts";

/** Default membrane width in micrometers: the MIRIAM paper's 5 pixels of 0.325 µm. */
export const DEFAULT_MEMBRANE_WIDTH = 1.625;

export const COMPARTMENTS = ["nucleus", "membrane", "cytoplasm"] as const;
/** Pixel code of each compartment. Background pixels have the code 0. */
export const Compartment = { nucleus: 1, membrane: 2, cytoplasm: 3 } as const;

/**
 * Returns the `Compartment` code of each pixel of `window`, in row-major order. `membraneWidth` is in pixels. The image
 * border does not count as a cell boundary.
 */
export function computeCompartmentsInWindow(
  mask: Mask,
  nuclei: Mask,
  membraneWidth: number,
  window: Window,
): Uint8Array {
  const halfWidths = computeDiskHalfWidths(Math.max(membraneWidth, 1));
  const paddedWindow = padWindow(window, halfWidths.length - 1, mask);
  const labels = labelsInWindow(mask, paddedWindow);
  const edgeDistances = computeRowEdgeDistances(labels, paddedWindow.width, halfWidths[0] + 1);
  const isNearEdge = (index: number) => {
    for (
      let dy = 0, indexAbove = index, indexBelow = index;
      dy < halfWidths.length;
      dy++, indexAbove -= paddedWindow.width, indexBelow += paddedWindow.width
    ) {
      if (indexAbove >= 0 && (labels[indexAbove] !== labels[index] || edgeDistances[indexAbove] <= halfWidths[dy]))
        return true;
      if (
        indexBelow < labels.length &&
        (labels[indexBelow] !== labels[index] || edgeDistances[indexBelow] <= halfWidths[dy])
      )
        return true;
    }
    return false;
  };
  const nucleusLabels = labelsInWindow(nuclei, window);
  const compartments = new Uint8Array(nucleusLabels.length);
  for (let row = 0, pixel = 0; row < window.height; row++) {
    const start = (window.y - paddedWindow.y + row) * paddedWindow.width + window.x - paddedWindow.x;
    for (let index = start; index < start + window.width; index++, pixel++) {
      if (labels[index] === 0) continue;
      if (nucleusLabels[pixel] !== 0) compartments[pixel] = Compartment.nucleus;
      else compartments[pixel] = isNearEdge(index) ? Compartment.membrane : Compartment.cytoplasm;
    }
  }
  return compartments;
}

/** Returns the half-width of a disk at each row offset from its center. */
function computeDiskHalfWidths(radius: number): number[] {
  const computeHalfWidth = (dy: number) => Math.floor(Math.sqrt(computeSquaredRadius(radius) - dy * dy));
  return Array.from({ length: computeHalfWidth(0) + 1 }, (_, dy) => computeHalfWidth(dy));
}

/** Returns each pixel's horizontal distance to the nearest pixel with another label, clamped to `maxDistance`. */
function computeRowEdgeDistances(labels: Uint32Array, width: number, maxDistance: number): Uint32Array {
  const distances = new Uint32Array(labels.length).fill(maxDistance);
  for (let start = 0; start < labels.length; start += width) {
    for (let index = start + 1; index < start + width; index++) {
      distances[index] = labels[index] === labels[index - 1] ? Math.min(distances[index - 1] + 1, maxDistance) : 1;
    }
    for (let index = start + width - 2; index >= start; index--) {
      distances[index] = labels[index] === labels[index + 1] ? Math.min(distances[index + 1] + 1, distances[index]) : 1;
    }
  }
  return distances;
}

/**
 * Returns one mask per entry of `COMPARTMENTS`, in which each pixel has the label of its cell. `membraneWidth` is in
 * pixels.
 */
export function createCompartmentMasks(mask: Mask, nuclei: Mask, membraneWidth: number): Mask[] {
  const builders = COMPARTMENTS.map(() => new MaskBuilder(mask.width));
  for (const band of splitIntoTallBands(mask, Math.ceil(membraneWidth))) {
    const compartments = computeCompartmentsInWindow(mask, nuclei, membraneWidth, band);
    for (let y = band.y; y < band.y + band.height; y++) {
      const row = compartments.subarray((y - band.y) * mask.width);
      for (let run = mask.firstRun[y]; run < mask.firstRun[y + 1]; run++) {
        for (let start = mask.runStart[run], end = start + 1; start < mask.runEnd[run]; start = end++) {
          while (end < mask.runEnd[run] && row[end] === row[start]) end++;
          builders[row[start] - 1].addRun(start, end, mask.labels[mask.runCell[run]]);
        }
      }
      for (const builder of builders) builder.endRow();
    }
  }
  return builders.map((builder) => builder.finish(mask.origin));
}
