import { computed, effect, signal } from "@preact/signals";
import type { Point } from "../../../modules/data/annotations.ts";
import type { Size } from "../../../modules/data/image.ts";
import { getTopLevel, TILE_SIZE, type TileAddress } from "../../shared/tiles.ts";
import { callApi } from "../api-client.ts";
import { COMPARISON_COLOR, packColor } from "../colors.ts";
import { contrasts, setContrast, visibleChannels } from "../state/channels.ts";
import { areCellsVisible } from "../state/coloring.ts";
import { cells, centroids, comparedSegmentation, image, run, sample, sampleBounds } from "../state/run.ts";
import { activeCrop } from "../state/teach.ts";
import { cellSpacing, getVisibleWindow, viewportSize, viewTransform } from "../state/viewport.ts";
import { cellPalette } from "./cell-palette.ts";
import { CellRaster } from "./cell-raster.ts";
import { ImageLayer, type ImageScene } from "./image-layer.ts";
import { listVisibleTiles, selectLevel, TileLoader, type TileRequest } from "./tile-loader.ts";

/** The delay after the last movement at which the cells are drawn again at the display's full resolution. */
const SETTLE_DELAY_MS = 150;
const PICK_TOLERANCE = 3;

interface LayerStatus {
  readonly pendingCount: number;
  readonly error?: string;
}

const imageStatus = signal<LayerStatus>({ pendingCount: 0 });
const labelStatus = signal<LayerStatus>({ pendingCount: 0 });
const isFramePending = signal(false);
export const isTissueLoading = computed(() => imageStatus.value.pendingCount + labelStatus.value.pendingCount > 0);
export const isTissueDrawn = computed(() => !isTissueLoading.value && !isFramePending.value);
export const tileError = computed(() => imageStatus.value.error ?? labelStatus.value.error);

const imageScene = computed((): ImageScene | undefined => {
  const channels = visibleChannels.value.map(({ name, index, color }) => ({
    name,
    index,
    color,
    contrast: contrasts.value.get(name),
  }));
  return (
    run.value && image.value.data && { runId: run.value.id, sample: sample.value, size: image.value.data, channels }
  );
});

function resizeCanvas(canvas: HTMLCanvasElement, { width, height }: Size, pixelRatio: number): void {
  const size = { width: Math.round(width * pixelRatio), height: Math.round(height * pixelRatio) };
  if (canvas.width !== size.width || canvas.height !== size.height) Object.assign(canvas, size);
}

/**
 * Draws the image and the cells on two canvases. A stage runs in the next animation frame, and only if a signal that it
 * depends on has changed. It uses no WebGL, which remote desktops on clusters often lack.
 */
export class TissueRenderer {
  private readonly imageLayer = new ImageLayer(setContrast);
  private readonly labelLoader = new TileLoader<Uint32Array>(2);
  private readonly staleStages = new Set<"image" | "raster" | "colors">();
  private rasters: CellRaster[] = [];
  private rasterCount = 0;
  private pixels?: ImageData;
  private settleTimer?: ReturnType<typeof setTimeout>;
  private readonly imageCanvas: HTMLCanvasElement;
  private readonly cellCanvas: HTMLCanvasElement;

  constructor(imageCanvas: HTMLCanvasElement, cellCanvas: HTMLCanvasElement) {
    this.imageCanvas = imageCanvas;
    this.cellCanvas = cellCanvas;
    const view = [viewTransform, viewportSize];
    const dependencies = {
      image: [...view, imageScene, this.imageLayer.loader.revision],
      raster: [...view, cells, centroids, sampleBounds, comparedSegmentation, activeCrop, this.labelLoader.revision],
      colors: [cellPalette, areCellsVisible],
    };
    for (const stage of ["image", "raster", "colors"] as const)
      for (const dependency of dependencies[stage]) dependency.subscribe(() => this.invalidate(stage));
    effect(() => {
      if (viewTransform.value && devicePixelRatio > 1) this.deferFullResolution();
    });
  }

  /** Returns the row of the cell at a position in CSS pixels, or undefined if there is none. */
  findCell([x, y]: Point): number | undefined {
    const [raster] = this.rasters;
    const ratio = raster.width / viewportSize.value.width;
    const row = raster.findCell(Math.floor(x * ratio), Math.floor(y * ratio), Math.round(PICK_TOLERANCE * ratio));
    return row < 0 ? undefined : row;
  }

  private deferFullResolution(): void {
    clearTimeout(this.settleTimer);
    this.settleTimer = setTimeout(() => {
      this.settleTimer = undefined;
      this.invalidate("raster");
    }, SETTLE_DELAY_MS);
  }

  private invalidate(stage: "image" | "raster" | "colors"): void {
    if (this.staleStages.size === 0) requestAnimationFrame(() => this.drawFrame());
    this.staleStages.add(stage);
    isFramePending.value = true;
  }

