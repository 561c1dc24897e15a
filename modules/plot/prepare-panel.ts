import { InputError, suggest } from "../../engine/module/index.ts";
import type { Picture } from "../data/picture.ts";
import { type Column, columnNamed, type Table } from "../data/table.ts";
import type { Chart, ChartInput } from "./chart.ts";
import { type FigureDataRow, findUnusedName, prependConstantColumns, stackFigureData } from "./figure-data.ts";
import { createSingleCategory, encodeCategories, listDistinctValues } from "./groups.ts";
import { BOXES_CHART_KIND, RAINCLOUD_CHART_KIND } from "./kinds/boxes.ts";
import { buildDensityChart } from "./kinds/density.ts";
import { buildHeatmapChart } from "./kinds/heatmap.ts";
import { buildHistogramChart } from "./kinds/histogram.ts";
import { buildScatterChart } from "./kinds/scatter.ts";
import { BARS_CHART_KIND, buildSummaryChart, LINES_CHART_KIND, POINTS_CHART_KIND } from "./kinds/summary.ts";
import {
  createColorLegendEntry,
  createFloorLegendEntry,
  createReferenceLineLegendEntry,
  type LegendEntry,
} from "./layout/legend.ts";
import { DEFAULT_SERIES_COLOR, MAX_SERIES_COUNT, type Palette } from "./palette.ts";
import { type ResolvedCondition, type ResolvedFilter, resolveFilter, selectRows } from "./select-rows.ts";
import { type FigureSettings, getOwnProperty, type PanelSettings, validatePanelSettings } from "./settings.ts";

type ChartKind = Exclude<PanelSettings["kind"], "picture">;

/**
 * The builder for each chart kind. Each builder aggregates the rows into few marks, so render time does not grow with
 * the row count.
 */
const CHART_BUILDERS: Record<ChartKind, (input: ChartInput) => Chart> = {
  lines: (input) => buildSummaryChart(input, LINES_CHART_KIND),
  points: (input) => buildSummaryChart(input, POINTS_CHART_KIND),
  bars: (input) => buildSummaryChart(input, BARS_CHART_KIND),
  boxes: (input) => buildSummaryChart(input, BOXES_CHART_KIND),
  raincloud: (input) => buildSummaryChart(input, RAINCLOUD_CHART_KIND),
  density: buildDensityChart,
  histogram: buildHistogramChart,
  heatmap: buildHeatmapChart,
  scatter: buildScatterChart,
};

const MAX_FACET_COUNT = 64;

export interface FigureSources {
  readonly tables: ReadonlyMap<string, Table>;
  readonly pictures: ReadonlyMap<string, Picture>;
}

/** The inputs, settings and palette that all panels of a figure share. */
interface FigureContext extends FigureSources, Pick<FigureSettings, "labels" | "skip_missing"> {
  readonly palette: Palette;
}

export interface FacetedChart extends Chart {
  readonly facetTitles: readonly string[];
}

/** A panel whose statistics are computed, but which is not yet laid out. */
export interface PreparedPanel {
  readonly settings: PanelSettings;
  readonly title: string;
  readonly caption: string;
  readonly legendEntries: readonly LegendEntry[];
  readonly data?: Table;
  readonly content: Picture | FacetedChart;
  /** A key that is equal for two panels whose settings are identical after `nearest` is resolved. */
  readonly deduplicationKey?: string;
}

function formatCondition(condition: ResolvedCondition): string {
  if (Array.isArray(condition)) return condition.join(", ");
  if (condition.from === undefined) return condition.to === undefined ? "any" : `up to ${condition.to}`;
  return condition.to === undefined ? `from ${condition.from}` : `${condition.from} to ${condition.to}`;
}

function expandTemplate(template: string | undefined, filter: ResolvedFilter): string {
  return (template ?? "").replace(/\{([^{}]+)\}/g, (placeholder, name) => {
    const condition = filter.get(name);
    return condition ? formatCondition(condition) : placeholder;
  });
}

/**
 * Formats the panel's title, which by default lists the conditions of `filter`. A value that `nearest` selected is
 * always included, because the selected value may differ from the requested value.
 */
function formatTitle({ panel, getLabel }: ChartInput, filter: ResolvedFilter): string {
  const usesNearest = (name: string) => Object.hasOwn(Object(getOwnProperty(panel.filter, name)), "nearest");
  const unmentionedConditions = [...filter].filter(
    ([name]) => panel.title === undefined || (usesNearest(name) && !panel.title.includes(`{${name}}`)),
  );
  const notes = unmentionedConditions.map(([name, condition]) => `${getLabel(name)}: ${formatCondition(condition)}`);
  return [expandTemplate(panel.title, filter), ...notes].filter(Boolean).join("; ");
}

