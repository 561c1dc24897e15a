import { InputError } from "../../../engine/common/errors.ts";
import type { Window } from "../../../modules/data/image.ts";
import type { Mask } from "../../../modules/data/mask.ts";
import { MaskBuilder } from "../../../modules/data/mask-builder.ts";
import { type CellGeometry, computeCellGeometry } from "../../../modules/data/mask-geometry.ts";
import { writeGeoJson } from "../../../modules/io/geojson/write-outlines.ts";
import { readMask } from "../../../modules/ports/mask.type.ts";
import { MAX_CROP_SIDE } from "../../shared/tiles.ts";
import { rasterizeCells } from "../label-raster.ts";
import type { EditableFile, ProjectFiles } from "./project-files.ts";
import { getFileVersion } from "./save-file.ts";
import { SheetFileColumn } from "./sheet-column.ts";

/** States that the saved outlines are in pixels. A small crop near the origin could otherwise be taken for micrometers. */
const UNIT_FRAGMENT = "#pixel_size=1";

/** The cells whose centroids are in `selection`, rasterized over `window`, which encloses them. */
export interface CropOutlines {
  readonly selection: Window;
  readonly window: Window;
  /** One label per pixel of `window` in row-major order, with 0 for background. */
  readonly labels: readonly number[];
}

const containsPoint = ({ x, y, width, height }: Window, pointX: number, pointY: number) =>
  pointX >= x && pointX < x + width && pointY >= y && pointY < y + height;

function listCellsInside({ centerX, centerY }: CellGeometry, window: Window): number[] {
  return [...centerX.keys().filter((cell) => containsPoint(window, centerX[cell], centerY[cell]))];
}

function getCellWindow({ left, top, right, bottom }: CellGeometry, cell: number): Window {
  return { x: left[cell], y: top[cell], width: right[cell] - left[cell], height: bottom[cell] - top[cell] };
}

function uniteWindows(first: Window, second: Window): Window {
  const [x, y] = [Math.min(first.x, second.x), Math.min(first.y, second.y)];
  const right = Math.max(first.x + first.width, second.x + second.width);
  const bottom = Math.max(first.y + first.height, second.y + second.height);
  return { x, y, width: right - x, height: bottom - y };
}

/**
 * Returns the outlines to correct in `selection`: the cells of `saved` that lie there, and the cells of `mask` outside
 * their bounding box. A cell that the user deleted earlier therefore does not return.
 */
export function extractCrop(mask: Mask, saved: Mask | undefined, selection: Window): CropOutlines {
  const layers = [mask, ...(saved ? [saved] : [])].map((layerMask) => {
    const geometry = computeCellGeometry(layerMask);
    const cells = listCellsInside(geometry, selection);
    return { layerMask, geometry, cells: new Set(cells), windows: cells.map((cell) => getCellWindow(geometry, cell)) };
  });
  if (layers[1]?.windows.length > 0)
    for (const cell of listCellsInside(layers[0].geometry, layers[1].windows.reduce(uniteWindows)))
      layers[0].cells.delete(cell);
  const window = layers.flatMap(({ windows }) => windows).reduce(uniteWindows, selection);
  if (Math.max(window.width, window.height) > 2 * MAX_CROP_SIDE)
    throw new InputError(
      `The cells of this crop span ${window.width} by ${window.height} pixels. Choose a smaller crop.`,
    );
  const labels = new Uint32Array(window.width * window.height);
  for (const [index, { layerMask, cells }] of layers.entries()) {
    const raster = rasterizeCells(layerMask, window);
    for (let pixel = 0; pixel < labels.length; pixel++)
      if (cells.has(raster[pixel] - 1)) labels[pixel] = raster[pixel] + index * mask.labels.length;
  }
  return { selection, window, labels: Array.from(labels) };
}

/**
 * Returns `saved` with its cells in the crop's selection replaced by those of `crop`. A saved cell outside the selection
 * is removed only if the crop covers most of it, as when a drawn cell's centroid lies just outside the selection.
 */
export function insertCrop(saved: Mask | undefined, { selection, window, labels }: CropOutlines): Mask {
  const base = saved ?? new MaskBuilder(0).finish();
  const geometry = computeCellGeometry(base);
  const removedCells = new Set(listCellsInside(geometry, selection));
  const coveredAreas = new Uint32Array(base.labels.length + 1);
  for (const [pixel, cell] of rasterizeCells(base, window).entries()) if (labels[pixel] !== 0) coveredAreas[cell]++;
  for (const [cell, area] of geometry.area.entries()) if (2 * coveredAreas[cell + 1] > area) removedCells.add(cell);

  const width = Math.max(base.width, window.x + window.width);
  const builder = new MaskBuilder(width);
  const newLabels = new Map<number, number>();
  const renumberLabel = (key: number) => newLabels.getOrInsert(key, newLabels.size + 1);
  for (let y = 0; y < Math.max(base.height, window.y + window.height); y++) {
    const isInWindow = y >= window.y && y < window.y + window.height;
    if (!isInWindow && !(base.firstRun[y] < base.firstRun[y + 1])) {
      builder.endRow();
      continue;
    }
    const row = rasterizeCells(base, { x: 0, y, width, height: 1 });
    for (let x = 0; x < width; x++) {
      const cropLabel = containsPoint(window, x, y) ? labels[(y - window.y) * window.width + x - window.x] : 0;
      if (cropLabel !== 0) row[x] = renumberLabel(-cropLabel);
      else if (row[x] !== 0) row[x] = removedCells.has(row[x] - 1) ? 0 : renumberLabel(row[x]);
    }
    builder.addRows(row);
  }
  return builder.finish();
}

/** Edits each sample's training mask for `segment`, one crop at a time. */
export class TrainingEditor {
  readonly column: SheetFileColumn;
  private readonly files: ProjectFiles;

  constructor(files: ProjectFiles) {
    this.files = files;
    this.column = new SheetFileColumn(files, "training_mask");
  }

  async load(sample: string, mask: Mask, selection: Window): Promise<EditableFile<CropOutlines>> {
    const { sourcePath, targetPath } = await this.column.findFiles(sample);
    const version = getFileVersion(targetPath);
    const contents = extractCrop(mask, sourcePath ? readMask(sourcePath) : undefined, selection);
    return { path: this.files.formatRelativePath(targetPath), version, contents };
  }

  /** Saves `crop`, and returns the new version of the file. */
  async save(sample: string, crop: CropOutlines, version: string): Promise<string> {
    if (crop.labels.length !== crop.window.width * crop.window.height)
      throw new InputError(
        `The crop has ${crop.labels.length} labels for ${crop.window.width} by ${crop.window.height} pixels.`,
      );
    const writeMask = (path: string, { sourcePath }: { sourcePath?: string }) => {
      const mask = insertCrop(sourcePath ? readMask(sourcePath) : undefined, crop);
      if (mask.labels.length === 0) throw new InputError("The training mask would have no cells. Draw at least one.");
      return writeGeoJson({ mask, measurements: [] }, path);
    };
    await this.column.save(sample, version, writeMask, UNIT_FRAGMENT);
    return getFileVersion((await this.column.findFiles(sample)).targetPath);
  }

  /** Returns why a rerun will not train on the saved masks, or undefined if it will. */
  explainUnused(): string | undefined {
    if (this.files.run.tasks.some(({ module }) => module === "segment")) return this.column.explainUnused();
    return "This run's masks were not made by segment, so a rerun will not replace them. The saved outlines fine-tune the network of any step that uses it.";
  }
}
