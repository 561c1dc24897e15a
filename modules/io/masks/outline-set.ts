import { formatCount } from "../../../engine/common/format.ts";
import { InputError } from "../../../engine/module/index.ts";
import type { AnnotationShape, Point } from "../../data/annotations.ts";
import { MAX_IMAGE_SIDE } from "../../data/image.ts";
import { addMaskNotes, type Mask } from "../../data/mask.ts";
import { fillPolygon, mergeRuns, type PixelRun, rasterizeShape } from "../../data/rasterize.ts";
import { PairIndex } from "../../numerics/pair-index.ts";
import type { PathFragment } from "../path-fragment.ts";
import { NumberColumnBuilder } from "../tables/column-builders.ts";
import { paintOutlines } from "./paint-outlines.ts";

const MAX_CELL_EXTENT = 4096;
const MAX_RUNS = 100_000_000;
/** Maximum fraction of the outlines that may lie inside another. Above it, the file has two kinds of object. */
const MAX_NESTED_FRACTION = 0.02;

export type Shape = Omit<AnnotationShape, "name">;

/** One object of a file. Its runs are at the offsets from `start` (inclusive) to `end` (exclusive). */
interface Outline<Source> {
  readonly source: Source;
  readonly start: number;
  readonly end: number;
  readonly isSelfIntersecting: boolean;
  /** The reason that the outline cannot be a cell, which is reported only if the outline is selected. */
  readonly problem?: string;
}

interface OutlineSource {
  /** The object's name in the file. An integer is used as its label. */
  readonly name: unknown;
  /** The 1-based position in the file, for error messages. */
  readonly position: number;
}

/** Returns the setting `pixel_size`, which is the width of one pixel in the unit of a file's coordinates. */
export function takePixelSize(fragment: PathFragment): number | undefined {
  const text = fragment.takeValue("pixel_size");
  if (text === undefined) return undefined;
  if (Number(text) > 0 && Number(text) < Infinity) return Number(text);
  throw new InputError(`${fragment.fullPath}: "pixel_size" must be a positive number, such as 0.325.`);
}

function findSizeProblem(shapes: readonly Shape[]): string | undefined {
  let [left, top, right, bottom] = [Infinity, Infinity, -Infinity, -Infinity];
  for (const ring of shapes.flatMap(({ paths }) => paths)) {
    for (const point of ring) {
      left = Math.min(left, point[0]);
      right = Math.max(right, point[0]);
      top = Math.min(top, point[1]);
      bottom = Math.max(bottom, point[1]);
    }
  }
  if (!(Math.max(right, bottom, -left, -top) <= MAX_IMAGE_SIDE))
    return `lies outside the image, whose sides are at most ${MAX_IMAGE_SIDE} pixels.`;
  const extent = Math.max(right - left, bottom - top);
  if (extent <= MAX_CELL_EXTENT) return undefined;
  return `is ${Math.round(extent)} pixels across, and a cell may be ${MAX_CELL_EXTENT}. Export only the cells.`;
}

/**
 * Returns the label of each object. An integer name, as written by segflow, is used as the label, and other objects are
 * numbered consecutively after the largest such label. If any label is a duplicate or overflows 32 bits, all objects
 * are renumbered from 1.
 */
function assignLabels(names: readonly unknown[]): number[] {
  const parsedLabels = names.map((name) =>
    typeof name !== "object" && /^[1-9]\d{0,9}$/.test(String(name)) ? Number(name) : Infinity,
  );
  let lastLabel = parsedLabels.reduce(
    (maxLabel, label) => (label < Infinity ? Math.max(maxLabel, label) : maxLabel),
    0,
  );
  const labels = parsedLabels.map((label) => (label < Infinity ? label : ++lastLabel));
  const sorted = Float64Array.from(labels).sort();
  const areLabelsValid = sorted.every((label, index) => label < 2 ** 32 && label !== sorted[index - 1]);
  return areLabelsValid ? labels : names.map((_, index) => index + 1);
}

/** Returns a predicate that is true the first time that it receives a sequence of runs, by a 64-bit hash of them. */
function createUniquenessFilter(runs: Float64Array): (range: { start: number; end: number }) => boolean {
  const hashes = new PairIndex();
  return ({ start, end }) => {
    let [low, high] = [1, 2];
    for (let offset = start; offset < end; offset++) {
      low = Math.imul(low ^ (low >>> 15) ^ runs[offset], 0x9e3779b1);
      high = Math.imul((high ^ (high >>> 13)) + runs[offset], 0x85ebca6b);
    }
    const knownCount = hashes.size;
    return hashes.add(low >>> 0, high >>> 0) === knownCount;
  };
}

/** Rasterizes the outlines of a file one at a time, and builds a mask from a selection of them. */
export class OutlineSet<Source extends OutlineSource = OutlineSource> {
  private readonly outlines: Outline<Source>[] = [];
  /** Three numbers per run: row, start column and end column. */
  private readonly runs = new NumberColumnBuilder();
  private readonly path: string;
  private readonly objectNoun: string;
  private readonly pixelSize: number | undefined;

