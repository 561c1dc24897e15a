import { InputError } from "../../../engine/module/index.ts";
import { addMaskNotes, cellAreas, type Mask } from "../../data/mask.ts";
import type { PathFragment } from "../path-fragment.ts";

/** The objects to read from a file that contains both cells and their nuclei. */
export type Compartment = "cells" | "nuclei";

export const NUCLEI_REMEDY = "To read the nuclei, end the path with #objects=nuclei.";

/** Maximum ratio of the total area of the nuclei to that of the cells. */
const MAX_NUCLEAR_AREA_RATIO = 0.9;
/** Minimum fraction of the nuclear pixels that are inside cells. */
const MIN_CONTAINED_FRACTION = 0.8;

/** Returns the setting `objects`, which defaults to the cells. */
export function takeCompartment(fragment: PathFragment): Compartment {
  const compartment = fragment.takeValue("objects")?.toLowerCase() ?? "cells";
  if (compartment === "cells" || compartment === "nuclei") return compartment;
  throw new InputError(`${fragment.fullPath}: "objects" must be "cells" or "nuclei".`);
}

/** Counts the pixels that are foreground in both masks, which must have the same dimensions. */
function countSharedPixels(first: Mask, second: Mask): number {
  let count = 0;
  for (let y = 0; y < first.height; y++) {
    for (let a = first.firstRun[y], b = second.firstRun[y]; a < first.firstRun[y + 1] && b < second.firstRun[y + 1];) {
      const end = Math.min(first.runEnd[a], second.runEnd[b]);
      count += Math.max(end - Math.max(first.runStart[a], second.runStart[b]), 0);
      if (first.runEnd[a] === end) a++;
      else b++;
    }
  }
  return count;
}

/**
 * Returns the plane for `compartment` if one of the two `planes` has cells and the other has their nuclei, and
 * undefined otherwise. The order is inferred from containment, because InstanSeg stores the nuclei first and Mesmer
 * stores the cells first.
 */
export function selectCompartmentPlane(planes: readonly Mask[], compartment: Compartment): Mask | undefined {
  const areas = planes.map((plane) => cellAreas(plane).reduce((sum, area) => sum + area, 0));
  const [cells, nuclei] = areas[0] > areas[1] ? [0, 1] : [1, 0];
  const [cellCount, nucleusCount] = [planes[cells].labels.length, planes[nuclei].labels.length];
  const arePaired =
    Math.max(cellCount, nucleusCount) < 3 * Math.min(cellCount, nucleusCount) &&
    areas[nuclei] <= MAX_NUCLEAR_AREA_RATIO * areas[cells] &&
    countSharedPixels(planes[cells], planes[nuclei]) >= MIN_CONTAINED_FRACTION * areas[nuclei];
  if (!arePaired) return undefined;
  if (compartment === "nuclei") return planes[nuclei];
  return addMaskNotes(
    planes[cells],
    `Read the cells in plane ${cells + 1}, and skipped their nuclei in plane ${nuclei + 1}. ${NUCLEI_REMEDY}`,
  );
}
