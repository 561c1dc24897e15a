import { toMicrometers } from "../units.ts";
import type { ImageFileDirectory } from "./directory.ts";
import type { TiffStack } from "./stack.ts";

/**
 * Reads the slice labels from ImageJ's IJMetadata tag, which has a header of item types and counts, followed by the
 * items.
 */
function readSliceLabels(directory: ImageFileDirectory): string[] | undefined {
  const bytes = directory.readBytes("IJMetadata");
  let end = 0;
  const [header, ...items] = Array.from(directory.readNumbers("IJMetadataByteCounts"), (length) => {
    end += length;
    return bytes.subarray(end - length, end);
  });
  const littleEndian = bytes.toString("latin1", 0, 4) === "JIJI";
  const decoder = new TextDecoder(littleEndian ? "utf-16le" : "utf-16be");
  for (let offset = 4, firstItem = 0; header && offset + 8 <= header.length; offset += 8) {
    const count = littleEndian ? header.readUInt32LE(offset + 4) : header.readUInt32BE(offset + 4);
    if (header.toString("latin1", offset, offset + 4) === (littleEndian ? "lbal" : "labl")) {
      // Only the first line is the label. Later lines are metadata of the slice's source file.
      return items.slice(firstItem, firstItem + count).map((item) => decoder.decode(item).split("\n", 1)[0]);
    }
    firstItem += count;
  }
  return undefined;
}

/** Returns the stack that an ImageJ description defines, or undefined if the first page has no such description. */
export function parseImageJStack(fullResolutionPages: readonly ImageFileDirectory[]): TiffStack | undefined {
  const [firstPage] = fullResolutionPages;
  const description = firstPage.readText("ImageDescription");
  if (!description.startsWith("ImageJ=")) return undefined;
  const getSetting = (name: string) => new RegExp(`^${name}=(.*)$`, "m").exec(description)?.[1];
  const getAxisLength = (name: string) => Number(getSetting(name) ?? 1);
  const axes = [
    { key: "t", length: getAxisLength("frames") },
    { key: "z", length: getAxisLength("slices") },
    { key: "c", length: getAxisLength("channels") },
  ];
  const planeCount = Number(getSetting("images") ?? fullResolutionPages.length);
  if (fullResolutionPages.length > 1 && fullResolutionPages.length < planeCount) {
    throw firstPage.file.createTruncationError(
      `it has ${fullResolutionPages.length} of the ${planeCount} planes in its ImageJ description`,
    );
  }
  return {
    directories: fullResolutionPages,
    axes,
    contiguousPlaneCount: fullResolutionPages.length === 1 && planeCount > 1 ? planeCount : undefined,
    names: readSliceLabels(firstPage),
    pixelSize: toMicrometers(1 / firstPage.readNumber("XResolution", 0), getSetting("unit")),
  };
}
