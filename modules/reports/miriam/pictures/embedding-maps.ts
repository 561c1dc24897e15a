import type { Picture } from "../../../data/picture.ts";
import type { NumberColumn } from "../../../data/table.ts";
import { loadTextMeasurer } from "../../../io/render/fonts.ts";
import { wrapText } from "../../../io/render/wrap-text.ts";
import { quantile } from "../../../numerics/statistics.ts";
import { formatShortNumber } from "../../../plot/chart.ts";
import { computeExtent } from "../../../plot/groups.ts";
import { rasterizePoints } from "../../../plot/kinds/scatter.ts";
import { interpolateColor, VIRIDIS_COLOR_RAMP } from "../../../plot/palette.ts";
import {
  createSvgElement,
  createTextElement,
  createTranslatedGroup,
  FONT_SIZE,
} from "../../../plot/pictures/svg-elements.ts";

const COLOR_STEP_COUNT = 48;
const RAMP_COLORS = Array.from({ length: COLOR_STEP_COUNT }, (_, step) =>
  interpolateColor(VIRIDIS_COLOR_RAMP, step / (COLOR_STEP_COUNT - 1)),
);
const TAIL_FRACTION = 0.01;
const [LEFT_MARGIN, TOP_MARGIN, BOTTOM_MARGIN, GAP] = [12, 14, 34, 8];
const SMALL_TEXT_STYLE = { "font-size": 7.5 };

export interface EmbeddingPoints {
  readonly x: Float64Array;
  readonly y: Float64Array;
}

/**
 * Returns the limits of the color scale. The limits are quantiles of `values`, so that one outlier does not darken all
 * other cells.
 */
function computeColorRange(values: Float64Array): [low: number, high: number] {
  const finiteValues = values.filter(Number.isFinite);
  if (finiteValues.length === 0) return [0, 0];
  const [low, high] = [quantile(finiteValues, TAIL_FRACTION), quantile(finiteValues, 1 - TAIL_FRACTION)];
  return high > low ? [low, high] : [low, quantile(finiteValues, 1)];
}

/** Rasterizes the embedding with the same scale on both axes, since distances in an embedding are isotropic. */
function drawEmbeddingImage(
  { x, y }: EmbeddingPoints,
  values: Float64Array,
  [low, high]: [number, number],
  side: number,
): string {
  const [[left, right], [bottom, top]] = [computeExtent(x), computeExtent(y)];
  const scale = (0.94 * side) / (Math.max(right - left, top - bottom) || 1);
  const normalize = (value: number) => Math.min(Math.max((value - low) / (high - low || 1), 0), 1);
  const codes = Uint32Array.from(values, (value) => Math.round((COLOR_STEP_COUNT - 1) * normalize(value)));
  const rows = [...values.keys()].filter((row) => Number.isFinite(values[row]));
  const projection = {
    width: side,
    height: side,
    x: (value: number) => side / 2 + scale * (value - (left + right) / 2),
    y: (value: number) => side / 2 - scale * (value - (bottom + top) / 2),
  };
  const radius = Math.min(Math.max(Math.round((0.8 * side) / Math.sqrt(rows.length)), 2), 6);
  const href = rasterizePoints({ x, y, colors: RAMP_COLORS, codes }, rows, projection, radius);
  return createSvgElement("image", { width: side, height: side, "xlink:href": href });
}

function drawColorBar([low, high]: [number, number], side: number, unit: string): string {
  const width = Math.min(0.4 * side, 80);
  const steps = RAMP_COLORS.map((fill, step) =>
    createSvgElement("rect", {
      x: (step * width) / COLOR_STEP_COUNT,
      width: width - (step * width) / COLOR_STEP_COUNT,
      height: 5,
      fill,
    }),
  );
  const endLabels = [
    createTextElement(formatShortNumber(low), -3, 5, { ...SMALL_TEXT_STYLE, "text-anchor": "end" }),
    createTextElement(`${formatShortNumber(high)} ${unit}`, width + 3, 5, SMALL_TEXT_STYLE),
  ];
  return createTranslatedGroup(Math.max((side - width) / 2 - 18, 20), side + 16, [...steps, ...endLabels].join(""));
}

/**
 * Draws the embedding once for each of `markers`, with a separate color scale per marker. `unit` names the transform,
 * and is shown only for columns with the role "marker", because no other columns are transformed.
 */
export async function drawEmbeddingMaps(
  points: EmbeddingPoints,
  markers: readonly NumberColumn[],
  { columns, width, unit }: { columns: number; width: number; unit: string },
): Promise<Picture> {
  const measure = await loadTextMeasurer();
  const pitch = (width + GAP) / columns;
  const side = pitch - GAP - LEFT_MARGIN - 1;
  const axisLabelStyle = { ...SMALL_TEXT_STYLE, "text-anchor": "middle" };
  const maps = markers.map(({ name, role, values }, index) => {
    const range = computeColorRange(values);
    const content = [
      createTextElement(wrapText(name, side, (text) => measure(text, FONT_SIZE), 1)[0], 0, -4),
      drawEmbeddingImage(points, values, range, side),
      createSvgElement("rect", { width: side, height: side, fill: "none", stroke: "#888888", "stroke-width": 0.6 }),
      createTextElement("t-SNE 1", side / 2, side + 10, axisLabelStyle),
      createTextElement("t-SNE 2", -side / 2, -4, { ...axisLabelStyle, transform: "rotate(-90)" }),
      drawColorBar(range, side, role === "marker" ? unit : ""),
    ];
    return createTranslatedGroup(
      LEFT_MARGIN + (index % columns) * pitch,
      TOP_MARGIN + Math.floor(index / columns) * (TOP_MARGIN + side + BOTTOM_MARGIN),
      content.join(""),
    );
  });
  return {
    width,
    height: Math.ceil(markers.length / columns) * (TOP_MARGIN + side + BOTTOM_MARGIN) - GAP,
    svg: maps.join(""),
  };
}
