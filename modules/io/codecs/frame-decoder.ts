import { readFileSync } from "node:fs";
import { createRequire } from "node:module";
import { copyBytes, DecodeError, getDecodeBuffer } from "./decode-buffer.ts";

/**
 * Dimensions of a JPEG or JPEG 2000 frame. A frame may have fewer rows than expected, as the last strip of a page does.
 */
export interface FrameShape {
  readonly width: number;
  readonly height: number;
  readonly components: number;
}

/** The interface of Cornerstone's builds of libjpeg-turbo and OpenJPEG. */
interface Decoder {
  getEncodedBuffer(length: number): Uint8Array;
  decode(): void;
  getDecodedBuffer(): Uint8Array;
  delete(): void;
}

type EmscriptenModule = Record<string, new () => Decoder>;

/**
 * Loads an Emscripten library synchronously, because pixel reads are synchronous. Emscripten initializes synchronously
 * when `instantiateWasm` supplies the instance, and adds the library's exports to `moduleOptions`.
 */
function loadLibrary(wasmSpecifier: string): EmscriptenModule {
  const requirePackage = createRequire(import.meta.url);
  const compiled = new WebAssembly.Module(readFileSync(requirePackage.resolve(wasmSpecifier)));
  const discardOutput = () => undefined;
  const moduleOptions = {
    print: discardOutput,
    printErr: discardOutput,
    instantiateWasm: (imports: WebAssembly.Imports, receive: (instance: WebAssembly.Instance) => unknown) =>
      receive(new WebAssembly.Instance(compiled, imports)),
  };
  requirePackage(`${wasmSpecifier}js`)(moduleOptions);
  return moduleOptions as never;
}

/**
 * Throws unless `actual` has the width and component count of `expected`, and at most its height. Must be called before
 * decoding, because the decoder libraries allocate any size that the data declares.
 */
export function assertFrameShape(format: string, actual: FrameShape, expected: FrameShape): void {
  if (actual.width === expected.width && actual.height <= expected.height && actual.components === expected.components)
    return;
  const formatShape = ({ width, height, components }: FrameShape) => `${width} by ${height} by ${components}`;
  throw new DecodeError(
    `its ${format} data has ${formatShape(actual)} samples where ${formatShape(expected)} are expected`,
  );
}

/**
 * Returns a decoding function that loads its library on first use. `wasmSpecifier` is the module specifier of the
 * WebAssembly file, and appending "js" gives the specifier of its loader script. The function returns interleaved
 * samples as a view of the decode buffer.
 */
export function createFrameDecoder(
  format: string,
  wasmSpecifier: string,
  className: string,
): (input: Uint8Array) => Uint8Array {
  let library: EmscriptenModule | undefined;
  return (input) => {
    library ??= loadLibrary(wasmSpecifier);
    const decoder = new library[className]();
    try {
      decoder.getEncodedBuffer(input.length).set(input);
      decoder.decode();
      const decoded = decoder.getDecodedBuffer();
      const samples = getDecodeBuffer(decoded.length).output.subarray(0, decoded.length);
      copyBytes(decoded, samples);
      decoder.delete();
      return samples;
    } catch {
      // The library throws raw pointers and may be left in an invalid state, so it is reloaded on the next call.
      library = undefined;
      throw new DecodeError(`its ${format} data is invalid`);
    }
  };
}
