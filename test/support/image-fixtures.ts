import { mkdirSync } from "node:fs";
import { dirname, join } from "node:path";
import type { Image } from "../../modules/data/image.ts";
import type { Mask } from "../../modules/data/mask.ts";
import { writeTiffMask } from "../../modules/io/tiff/mask.ts";
import { writeTiff } from "../../modules/io/tiff/write.ts";
import { createTempDirectory, writeFiles } from "./directories.ts";

export type FixtureFiles = Record<string, string | Uint8Array | Image | Mask>;

/** Writes `files` to `directory`, with images and masks as TIFF files, and returns the directory. */
export async function writeFixtureDirectory(files: FixtureFiles, directory = createTempDirectory()): Promise<string> {
  for (const [name, value] of Object.entries(files)) {
    const path = join(directory, name);
    mkdirSync(dirname(path), { recursive: true });
    if (typeof value === "string" || value instanceof Uint8Array) writeFiles(directory, { [name]: value });
    else await ("labels" in value ? writeTiffMask(value, path) : writeTiff(value, path));
  }
  return directory;
}

/** Returns the unit pixel edges of an SVG outline path, each as its direction and its top-left endpoint. */
export function listPathEdges(path: string): string[] {
  const edges: string[] = [];
  let [x, y] = [0, 0];
  for (const [, command, first, second] of path.matchAll(/([Mhv])(-?\d+) ?(\d*)/g)) {
    if (command === "M") [x, y] = [Number(first), Number(second)];
    else
      for (let stepIndex = 0, step = Math.sign(Number(first)); stepIndex < Math.abs(Number(first)); stepIndex++) {
        const [nextX, nextY] = command === "h" ? [x + step, y] : [x, y + step];
        edges.push(`${command} ${Math.min(x, nextX)} ${Math.min(y, nextY)}`);
        [x, y] = [nextX, nextY];
      }
  }
  return edges.sort();
}
