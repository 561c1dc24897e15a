import { columnNamed, keyedLike, renameColumn, type Table } from "../../modules/data/table.ts";
import { readTable } from "../../modules/ports/table.type.ts";
import { getDatasetPath } from "./directories.ts";

/** The contact radius of the published analysis, in pixels. */
export const TNBC_RADIUS = 39;

/** Reads the centroids, the published types and the sample sheet of tnbc-cohort, as inputs of test-claims. */
export async function readTnbcCohort(): Promise<Record<"cells" | "labels" | "samples", Table>> {
  const table = await readTable(getDatasetPath("tnbc-cohort/cells.csv"));
  const centroids = ["x", "y"].map((axis) => renameColumn(columnNamed(table, axis), `centroid_${axis}`));
  return {
    cells: keyedLike(table, centroids),
    labels: keyedLike(table, [renameColumn(columnNamed(table, "published_type"), "label")]),
    samples: await readTable(getDatasetPath("tnbc-cohort/samples.csv")),
  };
}
