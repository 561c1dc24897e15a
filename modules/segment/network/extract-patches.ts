import type { Window } from "../../data/image.ts";
import { labelsInWindow, type Mask } from "../../data/mask.ts";
import { computeCellGeometry } from "../../data/mask-geometry.ts";
import { OUTPUT, OUTPUT_CHANNEL_COUNT } from "../../data/network.ts";
import type { TrainingPatch } from "../../data/training-patches.ts";
import type { AnnotatedRegion } from "../pixels/sources/annotated-region.ts";
import { computeSigmoid } from "./loss.ts";
import { OUTPUT_SCALES, splitIntoSpans } from "./predictor.ts";
import { sampleSystematically } from "./sample-windows.ts";
import type { Segmenter } from "./segmenter.ts";

/** The largest side of a patch in the resized image, and the number of patches that one image contributes at most. */
const [MAX_PATCH_SIDE, MAX_PATCH_COUNT] = [512, 12];

/** Returns tiles of the resized image, sampled in proportion to the number of the mask's cells in each. */
function selectPatchWindows({ size }: Segmenter, mask: Mask): Window[] {
  const [columns, rows] = [splitIntoSpans(size.width, MAX_PATCH_SIDE), splitIntoSpans(size.height, MAX_PATCH_SIDE)];
  const { centerX, centerY } = computeCellGeometry(mask);
  const cellCounts = new Uint32Array(columns.length * rows.length);
  for (let cell = 0; cell < mask.labels.length; cell++) {
    const column = columns.findLastIndex(([x]) => x <= (centerX[cell] * size.width) / mask.width);
    cellCounts[
      rows.findLastIndex(([y]) => y <= (centerY[cell] * size.height) / mask.height) * columns.length + column
    ]++;
  }
  return sampleSystematically(cellCounts, MAX_PATCH_COUNT).map((tile) => {
    const [[x, width], [y, height]] = [columns[tile % columns.length], rows[Math.floor(tile / columns.length)]];
    return { x, y, width, height };
  });
}

/**
 * Resizes the annotated parts of an image and of its `mask` to the network's scale. A mask shows no nuclei, so the
 * network's own estimate of them becomes their target, which keeps training from degrading it.
 */
export function extractPatches(segmenter: Segmenter, mask: Mask, region: AnnotatedRegion): TrainingPatch[] {
  const { stains, predictor, size } = segmenter;
  return selectPatchWindows(segmenter, mask).map((window) => {
    const { width, height } = window;
    const columns = Array.from({ length: width }, (_, x) =>
      Math.floor(((window.x + x + 0.5) * mask.width) / size.width),
    );
    const cells = new Uint32Array(width * height);
    const known = new Uint8Array(width * height);
    for (let y = 0; y < height; y++) {
      const sourceY = Math.floor(((window.y + y + 0.5) * mask.height) / size.height);
      const sourceRow = { x: columns[0], y: sourceY, width: columns[width - 1] - columns[0] + 1, height: 1 };
      const [sourceCells, sourceKnown] = [labelsInWindow(mask, sourceRow), region.read(sourceRow)];
      for (const [x, column] of columns.entries()) {
        cells[y * width + x] = sourceCells[column - sourceRow.x];
        known[y * width + x] = sourceKnown[column - sourceRow.x];
      }
    }
    const { values } = predictor.predict(stains, size, window);
    const nuclei = new Float32Array(cells.length).map((_, pixel) =>
      computeSigmoid(values[OUTPUT_CHANNEL_COUNT * pixel + OUTPUT.nucleusLogit] / OUTPUT_SCALES[OUTPUT.nucleusLogit]),
    );
    return { width, stains: stains.read(size, window), cells, nuclei, known };
  });
}
