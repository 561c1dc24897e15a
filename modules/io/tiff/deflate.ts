import { allocateHeap } from "../../numerics/memory.ts";
import kernel from "./deflate.wasm.ts";
import { assignCanonicalCodes, computeCodeWidths, type HuffmanCode } from "./huffman.ts";

const LITERAL_COUNT = 256;
const END_OF_BLOCK = 256;
const SYMBOL_COUNT = 286;
// Match tokens follow the literal tokens. No match has length 0, so token 256 is free to mark the end of the block.
const FIRST_MATCH_TOKEN = LITERAL_COUNT + 4;
const TOKEN_TYPE_COUNT = LITERAL_COUNT + 130;
const MAX_HEADER_FIELDS = 400;
const MAX_DISTANCE = 32_768;
/** The bits of a token's 32-bit code that remain for its symbol and its distance, after the extra bits of its length. */
const MAX_TOKEN_BITS = 27;

/**
 * Splits a length or distance into a deflate symbol and extra bits. Each power-of-two range spans 2^`mantissaBits`
 * symbols.
 */
function splitIntoSymbol(value: number, mantissaBits: number): { symbol: number; extra: HuffmanCode } {
  const width = Math.max(31 - Math.clz32(value) - mantissaBits, 0);
  return { symbol: (width << mantissaBits) + (value >> width), extra: [value & ((1 << width) - 1), width] };
}

const encodeMatchLength = (token: number) => splitIntoSymbol(4 * ((token - LITERAL_COUNT) >> 1) - 3, 2);
const concatCodes = ([bits, width]: HuffmanCode, [nextBits, nextWidth]: HuffmanCode): HuffmanCode => [
  bits | (nextBits << width),
  width + nextWidth,
];

/**
 * Returns the zlib header and the header of one final dynamic Huffman block, whose code widths are written as fixed
 * 4-bit codes.
 */
function buildHeaderFields(symbolWidths: readonly number[], distanceWidths: readonly number[]): HuffmanCode[] {
  const widthCodes = assignCanonicalCodes(new Array(16).fill(4));
  const widthCodeWidths = [0, 0, 0, ...new Array(16).fill(4)];
  return [
    [0x0178, 16],
    [0b101, 3],
    [symbolWidths.length - 257, 5],
    [distanceWidths.length - 1, 5],
    [widthCodeWidths.length - 4, 4],
    ...widthCodeWidths.map((width): HuffmanCode => [width, 3]),
    ...[...symbolWidths, ...distanceWidths].map((width) => widthCodes[width]),
  ];
}

/**
 * Creates an encoder that compresses tiles of one shape to the zlib format. Unlike node:zlib, the encoder produces the
 * same bytes on every CPU. It is several times faster than pure JavaScript deflate libraries.
 */
export function createDeflater(rowCount: number, rowBytes: number, pixelBytes: number) {
  const byteCount = rowCount * rowBytes;
  const { memory, tile, tokens, counts, codes, order, output } = allocateHeap({
    tile: [Uint8Array, byteCount],
    tokens: [Uint16Array, byteCount + 8],
    counts: [Uint32Array, TOKEN_TYPE_COUNT],
    codes: [Uint32Array, 2 * Math.max(TOKEN_TYPE_COUNT, MAX_HEADER_FIELDS)],
    order: [Uint16Array, MAX_HEADER_FIELDS],
    output: [Uint8Array, 2 * byteCount + MAX_HEADER_FIELDS],
  });
  const { applyHorizontalPredictor, tokenizeTile, writeCodes, computeAdler32 } = kernel(memory);
  order.set([...order.keys()]);
  const rowDistance = Math.min(rowBytes, MAX_DISTANCE);
  const distances = [pixelBytes, rowDistance].map((distance) => splitIntoSymbol(distance - 1, 1));
  const distanceWidths = Array.from({ length: distances[1].symbol + 1 }, (_, symbol) =>
    Number(distances.some((distance) => distance.symbol === symbol)),
  );
  const distanceCodes = distances.map(({ extra }, isAbove) => concatCodes([isAbove, 1], extra));

  function computeSymbolWidths(): number[] {
    const symbolCounts = Array.from({ length: SYMBOL_COUNT }, (_, symbol) =>
      symbol < LITERAL_COUNT ? counts[symbol] : 0,
    );
    symbolCounts[END_OF_BLOCK] = 1;
    for (let token = FIRST_MATCH_TOKEN; token < TOKEN_TYPE_COUNT; token++) {
      symbolCounts[END_OF_BLOCK + 1 + encodeMatchLength(token).symbol] += counts[token];
    }
    return computeCodeWidths(symbolCounts, MAX_TOKEN_BITS - distanceCodes[1][1]);
  }

  function buildTokenCodes(symbolCodes: readonly HuffmanCode[]): HuffmanCode[] {
    return Array.from({ length: TOKEN_TYPE_COUNT }, (_, token) => {
      if (token < FIRST_MATCH_TOKEN) return symbolCodes[token];
      const { symbol, extra } = encodeMatchLength(token);
      return [symbolCodes[END_OF_BLOCK + 1 + symbol], extra, distanceCodes[token % 2]].reduce(concatCodes);
    });
  }

  function writeSequence(table: readonly HuffmanCode[], sequence: Uint16Array, count: number, bit: number): number {
    for (const [token, [bits, width]] of table.entries()) {
      codes[2 * token] = bits;
      codes[2 * token + 1] = width;
    }
    return writeCodes(sequence.byteOffset, count, codes.byteOffset, output.byteOffset, bit);
  }

  /** Compresses the contents of `tile`. The result is valid until the next call. */
  function compress(): Uint8Array {
    counts.fill(0);
    const wordBytes = byteCount - (byteCount % 4);
    let count = tokenizeTile(tile.byteOffset, wordBytes, pixelBytes, rowDistance, tokens.byteOffset, counts.byteOffset);
    for (const literal of tile.subarray(wordBytes)) {
      tokens[count++] = literal;
      counts[literal]++;
    }
    tokens[count] = END_OF_BLOCK;
    const widths = computeSymbolWidths();
    const header = buildHeaderFields(widths, distanceWidths);
    const headerBits = writeSequence(header, order, header.length, 0);
    const end = Math.ceil(
      writeSequence(buildTokenCodes(assignCanonicalCodes(widths)), tokens, count + 1, headerBits) / 8,
    );
    new DataView(output.buffer, output.byteOffset).setInt32(
      end,
      computeAdler32(tile.byteOffset, tile.byteOffset + byteCount),
    );
    return output.subarray(0, end + 4);
  }

  return { tile, compress, applyPredictor: () => applyHorizontalPredictor(tile.byteOffset, byteCount, rowBytes) };
}
