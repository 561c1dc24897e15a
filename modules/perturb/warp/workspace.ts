import type { Mask } from "../../data/mask.ts";
import type { CellGeometry } from "../../data/mask-geometry.ts";
import type { Strength } from "../../data/strength.ts";
import type { allocateHeap } from "../../numerics/memory.ts";
import { PATCH_FIELDS, type PatchLayout } from "./patch-layout.ts";

/** The target number of pixels per band, at which a band's canvas approximately fits in one core's cache. */
const BAND_PIXEL_COUNT = 2 ** 17;
const MAX_BANDS_PER_BATCH = 32;
/** The size, in bytes, of each thread's buffer for the packed 2 by 2 neighborhoods of one patch. */
export const CORNER_BUFFER_BYTES = 64 * 64;
/** The number of zero pixels before each thread's canvas, because each pixel is compared with its left neighbor. */
export const CANVAS_MARGIN_PIXELS = 16;
const BLOCK_STRIDE = 56;

export const RUN_FIELDS = ["runStart", "runEnd", "runCell"] as const;

export const toRadians = (degrees: number) => (degrees * Math.PI) / 180;

export type WarpWorkspace = ReturnType<typeof allocateWarpWorkspace>;

/**
 * Allocates and fills the kernels' memory for a mask, with capacity for any perturbation whose scale, halo and angles
 * do not exceed those of `maxStrength`.
 */
export function allocateWarpWorkspace(
  mask: Mask,
  geometry: CellGeometry,
  patches: PatchLayout,
  maxStrength: Strength,
  threadCount: number,
  allocate: typeof allocateHeap,
) {
  const { width, height } = mask;
  const cellCount = mask.labels.length;
  const hasHalos = maxStrength.halo > 1;
  const records = hasHalos ? duplicateRecords(patches.records) : patches.records;
  const warpedRows = reserveWarpedRows(records, maxStrength);
  const bandRows = Math.min(Math.max(Math.floor(BAND_PIXEL_COUNT / width), 16), 64);
  const bandCount = Math.ceil(height / bandRows);
  const bandsPerBatch = Math.min(bandCount, MAX_BANDS_PER_BATCH);
  const stride = 16 * Math.ceil(width / 16) + 80;
  const canvasSize = CANVAS_MARGIN_PIXELS + stride * (bandRows + 3);
  // The capacity is one run per pixel. Pages that are never accessed use no physical memory.
  const bandRunCapacity = bandRows * width + 1;
  const heap = allocate({
    key: [Uint32Array, 2],
    cells: [Float64Array, 3 * cellCount],
    shiftQuantiles: [Float32Array, 2 * cellCount],
    isTiled: [Uint8Array, cellCount],
    firstPatch: [Int32Array, cellCount + 1],
    patches: [Int32Array, records.length],
    source: [BigUint64Array, patches.rowCount],
    warped: [BigUint64Array, warpedRows],
    corners: [Uint8Array, threadCount * CORNER_BUFFER_BYTES],
    bandOffsets: [Int32Array, bandCount + 1],
    patchesByBand: [Int32Array, Math.ceil(warpedRows / bandRows) + (3 * records.length) / PATCH_FIELDS.fieldCount],
    canvas: [Uint32Array, threadCount * canvasSize],
    hasRuns: [Uint8Array, cellCount],
    rowEnds: [Uint32Array, bandsPerBatch * bandRows],
    runStart: [Uint32Array, bandsPerBatch * bandRunCapacity],
    runEnd: [Uint32Array, bandsPerBatch * bandRunCapacity],
    runCell: [Uint32Array, bandsPerBatch * bandRunCapacity],
  });
  heap.firstPatch.set(patches.firstPatch);
  heap.patches.set(records);
  heap.isTiled.set(patches.isTiled);
  interleaveGeometry(geometry, heap.cells);
  return {
    heap,
    width,
    height,
    cellCount,
    hasHalos,
    bandRows,
    bandCount,
    bandsPerBatch,
    bandRunCapacity,
    stride,
    canvasSize,
  };
}

