import { InputError } from "../../../engine/module/index.ts";
import { columnNamed, type Field, numbersNamed, type Table } from "../../data/table.ts";
import { median, medianAbsoluteDeviation } from "../../numerics/statistics.ts";
import {
  type Chart,
  type ChartInput,
  FOREGROUND_COLOR,
  getChannelColumn,
  getGroupFields,
  MAX_CATEGORY_COUNT,
  type Mark,
} from "../chart.ts";
import { createDataRow, createDataTable, prependConstantColumns, stackFigureData } from "../figure-data.ts";
import { createSingleCategory, type EncodedCategories, encodeCategories, gatherValues, groupRows } from "../groups.ts";
import { getFloorStyles } from "../layout/legend.ts";
import { BAR_WIDTH_FRACTION, computeDodgeSlot, createBarMarks, type DodgeSlot } from "./bar.ts";

const MAX_X_POSITIONS = 5000;

/** The y values and summary statistics of the rows that share a facet, a series and an x value. */
export interface SummaryGroup extends DodgeSlot {
  readonly values: Float64Array;
  readonly median: number;
  readonly mad: number;
  readonly keys: [string, Field][];
}

/** The distinct values of the `x` column, and their layout on the axis. */
interface XPositions extends EncodedCategories {
  readonly name: string;
  /** Whether the values are evenly spaced as categories, instead of positioned on a numeric scale. */
  readonly isCategorical: boolean;
  readonly spread: number;
  /** Whether any x value has more than one series, so that each series needs its own slot. */
  readonly needsDodging: boolean;
}

/** A chart kind that summarizes the distribution of y at each x value. */
export interface SummaryChartKind {
  /** The fraction of a category's width that is divided into one slot per series. */
  readonly spread: number;
  /** Whether a line connects the groups of each series. If so, a numeric `x` column defaults to a linear scale. */
  readonly isConnected?: boolean;
  readonly startsAtZero?: boolean;
  createMarks(groups: SummaryGroup[], input: ChartInput): Mark[];
  computeStatistics?(group: SummaryGroup): Record<string, number>;
}

/** Splits `groups`, which must be sorted by facet, series and x, into one array for each facet and series. */
function splitBySeries(groups: readonly SummaryGroup[]): SummaryGroup[][] {
  const partitions: SummaryGroup[][] = [];
  for (const group of groups) {
    const lastPartition = partitions.at(-1);
    if (lastPartition?.[0].facet === group.facet && lastPartition[0].series === group.series) lastPartition.push(group);
    else partitions.push([group]);
  }
  return partitions;
}

/**
 * Returns the marks for the medians of the `floor` table's `groups`. The marks use the series colors if `isColored` is
 * true, and otherwise the foreground color.
 */
function createFloorMarks(
  groups: SummaryGroup[],
  { panel, colors }: ChartInput,
  isColored: boolean,
  isConnected = false,
): Mark[] {
  const { marker, line } = getFloorStyles(panel);
  return splitBySeries(groups).flatMap((seriesGroups): Mark[] => {
    const [{ facet, series }] = seriesGroups;
    const stroke = isColored ? colors[series] : FOREGROUND_COLOR;
    const points = seriesGroups.map(({ x, median }) => ({ x, y: median }));
    const markers = points.map((point): Mark => ({ type: "symbol", facet, ...point, style: { ...marker, stroke } }));
    return isConnected ? [{ type: "line", facet, points, style: { ...line, stroke } }, ...markers] : markers;
  });
}

function hasColorColumn({ panel }: ChartInput, table: Table): boolean {
  return table.columns.some(({ name }) => name === panel.color);
}

function createSummaryTable(
  groups: SummaryGroup[],
  measure: string,
  computeStatistics?: SummaryChartKind["computeStatistics"],
): Table {
  const rows = groups.map((group) => {
    const { keys, values, median, mad } = group;
    return createDataRow(keys, { measure, n: values.length, median, mad, ...computeStatistics?.(group) });
  });
  return createDataTable(rows);
}

/**
 * Groups the rows of `table` by facet, series and x, and summarizes the column `measure` in each group. `table` is
 * either `input.table` or `input.floor`. Only `input.floor` may lack the color column.
 */
