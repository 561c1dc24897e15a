import rootKernel, { type Exports } from "./root-histograms.wasm.ts";
import {
  BIN_COUNT,
  BLOCK_ROW_COUNT,
  type BoostingWorkspace,
  FEATURE_BUNDLE_BYTES,
  FEATURE_HISTOGRAM_BYTES,
  getArraySegment,
  MODELS_PER_BUNDLE,
} from "./workspace.ts";

/** Builds the root histograms of all models for one round of boosting. */
export class RootHistogramBuilder {
  private readonly kernel: Exports;
  private readonly workspace: BoostingWorkspace;

  constructor(workspace: BoostingWorkspace) {
    this.workspace = workspace;
    this.kernel = rootKernel(workspace.memory);
  }

  private getHistogramAddress(model: number, feature: number): number {
    const { rootHistograms, width } = this.workspace;
    return rootHistograms.byteOffset + (model * width + feature) * FEATURE_HISTOGRAM_BYTES;
  }

  /** Builds the histograms of the features in `chunk`. The workspace has one chunk for each of its slots. */
  buildHistograms(chunk: number): void {
    const { foldCount, slotCount, width, binCounts } = this.workspace;
    const [first, end] = [chunk, chunk + 1].map((index) => 2 * Math.floor((index * width) / 2 / slotCount));
    if (first === end) return;
    for (let model = 0; model < foldCount; model++) {
      for (let feature = first; feature < end; feature++) {
        const counts = binCounts.byteOffset + 4 * BIN_COUNT * (model * width + feature);
        this.kernel.resetHistogram(this.getHistogramAddress(model, feature), counts);
      }
    }
    const bundles = getArraySegment(this.workspace.bundles, chunk, slotCount).byteOffset;
    for (let fold = 0; fold < foldCount; fold++) {
      const models = Array.from({ length: foldCount - 1 }, (_, index) => index + Number(index >= fold));
      while (models.length > 0) this.addFold(fold, models.splice(0, MODELS_PER_BUNDLE), first, end, bundles);
    }
  }

  /** Adds the rows of `fold` to the histograms of one bundle of `models`, for the features from `first` to `end`. */
  private addFold(fold: number, models: readonly number[], first: number, end: number, bundles: number): void {
    const { kernel } = this;
    const { foldStarts, bundleSums, columns, stride, odds, weights } = this.workspace;
    const getSumsAddress = (feature: number) => bundleSums.byteOffset + feature * FEATURE_BUNDLE_BYTES;
    const [a, b = a, c = a, d = a] = models;
    for (let row = foldStarts[fold]; row < foldStarts[fold + 1]; row += BLOCK_ROW_COUNT) {
      const rowCount = Math.min(BLOCK_ROW_COUNT, foldStarts[fold + 1] - row);
      kernel.computeBundles(bundles, rowCount, odds.byteOffset + 4 * row, stride, weights.byteOffset, a, b, c, d);
      for (let feature = first; feature < end; feature += 2)
        kernel.addBundles(
          getSumsAddress(feature),
          columns.byteOffset + feature * stride + row,
          stride,
          bundles,
          rowCount,
        );
    }
    for (let feature = first; feature < end; feature++) {
      for (let lane = 0; lane < models.length; lane++)
        kernel.flushLane(this.getHistogramAddress(models[lane], feature), getSumsAddress(feature) + 8 * lane);
      kernel.clearBundleSums(getSumsAddress(feature));
    }
  }
}
