/** Codes of the tags that segflow reads or writes, named as in TIFF 6.0 and its extensions. */
export const TIFF_TAG = {
  NewSubfileType: 254,
  ImageWidth: 256,
  ImageLength: 257,
  BitsPerSample: 258,
  Compression: 259,
  PhotometricInterpretation: 262,
  FillOrder: 266,
  ImageDescription: 270,
  StripOffsets: 273,
  SamplesPerPixel: 277,
  RowsPerStrip: 278,
  StripByteCounts: 279,
  XResolution: 282,
  PlanarConfiguration: 284,
  PageName: 285,
  ResolutionUnit: 296,
  Predictor: 317,
  TileWidth: 322,
  TileLength: 323,
  TileOffsets: 324,
  TileByteCounts: 325,
  SubIFDs: 330,
  SampleFormat: 339,
  JPEGTables: 347,
  ImageDepth: 32997,
  IJMetadataByteCounts: 50838,
  IJMetadata: 50839,
} as const;
export type TiffTagName = keyof typeof TIFF_TAG;

export const TIFF_FIELD_TYPE = { byte: 1, ascii: 2, short: 3, long: 4, rational: 5, long8: 16 } as const;

/** Size in bytes of one value of each field type, indexed by type code. */
export const TIFF_FIELD_TYPE_BYTES = [0, 1, 1, 2, 4, 8, 1, 1, 2, 4, 8, 4, 8, 4, 0, 0, 8, 8, 8];

export const TIFF_COMPRESSION = {
  none: 1,
  lzw: 5,
  jpeg: 7,
  deflate: 8,
  packBits: 32773,
  oldDeflate: 32946,
  oldZstd: 34926,
  zstd: 50000,
} as const;
export const TIFF_PREDICTOR = { none: 1, horizontal: 2, floatingPoint: 3 } as const;
export const PHOTOMETRIC_INTERPRETATION = { minIsBlack: 1, rgb: 2, yCbCr: 6 } as const;
export const TIFF_SAMPLE_FORMAT = { unsigned: 1, signed: 2, float: 3 } as const;

/**
 * The parameters that differ between classic TIFF and BigTIFF. A word contains an offset, a value count or an inline
 * value.
 */
export interface TiffVariant {
  readonly version: number;
  readonly wordBytes: number;
  readonly entryCountBytes: number;
  readonly entryBytes: number;
}
export const CLASSIC_TIFF: TiffVariant = { version: 42, wordBytes: 4, entryCountBytes: 2, entryBytes: 12 };
export const BIG_TIFF: TiffVariant = { version: 43, wordBytes: 8, entryCountBytes: 8, entryBytes: 20 };
