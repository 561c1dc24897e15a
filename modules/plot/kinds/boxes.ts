import { quantile } from "../../numerics/statistics.ts";
import type { Mark } from "../chart.ts";
import { computeExtent } from "../groups.ts";
import { computeSilvermanBandwidth, estimateDensity } from "./density.ts";
import type { SummaryChartKind, SummaryGroup } from "./summary.ts";

/** The maximum size of a group whose values are all drawn as points, because its quartiles are uninformative. */
const MAX_SMALL_GROUP_SIZE = 12;
const MAX_OUTLIERS = 60;

/** Computes Tukey's box plot statistics. Each whisker ends at the most extreme value within 1.5 IQR of the box. */
function computeBoxStatistics({ values }: SummaryGroup) {
  const [q1, q3] = [quantile(values, 0.25), quantile(values, 0.75)];
  const fenceDistance = 1.5 * (q3 - q1);
  const [low, high] = computeExtent(
    values.filter((value) => value >= q1 - fenceDistance && value <= q3 + fenceDistance),
  );
  return { whisker_low: Math.min(low, q1), q1, q3, whisker_high: Math.max(high, q3) };
}

/** Returns at most `maxCount` of `values`, evenly spaced by rank and including the minimum and the maximum. */
function subsampleByRank(values: Float64Array, maxCount: number): number[] {
  if (values.length <= maxCount) return [...values];
  const sorted = values.toSorted();
  const step = (sorted.length - 1) / (maxCount - 1);
  return Array.from({ length: maxCount }, (_, index) => sorted[Math.round(index * step)]);
}

function createBoxMarks(group: SummaryGroup, color: string): Mark[] {
  const { facet, x, median } = group;
  const { whisker_low: low, q1, q3, whisker_high: high } = computeBoxStatistics(group);
  const horizontalSpan = { facet, x: x - 0.4 * group.slotWidth, x2: x + 0.4 * group.slotWidth };
  const outline = { stroke: color, strokeWidth: 0.9 };
  return [
    { type: "rect", ...horizontalSpan, y: q1, y2: q3, style: { ...outline, fill: color, fillOpacity: 0.3 } },
    { type: "rule", facet, x, x2: x, y: low, y2: q1, style: outline },
    { type: "rule", facet, x, x2: x, y: q3, y2: high, style: outline },
    { type: "rule", ...horizontalSpan, y: median, y2: median, style: { stroke: color, strokeWidth: 1.8 } },
  ];
}

function createBoxAndPointMarks(group: SummaryGroup, color: string): Mark[] {
  const { facet, x, values } = group;
  const { whisker_low: low, whisker_high: high } = computeBoxStatistics(group);
  const pointValues =
    values.length <= MAX_SMALL_GROUP_SIZE ? values : values.filter((value) => value < low || value > high);
  const createPointMark = (y: number): Mark => ({ type: "symbol", facet, x, y, style: { fill: color, size: 6 } });
  return [...createBoxMarks(group, color), ...subsampleByRank(pointValues, MAX_OUTLIERS).map(createPointMark)];
}

export const BOXES_CHART_KIND: SummaryChartKind = {
  spread: 0.75,
  createMarks: (groups, { colors }) => groups.flatMap((group) => createBoxAndPointMarks(group, colors[group.series])),
  computeStatistics: computeBoxStatistics,
};

const MAX_JITTERED_POINTS = 150;
/** The minimum group size for which a density estimate is drawn. */
const MIN_DENSITY_GROUP_SIZE = 5;
/** Multiples of this constant modulo 1 form a low-discrepancy sequence, which jitters points deterministically. */
const INVERSE_GOLDEN_RATIO = (Math.sqrt(5) - 1) / 2;

/** Returns a half violin plot, clipped to the range of `values` so that the plot cannot exceed a score's bounds. */
function createHalfViolinMarks({ facet, x, slotWidth, values }: SummaryGroup, fill: string): Mark[] {
  const bandwidth = values.length < MIN_DENSITY_GROUP_SIZE ? 0 : computeSilvermanBandwidth(values);
  if (bandwidth === 0) return [];
  const [low, high] = computeExtent(values);
  const curve = estimateDensity(values, bandwidth).filter((point) => point.x >= low && point.x <= high);
  if (curve.length === 0) return [];
  const [baseline, peak] = [x + 0.08 * slotWidth, computeExtent(curve.map(({ y }) => y))[1]];
  const contour = curve.map((point) => ({ x: baseline + (0.42 * slotWidth * point.y) / peak, y: point.x }));
  const points = [{ x: baseline, y: contour[0].y }, ...contour, { x: baseline, y: contour[contour.length - 1].y }];
  return [{ type: "line", facet, points, style: { fill, fillOpacity: 0.6 } }];
}

function createJitteredPointMarks({ facet, x, slotWidth, values }: SummaryGroup, fill: string): Mark[] {
  const style = { fill, fillOpacity: 0.6, size: values.length > 30 ? 4 : 10 };
  return subsampleByRank(values, MAX_JITTERED_POINTS).map((y, index) => {
    const jitteredX = x - slotWidth * (0.16 + 0.26 * ((index * INVERSE_GOLDEN_RATIO) % 1));
    return { type: "symbol", facet, x: jitteredX, y, style };
  });
}

export const RAINCLOUD_CHART_KIND: SummaryChartKind = {
  spread: 0.85,
  createMarks: (groups, { colors }) =>
    groups.flatMap((group) => {
      const color = colors[group.series];
      const box = createBoxMarks(
        { ...group, x: group.x - 0.03 * group.slotWidth, slotWidth: 0.17 * group.slotWidth },
        color,
      );
      return [...createHalfViolinMarks(group, color), ...box, ...createJitteredPointMarks(group, color)];
    }),
  computeStatistics: computeBoxStatistics,
};
