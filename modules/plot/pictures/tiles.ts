import { Type } from "../../../engine/module/index.ts";
import type { Window } from "../../data/image.ts";
import type { Picture } from "../../data/picture.ts";
import { encodePngDataUri } from "../../io/render/data-uri.ts";
import { loadTextMeasurer, type TextMeasurer } from "../../io/render/fonts.ts";
import { wrapText } from "../../io/render/wrap-text.ts";
import { computePower } from "../../numerics/power.ts";
import { createSvgElement, createTextElement, createTranslatedGroup, FIGURE_WIDTH, FONT_SIZE } from "./svg-elements.ts";

const TILE_GAP = 6;
const TITLE_HEIGHT = 14;
/**
 * The minimum side length of a raster in pixels. Smaller rasters are upscaled, because SVG viewers blur an image when
 * they enlarge it.
 */
const MIN_RASTER_SIDE = 360;
export const SCALE_BAR_HEIGHT = 18;
const LEGEND_TEXT_STYLE = { "font-size": 7.5, fill: "#FFFFFF" };

export const cropParams = {
  cells_across: Type.Number({
    minimum: 1,
    maximum: 100,
    default: 8,
    description: "The crop's side length, in median cell diameters.",
  }),
  pixel_size: Type.Optional(
    Type.Number({
      exclusiveMinimum: 0,
      description:
        "Pixel size in micrometers, overriding the image's metadata. If neither is set, the scale bar is in pixels.",
    }),
  ),
};

/** The intensity of each pixel of a crop, from 0 to 1: one grayscale plane, or red, green and blue planes. */
type Brightness = Float64Array | readonly Float64Array[];

export interface Tile {
  readonly title: string;
  readonly brightness: Brightness;
  /** The name and color of each legend entry. */
  readonly keys?: readonly (readonly [name: string, color: string])[];
  /** SVG paths in the crop's pixel coordinates, ordered from back to front. */
  readonly outlines: readonly { path: string; color: string; width: number }[];
}

function encodeUpscaledPng(brightness: Brightness, side: number): string {
  const channels = brightness instanceof Float64Array ? [brightness] : brightness;
  const scale = Math.ceil(MIN_RASTER_SIDE / side);
  const scaledSide = side * scale;
  const rowBytes = channels.length * scaledSide;
  const samples = new Uint8Array(scaledSide * rowBytes);
  for (const [channelIndex, channel] of channels.entries()) {
    for (let y = 0; y < side; y++)
      for (let x = 0, offset = y * scale * rowBytes + channelIndex; x < side; x++) {
        const sample = Math.round(255 * channel[y * side + x]);
        for (let copy = 0; copy < scale; copy++, offset += channels.length) samples[offset] = sample;
      }
  }
  for (let y = 1; y < scaledSide; y++)
    if (y % scale > 0) samples.copyWithin(y * rowBytes, (y - 1) * rowBytes, y * rowBytes);
  return encodePngDataUri(samples, scaledSide, scaledSide);
}

/** Draws `legend` in a row along the bottom of a tile. A row that is wider than `tileSize` is scaled down to fit. */
function drawTileLegend(legend: NonNullable<Tile["keys"]>, tileSize: number, measure: TextMeasurer): string {
  let x = 3;
  const items = legend.map(([name, fill]) => {
    const item =
      createSvgElement("rect", { x, y: -9, width: 6, height: 6, fill }) +
      createTextElement(name, x + 8, -3.3, LEGEND_TEXT_STYLE);
    x += 13 + measure(name, LEGEND_TEXT_STYLE["font-size"]);
    return item;
  });
  const background = createSvgElement("rect", { y: -12, width: x - 2, height: 12, fill: "#222222" });
  const transform = `scale(${Math.min(1, tileSize / (x - 2)).toFixed(3)})`;
  return createTranslatedGroup(0, tileSize, createSvgElement("g", { transform }, background + items.join("")));
}

/** Draws a scale bar whose length is the largest value in the 1-2-5 series that spans at most a third of the tile. */
export function drawScaleBar(cropWidth: number, tileSize: number, pixelSize: number | undefined): string {
  const physicalWidth = cropWidth * (pixelSize ?? 1);
  const magnitude = computePower(10, Math.floor(Math.log10(physicalWidth / 3)));
  const length = Number(
    (magnitude * ([5, 2].find((step) => step * magnitude <= physicalWidth / 3) ?? 1)).toPrecision(1),
  );
  const width = (tileSize * length) / physicalWidth;
  return (
    createSvgElement("rect", { y: 7, width, height: 3 }) +
    createTextElement(`${length} ${pixelSize ? "µm" : "px"}`, width + 4, 12)
  );
}

/** Draws a grid of `tiles` above a scale bar. Every tile shows the square window `crop`. */
export async function drawTiles(
  tiles: readonly Tile[],
  crop: Window,
  columnCount: number,
  pixelSize?: number,
  totalWidth = FIGURE_WIDTH,
): Promise<Picture> {
  const measure = await loadTextMeasurer();
  const tileSize = (totalWidth - TILE_GAP * (columnCount - 1)) / columnCount;
  const scale = tileSize / crop.width;
  const rowHeight = TITLE_HEIGHT + tileSize + TILE_GAP;
  const rasters = new Map<Brightness, string>();
  const tileElements = tiles.map(({ title, brightness, outlines, keys }, index) => {
    const href = rasters.get(brightness) ?? encodeUpscaledPng(brightness, crop.width);
    rasters.set(brightness, href);
    const paths = outlines.map(({ path, color, width }) =>
      createSvgElement("path", { d: path, stroke: color, "stroke-width": (width / scale).toPrecision(3) }),
    );
    const content = [
      createTextElement(wrapText(title, tileSize, (text) => measure(text, FONT_SIZE), 1)[0], 0, -4),
      createSvgElement("image", { width: tileSize, height: tileSize, "xlink:href": href }),
      createSvgElement(
        "g",
        {
          transform: `scale(${scale.toPrecision(6)})`,
          fill: "none",
          "stroke-linecap": "round",
          "stroke-linejoin": "round",
        },
        paths.join(""),
      ),
      keys ? drawTileLegend(keys, tileSize, measure) : "",
    ];
    return createTranslatedGroup(
      (index % columnCount) * (tileSize + TILE_GAP),
      Math.floor(index / columnCount) * rowHeight + TITLE_HEIGHT,
      content.join(""),
    );
  });
  const bottom = Math.ceil(tiles.length / columnCount) * rowHeight - TILE_GAP;
  return {
    width: totalWidth,
    height: bottom + SCALE_BAR_HEIGHT,
    svg: tileElements.join("") + createTranslatedGroup(0, bottom, drawScaleBar(crop.width, tileSize, pixelSize)),
  };
}
