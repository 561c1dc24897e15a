import { existsSync } from "node:fs";

/**
 * Splits an address such as `slide.mcd#ROI_001` into a path and the name of a part within that file or directory.
 * @param address A path, optionally followed by `#PART`.
 * @returns The longest existing path that precedes a `#`, and the text after that `#`. If `address` itself exists, or
 * no such prefix exists, `path` is `address` and `part` is undefined.
 */
export function splitPart(address: string): { path: string; part?: string } {
  for (
    let index = address.lastIndexOf("#");
    index > 0 && !existsSync(address);
    index = address.lastIndexOf("#", index - 1)
  ) {
    const path = address.slice(0, index);
    if (existsSync(path)) return { path, part: address.slice(index + 1) };
  }
  return { path: address };
}
