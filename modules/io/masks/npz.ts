import { InputError } from "../../../engine/module/index.ts";
import { MAX_IMAGE_SIDE } from "../../data/image.ts";
import type { Mask } from "../../data/mask.ts";
import { decodeNpy, decodeNpyText, type NpyValues } from "../npy.ts";
import type { PathFragment } from "../path-fragment.ts";
import { convertNpyToMask } from "./npy.ts";
import { assertExactLabels, ValidatingMaskBuilder } from "./validate-labels.ts";

/**
 * A sparse matrix in CSR form: row `y` has the entries from `firstEntry[y]` (inclusive) to `firstEntry[y + 1]`
 * (exclusive).
 */
interface SparseRows {
  readonly firstEntry: NpyValues;
  readonly columns: NpyValues;
  readonly values: NpyValues;
}

const createCorruptionError = (path: string, reason: string) =>
  new InputError(`${path} is damaged or truncated: ${reason}. Save it again with scipy.sparse.save_npz.`);

function assertIndices(path: string, indices: NpyValues, count: number, limit: number): void {
  if (indices.length !== count) throw createCorruptionError(path, "its arrays differ in length");
  for (let index = 0; index < count; index++) {
    if (!(indices[index] >= 0 && indices[index] < limit)) throw createCorruptionError(path, "an index is out of range");
  }
}

function assertPointers(path: string, pointers: NpyValues, groupCount: number, entryCount: number): void {
  assertIndices(path, pointers, groupCount + 1, entryCount + 1);
  for (let index = 0; index < groupCount; index++)
    if (pointers[index] > pointers[index + 1])
      throw createCorruptionError(path, "its index pointers are not ascending");
  if (Number(pointers[0]) !== 0 || Number(pointers[groupCount]) !== entryCount)
    throw createCorruptionError(path, "its index pointers do not cover all entries");
}

function expandColumnPointers(firstEntry: NpyValues, entryCount: number): Uint32Array {
  const columns = new Uint32Array(entryCount);
  for (let x = 0; x + 1 < firstEntry.length; x++) columns.fill(x, Number(firstEntry[x]), Number(firstEntry[x + 1]));
  return columns;
}

/** Converts COO entries to CSR form with a counting sort by row. */
function groupByRow(rows: NpyValues, columns: NpyValues, values: NpyValues, height: number): SparseRows {
  const firstEntry = new Uint32Array(height + 1);
  for (let entry = 0; entry < rows.length; entry++) firstEntry[Number(rows[entry]) + 1]++;
  for (let y = 0; y < height; y++) firstEntry[y + 1] += firstEntry[y];
  const nextEntry = firstEntry.slice();
  const grouped = { firstEntry, columns: new Uint32Array(rows.length), values: new Float64Array(rows.length) };
  for (let entry = 0; entry < rows.length; entry++) {
    const index = nextEntry[Number(rows[entry])]++;
    grouped.columns[index] = Number(columns[entry]);
    grouped.values[index] = Number(values[entry]);
  }
  return grouped;
}

function readSparseRows(
  path: string,
  format: string,
  readArray: (name: string) => NpyValues,
  height: number,
  width: number,
) {
  const values = readArray("data");
  assertExactLabels(values, path);
  const readIndices = (name: string, limit: number) => {
    const indices = readArray(name);
    assertIndices(path, indices, values.length, limit);
    return indices;
  };
  if (format === "coo") return groupByRow(readIndices("row", height), readIndices("col", width), values, height);
  if (format !== "csr" && format !== "csc") {
    throw new InputError(
      `${path} contains a sparse matrix in "${format}" format. Convert it with .tocsr() before saving.`,
    );
  }
  const firstEntry = readArray("indptr");
  assertPointers(path, firstEntry, format === "csr" ? height : width, values.length);
  if (format === "csr") return { firstEntry, columns: readIndices("indices", width), values };
  return groupByRow(readIndices("indices", height), expandColumnPointers(firstEntry, values.length), values, height);
}

function convertRowsToMask(path: string, { firstEntry, columns, values }: SparseRows, width: number): Mask {
  const builder = new ValidatingMaskBuilder(path, width);
  const row = new Float64Array(width);
  for (let y = 0; y + 1 < firstEntry.length; y++) {
    for (let entry = Number(firstEntry[y]), end = Number(firstEntry[y + 1]); entry < end; entry++) {
      const x = Number(columns[entry]);
      // Duplicate entries are rejected, because SciPy sums them and the sum is not the label of either cell.
      if (row[x] !== 0)
        throw new InputError(`${path} lists the pixel at x ${x}, y ${y} twice. Cells must not overlap.`);
      row[x] = Number(values[entry]);
    }
    builder.addRows(row);
    row.fill(0);
  }
  return builder.finish();
}

/** Converts the members of an .npz archive, which has a SciPy sparse matrix or one dense array, to a mask. */
export function convertNpzToMask(members: Map<string, Uint8Array>, fragment: PathFragment): Mask {
  const { path } = fragment;
  const takeMember = (name: string) => {
    const bytes = members.get(`${name}.npy`);
    if (!bytes) throw createCorruptionError(path, `it has no "${name}" array`);
    members.delete(`${name}.npy`);
    return bytes;
  };
  if (!members.has("format.npy")) {
    if (members.size === 1) return convertNpyToMask([...members.values()][0], fragment);
    throw new InputError(
      `${path} contains neither a sparse matrix nor a single array. Save it with scipy.sparse.save_npz.`,
    );
  }
  const readArray = (name: string) => decodeNpy(takeMember(name), path).values;
  const shape = Array.from<number | bigint, number>(readArray("shape"), Number);
  if (shape.length !== 2 || !shape.every((length) => length >= 1 && length <= MAX_IMAGE_SIDE)) {
    throw new InputError(
      `${path} has shape (${shape.join(", ")}), and a mask has two sides of 1 to ${MAX_IMAGE_SIDE} pixels.`,
    );
  }
  const [height, width] = shape;
  return convertRowsToMask(
    path,
    readSparseRows(path, decodeNpyText(takeMember("format"), path), readArray, height, width),
    width,
  );
}
