import { InputError } from "../../../../engine/module/index.ts";
import type { AnnotationShape, Annotations, Point } from "../../../data/annotations.ts";
import type { PixelClass } from "../../../data/classifier.ts";
import type { Image } from "../../../data/image.ts";
import type { Mask } from "../../../data/mask.ts";
import { type PixelRun, rasterizeShape } from "../../../data/rasterize.ts";
import { assertSegmentableSizes } from "../../planes.ts";
import { getClassCode, LabeledPixels, UNLABELED_CLASS_CODE } from "./labeled-pixels.ts";

/**
 * Groups of mutually exclusive classes. For example, a nucleus drawn inside a cytoplasm shape is labeled only as
 * nucleus.
 */
const LAYERS: readonly (readonly PixelClass[])[] = [
  ["membrane", "nucleus", "cytoplasm", "background", "stromal_nucleus"],
  ["epithelium", "stroma"],
  ["tumour", "normal"],
];

/**
 * Returns the runs of `shape`, clipped to the image. Throws an `InputError` if `shape` lies entirely outside the image,
 * or has a point more than one image width or height outside it. Either case indicates that `shape` was drawn on
 * another image.
 */
function rasterizeInImage(shape: AnnotationShape, { width, height }: Image): PixelRun[] {
  const points = shape.paths.flat();
  const outlier = points.find(([x, y]) => x < -width || y < -height || x > 2 * width || y > 2 * height);
  const runs = (outlier ? [] : rasterizeShape(shape))
    .map(([y, start, end]): PixelRun => [y, Math.max(start, 0), Math.min(end, width)])
    .filter(([y, start, end]) => y >= 0 && y < height && start < end);
  if (runs.length > 0 || points.length === 0) return runs;
  const [x, y]: Point = outlier ?? points[0];
  throw new InputError(
    `An annotation of ${shape.name} at x ${x}, y ${y} lies outside the image, which is ${width} by ${height} pixels. ` +
      "Check that it was drawn on this image, and that its coordinates are pixels at full resolution.",
  );
}

/** Rasterizes `shapes` in descending order of area, so that the smaller shape takes precedence in an overlap. */
function addLayer(labeledPixels: LabeledPixels, shapes: readonly AnnotationShape[], image: Image): void {
  const rasterizedShapes = shapes.map((shape) => {
    const runs = rasterizeInImage(shape, image);
    return {
      classCode: getClassCode(shape.name),
      runs,
      area: runs.reduce((sum, [, start, end]) => sum + end - start, 0),
    };
  });
  const rows = Array.from({ length: image.height }, (): [classCode: number, start: number, end: number][] => []);
  for (const { classCode, runs } of rasterizedShapes.sort((a, b) => b.area - a.area)) {
    for (const [y, start, end] of runs) rows[y].push([classCode, start, end]);
  }
  const rowCodes = new Uint8Array(image.width);
  for (const [y, rowRuns] of rows.entries()) {
    if (rowRuns.length === 0) continue;
    rowCodes.fill(UNLABELED_CLASS_CODE);
    for (const run of rowRuns) rowCodes.fill(...run);
    const row = { x: 0, y, width: image.width, height: 1 };
    labeledPixels.addWindow(rowCodes, row, row);
  }
}

function addScribbles(
  labeledPixels: LabeledPixels,
  { height, firstRun, runStart, runEnd, runCell, labels }: Mask,
): void {
  for (let y = 0; y < height; y++) {
    for (let run = firstRun[y]; run < firstRun[y + 1]; run++)
      labeledPixels.addRun(labels[runCell[run]], y, runStart[run], runEnd[run]);
  }
}

export function labelPixelsFromAnnotations(annotations: Annotations, image: Image): LabeledPixels {
  const labeledPixels = new LabeledPixels("chosen");
  if ("labels" in annotations) {
    assertSegmentableSizes({ image, annotations: annotations.labels });
    addScribbles(labeledPixels, annotations.labels);
  } else {
    for (const layer of LAYERS)
      addLayer(
        labeledPixels,
        annotations.shapes.filter(({ name }) => layer.includes(name)),
        image,
      );
  }
  if (labeledPixels.counts.some(Boolean)) return labeledPixels;
  throw new InputError("The annotations mark no pixel. For a sample that is only to be classified, leave them out.");
}