  /** `objectNoun` is the format's term for an object, and `pixelSize` is the result of `takePixelSize`. */
  constructor(path: string, objectNoun: string, pixelSize: number | undefined) {
    this.path = path;
    this.objectNoun = objectNoun;
    this.pixelSize = pixelSize;
  }

  listSources(): Source[] {
    return this.outlines.map(({ source }) => source);
  }

  /** Adds one object, which consists of the pixels whose centers are inside its areas and the pixels on its lines. */
  add(source: Source, fileShapes: readonly Shape[]): void {
    const shapes = this.convertToPixels(fileShapes);
    const start = this.runs.length;
    let problem =
      start > 3 * MAX_RUNS
        ? "exceeds the limit of 100 million runs of pixels. Use a label image."
        : findSizeProblem(shapes);
    let isSelfIntersecting = false;
    const rasterize = (shape: Shape): PixelRun[] => {
      if (shape.kind === "line") return rasterizeShape(shape);
      const filled = fillPolygon(shape.paths);
      isSelfIntersecting ||= filled.isSelfIntersecting;
      return filled.runs;
    };
    const runs = problem ? [] : mergeRuns(shapes.flatMap(rasterize));
    for (const [y, left, right] of runs) {
      if (y >= 0 && right > 0) for (const value of [y, Math.max(left, 0), right]) this.runs.push(value);
    }
    if (runs.length > 0 && this.runs.length === start) problem = "covers no pixel of the image. Remove it.";
    this.outlines.push({ source, start, end: this.runs.length, isSelfIntersecting, problem });
  }

  /** Builds the mask of the selected outlines. Its notes count the outlines that were dropped or repaired. */
  buildMask(isSelected: (source: Source) => boolean = () => true): Mask {
    const { path } = this;
    const selected = this.outlines.filter(({ source }) => isSelected(source));
    const invalid = selected.find(({ problem }) => problem);
    if (invalid) throw new InputError(`${path}: ${this.objectNoun} ${invalid.source.position} ${invalid.problem}`);
    const runs = this.runs.finish();
    // Labels are assigned before any outline is dropped, so that they match the objects' positions in the file.
    const labels = assignLabels(selected.map(({ source }) => source.name));
    const nonEmpty = selected
      .map(({ start, end, isSelfIntersecting }, index) => ({ start, end, isSelfIntersecting, label: labels[index] }))
      .filter(({ start, end }) => end > start);
    const emptyCount = selected.length - nonEmpty.length;
    if (emptyCount > nonEmpty.length) {
      throw new InputError(
        `${path} has outlines that enclose no pixel: ${emptyCount} of ${selected.length}. If its coordinates are not ` +
          "in pixels, end its path with #pixel_size= and the width of one pixel in their unit.",
      );
    }
    const cells = nonEmpty.filter(createUniquenessFilter(runs));
    const { mask, nestedCount } = paintOutlines(runs, cells);
    const hiddenCount = cells.length - mask.labels.length;
    const maxNestedCount = MAX_NESTED_FRACTION * cells.length;
    if (hiddenCount > maxNestedCount || nestedCount > Math.max(1, maxNestedCount)) {
      throw new InputError(
        `${path} has outlines that lie inside others: ${Math.max(hiddenCount, nestedCount)} of ${cells.length}. ` +
          "Export each cell once, without its nucleus or the regions around it.",
      );
    }
    const duplicateCount = nonEmpty.length - cells.length;
    const repairedCount = cells.filter(({ isSelfIntersecting }) => isSelfIntersecting).length;
    return addMaskNotes(
      { ...mask, isOpenEnded: true, ...(this.pixelSize && { hasStatedUnit: true }) },
      emptyCount > 0 && `Dropped ${formatCount(emptyCount, "outline")} with no area.`,
      duplicateCount > 0 && `Dropped ${formatCount(duplicateCount, "duplicate outline")}.`,
      hiddenCount > 0 && `Dropped ${formatCount(hiddenCount, "outline")} that others cover completely.`,
      nestedCount > hiddenCount &&
        `Kept ${formatCount(nestedCount - hiddenCount, "outline")} that another covers almost completely.`,
      repairedCount > 0 &&
        `Repaired ${formatCount(repairedCount, "self-intersecting outline")} by filling every enclosed region.`,
    );
  }

  private convertToPixels(shapes: readonly Shape[]): readonly Shape[] {
    const { pixelSize = 1 } = this;
    if (pixelSize === 1) return shapes;
    const convertPoint = ([x, y]: Point): Point => [x / pixelSize, y / pixelSize];
    return shapes.map(({ kind, paths }) => ({ kind, paths: paths.map((points) => points.map(convertPoint)) }));
  }
}
