import type * as Vega from "vega";
import { FONT_FAMILY } from "../../io/render/fonts.ts";
import { type ColorRamp, FOREGROUND_COLOR, type Mark } from "../chart.ts";
import { type Font, LINE_HEIGHT_FACTOR, wrapLabel } from "../layout/drawing.ts";
import { type PositionChannel, type ResolvedAxis, selectTickCount } from "./axes.ts";

/**
 * The maximum width of a category label, as a multiple of the font size. Longer labels are truncated with an ellipsis.
 */
const MAX_LABEL_WIDTH = 17;
/**
 * The minimum wrap width of an axis title, as a multiple of the font size. The minimum applies if the axis is shorter.
 */
const MIN_TITLE_WRAP_WIDTH = 9;

/** The mark types in drawing order, from back to front. */
const Z_ORDER = ["image", "area", "rect", "line", "rule", "symbol", "text"] as const;

const DEFAULT_STYLES: Partial<Record<Mark["type"], object>> = {
  image: { aspect: false },
  line: { strokeJoin: "round" },
  text: { align: "center" },
};

/** A Vega mark and its data. */
interface Layer {
  readonly type: Mark["type"];
  readonly values: object[];
  readonly enter: Vega.EncodeEntry;
}

const encodeScaledFields = (...channels: string[]) =>
  Object.fromEntries(channels.map((field) => [field, { scale: field[0], field }]));
const encodeConstants = (style = {}) =>
  Object.fromEntries(Object.entries(style).map(([channel, value]) => [channel, { value }]));

/** Creates a layer for each line or area. Other marks share a layer if they have the same type and style channels. */
function groupMarksIntoLayers(marks: readonly Mark[]): Layer[] {
  const layers = new Map<unknown, Layer>();
  for (const mark of marks) {
    const { type, style } = mark;
    if ("points" in mark) {
      const baseline = type === "area" ? { y2: { scale: "y", value: 0 } } : {};
      const enter = {
        ...encodeConstants({ ...DEFAULT_STYLES[type], ...style }),
        ...encodeScaledFields("x", "y"),
        ...baseline,
      };
      // The points are copied because Vega mutates each datum by adding an ID.
      layers.set(mark, { type, values: mark.points.map((point) => ({ ...point })), enter });
      continue;
    }
    const key = [type, ...Object.keys(style)].join();
    if (!layers.has(key)) {
      const positions = "x2" in mark ? encodeScaledFields("x", "y", "x2", "y2") : encodeScaledFields("x", "y");
      const channels = Object.fromEntries(Object.keys(style).map((field) => [field, { field }]));
      layers.set(key, {
        type,
        values: [],
        enter: { ...encodeConstants(DEFAULT_STYLES[type]), ...positions, ...channels },
      });
    }
    layers.get(key)?.values.push({ ...mark, ...style });
  }
  return [...layers.values()].sort((a, b) => Z_ORDER.indexOf(a.type) - Z_ORDER.indexOf(b.type));
}

export interface ScaledAxis extends ResolvedAxis {
  readonly domain: number[];
  readonly range: number[];
  readonly length: number;
  /** Whether to draw the title and tick labels. For a y axis, this is true only in the first facet of each row. */
  readonly hasLabels: boolean;
}

/**
 * Returns the category labels and their style. On the x axis, the labels are horizontal if each fits on two lines
 * without truncation. Otherwise the labels are rotated by 45 degrees, or by 90 degrees if a category is at most 1.5
 * times the font size wide.
 */
function layOutCategoryLabels(axis: ScaledAxis, channel: PositionChannel, font: Font) {
  const names = axis.categories ?? [];
  const step = axis.length / (axis.domain[1] - axis.domain[0]);
  const horizontalLabels = names.map((name) => wrapLabel(name, step - 0.4 * font.size, font, 2));
  if (channel === "x" && horizontalLabels.every((lines) => !lines.some((line) => line.includes("…"))))
    return { labels: horizontalLabels };
  const labels = names.map((name) => wrapLabel(name, MAX_LABEL_WIDTH * font.size, font, 1));
  const labelFontSize = Math.min(font.size, Math.max(0.9 * step, 0.65 * font.size));
  const style = { labelFontSize, labelOverlap: step < labelFontSize };
  if (channel === "y") return { labels, style };
  const labelAngle = step > 1.5 * font.size ? -45 : -90;
  return {
    labels,
    style: { ...style, labelAngle, labelAlign: "right", labelBaseline: "middle", labelPadding: 4 } as const,
  };
}

/**
 * Returns the d3 format for exponent notation if `domain` has a very large or small magnitude, and otherwise undefined.
 */
function chooseNumberFormat(domain: readonly number[]): string | undefined {
  const maxMagnitude = Math.max(...domain.map(Math.abs));
  return maxMagnitude >= 1e7 || maxMagnitude < 1e-4 ? "~e" : undefined;
}

