import { formatTruncatedList } from "../../../engine/common/format.ts";
import type { ResultTables } from "./result-tables.ts";

const MAX_LISTED_SAMPLES = 5;

/** Returns a note that lists the channels with the same value in every cell, or undefined if there are none. */
export function describeConstantMarkers(results: ResultTables): string | undefined {
  const descriptions = results.getDistinctValues("flat_markers", "marker").map((marker) => {
    const samples = results.getDistinctValues("flat_markers", "sample", { marker }).map(String);
    return `${marker} (in ${formatTruncatedList(samples, MAX_LISTED_SAMPLES)})`;
  });
  if (descriptions.length === 0) return undefined;
  return `These channels have one value in every cell, so they tell no cells apart: ${descriptions.join("; ")}. Check the images, or give them the role "ignore".`;
}
