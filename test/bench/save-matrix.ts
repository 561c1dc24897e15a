import { join } from "node:path";
import { encodeNpy } from "../../modules/io/npy.ts";
import type { Matrix } from "../../modules/numerics/matrix.ts";
import { createTempDirectory } from "../support/directories.ts";
import { formatMatrixCsv } from "./cytometry.ts";

/** Writes `matrix` as a CSV table for segflow and as a NumPy array for a peer, and returns both paths. */
export function writeMatrixFiles(matrix: Matrix): { csv: string; npy: string } {
  const npyBytes = Buffer.concat(encodeNpy({ shape: [matrix.rows, matrix.columns], values: matrix.values }));
  const directory = createTempDirectory({ "cells.csv": formatMatrixCsv(matrix), "cells.npy": npyBytes });
  return { csv: join(directory, "cells.csv"), npy: join(directory, "cells.npy") };
}