  private drawFrame(): void {
    const stages = new Set(this.staleStages);
    this.staleStages.clear();
    if (viewportSize.value.width > 0 && viewportSize.value.height > 0) {
      if (stages.has("image")) this.drawImage();
      if (stages.has("raster")) this.updateRasters();
      if (stages.has("raster") || stages.has("colors")) this.paintCells();
    }
    isFramePending.value = this.staleStages.size > 0;
  }

  private drawImage(): void {
    const [scene, transform, size] = [imageScene.value, viewTransform.value, viewportSize.value];
    resizeCanvas(this.imageCanvas, size, devicePixelRatio);
    const context = this.imageCanvas.getContext("2d") as CanvasRenderingContext2D;
    context.clearRect(0, 0, this.imageCanvas.width, this.imageCanvas.height);
    imageStatus.value = scene
      ? this.imageLayer.draw(context, scene, transform, getVisibleWindow(transform, size), devicePixelRatio)
      : { pendingCount: 0 };
  }

  private updateRasters(): void {
    const pixelRatio = this.settleTimer === undefined ? Math.min(devicePixelRatio, 2) : 1;
    resizeCanvas(this.cellCanvas, viewportSize.value, pixelRatio);
    const { width, height } = this.cellCanvas;
    if (this.pixels?.width !== width || this.pixels.height !== height) {
      this.pixels = new ImageData(width, height);
      this.rasters = [];
    }
    const [cellSet, crop, compared] = [cells.value.data, activeCrop.value, comparedSegmentation.value];
    const { x, y, k } = viewTransform.value;
    const transform = { x: x * pixelRatio, y: y * pixelRatio, k: k * pixelRatio };
    const screenSpacing = cellSpacing.value * transform.k;
    this.rasterCount = compared === undefined || compared === cellSet?.segmentation || crop ? 1 : 2;
    const requests: TileRequest<Uint32Array>[] = [];
    for (let index = 0; index < this.rasterCount; index++) {
      this.rasters[index] ??= new CellRaster({ width, height });
      const raster = this.rasters[index];
      raster.cells.fill(0);
      if (crop) raster.addLabels(crop.labels, crop.window, 1, transform);
      else if (cellSet?.hasMask)
        requests.push(...this.addMask(raster, index === 0 ? cellSet.segmentation : (compared as number), transform));
      else if (centroids.value.data)
        raster.addDisks(centroids.value.data, Math.max(1, Math.min(12 * pixelRatio, 0.36 * screenSpacing)), transform);
      raster.traceOutlines(index === 0 && screenSpacing > 50 ? 2 : 1);
    }
    labelStatus.value = this.labelLoader.request(requests);
  }

  /** Adds the cached tiles of a segmentation to `raster`, and returns the requests for the visible tiles. */
  private addMask(
    raster: CellRaster,
    segmentation: number,
    transform: typeof viewTransform.value,
  ): TileRequest<Uint32Array>[] {
    const [runId, size, selection] = [run.value?.id, sampleBounds.value, { segmentation, sample: sample.value }];
    if (!size) return [];
    const visible = getVisibleWindow(viewTransform.value, viewportSize.value);
    const level = selectLevel(size, viewTransform.value.k);
    const getKey = (tile: TileAddress) => JSON.stringify([runId, selection, tile]);
    const tiles = listVisibleTiles(size, visible, level);
    const isComplete = tiles.every((tile) => this.labelLoader.get(getKey(tile)));
    const fallbackLevels = isComplete
      ? []
      : [level + 1, level - 1].filter((other) => other >= 0 && other <= getTopLevel(size));
    for (const tile of [...fallbackLevels.flatMap((other) => listVisibleTiles(size, visible, other)), ...tiles]) {
      const [labels, span] = [this.labelLoader.get(getKey(tile)), TILE_SIZE * 2 ** tile.level];
      if (labels)
        raster.addLabels(
          labels,
          { x: tile.column * span, y: tile.row * span, width: span, height: span },
          2 ** tile.level,
          transform,
        );
    }
    return tiles.map((tile) => ({
      key: getKey(tile),
      load: async () => new Uint32Array(await callApi(runId, "getLabelTile", { ...selection, ...tile })),
    }));
  }

  private paintCells(): void {
    if (!this.pixels) return;
    const [pixels, palette] = [new Uint32Array(this.pixels.data.buffer), cellPalette.value];
    if (palette && areCellsVisible.value) {
      this.rasters[0].paintCells(pixels, palette);
      if (this.rasterCount > 1) this.rasters[1].paintOutlines(pixels, packColor(COMPARISON_COLOR, 0.85));
    } else pixels.fill(0);
    this.cellCanvas.getContext("2d")?.putImageData(this.pixels, 0, 0);
  }
}
