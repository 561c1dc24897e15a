import type { TextMeasurer } from "../../../io/render/fonts.ts";
import { escapeXml, replaceControlCharacters } from "../../../io/render/svg.ts";
import { wrapText } from "../../../io/render/wrap-text.ts";
import {
  createLineElement,
  createSvgElement,
  createTextElement,
  FONT_SIZE,
} from "../../../plot/pictures/svg-elements.ts";
import { formatSignificantDigits } from "../../../robustness/claims/format.ts";
import { truncateText } from "./legend.ts";

const [SEPARATOR_COLOR, CLAIMED_REGION_COLOR] = ["#d5dbe3", "#e6f2ea"];
export const STRIP_CHART_HEADER_HEIGHT = 30;
export const STRIP_CHART_FOOTER_HEIGHT = 32;
const [NAME_WIDTH, NOTE_WIDTH] = [98, 46];
const LINE_HEIGHT = 11;
const DOT_RADIUS = 2.6;
const MAX_LARGE_DOT_COUNT = 40;
const LABEL_SIZE = 7;
export const LABEL_HEIGHT = 8;

interface Dot {
  readonly value: number;
  readonly color: string;
  readonly isHollow?: boolean;
  readonly label?: string;
}

/** One row of data points along the shared axis. */
export interface StripChartRow {
  readonly name: string;
  readonly dots: readonly Dot[];
  readonly interval?: readonly [number, number];
  readonly note?: string;
}

interface StripChart {
  readonly title: string;
  readonly axisTitle: string;
  readonly strips: readonly StripChartRow[];
  readonly width: number;
  /** The total height of the strips, excluding the header and the footer. */
  readonly height: number;
  /**
   * A threshold that is drawn as a dashed line. The region above `value` is shaded if `direction` is positive, and
   * otherwise the region below `value`.
   */
  readonly boundary?: { readonly value: number; readonly name: string; readonly direction: number };
  /** A value that is marked by a thin line across all strips. */
  readonly guide?: number;
  /** The heading of the column that contains each strip's `note`. */
  readonly noteTitle?: string;
}

export async function createLinearScale(domain: readonly number[], range: readonly number[]) {
  const { scale } = await import("vega");
  const toX = scale("linear")().domain(domain).range(range);
  return { toX: toX as (value: number) => number, ticks: toX.ticks(4) as number[], range };
}

type LinearScale = Awaited<ReturnType<typeof createLinearScale>>;

function createAxis({ strips, boundary, width, noteTitle }: StripChart) {
  const plottedValues = strips.flatMap(({ dots, interval = [] }) => [...dots.map(({ value }) => value), ...interval]);
  const values = [...plottedValues, boundary?.value ?? Number.NaN].filter(Number.isFinite).sort((a, b) => a - b);
  const [min, max] = [values[0] ?? 0, values.at(-1) ?? 0];
  const margin = 0.07 * (max - min || Math.abs(max) || 1);
  return createLinearScale([min - margin, max + margin], [NAME_WIDTH, width - (noteTitle ? NOTE_WIDTH : 12)]);
}

/** Draws an axis line at `y`, with its ticks and `title` in the `STRIP_CHART_FOOTER_HEIGHT` below it. */
export function drawHorizontalAxis(
  { toX, ticks, range }: LinearScale,
  y: number,
  title: string,
  measure: TextMeasurer,
) {
  const [left, right] = range;
  const centered = { "text-anchor": "middle" };
  return [
    createLineElement(left, y, right, y),
    ...ticks.map(
      (tick) =>
        createLineElement(toX(tick), y, toX(tick), y + 3) +
        createTextElement(formatSignificantDigits(tick, 6), toX(tick), y + 13, centered),
    ),
    createTextElement(truncateText(title, right - left + 20, measure), (left + right) / 2, y + 26, centered),
  ].join("");
}

/**
 * Draws `dots` with evenly spaced vertical offsets around `y`, so that equal values do not occlude each other. Every
 * label is a tooltip, and as many as fit are also printed, evenly spaced from the first dot to the last.
 */
