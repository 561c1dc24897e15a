import { defineJob } from "../../../engine/module/index.ts";
import type { Strength } from "../../data/strength.ts";
import createPaintKernel from "./paint.wasm.ts";
import createWarpKernel from "./warp.wasm.ts";
import {
  CANVAS_MARGIN_PIXELS,
  CORNER_BUFFER_BYTES,
  getElementAddress,
  getRunBufferAddresses,
  toRadians,
  type WarpWorkspace,
} from "./workspace.ts";

export const CELLS_PER_CHUNK = 256;
/** Stage 0 warps chunks of cells. Stage `FIRST_BAND_STAGE` + b paints one band per chunk, starting at band b. */
export const FIRST_BAND_STAGE = 1;

interface PerturbJobArgs {
  readonly workspace: WarpWorkspace;
  readonly strength: Strength;
  /** The maximum shift in pixels. Like `forceGaps`, it is resolved from both the strength and the mask. */
  readonly maxShift: number;
  readonly forceGaps: boolean;
  /** Whether the shifts come from `heap.shiftQuantiles`. */
  readonly hasShiftQuantiles: boolean;
}

const countIndexBits = (cellCount: number) => 32 - Math.clz32(cellCount);

export const perturbJob = defineJob<PerturbJobArgs>("perturb", (args, slot) => {
  const warpChunk = createChunkWarper(args, slot);
  const paintBand = createBandPainter(args, slot);
  return (chunk, stage) =>
    stage < FIRST_BAND_STAGE ? warpChunk(chunk) : paintBand(stage - FIRST_BAND_STAGE + chunk, chunk);
});

function createChunkWarper(
  { workspace: { heap, cellCount, hasHalos }, strength, maxShift, hasShiftQuantiles }: PerturbJobArgs,
  slot: number,
) {
  const { scale, rotation, shear, whole_pixels, threshold, opening, halo } = strength;
  const kernel = createWarpKernel(heap.memory);
  kernel.bindBuffers(
    heap.cells.byteOffset,
    heap.firstPatch.byteOffset,
    heap.patches.byteOffset,
    heap.source.byteOffset,
    heap.warped.byteOffset,
    heap.corners.byteOffset + slot * CORNER_BUFFER_BYTES,
    countIndexBits(cellCount),
  );
  kernel.setRanges(...scale, maxShift, toRadians(rotation), toRadians(shear));
  kernel.setSamplingOptions(+whole_pixels, threshold, opening === "octagon" ? 0 : opening, +(opening === "octagon"));
  if (hasShiftQuantiles) kernel.setShiftQuantiles(heap.shiftQuantiles.byteOffset);
  if (hasHalos) kernel.setHalo(halo, getElementAddress(heap.patches, heap.patches.length / 2));
  return (chunk: number) =>
    kernel.warpCells(heap.key.byteOffset, chunk * CELLS_PER_CHUNK, Math.min((chunk + 1) * CELLS_PER_CHUNK, cellCount));
}

function createBandPainter({ workspace, forceGaps }: PerturbJobArgs, slot: number) {
  const { heap, width, height, cellCount, bandRows, stride, canvasSize } = workspace;
  const kernel = createPaintKernel(heap.memory);
  const canvas = getElementAddress(heap.canvas, slot * canvasSize + CANVAS_MARGIN_PIXELS);
  kernel.bindBuffers(
    heap.patches.byteOffset,
    heap.warped.byteOffset,
    canvas,
    4 * stride,
    width,
    countIndexBits(cellCount),
  );
  // Forcing gaps compares each pixel with the rows above and below it, so those rows must also be painted.
  const paddingRows = forceGaps ? 1 : 0;
  return (band: number, bufferIndex: number) => {
    const top = band * bandRows;
    const rowCount = Math.min(bandRows, height - top);
    const patchCount = heap.bandOffsets[band + 1] - heap.bandOffsets[band];
    if (patchCount === 0) {
      heap.rowEnds.fill(0, bufferIndex * bandRows, (bufferIndex + 1) * bandRows);
      return;
    }
    const patchList = getElementAddress(heap.patchesByBand, heap.bandOffsets[band]);
    kernel.paintPatches(
      patchList,
      patchCount,
      top - 1,
      Math.max(top - paddingRows, 0),
      Math.min(top + rowCount + paddingRows, height),
    );
    if (workspace.hasHalos) kernel.mergeHalos(rowCount);
    const [starts, ends, runCells] = getRunBufferAddresses(workspace, bufferIndex);
    kernel.encodeBand(
      rowCount,
      +forceGaps,
      getElementAddress(heap.rowEnds, bufferIndex * bandRows),
      starts,
      ends,
      runCells,
    );
    kernel.markNonemptyCells(runCells, heap.rowEnds[bufferIndex * bandRows + rowCount - 1], heap.hasRuns.byteOffset);
  };
}
