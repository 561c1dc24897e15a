/**
 * Imports the parts of hyparquet that parse metadata, decode the uncommon encodings and convert logical types. Its own
 * page reader is not used, because it boxes dictionary-encoded values and can loop forever on a damaged page.
 */
export async function importParquetLibrary() {
  const [{ parquetMetadataAsync, parquetSchema }, { parquetHeader }, { readDataPage }, { convert, DEFAULT_PARSERS }] =
    await Promise.all([
      import("hyparquet/src/metadata.js"),
      import("hyparquet/src/column.js"),
      import("hyparquet/src/datapage.js"),
      import("hyparquet/src/convert.js"),
    ]);
  // JSON stays text, so that all values of a column have the same type.
  const parsers = { ...DEFAULT_PARSERS, jsonFromBytes: DEFAULT_PARSERS.stringFromBytes };
  return { parquetMetadataAsync, parquetSchema, parquetHeader, readDataPage, convert, parsers };
}

export type ParquetLibrary = Awaited<ReturnType<typeof importParquetLibrary>>;
