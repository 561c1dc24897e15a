import type { Size, Window } from "../../../modules/data/image.ts";
import type { ViewTransform } from "../state/viewport.ts";

/**
 * The cells at screen resolution. The raster changes only when the view does, so recoloring is one table lookup per
 * pixel, whatever the number of cells.
 */
export class CellRaster {
  readonly width: number;
  readonly height: number;
  /** Each pixel's cell, as its row plus 1, or 0 for background. */
  readonly cells: Uint32Array;
  /** Twice each pixel's entry in `cells`, plus 1 if the pixel is on the cell's outline. */
  private readonly paletteIndices: Uint32Array;

  constructor({ width, height }: Size) {
    this.width = width;
    this.height = height;
    this.cells = new Uint32Array(width * height);
    this.paletteIndices = new Uint32Array(width * height);
  }

  /** Copies `labels`, which cover `window` with one entry per `stride` pixels, by nearest-neighbor sampling. */
  addLabels(labels: Uint32Array, window: Window, stride: number, { x, y, k }: ViewTransform): void {
    const labelWidth = window.width / stride;
    const toScreenPixel = (position: number, offset: number, length: number) =>
      Math.max(0, Math.min(length, Math.round(position * k + offset)));
    const [left, right] = [window.x, window.x + window.width].map((edge) => toScreenPixel(edge, x, this.width));
    const [top, bottom] = [window.y, window.y + window.height].map((edge) => toScreenPixel(edge, y, this.height));
    const toLabelIndex = (pixel: number, offset: number, start: number, length: number) =>
      Math.max(0, Math.min(length / stride - 1, Math.floor(((pixel + 0.5 - offset) / k - start) / stride)));
    const columns = new Int32Array(right - left).map((_, index) =>
      toLabelIndex(left + index, x, window.x, window.width),
    );
    const { cells, width } = this;
    for (let row = top; row < bottom; row++) {
      const [source, target] = [toLabelIndex(row, y, window.y, window.height) * labelWidth, row * width + left];
      for (let index = 0; index < columns.length; index++) cells[target + index] = labels[source + columns[index]];
    }
  }

  /** Draws a disk of `radius` screen pixels at each centroid. */
  addDisks(centroids: { x: Float64Array; y: Float64Array }, radius: number, { x, y, k }: ViewTransform): void {
    const { cells, width, height } = this;
    const extent = Math.floor(radius);
    const halfWidths = new Int32Array(2 * extent + 1).map((_, index) => Math.sqrt(radius ** 2 - (index - extent) ** 2));
    for (let cell = 0; cell < centroids.x.length; cell++) {
      const centerX = Math.floor(centroids.x[cell] * k + x);
      const centerY = Math.floor(centroids.y[cell] * k + y);
      if (!(centerX >= -extent && centerX < width + extent)) continue;
      for (let row = Math.max(0, centerY - extent); row <= Math.min(height - 1, centerY + extent); row++) {
        const halfWidth = halfWidths[row - centerY + extent];
        for (
          let column = Math.max(0, centerX - halfWidth);
          column <= Math.min(width - 1, centerX + halfWidth);
          column++
        )
          cells[row * width + column] = cell + 1;
      }
    }
  }

  /** Marks each pixel that is within `thickness` pixels of another cell along a row or a column as an outline. */
  traceOutlines(thickness: number): void {
    const { cells, paletteIndices, width, height } = this;
    for (let row = 0; row < height; row++) {
      const up = Math.min(thickness, row) * width;
      const down = Math.min(thickness, height - 1 - row) * width;
      for (let column = 0, pixel = row * width; column < width; column++, pixel++) {
        const cell = cells[pixel];
        const isOutline =
          cell !== 0 &&
          (cells[pixel - up] !== cell ||
            cells[pixel + down] !== cell ||
            (column >= thickness && cells[pixel - thickness] !== cell) ||
            (column + thickness < width && cells[pixel + thickness] !== cell));
        paletteIndices[pixel] = 2 * cell + (isOutline ? 1 : 0);
      }
    }
  }

  /** Sets `pixels` from `palette`, which has a fill color and an outline color for each value of `cells`. */
  paintCells(pixels: Uint32Array, palette: Uint32Array): void {
    const { paletteIndices } = this;
    for (let pixel = 0; pixel < pixels.length; pixel++) pixels[pixel] = palette[paletteIndices[pixel]];
  }

  /** Draws the outlines as dashes of `color`, and leaves the other pixels unchanged. */
  paintOutlines(pixels: Uint32Array, color: number): void {
    const { paletteIndices, width, height } = this;
    for (let row = 0, pixel = 0; row < height; row++)
      for (let column = 0; column < width; column++, pixel++)
        if (paletteIndices[pixel] & 1 && (row + column) & 2) pixels[pixel] = color;
  }

  /** Returns the row of the cell at a pixel or, if there is none, of the nearest within `tolerance` pixels, or else -1. */
  findCell(x: number, y: number, tolerance: number): number {
    let [nearest, minDistance] = [-1, Number.POSITIVE_INFINITY];
    for (let row = Math.max(0, y - tolerance); row <= Math.min(this.height - 1, y + tolerance); row++) {
      for (let column = Math.max(0, x - tolerance); column <= Math.min(this.width - 1, x + tolerance); column++) {
        const [cell, distance] = [this.cells[row * this.width + column], Math.hypot(column - x, row - y)];
        if (cell !== 0 && distance < minDistance) [nearest, minDistance] = [cell - 1, distance];
      }
    }
    return nearest;
  }
}
