/** A part of an image with known cells, at the scale of the segmentation network. Each array is a row-major plane. */
export interface TrainingPatch {
  readonly width: number;
  /** The nuclear and the membrane stain, where 0 is the background level and bright cells are near 1 or below. */
  readonly stains: readonly [nuclear: Float32Array, membrane: Float32Array];
  readonly cells: Uint32Array;
  /** The target probability of each pixel being in a nucleus. */
  readonly nuclei: Float32Array;
  /** Nonzero where `cells` is known. */
  readonly known: Uint8Array;
}
