import type * as Vega from "vega";
import { roundCoordinate } from "../../io/render/svg.ts";
import { type ColorRamp, type DataArea, FOREGROUND_COLOR, type Mark } from "../chart.ts";
import type { Font } from "../layout/drawing.ts";
import { REFERENCE_LINE_STYLE } from "../layout/legend.ts";
import { computeScaleBounds, type PositionChannel, type ResolvedAxis, selectTickCount } from "./axes.ts";
import { createVegaSpec, type ScaledAxis } from "./spec.ts";

/**
 * The maximum and minimum font size of a value label, relative to the figure's font size. A label below the minimum
 * would be illegible in print, and is omitted.
 */
const MAX_TEXT_SCALE = 0.9;
const MIN_TEXT_SCALE = 0.6;

export interface ChartRenderOptions {
  readonly x: ResolvedAxis;
  readonly y: ResolvedAxis;
  readonly width: number;
  readonly height: number;
  readonly hasYLabels: boolean;
  readonly ramp?: ColorRamp;
  createMarks(dataArea: DataArea): Mark[];
}

/**
 * A chart's SVG, whose origin is the top left corner of the data area. `left`, `right` and `bottom` are the distances
 * by which labels extend beyond the data area.
 */
interface RenderedChart {
  readonly svg: string;
  readonly left: number;
  readonly right: number;
  readonly bottom: number;
}

interface TextItem {
  readonly fontSize?: number;
}

/**
 * The Vega module with its `textMetrics` hook, which is documented but missing from Vega's type declarations. Without
 * the hook or a canvas, Vega only estimates text widths.
 */
type VegaWithTextMetrics = typeof Vega & { textMetrics: { width(item: TextItem, text: unknown): number } };

/**
 * Sets a text mark's font size to fit `mark.maxSize`. Drops `mark` if the relative font size is below `MIN_TEXT_SCALE`
 * or the position is outside the axis limits.
 */
function fitText(mark: Mark, dataArea: DataArea, font: Font): Mark[] {
  if (mark.type !== "text") return [mark];
  const { x, y, maxSize, style } = mark;
  const [offsetX, offsetY] = [dataArea.x(x), dataArea.y(y)];
  if (offsetX < 0 || offsetX > dataArea.width || offsetY < 0 || offsetY > dataArea.height + 0.5) return [];
  const width = Math.abs(dataArea.x(x + maxSize.x) - offsetX);
  const height = maxSize.y === undefined ? Infinity : Math.abs(dataArea.y(y + maxSize.y) - offsetY);
  // A label is measured as at least two digits wide, so that the percentages in a heatmap have a uniform font size.
  const unitWidth = Math.max(font.measure(style.text ?? "", 1), font.measure("00", 1));
  const fontSize = Math.min(MAX_TEXT_SCALE * font.size, (0.92 * width) / unitWidth, 0.85 * height);
  return fontSize < MIN_TEXT_SCALE * font.size ? [] : [{ ...mark, style: { ...style, fontSize } }];
}

function createAxisScale(vega: typeof Vega, axis: ResolvedAxis, channel: PositionChannel, length: number, font: Font) {
  const { domain, range } = computeScaleBounds(axis, channel, length);
  const scale = vega
    .scale(axis.isLog ? "log" : "linear")()
    .domain(domain)
    .range(range);
  if (!axis.isFixed && !axis.isLog) scale.nice(2 * selectTickCount(channel, length, font.size));
  const scaledAxis: ScaledAxis = { ...axis, domain: scale.domain(), range, length, hasLabels: true };
  return { scaledAxis, scale };
}

function createReferenceLines({ x, y }: ChartRenderOptions, dataArea: DataArea): Mark[] {
  const bounds = {
    x: dataArea.x.invert(0),
    x2: dataArea.x.invert(dataArea.width),
    y: dataArea.y.invert(0),
    y2: dataArea.y.invert(dataArea.height),
  };
  const lines = [
    ...(x.line === undefined ? [] : [{ ...bounds, x: x.line, x2: x.line }]),
    ...(y.line === undefined ? [] : [{ ...bounds, y: y.line, y2: y.line }]),
  ];
  return lines.map((line) => ({ type: "rule", facet: 0, ...line, style: REFERENCE_LINE_STYLE }));
}

/** Removes the root `<svg>` element and the styling and accessibility attributes, and rounds the numbers in tags. */
function minifySvg(svg: string): string {
  const inner = svg.slice(svg.indexOf(">") + 1, svg.lastIndexOf("</svg>"));
  return inner.replace(/<[^>]*>/g, (tag) =>
    tag
      .replace(/ (class|role|aria-\w+|pointer-events|font-family)="[^"]*"/g, "")
      .replace(/-?\d+\.\d{3,}(e-\d+)?/g, (number) => String(roundCoordinate(Number(number)))),
  );
}

export async function renderChart(chart: ChartRenderOptions, font: Font): Promise<RenderedChart> {
  const vega = (await import("vega")) as unknown as VegaWithTextMetrics;
  const { width, height } = chart;
  const [x, y] = [createAxisScale(vega, chart.x, "x", width, font), createAxisScale(vega, chart.y, "y", height, font)];
  const dataArea = { width, height, x: x.scale, y: y.scale };
  const marks = [
    ...chart.createMarks(dataArea).flatMap((mark) => fitText(mark, dataArea, font)),
    ...createReferenceLines(chart, dataArea),
  ];
  const spec = createVegaSpec(x.scaledAxis, { ...y.scaledAxis, hasLabels: chart.hasYLabels }, chart.ramp, marks, font);
  vega.textMetrics.width = (item, text) => font.measure(String(text ?? ""), item.fontSize ?? font.size);
  // Vega logs dataflow errors and continues, which would produce an incomplete chart, so the first error is rethrown.
  const errors: unknown[] = [];
  const logger = vega.logger(vega.Error, undefined, (_method, _level, [error]) => errors.push(error));
  const view = new vega.View(vega.parse(spec), { renderer: "none", logger });
  const svg = minifySvg(await view.toSVG());
  if (errors.length > 0) throw errors[0];
  const { x1, x2, y2 } = (view.scenegraph() as unknown as { root: Vega.Scene }).root.bounds;
  const [roundedWidth, roundedHeight] = [roundCoordinate(width), roundCoordinate(height)];
  const outline = `M0,0V${roundedHeight}H${roundedWidth}${chart.y.categories ? "V0Z" : ""}`;
  return {
    svg: `${svg}<path d="${outline}" fill="none" stroke="${FOREGROUND_COLOR}" stroke-width="0.7"/>`,
    left: Math.max(0, -x1),
    right: Math.max(0, x2 - width),
    bottom: Math.max(0, y2 - height),
  };
}
