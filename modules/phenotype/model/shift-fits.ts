import { allocateHeap } from "../../numerics/memory.ts";
import createKernel from "./shift-fits.wasm.ts";

/** The largest candidate log gain, in bins: a factor of 20. */
export const MAX_SHIFT = 24;
export const SHIFT_COUNT = 2 * MAX_SHIFT + 1;
/** The bins below the largest signal of a channel, which cover a factor of 160,000. Lower signals share the first. */
export const SIGNAL_BIN_COUNT = 96;
/** The bins are padded on both sides, so that no shift leaves the histogram. */
export const BIN_COUNT = SIGNAL_BIN_COUNT + 2 * MAX_SHIFT + 2;
/** The number of elements past the end of an array that the kernel's last vector may cover. */
const VECTOR_PADDING = 3;

/** The histogram of one sample's log signal in one channel. */
export interface SampleHistogram {
  /** The indices of the bins that have cells. */
  readonly bins: readonly number[];
  readonly counts: readonly number[];
  readonly zeroCount: number;
  readonly nonzeroCount: number;
  /** The factor that tempers the sample's log likelihood. */
  readonly weight: number;
}

/** The pooled distribution of one channel's log signal after correction, divided into two populations. */
export interface Template {
  readonly negativeDensity: Float64Array;
  readonly positiveDensity: Float64Array;
  /** The probability that a negative cell has no signal. */
  readonly zeroProbability: number;
  readonly positiveFraction: number;
  /** The position, in bins, that divides the populations. */
  readonly threshold: number;
}

/** The fit of a histogram at each shift, from -`MAX_SHIFT` to `MAX_SHIFT`. */
export interface ShiftFits {
  /** The log likelihood of the shifted template, maximized over the sample's fraction of positive cells. */
  readonly logLikelihoods: Float32Array;
  /** The log prior of that fraction. */
  readonly logPriors: Float32Array;
}

function createWorkspace() {
  const heap = allocateHeap({
    negativeDensity: [Float32Array, BIN_COUNT + VECTOR_PADDING],
    positiveDensity: [Float32Array, BIN_COUNT + VECTOR_PADDING],
    offsets: [Uint32Array, BIN_COUNT],
    counts: [Float32Array, BIN_COUNT],
    logLikelihoods: [Float32Array, SHIFT_COUNT + VECTOR_PADDING],
    logPriors: [Float32Array, SHIFT_COUNT + VECTOR_PADDING],
  });
  return { heap, kernel: createKernel(heap.memory) };
}
let workspace: ReturnType<typeof createWorkspace> | undefined;

/**
 * Fits each of `histograms` to `template` at every shift, and passes the fits to `consume`, which must not retain them.
 * @param expectedFractions Each sample's prior fraction of positive cells, if it is known.
 */
export function fitShiftedTemplates(
  template: Template,
  histograms: readonly SampleHistogram[],
  expectedFractions: Float64Array | undefined,
  consume: (sample: number, fits: ShiftFits) => void,
): void {
  workspace ??= createWorkspace();
  const { heap, kernel } = workspace;
  const { negativeDensity, positiveDensity, offsets, counts, logLikelihoods, logPriors } = heap;
  negativeDensity.set(template.negativeDensity.toReversed());
  positiveDensity.set(template.positiveDensity.toReversed());
  const { zeroProbability, positiveFraction } = template;
  kernel.setTemplate(negativeDensity.byteOffset, positiveDensity.byteOffset, zeroProbability, positiveFraction);
  for (const [sample, histogram] of histograms.entries()) {
    const { bins, zeroCount, nonzeroCount } = histogram;
    for (let index = 0; index < bins.length; index++) {
      offsets[index] = 4 * (BIN_COUNT - 1 - bins[index] - MAX_SHIFT);
      counts[index] = histogram.counts[index];
    }
    kernel.fitShifts(
      offsets.byteOffset,
      counts.byteOffset,
      bins.length,
      zeroCount,
      zeroCount + nonzeroCount,
      expectedFractions?.[sample] ?? 0.5,
      SHIFT_COUNT,
      logLikelihoods.byteOffset,
      logPriors.byteOffset,
    );
    consume(sample, heap);
  }
}
