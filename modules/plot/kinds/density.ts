import { numbersNamed } from "../../data/table.ts";
import { computePower } from "../../numerics/power.ts";
import { mean, quantile } from "../../numerics/statistics.ts";
import { type Chart, type ChartInput, getChannelColumn, getGroupFields, type Mark, type Point } from "../chart.ts";
import { createDataRow, createDataTable } from "../figure-data.ts";
import { computeExtent, gatherValues, groupRows } from "../groups.ts";
import { assertLinearAxes, createFilledCurveMarks } from "./curve.ts";

const GRID_SIZE = 201;
/** The kernel's truncation radius in bandwidths. Beyond this radius, the Gaussian is below 0.04% of its peak. */
const KERNEL_RADIUS = 4;
/** The fraction of values in each tail that the grid may exclude, so that one outlier cannot extend the axis domain. */
const TAIL_FRACTION = 0.002;
const MAX_RUG_TICKS = 30;

/** Computes the bandwidth by Silverman's rule, as R's `bw.nrd0` does. Returns 0 if all `values` are equal. */
export function computeSilvermanBandwidth(values: Float64Array): number {
  const [low, high] = computeExtent(values);
  if (low === high) return 0;
  const average = mean(values);
  const standardDeviation = Math.sqrt(
    values.reduce((sum, value) => sum + (value - average) ** 2, 0) / (values.length - 1),
  );
  const scaledIqr = (quantile(values, 0.75) - quantile(values, 0.25)) / 1.34;
  return 0.9 * Math.min(standardDeviation, scaledIqr || standardDeviation) * computePower(values.length, -0.2);
}

/** Computes a Gaussian kernel density estimate on a regular grid. Linear binning needs only one pass over `values`. */
export function estimateDensity(values: Float64Array, bandwidth: number): Point[] {
  const tail = values.length * TAIL_FRACTION < 1 ? 0 : TAIL_FRACTION;
  const gridStart = quantile(values, tail) - 3 * bandwidth;
  const step = (quantile(values, 1 - tail) + 3 * bandwidth - gridStart) / (GRID_SIZE - 1);
  // A kernel narrower than one grid step would not integrate to 1.
  const width = Math.max(bandwidth / step, 1);
  const margin = Math.ceil(KERNEL_RADIUS * width);
  const weights = new Float64Array(GRID_SIZE + 2 * margin);
  for (const value of values) {
    const position = (value - gridStart) / step + margin;
    const lowerIndex = Math.floor(position);
    if (lowerIndex < 0 || lowerIndex + 1 >= weights.length) continue;
    weights[lowerIndex] += lowerIndex + 1 - position;
    weights[lowerIndex + 1] += position - lowerIndex;
  }
  const area = Math.sqrt(2 * Math.PI) * width * step * values.length;
  const kernel = Array.from(
    { length: 2 * margin + 1 },
    (_, offset) => Math.exp(-0.5 * ((offset - margin) / width) ** 2) / area,
  );
  return Array.from({ length: GRID_SIZE }, (_, index) => ({
    x: gridStart + index * step,
    y: kernel.reduce((sum, height, offset) => sum + height * weights[index + offset], 0),
  }));
}

const computePeakDensity = (points: readonly Point[]) => computeExtent(points.map(({ y }) => y))[1];

export function buildDensityChart(input: ChartInput): Chart {
  const { panel, colors } = input;
  assertLinearAxes(panel);
  const { name } = getChannelColumn(input, "x");
  const curves = groupRows(input.facets, input.series).map(({ codes: [facet, series], rows }) => {
    const values = gatherValues(numbersNamed(input.table, name), rows);
    const bandwidth = panel.bandwidth ?? computeSilvermanBandwidth(values);
    const points = bandwidth > 0 ? estimateDensity(values, bandwidth) : [];
    const divisor = panel.normalize ? computePeakDensity(points) : 1;
    return { facet, series, values, points: points.map(({ x, y }) => ({ x, y: y / divisor })) };
  });
  const maxDensity = Math.max(0, ...curves.map(({ points }) => computePeakDensity(points))) || 1;
  const marks = curves.flatMap(({ facet, series, values, points }): Mark[] => {
    const style = { stroke: colors[series], strokeWidth: 1.3 };
    const createTickMark = (x: number, y2: number): Mark => ({ type: "rule", facet, x, x2: x, y: 0, y2, style });
    // A group of equal values has zero bandwidth and no density estimate, so the group is drawn as a vertical line.
    if (points.length === 0) return [createTickMark(values[0], maxDensity)];
    const ticks =
      values.length <= MAX_RUG_TICKS ? Array.from(values, (value) => createTickMark(value, 0.06 * maxDensity)) : [];
    return [...createFilledCurveMarks(facet, points, colors[series]), ...ticks];
  });
  const rows = curves.flatMap(({ facet, series, values, points }) =>
    (points.length > 0 ? points : [{ x: values[0], y: Number.NaN }]).map(({ x, y }) =>
      createDataRow([...getGroupFields(input, facet, series), [name, x]], { n: values.length, density: y }),
    ),
  );
  const y = { title: panel.normalize ? "Density (peak = 1)" : "Density", include: [0], flush: true };
  return { x: { title: input.getLabel(name) }, y, marks, data: createDataTable(rows) };
}
