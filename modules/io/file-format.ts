import { closeSync, openSync, readSync, statSync } from "node:fs";
import { InputError } from "../../engine/module/index.ts";
import { PathFragment } from "./path-fragment.ts";

const SIGNATURE_BYTES = 64;

/**
 * A file format that is detected by its first bytes, because extensions are unreliable and cached results have none.
 */
export interface FileFormat<T> {
  readonly name: string;
  matchesSignature(firstBytes: Buffer): boolean;
  open(path: string, fragment: PathFragment): T;
}

export interface DirectoryFormat<T> extends Omit<FileFormat<T>, "matchesSignature"> {
  matchesDirectory(directory: string): boolean;
}

/** Returns a predicate that tests whether a file's first bytes start with the Latin-1 string `signature`. */
export function createSignatureMatcher(signature: string): (firstBytes: Buffer) => boolean {
  return (firstBytes) => firstBytes.toString("latin1").startsWith(signature);
}

const UNSUPPORTED_SIGNATURES = {
  "a JPEG file, whose compression changes pixel values": "\xff\xd8\xff",
  "a PNG file": "\x89PNG",
  "an HDF5 file": "\x89HDF",
  "a Zeiss CZI file": "ZISRAW",
  "a Nikon ND2 file": "\xda\xce\xbe\x0a",
  "a Leica LIF file": "\x70\0\0\0",
  "a JPEG 2000 file outside a TIFF": "\0\0\0\x0cjP",
  "a ZIP archive, which must be unpacked first": "PK\x03\x04",
  "compressed with gzip, and must be unpacked first": "\x1f\x8b",
  "an XML file. If it is the companion file of an OME-TIFF, use the path of its directory": "<?xml",
  "a Git LFS pointer, not the data itself": "version https://",
};

function describeUnsupportedFile(firstBytes: Buffer | undefined): string {
  if (!firstBytes?.length) return firstBytes ? "empty" : "a directory";
  const match = Object.entries(UNSUPPORTED_SIGNATURES).find(([, signature]) =>
    createSignatureMatcher(signature)(firstBytes),
  );
  return match?.[0] ?? "not in a format that segflow reads";
}

function readFirstBytes(path: string): Buffer {
  const descriptor = openSync(path, "r");
  try {
    const firstBytes = Buffer.alloc(SIGNATURE_BYTES);
    return firstBytes.subarray(0, readSync(descriptor, firstBytes));
  } finally {
    closeSync(descriptor);
  }
}

/**
 * Opens a file or directory with the first of `formats` that matches it. `fullPath` may end with a `#` fragment, and
 * `description`, such as "a mask", is used in the error if no format matches.
 */
export function detectFormatAndOpen<T>(
  formats: readonly (FileFormat<T> | DirectoryFormat<T>)[],
  fullPath: string,
  description: string,
): T {
  const fragment = new PathFragment(fullPath);
  const { path } = fragment;
  const firstBytes = statSync(path).isDirectory() ? undefined : readFirstBytes(path);
  const format = formats.find((candidate) =>
    "matchesDirectory" in candidate
      ? !firstBytes && candidate.matchesDirectory(path)
      : firstBytes && candidate.matchesSignature(firstBytes),
  );
  if (!format) {
    const names = formats
      .map(({ name }) => name)
      .join(", ")
      .replace(/, (?=[^,]*$)/, " or ");
    throw new InputError(`${path} is ${describeUnsupportedFile(firstBytes)}. Provide ${description} as ${names}.`);
  }
  const value = format.open(path, fragment);
  fragment.assertAllUsed();
  return value;
}
