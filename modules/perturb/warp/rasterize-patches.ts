import { defineJob, type Parallel } from "../../../engine/module/index.ts";
import type { Mask } from "../../data/mask.ts";
import { toSharedArray } from "../../numerics/memory.ts";
import { PATCH_FIELDS, type PatchLayout } from "./patch-layout.ts";
import createRasterizeKernel from "./rasterize.wasm.ts";
import {
  forEachBandBatch,
  getElementAddress,
  getRunBufferAddresses,
  RUN_FIELDS,
  type WarpWorkspace,
} from "./workspace.ts";

/**
 * Rasterizes one band per chunk; the stage is the index of the batch's first band. No two mask rows share a word, so
 * bands can be written concurrently.
 */
const rasterizeJob = defineJob<{ workspace: WarpWorkspace; firstRun: Uint32Array }>(
  "draw-patches",
  ({ workspace, firstRun }) => {
    const { heap, height, bandRows } = workspace;
    const kernel = createRasterizeKernel(heap.memory);
    const arrays = [heap.isTiled, heap.firstPatch, heap.patches, heap.source];
    const [isTiled, firstPatch, patches, source] = arrays.map((array) => array.byteOffset);
    return (bufferIndex, firstBand) => {
      const top = (firstBand + bufferIndex) * bandRows;
      const [starts, ends, cells] = getRunBufferAddresses(workspace, bufferIndex);
      for (let y = top; y < Math.min(top + bandRows, height); y++) {
        const byteOffset = 4 * (firstRun[y] - firstRun[top]);
        const runCount = firstRun[y + 1] - firstRun[y];
        kernel.rasterizeRow(
          y,
          runCount,
          starts + byteOffset,
          ends + byteOffset,
          cells + byteOffset,
          isTiled,
          firstPatch,
          patches,
          source,
        );
      }
    };
  },
);

/**
 * Rasterizes each cell into its patch bitmaps. The mask's runs are staged in the band buffers that later receive the
 * painted runs.
 */
export function rasterizePatches(workspace: WarpWorkspace, mask: Mask, patches: PatchLayout, parallel: Parallel): void {
  const { heap, height, bandRows, bandRunCapacity } = workspace;
  const getFirstRun = (band: number) => mask.firstRun[Math.min(band * bandRows, height)];
  // `heap.source` is zero-filled first, because a page that is read before it is written causes two page faults.
  heap.source.fill(0n);
  parallel.team(rasterizeJob, { workspace, firstRun: toSharedArray(mask.firstRun) }, (run) =>
    forEachBandBatch(workspace, (firstBand, bandCount) => {
      for (let bufferIndex = 0; bufferIndex < bandCount; bufferIndex++) {
        const [startRun, endRun] = [getFirstRun(firstBand + bufferIndex), getFirstRun(firstBand + bufferIndex + 1)];
        for (const field of RUN_FIELDS)
          heap[field].set(mask[field].subarray(startRun, endRun), bufferIndex * bandRunCapacity);
      }
      run(bandCount, firstBand);
    }),
  );
  const { rasterizeRun } = createRasterizeKernel(heap.memory);
  patches.forEachTiledRun((patch, run, y) =>
    rasterizeRun(
      getElementAddress(heap.patches, PATCH_FIELDS.fieldCount * patch),
      heap.source.byteOffset,
      y,
      mask.runStart[run],
      mask.runEnd[run],
    ),
  );
}
