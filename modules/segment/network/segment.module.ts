import { defineModule, Type } from "../../../engine/module/index.ts";
import type { Size } from "../../data/image.ts";
import { cellAreas, type Mask } from "../../data/mask.ts";
import { MaskBuilder } from "../../data/mask-builder.ts";
import { computeMedianRadius } from "../../data/mask-geometry.ts";
import { tableFromRecords } from "../../data/table.ts";
import { mask } from "../../ports/mask.type.ts";
import { table } from "../../ports/table.type.ts";
import {
  createSegmenter,
  SEGMENTER_INPUTS,
  SEGMENTER_PARAMS,
  segmentImage,
  validateSegmenterInputs,
} from "./segmenter.ts";
import { NoNucleiError } from "./stains.ts";
import type { Segmentation } from "./trace-cells.ts";

const computeMedianDiameter = (objects: Mask) => 2 * computeMedianRadius({ area: cellAreas(objects) });

function createOutputs({ cells, nuclei }: Segmentation, zoom: number, defects: readonly string[]) {
  const summary = {
    cells: cells.labels.length,
    nuclei: nuclei.labels.length,
    cell_diameter: computeMedianDiameter(cells),
    nucleus_diameter: computeMedianDiameter(nuclei),
    zoom,
    unused_channels: defects.join("; "),
  };
  return {
    mask: { ...cells, checked: true },
    nuclei: { ...nuclei, checked: true },
    summary: tableFromRecords([summary]),
  };
}

function createEmptyMask({ width, height }: Size): Mask {
  const builder = new MaskBuilder(width);
  for (let y = 0; y < height; y++) builder.endRow();
  return builder.finish();
}

export default defineModule({
  name: "segment",
  summary: "Finds whole cells and their nuclei with a convolutional network, from the nuclear and membrane channels.",
  inputs: SEGMENTER_INPUTS,
  params: {
    ...SEGMENTER_PARAMS,
    allow_empty: Type.Boolean({
      default: false,
      description: "Return empty masks, instead of an error, if no channel shows nuclei.",
    }),
  },
  outputs: { mask, nuclei: mask, summary: table },
  check(sketches, attempt) {
    if (!sketches.allow_empty) validateSegmenterInputs(sketches, attempt);
  },
  run(args, task) {
    try {
      const segmenter = createSegmenter(args, task.parallel);
      const segmentation = segmentImage(segmenter);
      if (segmentation.nuclei.labels.length > 0)
        return createOutputs(segmentation, segmenter.zoom, segmenter.stains.defects);
      throw new NoNucleiError(
        "No nuclei were found in the image. Check that the panel's nuclear channels show nuclei, or remove this " +
          "sample from the sample sheet.",
      );
    } catch (error) {
      if (!(args.allow_empty && error instanceof NoNucleiError)) throw error;
      const empty = createEmptyMask(args.image);
      return createOutputs({ cells: empty, nuclei: empty }, Number.NaN, []);
    }
  },
});
