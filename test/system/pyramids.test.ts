import { join } from "node:path";
import { expect, test } from "vitest";
import { openImage } from "../../modules/io/open-image.ts";
import { createTempDirectory } from "../support/directories.ts";
import { runPython } from "../support/python.ts";

test("opens the pyramid levels of SubIFDs, of the main TIFF chain, of a channel directory and of OME-Zarr", async () => {
  const directory = createTempDirectory();
  await runPython(join(import.meta.dirname, "pyramids.py"), directory);
  for (const name of ["subifds.ome.tif", "chain.tif", "channels", "image.zarr"]) {
    const levels = openImage(join(directory, name)).openPyramidLevels();
    const corners = levels.map((level) => [
      level.width,
      level.height,
      ...level.read(1, { x: 1, y: 1, width: 1, height: 1 }),
    ]);
    // The pixel at (x, y) of channel c is 10,000 c + 100 y + x, and level n keeps every 2^n-th pixel.
    expect(corners, name).toEqual([
      [32, 24, 10_202],
      [16, 12, 10_404],
    ]);
  }
  expect(openImage(join(directory, "flat.tif")).openPyramidLevels()).toEqual([]);
});
