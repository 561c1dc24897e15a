import { numbersNamed } from "../../data/table.ts";
import { mean, median } from "../../numerics/statistics.ts";
import {
  type Chart,
  type ChartInput,
  FOREGROUND_COLOR,
  formatShortNumber,
  getChannelColumn,
  MAX_CATEGORY_COUNT,
  type Mark,
} from "../chart.ts";
import { createDataRow, createDataTable } from "../figure-data.ts";
import { computeExtent, encodeCategories, gatherValues, groupRows, listDistinctValues } from "../groups.ts";
import { interpolateColor, parseHexColor, RED_COLOR_RAMP } from "../palette.ts";

const DIVERGING_COLORS = ["#1b4587", "#4a8ac2", "#92c0e0", "#d3e6f3", ...RED_COLOR_RAMP];
const DIAGONAL_COLOR = "#e9e9e9";

const STATISTICS = { median, mean, sum: (values: Float64Array) => values.reduce((sum, value) => sum + value, 0) };

interface HeatmapCell {
  readonly facet: number;
  readonly x: number;
  readonly y: number;
  readonly value: number;
}

/** Converts each value to a percentage of the sum of the absolute values in its heatmap row. */
function normalizeRows(cells: HeatmapCell[]): HeatmapCell[] {
  const totals = new Map<number, number>();
  const getRowKey = ({ facet, y }: HeatmapCell) => facet * MAX_CATEGORY_COUNT + y;
  for (const cell of cells) totals.set(getRowKey(cell), (totals.get(getRowKey(cell)) ?? 0) + Math.abs(cell.value));
  return cells.map((cell) => ({ ...cell, value: (100 * cell.value) / (totals.get(getRowKey(cell)) || 1) }));
}

function chooseTextColor(fill: string): string {
  const [red, green, blue] = parseHexColor(fill);
  return 0.3 * red + 0.59 * green + 0.11 * blue < 130 ? "#ffffff" : FOREGROUND_COLOR;
}

function createCellMarks(cell: HeatmapCell, fill: string, printFrom = Infinity): Mark[] {
  const { facet, x, y, value } = cell;
  const rectStyle = { fill, stroke: "#dddddd", strokeWidth: 0.4 };
  const rect: Mark = { type: "rect", facet, x: x - 0.5, x2: x + 0.5, y: y - 0.5, y2: y + 0.5, style: rectStyle };
  if (Math.abs(value) < printFrom) return [rect];
  const text = printFrom >= 1 ? String(Math.round(value)) : formatShortNumber(value);
  const style = { text, fill: chooseTextColor(fill), baseline: "middle" } as const;
  return [rect, { type: "text", facet, x, y, maxSize: { x: 1, y: 1 }, style }];
}

export function buildHeatmapChart(input: ChartInput): Chart {
  const { panel, facets } = input;
  const [xColumn, yColumn, measure] = [
    getChannelColumn(input, "x"),
    getChannelColumn(input, "y"),
    getChannelColumn(input, "color").name,
  ];
  const sharedValues = panel.confusion ? [...new Set([xColumn, yColumn].flatMap(listDistinctValues))] : undefined;
  const [xCategories, yCategories] = [xColumn, yColumn].map((column) =>
    encodeCategories(column, MAX_CATEGORY_COUNT, sharedValues),
  );
  const statistic = panel.statistic ?? "median";
  const aggregatedCells = groupRows(facets, yCategories, xCategories).map(
    ({ codes: [facet, y, x], rows }): HeatmapCell => {
      const value = STATISTICS[statistic](gatherValues(numbersNamed(input.table, measure), rows));
      return { facet, x, y, value: panel.percent ? 100 * value : value };
    },
  );
  const cells = panel.normalize ? normalizeRows(aggregatedCells) : aggregatedCells;

  const isDiagonal = ({ x, y }: HeatmapCell) => panel.confusion && x === y;
  const [low, high] = computeExtent([0, ...cells.filter((cell) => !isDiagonal(cell)).map(({ value }) => value)]);
  const rampMax = Math.max(high, -low) || 1;
  const [rampMin, colors] = low < 0 ? [-rampMax, DIVERGING_COLORS] : [0, RED_COLOR_RAMP];
  const getFillColor = (cell: HeatmapCell) =>
    isDiagonal(cell) ? DIAGONAL_COLOR : interpolateColor(colors, (cell.value - rampMin) / (rampMax - rampMin));
  const rows = cells.map(({ facet, x, y, value }) =>
    createDataRow(
      [
        ...(panel.facet === undefined ? [] : [[panel.facet, facets.values[facet]] as const]),
        [yColumn.name, yCategories.values[y]],
        [xColumn.name, xCategories.values[x]],
      ],
      { measure, [panel.normalize ? "percent" : statistic]: value },
    ),
  );
  return {
    x: { title: input.getLabel(xColumn.name), categories: xCategories.labels, flush: true },
    y: { title: input.getLabel(yColumn.name), categories: yCategories.labels, flush: true },
    ramp: {
      title: input.getLabel(measure) + (panel.normalize ? " (% of row)" : ""),
      domain: [rampMin, rampMax],
      colors,
    },
    marks: cells.flatMap((cell) => createCellMarks(cell, getFillColor(cell), panel.print_from)),
    data: createDataTable(rows),
  };
}
