import type { Part } from "../../../../engine/module/index.ts";
import type { Mask } from "../../../data/mask.ts";
import type { Picture } from "../../../data/picture.ts";
import { numbersNamed, type Table } from "../../../data/table.ts";
import { encodePngDataUri } from "../../../io/render/data-uri.ts";
import { loadTextMeasurer } from "../../../io/render/fonts.ts";
import { parseHexColor } from "../../../plot/palette.ts";
import {
  createSvgElement,
  createTextElement,
  createTranslatedGroup,
  FIGURE_WIDTH,
} from "../../../plot/pictures/svg-elements.ts";
import { groupRowsBySample } from "../../../robustness/claims/cell-positions.ts";
import type { Cohort } from "../../../robustness/claims/cohort.ts";
import type { StudySample } from "../../../robustness/claims/study-design.ts";
import { loadSamplePart } from "../../../robustness/stability/parts.ts";
import { drawLegend, type LegendEntry, truncateText } from "../pictures/legend.ts";
import { type CellRaster, DROPPED_CELL, rasterizeCentroids, rasterizeMask } from "./cell-raster.ts";

/** A color for each cell: `codes` holds an index into `entries` for each row of the cell table. */
export interface CellColoring {
  readonly entries: readonly LegendEntry[];
  readonly codes: Uint8Array;
}

export interface TissueTile {
  readonly sample: StudySample;
  readonly captionLines: readonly string[];
}

/** The colors of `DROPPED_CELL` and `NO_CELL`, which precede the entries in a palette. */
const RESERVED_COLORS = ["#F3F3F3", "#FFFFFF"];
const [COLUMN_COUNT, GAP, LINE_HEIGHT] = [4, 8, 11];
const TILE_SIZE = (FIGURE_WIDTH - 1 - GAP * (COLUMN_COUNT - 1)) / COLUMN_COUNT;
/** Claims often show the same samples. This many rasters of 400 pixels square take 20 MB. */
const MAX_CACHED_RASTERS = 32;

/** Paints the cells of samples, from their masks or, without masks, from their centroids. */
export class TissuePainter {
  private readonly cells: Table;
  private readonly rasterSize: number;
  private readonly masks?: readonly Part<Mask>[];
  private readonly rowsBySample: readonly Uint32Array[];
  private readonly rasters = new Map<StudySample, CellRaster>();

  /** @param rasterSize The length of the longer side of each tile, in pixels. */
  constructor(cohort: Cohort, cells: Table, rasterSize: number, masks?: readonly Part<Mask>[]) {
    this.rasterSize = rasterSize;
    this.cells = cells;
    this.masks = masks;
    this.rowsBySample = groupRowsBySample(cohort.cellSampleIndices, cohort.design.samples.length);
  }

  /** Draws a legend, and under it a grid of `tiles`. */
  async drawTiles(tiles: readonly TissueTile[], coloring: CellColoring): Promise<Picture> {
    const measure = await loadTextMeasurer();
    const legend = drawLegend(coloring.entries, FIGURE_WIDTH, measure);
    const palette = [...RESERVED_COLORS, ...coloring.entries.map(({ color }) => color)].map(parseHexColor);
    const rowHeight = TILE_SIZE + GAP + LINE_HEIGHT * Math.max(...tiles.map(({ captionLines }) => captionLines.length));
    const parts = [legend.svg];
    for (const [index, { sample, captionLines }] of tiles.entries()) {
      const { width, height, rows } = await this.getRaster(sample);
      const pixels = new Uint8Array(rows.length);
      for (let pixel = 0; pixel < rows.length; pixel++)
        pixels[pixel] = (rows[pixel] < 0 ? rows[pixel] : coloring.codes[rows[pixel]]) - DROPPED_CELL;
      const frame = { width: TILE_SIZE, height: TILE_SIZE };
      const tile = [
        createSvgElement("image", { ...frame, href: encodePngDataUri(pixels, width, height, palette) }),
        createSvgElement("rect", { ...frame, fill: "none", stroke: "#d5dbe3", "stroke-width": 0.6 }),
        ...captionLines.map((line, lineIndex) =>
          createTextElement(truncateText(line, TILE_SIZE, measure), 0, TILE_SIZE + LINE_HEIGHT * (lineIndex + 1)),
        ),
      ];
      const [column, row] = [index % COLUMN_COUNT, Math.floor(index / COLUMN_COUNT)];
      parts.push(
        createTranslatedGroup(0.5 + column * (TILE_SIZE + GAP), legend.height + 2 + row * rowHeight, tile.join("")),
      );
    }
    const height = legend.height + rowHeight * Math.ceil(tiles.length / COLUMN_COUNT);
    return { width: FIGURE_WIDTH, height, svg: parts.join("") };
  }

  private async getRaster(sample: StudySample): Promise<CellRaster> {
    const raster = this.rasters.get(sample) ?? (await this.rasterizeSample(sample));
    if (this.rasters.size < MAX_CACHED_RASTERS) this.rasters.set(sample, raster);
    return raster;
  }

  private async rasterizeSample({ name, index }: StudySample): Promise<CellRaster> {
    const { cells, masks, rasterSize } = this;
    const rows = this.rowsBySample[index];
    if (!masks)
      return rasterizeCentroids(rows, numbersNamed(cells, "centroid_x"), numbersNamed(cells, "centroid_y"), rasterSize);
    const labels = numbersNamed(cells, "cell");
    const rowByLabel = new Map(Array.from(rows, (row) => [labels[row], row]));
    return rasterizeMask(await loadSamplePart("masks", masks, name), rowByLabel, rasterSize);
  }
}