function summarizeGroups(input: ChartInput, table: Table, measure: string, positions: XPositions): SummaryGroup[] {
  const panel = hasColorColumn(input, table) ? input.panel : { ...input.panel, color: undefined };
  const encodeColumn = (name: string | undefined, { values }: Pick<EncodedCategories, "values">) =>
    name === undefined
      ? createSingleCategory(table.rows)
      : encodeCategories(columnNamed(table, name), Infinity, [...values]);
  const rowGroups = groupRows(
    encodeColumn(panel.facet, input.facets),
    encodeColumn(panel.color, input.series),
    encodeColumn(panel.x, positions),
  );
  return rowGroups.map(({ codes: [facet, series, position], rows }) => {
    const values = gatherValues(numbersNamed(table, measure), rows).map((value) =>
      panel.percent ? 100 * value : value,
    );
    const field = positions.values[position];
    const slot = positions.isCategorical
      ? computeDodgeSlot(
          { ...input, panel: positions.needsDodging ? panel : { ...panel, color: undefined } },
          position,
          series,
          positions.spread,
        )
      : { x: Number(field), slotWidth: 0 };
    const keys: SummaryGroup["keys"] = [...getGroupFields({ ...input, panel }, facet, series), [positions.name, field]];
    return { facet, series, ...slot, values, median: median(values), mad: medianAbsoluteDeviation(values), keys };
  });
}

function computeXPositions(input: ChartInput, { isConnected, spread }: SummaryChartKind): XPositions {
  const column = getChannelColumn(input, "x");
  const scale = input.panel.x_axis?.scale ?? (isConnected && "values" in column ? "linear" : "category");
  const isCategorical = scale === "category";
  if (!isCategorical && !isConnected)
    throw new InputError(`Kind "${input.panel.kind}" requires a categorical x axis. Use "lines" for a ${scale} scale.`);
  if (!isCategorical && "codes" in column)
    throw new InputError(`Column "${column.name}" contains text, so it cannot have a ${scale} scale.`);
  const categories = encodeCategories(column, isCategorical ? MAX_CATEGORY_COUNT : MAX_X_POSITIONS);
  const needsDodging = groupRows(categories, input.series).length > categories.values.length;
  return { ...categories, name: column.name, isCategorical, spread, needsDodging };
}

export function buildSummaryChart(input: ChartInput, kind: SummaryChartKind): Chart {
  const [positions, y] = [computeXPositions(input, kind), getChannelColumn(input, "y").name];
  const groups = summarizeGroups(input, input.table, y, positions);
  const [marks, tables] = [[kind.createMarks(groups, input)], [createSummaryTable(groups, y, kind.computeStatistics)]];
  if (input.floor && input.panel.floor) {
    const { y: measure = y, label } = input.panel.floor;
    const floorGroups = summarizeGroups(input, input.floor, measure, positions);
    marks.push(createFloorMarks(floorGroups, input, hasColorColumn(input, input.floor), kind.isConnected));
    tables.push(prependConstantColumns(createSummaryTable(floorGroups, measure), [["floor", label]]));
  }
  return {
    x: { title: input.getLabel(positions.name), categories: positions.isCategorical ? positions.labels : undefined },
    y: { title: input.getLabel(y), ...(kind.startsAtZero && { include: [0], flush: true }) },
    marks: marks.flat(),
    data: stackFigureData(tables),
  };
}

/** Returns a vertical line that spans one median absolute deviation on each side of the median. */
function createErrorBar({ facet, x, median, mad }: SummaryGroup, stroke = FOREGROUND_COLOR): Mark {
  return { type: "rule", facet, x, x2: x, y: median - mad, y2: median + mad, style: { stroke, strokeWidth: 1 } };
}

function createMedianMarks(groups: SummaryGroup[], { colors }: ChartInput): Mark[] {
  return groups.flatMap((group): Mark[] => [
    createErrorBar(group, colors[group.series]),
    {
      type: "symbol",
      facet: group.facet,
      x: group.x,
      y: group.median,
      style: { fill: colors[group.series], size: 20 },
    },
  ]);
}

function createMedianLine(seriesGroups: SummaryGroup[], { colors }: ChartInput): Mark {
  const [{ facet, series }] = seriesGroups;
  const points = seriesGroups.map(({ x, median }) => ({ x, y: median }));
  return { type: "line", facet, points, style: { stroke: colors[series], strokeWidth: 1.3 } };
}

export const POINTS_CHART_KIND: SummaryChartKind = { spread: 0.6, createMarks: createMedianMarks };

export const LINES_CHART_KIND: SummaryChartKind = {
  // A small horizontal offset between series prevents their error bars from overlapping.
  spread: 0.2,
  isConnected: true,
  createMarks: (groups, input) => [
    ...splitBySeries(groups).map((seriesGroups) => createMedianLine(seriesGroups, input)),
    ...createMedianMarks(groups, input),
  ],
};

export const BARS_CHART_KIND: SummaryChartKind = {
  spread: BAR_WIDTH_FRACTION,
  startsAtZero: true,
  createMarks: (groups, input) =>
    groups.flatMap((group) => [
      ...createBarMarks(input, group, group.median, group.median + group.mad),
      createErrorBar(group),
    ]),
};