function formatCaption({ panel }: ChartInput, filter: ResolvedFilter, incompleteRowCount: number): string {
  const missingValueNote = incompleteRowCount > 0 ? `Rows left out for a missing value: ${incompleteRowCount}.` : "";
  return [expandTemplate(panel.caption, filter), missingValueNote].filter(Boolean).join(" ");
}

function formatFacetTitles({ panel: { facet, beside }, facets, getLabel }: ChartInput): string[] {
  if (beside) return [...facets.labels];
  return facets.labels.map((label) => (facet === undefined ? "" : `${getLabel(facet)}: ${label}`));
}

function listLegendEntries({ panel, series, colors, hasRamp, floor, getLabel }: ChartInput): LegendEntry[] {
  const { color } = panel;
  const needsColors = color !== undefined && !hasRamp && color !== panel.x;
  return [
    ...(needsColors
      ? series.labels.map((label, index) => createColorLegendEntry(getLabel(color), label, colors[index]))
      : []),
    ...(floor && panel.floor ? [createFloorLegendEntry(panel, panel.floor.label)] : []),
    ...[panel.x_axis, panel.y_axis].flatMap((axis) =>
      axis?.line_label ? [createReferenceLineLegendEntry(axis.line_label)] : [],
    ),
  ];
}

/** Returns whether `column` is a continuous variable, as opposed to text, a constant or a few integer group labels. */
function isContinuous(column: Column): boolean {
  if ("codes" in column || column.values.every((value) => value === column.values[0])) return false;
  return !column.values.every(Number.isInteger) || new Set(column.values).size > MAX_SERIES_COUNT;
}

function createChartInput(
  panel: PanelSettings,
  table: Table,
  labels: FigureSettings["labels"],
  palette: Palette,
): ChartInput {
  const [color, facet] = [panel.color, panel.facet].map((name) =>
    name === undefined ? undefined : columnNamed(table, name),
  );
  const hasRamp = panel.kind === "heatmap" || (panel.kind === "scatter" && color !== undefined && isContinuous(color));
  const series = color && !hasRamp ? encodeCategories(color, MAX_SERIES_COUNT) : createSingleCategory(table.rows);
  return {
    panel,
    table,
    facets: facet ? encodeCategories(facet, MAX_FACET_COUNT) : createSingleCategory(table.rows),
    series,
    colors: color && !hasRamp ? series.values.map((value) => palette(color.name, value)) : [DEFAULT_SERIES_COLOR],
    hasRamp,
    getLabel: (name) => getOwnProperty(labels, name) ?? name,
  };
}

/**
 * Returns the rows of the floor table `source` that match `filter` and whose x, facet and color values occur in the
 * panel's table.
 */
function selectFloorRows({ panel, table }: ChartInput, source: Table, filter: ResolvedFilter): Table {
  const hasColumn = (name?: string) => source.columns.some((column) => column.name === name);
  const color = hasColumn(panel.color) && !panel.floor?.pool ? panel.color : undefined;
  const keys = [panel.x, panel.facet, color].filter((name) => name !== undefined);
  const keyConditions = keys.map((name) => [name, listDistinctValues(columnNamed(table, name))] as const);
  // A floor does not depend on a column that `source` lacks, such as the replicate, so conditions on such columns are
  // dropped.
  const applicableConditions = [...filter].filter(([name]) => hasColumn(name));
  const names = [...keys, panel.floor?.y ?? panel.y].filter((name) => name !== undefined);
  return selectRows(source, names, new Map([...applicableConditions, ...keyConditions])).table;
}

/**
 * Unpivots the `y` and `beside` columns to long format, and returns settings that draw one facet per unpivoted column.
 */