/** Returns the byte address of an element of a 32-bit array in WebAssembly memory. */
export const getElementAddress = (array: Uint32Array | Int32Array, index: number) => array.byteOffset + 4 * index;

/** Calls `visit` for consecutive batches of bands, because there are run buffers for only `bandsPerBatch` bands. */
export function forEachBandBatch(
  { bandCount, bandsPerBatch }: WarpWorkspace,
  visit: (firstBand: number, bandCount: number) => void,
): void {
  for (let first = 0; first < bandCount; first += bandsPerBatch)
    visit(first, Math.min(bandsPerBatch, bandCount - first));
}

/** Returns the addresses of the `RUN_FIELDS` arrays of the band buffer `bufferIndex`. */
export function getRunBufferAddresses({ heap, bandRunCapacity }: WarpWorkspace, bufferIndex: number): number[] {
  return RUN_FIELDS.map((field) => getElementAddress(heap[field], bufferIndex * bandRunCapacity));
}

function duplicateRecords(records: Int32Array): Int32Array {
  const duplicated = new Int32Array(2 * records.length);
  duplicated.set(records);
  duplicated.set(records, records.length);
  return duplicated;
}

function interleaveGeometry({ centerX, centerY, area }: CellGeometry, cells: Float64Array): void {
  for (let cell = 0; cell < area.length; cell++) {
    cells[3 * cell] = centerX[cell];
    cells[3 * cell + 1] = centerY[cell];
    cells[3 * cell + 2] = area[cell];
  }
}

/**
 * Reserves rows for each patch's maximum warped bounding box, which follows from bounds on the entries of the affine
 * transform. Returns the total row count.
 */
function reserveWarpedRows(records: Int32Array, { scale, halo, rotation, shear }: Strength): number {
  const sine = Math.sin(toRadians(Math.min(rotation, 90)));
  const shearTangent = Math.tan(toRadians(shear));
  let rowCount = 0;
  for (let record = 0; record < records.length; record += PATCH_FIELDS.fieldCount) {
    const width = scale[1] * halo * (records[record + PATCH_FIELDS.width] + 1);
    const height = scale[1] * halo * (records[record + PATCH_FIELDS.height] + 1);
    const blockCount = Math.ceil((width + (sine + shearTangent) * height + 2) / BLOCK_STRIDE);
    records[record + PATCH_FIELDS.warpedRow] = rowCount;
    rowCount += blockCount * Math.ceil(sine * width + (1 + sine * shearTangent) * height + 2);
  }
  return rowCount;
}

/**
 * Fills `heap.patchesByBand` and `heap.bandOffsets`, by counting sort, with the warped patches that intersect each band
 * or one of its two adjacent rows.
 */
export function sortPatchesIntoBands(workspace: WarpWorkspace): void {
  const { bandOffsets, patchesByBand } = workspace.heap;
  scanBands(workspace, bandOffsets.fill(0).subarray(1));
  for (let band = 0; band < workspace.bandCount; band++) bandOffsets[band + 1] += bandOffsets[band];
  scanBands(workspace, bandOffsets.slice(), patchesByBand);
}

/**
 * Increments each band's entry in `cursors` once per patch in that band. If `patchList` is defined, also writes the
 * patch's index to `patchList` at the cursor.
 */
function scanBands(
  { heap: { patches }, height, bandRows }: WarpWorkspace,
  cursors: Int32Array,
  patchList?: Int32Array,
): void {
  for (let patch = 0, record = 0; record < patches.length; patch++, record += PATCH_FIELDS.fieldCount) {
    const top = Math.max(patches[record + PATCH_FIELDS.warpedY] - 1, 0);
    const bottom = Math.min(
      patches[record + PATCH_FIELDS.warpedY] + patches[record + PATCH_FIELDS.warpedHeight] + 1,
      height,
    );
    for (let band = (top / bandRows) | 0; band * bandRows < bottom; band++) {
      const cursor = cursors[band]++;
      if (patchList) patchList[cursor] = patch;
    }
  }
}
