import { type Image, splitIntoBands, type Window } from "../../data/image.ts";
import type { Mask } from "../../data/mask.ts";
import { allocateHeap, createSharedArray } from "../../numerics/memory.ts";

/** Number of channels that the kernel sums at once. */
export const CHANNEL_LANE_COUNT = 4;
const MAX_PASS_BYTES = 1.5 * 2 ** 30;

export type MaskRuns = Pick<Mask, "firstRun" | "runStart" | "runEnd" | "runCell">;

/** A mask's runs, copied to the kernel's memory, and the columns that receive its measurements. */
export interface WorkspaceMask extends MaskRuns {
  /** Total number of cells in the preceding masks. */
  readonly firstCell: number;
  readonly geometry: Float64Array[];
  /** One column for each measured channel. */
  readonly intensities: Float64Array[];
}

/** One thread's scratch buffers in the kernel's memory. */
export interface ScratchBuffers {
  /** One band of pixels per lane. */
  readonly bands: Uint8Array[];
  /** Two f64 rows per lane: the current row, and a spare row that receives its small values. */
  readonly rows: Float64Array[][];
  readonly prefix: Float64Array;
  /** Output of the kernel's `measureRowMagnitudes`. */
  readonly rowMagnitudes: Float64Array;
  /** Pixel sums: `CHANNEL_LANE_COUNT` values per cell of each mask. */
  readonly sums: Float64Array;
}

export interface FeaturizeWorkspace {
  readonly memory: WebAssembly.Memory;
  readonly masks: WorkspaceMask[];
  readonly scratch: ScratchBuffers[];
}

const createArray = <T>(count: number, createElement: () => T) => Array.from({ length: count }, createElement);
const sumOverMasks = (masks: readonly Mask[], getCount: (mask: Mask) => number) =>
  masks.reduce((sum, mask) => sum + getCount(mask), 0);

/** Returns a function that allocates consecutive subarrays of `array`. */
function createBumpAllocator<A extends { subarray(start: number, end: number): A }>(array: A): (length: number) => A {
  let end = 0;
  return (length) => {
    end += length;
    return array.subarray(end - length, end);
  };
}

/**
 * Returns the bands of `image` in which any of `masks` has a cell. The last band is always included, because reading it
 * releases the image reader's decoded data.
 */
export function listBandsToRead(image: Image, masks: readonly MaskRuns[]): Window[] {
  return splitIntoBands(image).filter(
    ({ y, height }) => y + height === image.height || masks.some(({ firstRun }) => firstRun[y] < firstRun[y + height]),
  );
}

/** Splits `masks` into groups whose runs and sums fit in `MAX_PASS_BYTES`. Each group takes one pass over the image. */
export function groupMasksIntoPasses(masks: readonly Mask[], threadCount: number): Mask[][] {
  const groups: Mask[][] = [];
  let bytes = Number.POSITIVE_INFINITY;
  for (const mask of masks) {
    const maskBytes = 12 * mask.runCell.length + 8 * CHANNEL_LANE_COUNT * threadCount * mask.labels.length;
    if (bytes + maskBytes > MAX_PASS_BYTES) {
      groups.push([]);
      bytes = 0;
    }
    groups[groups.length - 1].push(mask);
    bytes += maskBytes;
  }
  return groups;
}

/** Allocates the kernel memory and the result columns for one pass. All `masks` must have the same size. */
export function allocateFeaturizeWorkspace(
  masks: readonly Mask[],
  geometryColumnCount: number,
  channelCount: number,
  threadCount: number,
): FeaturizeWorkspace {
  const [{ width, height }] = masks;
  const rowLength = CHANNEL_LANE_COUNT * Math.ceil(width / CHANNEL_LANE_COUNT);
  const bandBytes = 8 * rowLength * splitIntoBands(masks[0])[0].height;
  const prefixLength = CHANNEL_LANE_COUNT * (rowLength + 2);
  const sumsLength = CHANNEL_LANE_COUNT * sumOverMasks(masks, (mask) => mask.labels.length);
  const heap = allocateHeap({
    bands: [Uint8Array, threadCount * CHANNEL_LANE_COUNT * bandBytes],
    doubles: [
      Float64Array,
      threadCount * (2 * CHANNEL_LANE_COUNT * rowLength + prefixLength + CHANNEL_LANE_COUNT + sumsLength),
    ],
    runs: [Uint32Array, sumOverMasks(masks, (mask) => height + 1 + 3 * mask.runCell.length)],
  });
  const [allocateBand, allocateDoubles, allocateRuns] = [
    createBumpAllocator(heap.bands),
    createBumpAllocator(heap.doubles),
    createBumpAllocator(heap.runs),
  ];
  const copyRuns = (source: Uint32Array) => {
    const copy = allocateRuns(source.length);
    copy.set(source);
    return copy;
  };
  let cellCount = 0;
  const workspaceMasks = masks.map(({ labels, firstRun, runStart, runEnd, runCell }): WorkspaceMask => {
    const createColumn = () => createSharedArray(Float64Array, labels.length);
    cellCount += labels.length;
    return {
      firstRun: copyRuns(firstRun),
      runStart: copyRuns(runStart),
      runEnd: copyRuns(runEnd),
      runCell: copyRuns(runCell),
      firstCell: cellCount - labels.length,
      geometry: createArray(geometryColumnCount, createColumn),
      intensities: createArray(channelCount, createColumn),
    };
  });
  const scratch = createArray(threadCount, () => ({
    bands: createArray(CHANNEL_LANE_COUNT, () => allocateBand(bandBytes)),
    rows: createArray(CHANNEL_LANE_COUNT, () => createArray(2, () => allocateDoubles(rowLength))),
    prefix: allocateDoubles(prefixLength),
    rowMagnitudes: allocateDoubles(CHANNEL_LANE_COUNT),
    sums: allocateDoubles(sumsLength),
  }));
  return { memory: heap.memory, masks: workspaceMasks, scratch };
}
