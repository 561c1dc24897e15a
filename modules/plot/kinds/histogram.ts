import { InputError } from "../../../engine/module/index.ts";
import { numbersNamed } from "../../data/table.ts";
import {
  type Chart,
  type ChartAxis,
  type ChartInput,
  getChannelColumn,
  getGroupFields,
  MAX_CATEGORY_COUNT,
  type Mark,
} from "../chart.ts";
import { createDataRow, createDataTable } from "../figure-data.ts";
import { computeExtent, encodeCategories, groupRows } from "../groups.ts";
import { BAR_WIDTH_FRACTION, computeDodgeSlot, createBarMarks } from "./bar.ts";
import { assertLinearAxes, createFilledCurveMarks } from "./curve.ts";

const DEFAULT_BIN_COUNT = 30;
/**
 * The rounding tolerance in bin widths, which prevents a value on a bin edge, such as 0.3, from being assigned to the
 * previous bin.
 */
const EDGE_TOLERANCE = 1e-9;

function computeBinEdges(values: Float64Array, { bins = DEFAULT_BIN_COUNT, x_axis }: ChartInput["panel"]): number[] {
  const [low, high] = x_axis?.limits ?? computeExtent(values);
  const [from, to] = low === high ? [low - 0.5, high + 0.5] : [low, high];
  return Array.from({ length: bins + 1 }, (_, bin) => (from * (bins - bin) + to * bin) / bins);
}

function getRowWeights({ panel, table }: ChartInput): Float64Array {
  if (panel.weight === undefined) return new Float64Array(table.rows).fill(1);
  const weights = numbersNamed(table, panel.weight);
  if (computeExtent(weights)[0] < 0)
    throw new InputError(`Column "${panel.weight}" has negative values, so it cannot be used as "weight".`);
  return weights;
}

/**
 * Computes the height of each bin, and the `underflow` below the first edge. A bin includes its lower edge, and the
 * last bin includes both edges. Rows outside `edges` still count toward the total.
 */
function computeBinHeights(
  rows: readonly number[],
  values: Float64Array,
  weights: Float64Array,
  edges: number[],
  input: ChartInput,
) {
  const binCount = edges.length - 1;
  const counts = new Array<number>(binCount).fill(0);
  let [totalWeight, cumulativeWeight] = [0, 0];
  for (const row of rows) {
    const position = ((values[row] - edges[0]) / (edges[binCount] - edges[0])) * binCount + EDGE_TOLERANCE;
    totalWeight += weights[row];
    if (position < 0) cumulativeWeight += weights[row];
    else if (position <= binCount + 2 * EDGE_TOLERANCE)
      counts[Math.min(Math.floor(position), binCount - 1)] += weights[row];
  }
  const normalizeCount = (count: number) =>
    input.panel.normalize && totalWeight > 0 ? (100 * count) / totalWeight : count;
  const underflow = normalizeCount(cumulativeWeight);
  const heights = counts.map((count) => {
    cumulativeWeight += count;
    return normalizeCount(input.panel.cumulative ? cumulativeWeight : count);
  });
  return { underflow, heights };
}

function getHeightColumnName({ cumulative, normalize }: ChartInput["panel"]): string {
  return `${cumulative ? "cumulative_" : ""}${normalize ? "percent" : "count"}`;
}

function createHeightAxis({ panel, getLabel }: ChartInput): ChartAxis {
  const quantityLabel = panel.weight === undefined ? "Rows" : getLabel(panel.weight);
  const title = `${quantityLabel}${panel.cumulative ? ", cumulative" : ""}${panel.normalize ? " (%)" : ""}`;
  return { title, include: [0], flush: true };
}

/** Builds a histogram with one bar for each distinct value of the `x` column. */
function buildCategoricalHistogram(input: ChartInput): Chart {
  const column = getChannelColumn(input, "x");
  const { values, labels, codes } = encodeCategories(column, MAX_CATEGORY_COUNT);
  const [positions, weights] = [new Float64Array(codes), getRowWeights(input)];
  const edges = Array.from({ length: values.length + 1 }, (_, edge) => edge - 0.5);
  const bars = groupRows(input.facets, input.series).flatMap(({ codes: [facet, series], rows }) =>
    computeBinHeights(rows, positions, weights, edges, input).heights.map((height, bin) => ({
      facet,
      series,
      bin,
      height,
    })),
  );
  const nonEmptyBars = bars.filter(({ height }) => height > 0);
  const rows = nonEmptyBars.map(({ facet, series, bin, height }) =>
    createDataRow([...getGroupFields(input, facet, series), [column.name, values[bin]]], {
      [getHeightColumnName(input.panel)]: height,
    }),
  );
  return {
    x: { title: input.getLabel(column.name), categories: labels },
    y: createHeightAxis(input),
    marks: nonEmptyBars.flatMap(({ facet, series, bin, height }) =>
      createBarMarks(input, { facet, series, ...computeDodgeSlot(input, bin, series, BAR_WIDTH_FRACTION) }, height),
    ),
    data: createDataTable(rows),
  };
}

function buildNumericHistogram(input: ChartInput): Chart {
  const { panel, colors } = input;
  assertLinearAxes(panel);
  const { name } = getChannelColumn(input, "x");
  const [values, weights] = [numbersNamed(input.table, name), getRowWeights(input)];
  const edges = computeBinEdges(values, panel);
  const histograms = groupRows(input.facets, input.series).map(({ codes: [facet, series], rows }) => ({
    facet,
    series,
    ...computeBinHeights(rows, values, weights, edges, input),
  }));
  const marks = histograms.flatMap(({ facet, series, underflow, heights }): Mark[] => {
    if (panel.cumulative) {
      const points = [underflow, ...heights].map((y, edge) => ({ x: edges[edge], y }));
      return [{ type: "line", facet, points, style: { stroke: colors[series], strokeWidth: 1.3 } }];
    }
    const steps = edges.flatMap((x, edge) => [heights[edge - 1], heights[edge]].map((y = 0) => ({ x, y })));
    return createFilledCurveMarks(facet, steps, colors[series]);
  });
  const measure = getHeightColumnName(panel);
  const rows = histograms.flatMap(({ facet, series, heights }) =>
    heights.map((height, bin) =>
      createDataRow(getGroupFields(input, facet, series), {
        measure: name,
        from: edges[bin],
        to: edges[bin + 1],
        [measure]: height,
      }),
    ),
  );
  return { x: { title: input.getLabel(name) }, y: createHeightAxis(input), marks, data: createDataTable(rows) };
}

export function buildHistogramChart(input: ChartInput): Chart {
  return input.panel.x_axis?.scale === "category" || "codes" in getChannelColumn(input, "x")
    ? buildCategoricalHistogram(input)
    : buildNumericHistogram(input);
}
