import { getBOMEncoding } from "@exodus/bytes/encoding-lite.js";
import { InputError } from "./errors.ts";

/** Decodes the consecutive blocks of one file. `isLast` marks the final block. */
export type BlockDecoder = (block: Uint8Array, isLast?: boolean) => string;

/**
 * Returns a decoder for the file at `path`. As in the WHATWG "decode" algorithm, the text is UTF-8 unless its byte order
 * mark is that of UTF-16. The decoder throws an InputError on any other encoding, instead of replacing characters.
 */
export function createTextDecoder(path: string): BlockDecoder {
  let decoder: InstanceType<typeof TextDecoder> | undefined;
  return (block, isLast = true) => {
    decoder ??= new TextDecoder(getBOMEncoding(block) ?? "utf-8", { fatal: true });
    try {
      const text = decoder.decode(block, { stream: !isLast });
      // UTF-16 without a byte order mark decodes as valid UTF-8, but with a NUL next to each ASCII character.
      if (!text.includes("\0")) return text;
    } catch {}
    throw new InputError(
      `${path}  is not UTF-8 text, nor UTF-16 with a byte order mark. It may be in a Windows code page. ` +
        'Save it again as UTF-8, which in Excel is "CSV UTF-8".',
    );
  };
}