function drawDots(dots: readonly Dot[], { toX, range }: LinearScale, y: number, height: number, measure: TextMeasurer) {
  const maxStep = dots.some(({ label }) => label) ? LABEL_HEIGHT : 2 * DOT_RADIUS;
  const step = Math.min(maxStep, height / Math.max(dots.length - 1, 1));
  const intervalCount = Math.max(Math.floor((dots.length - 1) / Math.ceil(LABEL_HEIGHT / step)), 1);
  const printedIndices = new Set(
    Array.from({ length: intervalCount + 1 }, (_, index) => Math.round((index * (dots.length - 1)) / intervalCount)),
  );
  const radius = dots.length > MAX_LARGE_DOT_COUNT ? DOT_RADIUS / 2 : DOT_RADIUS;
  return dots.flatMap(({ value, color, isHollow, label }, index) => {
    if (!Number.isFinite(value)) return [];
    const [cx, cy] = [toX(value), y + step * (index - (dots.length - 1) / 2)];
    const style = { stroke: color, fill: isHollow ? "#fff" : color, "fill-opacity": 0.7 };
    const tooltip = label && createSvgElement("title", {}, escapeXml(`${label}: ${formatSignificantDigits(value)}`));
    const circle = createSvgElement("circle", { cx, cy, r: radius, ...style }, tooltip);
    if (!label || !printedIndices.has(index)) return circle;
    const side = cx < (range[0] + range[1]) / 2 ? 1 : -1;
    const text = truncateText(label, (range[1] - range[0]) / 2 - 8, measure, LABEL_SIZE);
    const attributes = { "font-size": LABEL_SIZE, "text-anchor": side > 0 ? "start" : "end", fill: "#4a5565" };
    return circle + createTextElement(text, cx + 7 * side, cy + 2.5, attributes);
  });
}

export async function drawStripChart(chart: StripChart, measure: TextMeasurer): Promise<string> {
  const { strips, width, height, boundary, guide } = chart;
  const axis = await createAxis(chart);
  const { toX } = axis;
  const [left, right] = axis.range;
  const [bottom, stripHeight] = [STRIP_CHART_HEADER_HEIGHT + height, height / strips.length];
  const wrapToWidth = (text: string, maxWidth: number, maxLines: number) =>
    wrapText(replaceControlCharacters(text), maxWidth, (part) => measure(part, FONT_SIZE), maxLines);
  const [centered, rightAligned] = [{ "text-anchor": "middle" }, { "text-anchor": "end" }];
  const parts = [createTextElement(chart.title, 0, 10, { "font-weight": "bold" })];
  if (chart.noteTitle)
    parts.push(createTextElement(chart.noteTitle, width, STRIP_CHART_HEADER_HEIGHT - 5, rightAligned));
  if (boundary) {
    const x = toX(boundary.value);
    const [from, to] = boundary.direction > 0 ? [x, right] : [left, x];
    parts.push(
      createSvgElement("rect", {
        x: from,
        y: STRIP_CHART_HEADER_HEIGHT,
        width: to - from,
        height,
        fill: CLAIMED_REGION_COLOR,
      }),
      createLineElement(x, STRIP_CHART_HEADER_HEIGHT - 2, x, bottom, { "stroke-dasharray": "3 2" }),
      createTextElement(boundary.name, Math.min(x, right - 34), STRIP_CHART_HEADER_HEIGHT - 5, centered),
    );
  }
  if (guide !== undefined && Number.isFinite(guide))
    parts.push(createLineElement(toX(guide), STRIP_CHART_HEADER_HEIGHT, toX(guide), bottom, { "stroke-width": 0.4 }));
  for (const [index, { name, dots, interval, note }] of strips.entries()) {
    const y = STRIP_CHART_HEADER_HEIGHT + (index + 0.5) * stripHeight;
    const lines = wrapToWidth(name, NAME_WIDTH - 6, Math.max(Math.floor(stripHeight / LINE_HEIGHT), 1));
    parts.push(
      createLineElement(left, y - stripHeight / 2, right, y - stripHeight / 2, {
        stroke: SEPARATOR_COLOR,
        "stroke-width": 0.5,
      }),
      ...lines.map((text, row) =>
        createTextElement(text, left - 5, y + 3 + LINE_HEIGHT * (row - (lines.length - 1) / 2), rightAligned),
      ),
      interval?.every(Number.isFinite)
        ? createLineElement(toX(interval[0]), y, toX(interval[1]), y, { "stroke-width": 1.8 })
        : "",
      ...drawDots(dots, axis, y, stripHeight - 4 * DOT_RADIUS, measure),
      note ? createTextElement(note, width, y + 3, rightAligned) : "",
    );
  }
  return parts.join("") + drawHorizontalAxis(axis, bottom, chart.axisTitle, measure);
}
