import type { ColumnMetaData, DecodedArray, ParquetType, SchemaElement } from "hyparquet";
import { type Column, numberColumn } from "../../data/table.ts";
import { copyToFloat64, gatherFloat64 } from "../../numerics/gather.ts";
import { copyBytes, DecodeError, getDecodeBuffer } from "../codecs/decode-buffer.ts";
import type { RangedFile } from "../ranged-file.ts";
import { TextColumnBuilder } from "../tables/column-builders.ts";
import type { ParquetLibrary } from "./library.ts";
import { decodeHybridRuns, LENGTH_PREFIX_BYTES, type Page, readPages } from "./pages.ts";

type DecodedValues = Float64Array | readonly string[];

interface NumberArrayConstructor {
  readonly BYTES_PER_ELEMENT: number;
  new (buffer: ArrayBufferLike, byteOffset: number, length: number): DecodedArray;
}

const NUMBER_ARRAY_TYPES: Partial<Record<ParquetType, NumberArrayConstructor>> = {
  INT32: Int32Array,
  INT64: BigInt64Array,
  FLOAT: Float32Array,
  DOUBLE: Float64Array,
};
const BOOLEAN_TEXTS = ["false", "true"];

/** Moves the first `valueCount` elements of `rows` to the rows whose definition level is 1, and sets the others to NaN. */
function insertNulls(rows: Float64Array, levels: Uint32Array, valueCount: number): void {
  for (let row = rows.length - 1; row >= valueCount; row--) rows[row] = levels[row] ? rows[--valueCount] : Number.NaN;
}

function appendTexts(builder: TextColumnBuilder, page: Page, texts: DecodedValues, indices?: Uint32Array): void {
  const { rowCount, levels } = page;
  for (let row = 0, index = 0; row < rowCount; row++) {
    if (levels && !levels[row]) builder.push("");
    else builder.push(String(texts[indices ? indices[index++] : index++]));
  }
}

/** Decodes the flat columns of one Parquet file, page by page, directly into the arrays of a table. */
export class ParquetColumnReader {
  /** Storage that all numeric dictionaries reuse, because newly allocated memory incurs page faults. */
  private dictionaryStorage = new Float64Array(0);
  private readonly library: ParquetLibrary;
  private readonly file: RangedFile;

  constructor(library: ParquetLibrary, file: RangedFile) {
    this.library = library;
    this.file = file;
  }

  /**
   * Reads the column that consists of `chunks`, which have `rowCount` rows in total. The column is numeric unless it
   * has a value that is neither a number nor null. The file must be open.
   */
  readColumn(element: SchemaElement, chunks: readonly ColumnMetaData[], rowCount: number): Column {
    const numbers = new Float64Array(rowCount);
    let texts: TextColumnBuilder | undefined;
    let firstRow = 0;
    for (const chunk of chunks) {
      let dictionary: DecodedValues = [];
      for (const page of readPages(this.library, this.file, chunk, element.repetition_type !== "REQUIRED")) {
        if (page.isDictionary) {
          dictionary = this.decodeDictionary(element, page);
          continue;
        }
        const rows = numbers.subarray(firstRow, firstRow + page.rowCount);
        const [values, indices] = this.decodeDataPage(element, page, dictionary, rows);
        if (values instanceof Float64Array && !texts) {
          if (indices) gatherFloat64(values, indices, rows);
          if (page.levels) insertNulls(rows, page.levels, page.valueCount);
        } else {
          texts ??= new TextColumnBuilder(this.file.path);
          // Any earlier pages had only nulls.
          while (texts.length < firstRow) texts.push("");
          appendTexts(texts, page, values, indices);
        }
        firstRow += page.rowCount;
      }
    }
    return texts?.finish(element.name) ?? numberColumn(element.name, numbers);
  }

  private decodeDictionary(element: SchemaElement, page: Page): DecodedValues {
    if (this.dictionaryStorage.length < page.valueCount) this.dictionaryStorage = new Float64Array(2 * page.valueCount);
    return this.decodeValues(element, { ...page, encoding: "PLAIN" }, this.dictionaryStorage);
  }

  /** Returns the non-null values of `page`, or a dictionary and the index in it of each such value. */
  private decodeDataPage(
    element: SchemaElement,
    page: Page,
    dictionary: DecodedValues,
    output: Float64Array,
  ): [values: DecodedValues, indices?: Uint32Array] {
    const { encoding, valueCount, data, workspace } = page;
    const decodeIndices = (offset: number, bitWidth: number, { length }: DecodedValues) =>
      decodeHybridRuns(data.subarray(offset), bitWidth, length, valueCount, workspace).values;
    if (valueCount === 0) return [output];
    if (encoding === "RLE" && element.type === "BOOLEAN")
      return [BOOLEAN_TEXTS, decodeIndices(LENGTH_PREFIX_BYTES, 1, BOOLEAN_TEXTS)];
    if (!/RLE|DICTIONARY/.test(encoding)) return [this.decodeValues(element, page, output)];
    // A page of a dictionary with one entry may consist of only the bit width 0.
    if (data[0] === 0 && dictionary.length > 0) return [dictionary, new Uint32Array(valueCount)];
    return [dictionary, decodeIndices(1, data[0], dictionary)];
  }

  /** Returns the non-null values of `page` as strings or, if they are numbers, as a view of `output`. */
  private decodeValues(element: SchemaElement, page: Page, output: Float64Array): DecodedValues {
    const { convert, readDataPage, parsers } = this.library;
    const { encoding, valueCount, data, workspace } = page;
    const { type = "BYTE_ARRAY" } = element;
    const decoder = { type, element, parsers, pathInSchema: [], schemaPath: [], codec: "UNCOMPRESSED" as const };
    const arrayType = NUMBER_ARRAY_TYPES[type];
    let physicalValues: DecodedArray;
    if (arrayType && (encoding === "PLAIN" || encoding === "BYTE_STREAM_SPLIT")) {
      const valueBytes = arrayType.BYTES_PER_ELEMENT;
      if (data.length < valueCount * valueBytes) throw new DecodeError("it has too few values");
      const bytes = data.subarray(0, valueCount * valueBytes);
      if (encoding === "PLAIN" && type === "DOUBLE") {
        copyBytes(bytes, new Uint8Array(output.buffer, output.byteOffset, bytes.length));
        return output.subarray(0, valueCount);
      }
      if (encoding === "PLAIN") copyBytes(bytes, workspace);
      else getDecodeBuffer(0).kernels.unshuffleBytes(data.byteOffset, valueCount, valueBytes, workspace.byteOffset);
      physicalValues = new arrayType(workspace.buffer, workspace.byteOffset, valueCount);
    } else {
      // hyparquet bounds its reads only by the underlying buffer, so it receives a copy of exactly this page.
      const bytes = new Uint8Array(data.length);
      copyBytes(data, bytes);
      const header = { num_values: valueCount, encoding } as Parameters<typeof readDataPage>[1];
      physicalValues = readDataPage(bytes, header, decoder).dataPage;
    }
    const values = convert(physicalValues, decoder);
    if (valueCount === 0 || typeof values[0] === "number" || typeof values[0] === "bigint")
      return copyToFloat64(values, output.subarray(0, valueCount));
    return Array.from(values, (value) => (value instanceof Date ? value.toISOString() : String(value)));
  }
}
