import { numbersNamed } from "../../data/table.ts";
import { encodePngDataUri } from "../../io/render/data-uri.ts";
import { PRINT_DPI, SVG_UNITS_PER_INCH } from "../../io/render/svg.ts";
import { computePower } from "../../numerics/power.ts";
import { type Chart, type ChartInput, type ColorRamp, type DataArea, getChannelColumn, type Mark } from "../chart.ts";
import { computeExtent, groupRows } from "../groups.ts";
import { interpolateColor, parseHexColor, VIRIDIS_COLOR_RAMP } from "../palette.ts";

const MAX_VECTOR_POINTS = 2000;
const RAMP_STEP_COUNT = 256;
const POINT_OPACITY = 0.6;

interface ScatterPoints {
  readonly x: Float64Array;
  readonly y: Float64Array;
  readonly colors: readonly string[];
  /** The index into `colors` of each row's color. */
  readonly codes: Uint32Array;
}

function mapColorsToRamp(input: ChartInput): { ramp: ColorRamp } & Pick<ScatterPoints, "colors" | "codes"> {
  const { name } = getChannelColumn(input, "color");
  const values = numbersNamed(input.table, name);
  const [low, high] = computeExtent(values);
  return {
    ramp: { title: input.getLabel(name), domain: [low, high], colors: VIRIDIS_COLOR_RAMP },
    colors: Array.from({ length: RAMP_STEP_COUNT }, (_, step) =>
      interpolateColor(VIRIDIS_COLOR_RAMP, step / (RAMP_STEP_COUNT - 1)),
    ),
    codes: new Uint32Array(values.map((value) => Math.round(((value - low) / (high - low)) * (RAMP_STEP_COUNT - 1)))),
  };
}

type Projection = Pick<DataArea, "width" | "height"> & Record<"x" | "y", (value: number) => number>;

const choosePointRadius = (pointCount: number) => (pointCount > 100_000 ? 1 : pointCount > 10_000 ? 2 : 3);

/**
 * Rasterizes the given `rows` of `points` at print resolution, and returns a PNG data URI. Each pixel takes the mean
 * color of the points that cover it, so the result is independent of row order and no series occludes another.
 */
export function rasterizePoints(
  points: ScatterPoints,
  rows: readonly number[],
  dataArea: Projection,
  radius = choosePointRadius(rows.length),
): string {
  const pixelsPerUnit = PRINT_DPI / SVG_UNITS_PER_INCH;
  const [width, height] = [Math.round(dataArea.width * pixelsPerUnit), Math.round(dataArea.height * pixelsPerUnit)];
  const channels = points.colors.map(parseHexColor);
  const [sums, counts] = [new Float64Array(3 * width * height), new Uint32Array(width * height)];
  for (const row of rows) {
    const [x, y] = [
      Math.floor(dataArea.x(points.x[row]) * pixelsPerUnit),
      Math.floor(dataArea.y(points.y[row]) * pixelsPerUnit),
    ];
    const color = channels[points.codes[row]];
    for (let pixelY = Math.max(y - radius, 0); pixelY <= Math.min(y + radius, height - 1); pixelY++) {
      for (let pixelX = Math.max(x - radius, 0); pixelX <= Math.min(x + radius, width - 1); pixelX++) {
        if ((pixelX - x) ** 2 + (pixelY - y) ** 2 > radius * radius + radius - 1) continue;
        const pixel = pixelY * width + pixelX;
        counts[pixel]++;
        for (let channel = 0; channel < 3; channel++) sums[3 * pixel + channel] += color[channel];
      }
    }
  }
  const pixels = new Uint8Array(sums.length).map((_, index) => {
    const count = counts[Math.floor(index / 3)];
    return count === 0
      ? 255
      : Math.round(255 + (sums[index] / count - 255) * (1 - computePower(1 - POINT_OPACITY, count)));
  });
  return encodePngDataUri(pixels, width, height);
}

function createScatterMarks(points: ScatterPoints, facet: number, rows: readonly number[], dataArea: DataArea): Mark[] {
  if (points.x.length <= MAX_VECTOR_POINTS) {
    return rows.map((row) => {
      const style = {
        fill: points.colors[points.codes[row]],
        fillOpacity: POINT_OPACITY,
        size: rows.length > 200 ? 8 : 18,
      };
      return { type: "symbol", facet, x: points.x[row], y: points.y[row], style };
    });
  }
  const [x, x2, y, y2] = [
    dataArea.x.invert(0),
    dataArea.x.invert(dataArea.width),
    dataArea.y.invert(0),
    dataArea.y.invert(dataArea.height),
  ];
  return [{ type: "image", facet, x, x2, y, y2, style: { url: rasterizePoints(points, rows, dataArea) } }];
}

export function buildScatterChart(input: ChartInput): Chart {
  const { panel, table, series } = input;
  const [xName, yName] = [getChannelColumn(input, "x").name, getChannelColumn(input, "y").name];
  const x = numbersNamed(table, xName);
  const y = numbersNamed(table, yName).map((value) => (panel.percent ? 100 * value : value));
  const { ramp, ...coloring } = input.hasRamp
    ? mapColorsToRamp(input)
    : { ramp: undefined, colors: input.colors, codes: series.codes };
  const groups = groupRows(input.facets);
  return {
    x: { title: input.getLabel(xName), include: computeExtent(x) },
    y: { title: input.getLabel(yName), include: computeExtent(y) },
    ramp,
    marks: [],
    createSizedMarks: (facet, dataArea) =>
      createScatterMarks({ x, y, ...coloring }, facet, groups[facet].rows, dataArea),
    data: table,
  };
}