function createAxisSpec(
  axis: ScaledAxis,
  channel: PositionChannel,
  font: Font,
): { scales: Vega.Scale[]; axis: Vega.Axis } {
  const { domain, range, categories, hasLabels } = axis;
  const scale: Vega.Scale = { name: channel, type: axis.isLog ? "log" : "linear", domain, range, zero: false };
  const baseAxis: Vega.Axis = {
    scale: channel,
    orient: channel === "x" ? "bottom" : "left",
    title: hasLabels ? { signal: `${channel}_title` } : undefined,
    labels: hasLabels,
    // `renderChart` draws the axis lines, because the scale's padding would leave a gap at the corner of Vega's lines.
    domain: false,
    aria: false,
  };
  if (!categories) {
    const ticks = {
      tickCount: selectTickCount(channel, axis.length, font.size),
      labelOverlap: true,
      labelSeparation: 3,
    };
    return {
      scales: [scale],
      axis: { ...baseAxis, ...ticks, format: chooseNumberFormat(domain), grid: channel === "y" && !axis.isLog },
    };
  }
  const { labels, style } = layOutCategoryLabels(axis, channel, font);
  const values = categories.map((_, index) => index);
  const labelScale = {
    name: `${channel}_names`,
    type: "ordinal",
    domain: values,
    range: labels as unknown as string[],
  } as Vega.Scale;
  const encode = { labels: { update: { text: { scale: labelScale.name, field: "value" } } } };
  return { scales: [scale, labelScale], axis: { ...baseAxis, ...style, values, encode } };
}

function createRampSpec({ domain, colors }: ColorRamp, height: number, font: Font) {
  const length = Math.min(height, 14 * font.size);
  const stops = colors.map((_, stop) => domain[0] + ((domain[1] - domain[0]) * stop) / (colors.length - 1));
  const scale: Vega.Scale = {
    name: "ramp",
    type: "linear",
    domain: stops,
    range: [...colors],
    zero: false,
    interpolate: "rgb",
  };
  const legend: Vega.Legend = {
    fill: "ramp",
    title: { signal: "ramp_title" },
    titleOrient: "right",
    titleAnchor: "middle",
    gradientLength: length,
    tickCount: 5,
    format: chooseNumberFormat(domain),
  };
  return { scale, legend };
}

function createVegaConfig({ size }: Font): Vega.Config {
  const label = { labelFont: FONT_FAMILY, labelFontSize: size, labelColor: FOREGROUND_COLOR, labelLimit: 0 };
  const title = {
    titleFont: FONT_FAMILY,
    titleFontSize: size,
    titleColor: FOREGROUND_COLOR,
    titleFontWeight: "normal",
    titleLimit: 0,
  } as const;
  const text = { ...label, ...title, titleLineHeight: LINE_HEIGHT_FACTOR * size };
  const ticks = { tickColor: FOREGROUND_COLOR, tickWidth: 0.7, tickSize: 3, tickRound: false };
  return {
    mark: { aria: false },
    axis: { ...text, ...ticks, translate: 0, titlePadding: 0.5 * size, gridColor: "#ebebeb", gridWidth: 0.6 },
    legend: {
      ...text,
      gradientThickness: size,
      gradientStrokeWidth: 0.5,
      gradientStrokeColor: "#bbbbbb",
      offset: size,
    },
  };
}

/**
 * Builds the Vega spec of one chart, with the origin at the top left corner of the data area. User-supplied text is
 * stored only in data, scale ranges and signals, because Vega compiles a literal title as an expression, and the
 * compilation fails on keywords such as "if".
 */
export function createVegaSpec(
  x: ScaledAxis,
  y: ScaledAxis,
  ramp: ColorRamp | undefined,
  marks: readonly Mark[],
  font: Font,
): Vega.Spec {
  const guides = [createAxisSpec(x, "x", font), createAxisSpec(y, "y", font)];
  const layers = groupMarksIntoLayers(marks);
  const isClipped = [x, y].some((axis) => axis.isFixed && !axis.categories);
  const rampGuide = ramp && createRampSpec(ramp, y.length, font);
  return {
    width: x.length,
    height: y.length,
    autosize: "none",
    config: createVegaConfig(font),
    signals: [
      { name: "x_title", value: wrapLabel(x.title, Math.max(x.length, MIN_TITLE_WRAP_WIDTH * font.size), font) },
      { name: "y_title", value: wrapLabel(y.title, Math.max(y.length, MIN_TITLE_WRAP_WIDTH * font.size), font) },
      {
        name: "ramp_title",
        value: wrapLabel(ramp?.title ?? "", Math.max(y.length, MIN_TITLE_WRAP_WIDTH * font.size), font, 1),
      },
    ],
    data: layers.map(({ values }, index) => ({ name: `layer${index}`, values })),
    scales: [...guides.flatMap(({ scales }) => scales), ...(rampGuide ? [rampGuide.scale] : [])],
    axes: guides.map(({ axis }) => axis),
    legends: rampGuide ? [rampGuide.legend] : [],
    marks: layers.map(({ type, enter }, index) => ({
      type,
      from: { data: `layer${index}` },
      clip: isClipped && type !== "text",
      encode: { enter },
    })),
  };
}
