import { PATCH_BYTES, PATCH_X_OFFSET, PATCH_Y_OFFSET, SOURCE_ROW_OFFSET } from "./patch.as";

/** Sets the bits that a run covers in row `y` of a patch. Column x of the patch is bit x + 1. */
export function rasterizeRun(patch: usize, source: usize, y: i32, start: i32, end: i32): void {
  const row = source + 8 * (load<u32>(patch, SOURCE_ROW_OFFSET) + y - load<i32>(patch, PATCH_Y_OFFSET));
  const startBit = max(start - load<i32>(patch, PATCH_X_OFFSET), 0) + 1;
  const endBit = min(end - load<i32>(patch, PATCH_X_OFFSET), 62) + 1;
  store<u64>(row, load<u64>(row) | (((<u64>1) << endBit) - ((<u64>1) << startBit)));
}

/** Rasterizes the runs of row `y`, except those of tiled cells. Overwrites `cells` with patch addresses. */
export function rasterizeRow(
  y: i32,
  runCount: i32,
  starts: usize,
  ends: usize,
  cells: usize,
  isTiled: usize,
  firstPatch: usize,
  patches: usize,
  source: usize,
): void {
  // These random-access reads run in a separate loop, so that they do not stall on the random-access writes of the next
  // loop.
  for (let address = cells; address < cells + 4 * runCount; address += 4) {
    const cell = load<u32>(address);
    const patch = patches + PATCH_BYTES * load<u32>(firstPatch + 4 * cell);
    store<u32>(address, select<u32>(0, patch, load<u8>(isTiled + cell) !== 0));
  }
  for (let run = 0; run < runCount; run++) {
    const patch = load<u32>(cells + 4 * run);
    if (patch !== 0)
      inline.always(rasterizeRun(patch, source, y, load<i32>(starts + 4 * run), load<i32>(ends + 4 * run)));
  }
}
