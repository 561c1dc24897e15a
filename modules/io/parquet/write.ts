import { isIntegerKey } from "../../data/key-index.ts";
import type { Column, Table, TextColumn } from "../../data/table.ts";
import { convertToInt64 } from "../../numerics/gather.ts";
import { OutputFile } from "../output-file.ts";
import { serializeTableMetadata, TABLE_METADATA_KEY } from "../tables/table-metadata.ts";

const ROW_GROUP_ROWS = 1 << 17;
const MAGIC_BYTES = /* @__PURE__ */ Buffer.from("PAR1");

/**
 * Imports hyparquet-writer's encoders. Its table writer is not used, because it processes each number separately,
 * whereas a plain page of doubles is a column's own bytes.
 */
async function importEncoders() {
  const [{ ByteWriter }, { writePageHeader }, { writeRleBitPackedHybrid }, { writeMetadata }] = await Promise.all([
    import("hyparquet-writer/src/bytewriter.js"),
    import("hyparquet-writer/src/datapage.js"),
    import("hyparquet-writer/src/encoding.js"),
    import("hyparquet-writer/src/metadata.js"),
  ]);
  return { ByteWriter, writePageHeader, writeRleBitPackedHybrid, writeMetadata };
}

type Encoders = Awaited<ReturnType<typeof importEncoders>>;
// These types are derived from the encoders, because hyparquet-writer depends on its own release of hyparquet.
type PageHeader = Parameters<Encoders["writePageHeader"]>[1];
type FileMetadata = Parameters<Encoders["writeMetadata"]>[1];
type SchemaElement = FileMetadata["schema"][number];
type RowGroup = FileMetadata["row_groups"][number];

interface EncodedChunk {
  readonly dictionary?: { readonly valueCount: number; readonly bytes: Uint8Array };
  readonly data: NodeJS.TypedArray;
}

function createSchemaElement(column: Column): SchemaElement {
  const { name } = column;
  if ("codes" in column) return { name, type: "BYTE_ARRAY", converted_type: "UTF8", repetition_type: "OPTIONAL" };
  return { name, type: isIntegerKey(column) ? "INT64" : "DOUBLE", repetition_type: "REQUIRED" };
}

/** Encodes rows of a text column with a dictionary of the levels that they use. The empty string becomes null. */
function encodeTexts(encoders: Encoders, { levels }: TextColumn, codes: Uint32Array): EncodedChunk {
  const [dictionary, data] = [new encoders.ByteWriter(), new encoders.ByteWriter()];
  const indexByCode = new Map<number, number>();
  const definitionLevels = new Uint8Array(codes.length);
  const indices = new Uint32Array(codes.length);
  let valueCount = 0;
  for (let row = 0; row < codes.length; row++) {
    const code = codes[row];
    if (levels[code] === "") continue;
    definitionLevels[row] = 1;
    indices[valueCount++] = indexByCode.get(code) ?? indexByCode.set(code, indexByCode.size).size - 1;
  }
  for (const code of indexByCode.keys()) {
    const bytes = Buffer.from(levels[code]);
    dictionary.appendUint32(bytes.length);
    dictionary.appendBytes(bytes);
  }
  data.appendUint32(0);
  const levelBytes = encoders.writeRleBitPackedHybrid(data, definitionLevels, 1);
  data.view.setUint32(0, levelBytes, true);
  const bitWidth = 32 - Math.clz32(Math.max(indexByCode.size - 1, 1));
  data.appendUint8(bitWidth);
  encoders.writeRleBitPackedHybrid(data, indices.subarray(0, valueCount), bitWidth);
  return { dictionary: { valueCount: indexByCode.size, bytes: dictionary.getBytes() }, data: data.getBytes() };
}

/** Writes the rows of `column` from `firstRow` as one data page. Measurements compress poorly, so no codec is used. */
function writeColumnChunk(
  encoders: Encoders,
  file: OutputFile,
  column: Column,
  { name, type = "DOUBLE" }: SchemaElement,
  firstRow: number,
  rowCount: number,
): RowGroup["columns"][number] {
  const writePage = (header: Omit<PageHeader, `${string}_size`>, bytes: NodeJS.TypedArray) => {
    const writer = new encoders.ByteWriter();
    const { byteLength } = bytes;
    encoders.writePageHeader(writer, {
      ...header,
      compressed_page_size: byteLength,
      uncompressed_page_size: byteLength,
    });
    const offset = file.append(writer.getBytes());
    file.append(bytes);
    return BigInt(offset);
  };
  const encodeNumbers = (values: Float64Array) => ({ data: type === "INT64" ? convertToInt64(values) : values });
  const { dictionary, data }: EncodedChunk =
    "codes" in column
      ? encodeTexts(encoders, column, column.codes.subarray(firstRow, firstRow + rowCount))
      : encodeNumbers(column.values.subarray(firstRow, firstRow + rowCount));
  const start = BigInt(file.size);
  if (dictionary) {
    const fields = { num_values: dictionary.valueCount, encoding: "PLAIN" } as const;
    writePage({ type: "DICTIONARY_PAGE", dictionary_page_header: fields }, dictionary.bytes);
  }
  const encoding = dictionary ? "RLE_DICTIONARY" : "PLAIN";
  const levelEncodings = { definition_level_encoding: "RLE", repetition_level_encoding: "RLE" } as const;
  const dataPageOffset = writePage(
    { type: "DATA_PAGE", data_page_header: { num_values: rowCount, encoding, ...levelEncodings } },
    data,
  );
  return {
    file_offset: start,
    meta_data: {
      type,
      encodings: dictionary ? ["PLAIN", "RLE", encoding] : [encoding],
      path_in_schema: [name],
      codec: "UNCOMPRESSED",
      num_values: BigInt(rowCount),
      total_uncompressed_size: BigInt(file.size) - start,
      total_compressed_size: BigInt(file.size) - start,
      data_page_offset: dataPageOffset,
      dictionary_page_offset: dictionary && start,
    },
  };
}

export async function writeParquet(table: Table, path: string): Promise<void> {
  const encoders = await importEncoders();
  const elements = table.columns.map(createSchemaElement);
  using file = new OutputFile(path);
  file.append(MAGIC_BYTES);
  const rowGroups: RowGroup[] = [];
  for (let firstRow = 0; firstRow < table.rows; firstRow += ROW_GROUP_ROWS) {
    const [start, rowCount] = [file.size, Math.min(ROW_GROUP_ROWS, table.rows - firstRow)];
    const columns = table.columns.map((column, index) =>
      writeColumnChunk(encoders, file, column, elements[index], firstRow, rowCount),
    );
    rowGroups.push({ columns, total_byte_size: BigInt(file.size - start), num_rows: BigInt(rowCount) });
  }
  const footer = new encoders.ByteWriter();
  encoders.writeMetadata(footer, {
    version: 2,
    created_by: "segflow",
    schema: [{ name: "root", num_children: elements.length }, ...elements],
    num_rows: BigInt(table.rows),
    row_groups: rowGroups,
    key_value_metadata: [{ key: TABLE_METADATA_KEY, value: serializeTableMetadata(table) }],
    metadata_length: 0,
  });
  file.append(footer.getBytes());
  file.append(MAGIC_BYTES);
}