function unpivotBesideColumns(table: Table, panel: PanelSettings, labels: FigureSettings["labels"]) {
  const { y, beside } = panel;
  if (y === undefined || beside === undefined) return { source: table, settings: panel };
  if (panel.facet !== undefined)
    throw new InputError('"beside" defines the facets, so it cannot be combined with "facet". Remove one of them.');
  const measures = [y, ...beside];
  const otherColumns = table.columns.filter(({ name }) => !measures.includes(name));
  const usedNames = otherColumns.map(({ name }) => name);
  const [facet, value] = [findUnusedName("chart", usedNames), findUnusedName("value", usedNames)];
  const parts = measures.map((name) => {
    const columns = [{ ...columnNamed(table, name), name: value }, ...otherColumns];
    return prependConstantColumns({ rows: table.rows, columns }, [[facet, getOwnProperty(labels, name) ?? name]]);
  });
  return { source: stackFigureData(parts), settings: { ...panel, facet, y: value } };
}

function handleMissingInput(message: string, { skip_missing }: FigureContext): undefined {
  if (!skip_missing) throw new InputError(`${message} To omit null or empty inputs, set skip_missing.`);
}

function findInput<T>(
  noun: string,
  inputs: ReadonlyMap<string, T>,
  name: string | undefined,
  context: FigureContext,
): T | undefined {
  if (name !== undefined) {
    return (
      inputs.get(name) ?? handleMissingInput(`There is no ${noun} "${name}". ${suggest(name, inputs.keys())}`, context)
    );
  }
  if (inputs.size > 1)
    throw new InputError(`Name the panel's "${noun}". Choose from: ${[...inputs.keys()].join(", ")}.`);
  return [...inputs.values()][0] ?? handleMissingInput(`There is no ${noun}.`, context);
}

function attachFloor(input: ChartInput, filter: ResolvedFilter, context: FigureContext): ChartInput {
  const source = input.panel.floor && findInput("table", context.tables, input.panel.floor.table, context);
  if (!source) return input;
  const floor = selectFloorRows(input, source, filter);
  return {
    ...input,
    floor: floor.rows > 0 ? floor : handleMissingInput("No row of the floor matches the panel's rows.", context),
  };
}

/** Returns the name and value of each column that `filter` restricts to one value, except those in `usedNames`. */
function listConstantColumns(filter: ResolvedFilter, usedNames: readonly string[]): FigureDataRow {
  return [...filter].flatMap(([name, condition]) =>
    Array.isArray(condition) && condition.length === 1 && !usedNames.includes(name)
      ? [[name, condition[0]] as const]
      : [],
  );
}

function prepareChart(userSettings: PanelSettings, kind: ChartKind, context: FigureContext): PreparedPanel | undefined {
  const inputTable = findInput("table", context.tables, userSettings.table, context);
  if (!inputTable) return undefined;
  if (inputTable.rows === 0) return handleMissingInput("The table has no rows.", context);
  const { source, settings } = unpivotBesideColumns(inputTable, userSettings, context.labels);
  const filter = resolveFilter(source, settings.filter ?? {});
  const { facet, color, x, y, weight } = settings;
  const names = [facet, color, x, y, weight].filter((name) => name !== undefined);
  const { table, incompleteRowCount } = selectRows(source, names, filter);
  if (table.rows === 0) return handleMissingInput("No row passes the filter and has all its values.", context);
  const input = attachFloor(createChartInput(settings, table, context.labels, context.palette), filter, context);
  const chart = CHART_BUILDERS[kind](input);
  return {
    settings,
    title: formatTitle(input, filter),
    caption: formatCaption(input, filter, incompleteRowCount),
    legendEntries: listLegendEntries(input),
    data: prependConstantColumns(chart.data, listConstantColumns(filter, names)),
    content: { ...chart, facetTitles: formatFacetTitles(input) },
    deduplicationKey: JSON.stringify({ ...settings, filter: [...filter], caption: undefined }),
  };
}

/** Computes a panel's content, title and legend entries. Returns undefined if `skip_missing` omits the panel. */
export function preparePanel(settings: PanelSettings, context: FigureContext): PreparedPanel | undefined {
  validatePanelSettings(settings);
  const { kind, title = "", caption = "" } = settings;
  if (kind !== "picture") return prepareChart(settings, kind, context);
  const content = findInput("picture", context.pictures, settings.picture, context);
  return content && { settings, title, caption, legendEntries: [], data: content.data, content };
}

/**
 * Runs `callback`, and prefixes the message of any `InputError` with `panelNumber`, the panel's 1-based index in the
 * `panels` setting.
 */
export async function runWithPanelErrorPrefix<T>(panelNumber: number, callback: () => T | Promise<T>): Promise<T> {
  try {
    return await callback();
  } catch (error) {
    throw error instanceof InputError ? new InputError(`Panel ${panelNumber}: ${error.message}`) : error;
  }
}
