import { readdirSync } from "node:fs";
import type { InputError } from "../../../engine/module/index.ts";
import { RangedFile } from "../ranged-file.ts";

export const TIFF_EXTENSION_PATTERN = /(\.ome)?\.(tiff?|btf|tf8|qptiff)$/i;

/** Returns the sorted names of the TIFF files in `directory`, without hidden files. */
export function listTiffFiles(directory: string): string[] {
  return readdirSync(directory)
    .filter((name) => !name.startsWith(".") && TIFF_EXTENSION_PATTERN.test(name))
    .sort();
}

export class TiffFile extends RangedFile {
  createUnsupportedError(feature: string): InputError {
    return this.createError(
      `uses ${feature}, which segflow can't read. Save it as a plain TIFF with deflate, LZW or no compression.`,
    );
  }
}
