import { isIntegerKey } from "../../data/key-index.ts";
import type { Column, TextColumn } from "../../data/table.ts";
import { convertToInt64, countCodes, gatherUint32 } from "../../numerics/gather.ts";
import { interleaveColumns } from "../../numerics/matrix.ts";
import type { Hdf5Array, Hdf5Object } from "./write-hdf5.ts";

const ENCODING_VERSIONS = {
  anndata: "0.1.0",
  dict: "0.1.0",
  dataframe: "0.2.0",
  categorical: "0.2.0",
  array: "0.2.0",
  string: "0.2.0",
  "string-array": "0.2.0",
};
/** Approximate number of values that are converted at a time, so that no copy of a large table is needed. */
const SLICE_VALUE_COUNT = 1 << 16;
const SLICE_STRING_COUNT = 1 << 10;
export const DATA_FRAME_INDEX_NAME = "_index";

const toScalar = (text: string): Hdf5Array => ({ type: "string", shape: [], slices: [[text]] });
const toVector = (type: Hdf5Array["type"], values: NodeJS.TypedArray | readonly string[]): Hdf5Array => ({
  type,
  shape: [values.length],
  slices: [values],
});

function createElement(encoding: keyof typeof ENCODING_VERSIONS, object: Partial<Hdf5Object>): Hdf5Object {
  const attributes = { "encoding-type": toScalar(encoding), "encoding-version": toScalar(ENCODING_VERSIONS[encoding]) };
  return { ...object, attributes: { ...attributes, ...object.attributes } };
}

/** Creates a group of those `children` that are defined. */
export function createGroup(
  encoding: "anndata" | "dict",
  children: Record<string, Hdf5Object | undefined>,
): Hdf5Object {
  return createElement(encoding, {
    children: Object.entries(children).flatMap(([name, child]) => (child ? [[name, child] as const] : [])),
  });
}

export const createStringScalar = (text: string) => createElement("string", { array: toScalar(text) });

function listTexts(start: number, end: number, getText: (index: number) => string): string[] {
  const texts: string[] = [];
  for (let index = start; index < end; index++) texts.push(getText(index));
  return texts;
}

/** Creates an array of `length` strings, which calls `getText` for each index while it is written. */
export function createStringArray(length: number, getText: (index: number) => string): Hdf5Object {
  function* generateSlices() {
    for (let start = 0; start < length; start += SLICE_STRING_COUNT)
      yield listTexts(start, Math.min(length, start + SLICE_STRING_COUNT), getText);
  }
  return createElement("string-array", { array: { type: "string", shape: [length], slices: generateSlices() } });
}

export function createMatrix(columns: readonly Float64Array[]): Hdf5Object {
  const [rowCount, width] = [columns[0].length, columns.length];
  function* generateSlices() {
    const sliceRows = Math.ceil(SLICE_VALUE_COUNT / width);
    const buffer = new Float64Array(sliceRows * width);
    for (let firstRow = 0; firstRow < rowCount; firstRow += sliceRows) {
      const values = buffer.subarray(0, Math.min(sliceRows, rowCount - firstRow) * width);
      interleaveColumns(columns, values, firstRow);
      yield values;
    }
  }
  return createElement("array", { array: { type: "float64", shape: [rowCount, width], slices: generateSlices() } });
}

/**
 * Creates a categorical whose categories are the used levels, sorted numerically if all are integers. A blank value is
 * missing and has code -1.
 */
function createCategorical({ levels, codes }: TextColumn): Hdf5Object {
  const counts = countCodes(codes, levels.length);
  const categories = levels.filter((level, code) => level !== "" && counts[code] > 0);
  if (categories.every((level) => /^\d+$/.test(level))) categories.sort((a, b) => Number(a) - Number(b));
  const codeByLevel = new Map(categories.map((level, code) => [level, code]));
  const recoded = Uint32Array.from(levels, (level) => codeByLevel.get(level) ?? -1);
  return createElement("categorical", {
    attributes: { ordered: { type: "int8", shape: [], slices: [new Int8Array(1)] } },
    children: [
      ["categories", createStringArray(categories.length, (code) => categories[code])],
      ["codes", createElement("array", { array: toVector("int32", gatherUint32(recoded, codes)) })],
    ],
  });
}

function createColumn(column: Column): Hdf5Object {
  if ("codes" in column) return createCategorical(column);
  const { values } = column;
  const array = isIntegerKey(column) ? toVector("int64", convertToInt64(values)) : toVector("float64", values);
  return createElement("array", { array });
}

export function createDataFrame(index: Hdf5Object, columns: readonly Column[]): Hdf5Object {
  const names = columns.map(({ name }) => name);
  return createElement("dataframe", {
    attributes: {
      [DATA_FRAME_INDEX_NAME]: toScalar(DATA_FRAME_INDEX_NAME),
      // An empty `column-order` is stored as a float array, for compatibility with anndata.
      "column-order": toVector(names.length > 0 ? "string" : "float64", names),
    },
    children: [
      [DATA_FRAME_INDEX_NAME, index],
      ...columns.map((column) => [column.name, createColumn(column)] as const),
    ],
  });
}
