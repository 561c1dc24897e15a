import { InputError } from "../../../engine/module/index.ts";
import type { Chart, ChartAxis, Mark } from "../chart.ts";
import { computeExtent } from "../groups.ts";
import type { AxisSettings } from "../settings.ts";

/** The maximum width of a category in SVG units, so that a single box does not span the whole figure. */
const MAX_CATEGORY_WIDTH = 110;
/** The padding at each end of a numeric axis, in SVG units, so that markers at the domain limits are not clipped. */
const AXIS_PADDING = 5;
/** The fraction by which a y axis is extended to fit the value labels above bars. */
const VALUE_LABEL_FRACTION = 0.08;

export type PositionChannel = "x" | "y";

/** An axis with the user's settings applied. `span` is its data range across all facets. */
export interface ResolvedAxis extends ChartAxis {
  readonly isLog: boolean;
  readonly span: readonly [number, number];
  readonly isFixed: boolean;
  readonly line?: number;
}

function* iterateCoordinates(marks: readonly Mark[], channel: PositionChannel): Iterable<number> {
  for (const mark of marks) {
    if ("points" in mark) for (const point of mark.points) yield point[channel];
    else yield mark[channel];
    if ("x2" in mark) yield mark[`${channel}2`];
  }
}

export function resolveAxis(chart: Chart, channel: PositionChannel, settings: AxisSettings = {}): ResolvedAxis {
  const axis = { ...chart[channel], title: settings.label ?? chart[channel].title };
  const { scale, limits, include, line } = settings;
  if (axis.categories) {
    if (limits || include || line !== undefined || (scale ?? "category") !== "category") {
      throw new InputError(`The ${channel} axis has categories, so it accepts only a label. Use a filter to limit it.`);
    }
    return { ...axis, isLog: false, isFixed: true, span: [-0.5, axis.categories.length - 0.5] };
  }
  if (scale === "category") throw new InputError(`The ${channel} axis of this kind of panel cannot have categories.`);
  const requiredValues = [...(axis.include ?? []), ...(include ?? []), ...(line === undefined ? [] : [line])];
  const [low, dataMax] = computeExtent([
    ...computeExtent(iterateCoordinates(chart.marks, channel)).filter(Number.isFinite),
    ...requiredValues,
  ]);
  const high =
    chart.marks.some(({ type }) => type === "text") && channel === "y"
      ? dataMax + VALUE_LABEL_FRACTION * (dataMax - low)
      : dataMax;
  const isLog = scale === "log";
  if (isLog && Math.min(low, ...(limits ?? [])) <= 0) {
    throw new InputError(
      `The ${channel} axis includes ${Math.min(low, ...(limits ?? []))}, so it cannot be logarithmic.`,
    );
  }
  return {
    ...axis,
    isLog,
    line,
    isFixed: limits !== undefined,
    span: limits ? [limits[0], limits[1]] : ensureNonEmptySpan(low, high, axis),
  };
}

/** Returns `[low, high]`, extended by a margin if the bounds are equal, so that a constant column still has an axis. */
function ensureNonEmptySpan(low: number, high: number, axis: ChartAxis): [number, number] {
  if (high - low > 1e-12 * Math.abs(high)) return [low, high];
  const margin = 0.1 * Math.abs(high) || 1;
  return [axis.flush ? low : low - margin, high + margin];
}

/** Returns the target number of ticks, from 3 to 8, for an axis that is `length` SVG units long. */
export function selectTickCount(channel: PositionChannel, length: number, fontSize: number): number {
  return Math.max(3, Math.min(8, Math.round(length / (fontSize * (channel === "x" ? 5 : 3.5)))));
}

/** Returns the scale's domain, before d3's `nice` rounding, and the scale's range in SVG units within the data area. */
export function computeScaleBounds(axis: ResolvedAxis, channel: PositionChannel, length: number) {
  const [low, high] = axis.span;
  if (axis.categories) {
    const padding = axis.flush ? 0 : Math.max(0, length / MAX_CATEGORY_WIDTH - (high - low)) / 2;
    return { domain: [low - padding, high + padding], range: [0, length] };
  }
  const start = axis.flush && low === 0 ? 0 : AXIS_PADDING;
  return {
    domain: [low, high],
    range: channel === "x" ? [start, length - AXIS_PADDING] : [length - start, AXIS_PADDING],
  };
}
