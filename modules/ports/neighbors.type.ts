import { writeFile } from "node:fs/promises";
import { defineType } from "../../engine/module/index.ts";
import type { Neighbors } from "../data/neighbors.ts";
import { validateNeighbors } from "../data/validate-values.ts";
import { encodeNpy } from "../io/npy.ts";
import { writeNeighborsCsv } from "../io/tables/write-delimited.ts";

/** The metadata of a neighbor graph for preflight validation. */
export interface NeighborsSketch {
  /** The number of neighbors per cell. */
  readonly k: number;
  /** The number of cells, if it is known. See `hasExactSketches` of a module. */
  readonly exact?: { readonly rows: number };
}

/** The port type of `Neighbors` values. It writes the neighbor indices as .npy, or one row per pair as .csv. */
export const neighbors = defineType<Neighbors, NeighborsSketch>({
  name: "neighbors",
  summary: "The k nearest neighbors of each cell.",
  write: {
    ".npy": ({ cells, k, indices }, path) => writeFile(path, encodeNpy({ shape: [cells.rows, k], values: indices })),
    ".csv": writeNeighborsCsv,
  },
  validate: validateNeighbors,
});
