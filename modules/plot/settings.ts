import { choice, InputError, type Static, Type } from "../../engine/module/index.ts";
import type { Field } from "../data/table.ts";

const defineString = (description: string) => Type.Optional(Type.String({ description }));
const defineBoolean = (description: string) => Type.Optional(Type.Boolean({ description }));
const defineCount = (description: string, maximum: number) =>
  Type.Optional(Type.Integer({ minimum: 1, maximum, description }));
const definePositiveNumber = (description: string) => Type.Optional(Type.Number({ exclusiveMinimum: 0, description }));
const defineChoice = <const Option extends string>(options: readonly Option[], description: string) =>
  Type.Optional(choice(options, { description }));
const createStrictOptions = (description: string) => ({ additionalProperties: false, description });

// The schema uses JSON Schema type arrays instead of unions, so that an invalid value produces one specific error.
const FIELD_TYPES = ["number", "string"];
const FIELD_ARRAY_KEYWORDS = { items: { type: FIELD_TYPES }, minItems: 1 };
const conditionSchema = Type.Unsafe<FilterCondition>({
  type: [...FIELD_TYPES, "array", "object"],
  ...FIELD_ARRAY_KEYWORDS,
  properties: {
    nearest: { type: [...FIELD_TYPES, "array"], ...FIELD_ARRAY_KEYWORDS },
    from: Type.Number(),
    to: Type.Number(),
  },
  additionalProperties: false,
});

const axisSchema = Type.Object(
  {
    label: defineString("The axis title, including the unit. Defaults to the column's entry in `labels`, or its name."),
    scale: defineChoice(["linear", "log", "category"], "`category` spaces the distinct values evenly."),
    limits: Type.Optional(
      Type.Array(Type.Number(), {
        minItems: 2,
        maxItems: 2,
        description: "The minimum and maximum. Marks outside this range are clipped.",
      }),
    ),
    include: Type.Optional(Type.Array(Type.Number(), { description: "Values that the axis range must include." })),
    line: Type.Optional(Type.Number({ description: "Draws a dotted reference line at this value." })),
    line_label: defineString("The reference line's name in the legend."),
  },
  createStrictOptions("The settings of one axis."),
);

const floorSchema = Type.Object(
  {
    table: Type.String({ description: "A table with the panel's x, facet and filter columns." }),
    label: Type.String({ description: "The floor's name in the legend." }),
    y: defineString("The floor's value column. Defaults to the panel's y."),
    pool: defineBoolean("Computes one median across all colors."),
    shape: defineChoice(["diamond", "square", "triangle"], "The shape of the floor's hollow marker."),
  },
  createStrictOptions("Medians from another table, drawn for comparison on lines, points, boxes or bars."),
);

const panelSchema = Type.Object(
  {
    kind: choice(
      ["lines", "points", "bars", "boxes", "raincloud", "density", "histogram", "heatmap", "scatter", "picture"],
      {
        description: "The chart type, or `picture`.",
      },
    ),
    table: defineString("A name in `tables`. Optional if there is only one."),
    picture: defineString("A name in `pictures`. Optional if there is only one."),
    title: defineString("The title above the panel. `{column}` is replaced by the value that the filter selected."),
    caption: defineString(
      "Text appended to the figure's caption after the panel's letter. `{column}` is replaced as in `title`.",
    ),
    x: defineString("The column on the horizontal axis."),
    y: defineString("The column on the vertical axis."),
    beside: Type.Optional(
      Type.Array(Type.String(), { description: "Additional y columns, each drawn as a separate facet." }),
    ),
    color: defineString("The column mapped to color. For a heatmap, this is the value column."),
    facet: defineString("Draws one chart for each of this column's values, on the same axes."),
    filter: Type.Optional(
      Type.Record(Type.String(), conditionSchema, {
        description: "For each column, the rows to keep: a value, a list, `{ nearest }` or `{ from, to }`.",
      }),
    ),
    x_axis: Type.Optional(axisSchema),
    y_axis: Type.Optional(axisSchema),
    floor: Type.Optional(floorSchema),
    percent: defineBoolean("Multiplies the values by 100: y, or a heatmap's color."),
    print_from: Type.Optional(
      Type.Number({ description: "Bars and heatmap cells are labeled with values of at least this magnitude." }),
    ),
    statistic: defineChoice(
      ["median", "mean", "sum"],
      "The statistic that aggregates the rows of a heatmap cell. Defaults to the median.",
    ),
    confusion: defineBoolean(
      "Draws a heatmap as a confusion matrix, with the same values on both axes and an uncolored diagonal.",
    ),
    weight: defineString("For a histogram, the column that contains each row's weight."),
    bins: defineCount(
      "A histogram's number of equal-width bins, between the x limits if they are set. Defaults to 30.",
      1000,
    ),
    cumulative: defineBoolean("Draws a cumulative histogram."),
    normalize: defineBoolean(
      "Scales each histogram or heatmap row to a total of 100%, or each density to a peak of 1.",
    ),
    bandwidth: definePositiveNumber("The bandwidth of a density's Gaussian kernel. Defaults to Silverman's rule."),
    span: defineCount("The number of figure columns that the panel spans.", 12),
    below: defineCount("Positions the panel under the earlier panel with this 1-based number, in the same column.", 25),
    facet_columns: defineCount("Number of facets per row. Defaults to the number that fits the width.", 12),
    height: definePositiveNumber("The height of each chart's data area, or the maximum height of a picture, in mm."),
  },
  createStrictOptions("One lettered panel."),
);

const colorSchema = Type.String({
  pattern: "^#([0-9a-fA-F]{3}){1,2}$",
  description: 'Write a color as "#4477AA", in quotes.',
});

export const figureParams = {
  title: Type.String({
    default: "Figure",
    description: "The figure's title. It is stored as metadata, and not drawn.",
  }),
  caption: defineString("The start of the caption, before the panels' captions."),
  panels: Type.Array(panelSchema, { minItems: 1, maxItems: 26, description: "The panels, in row-major order." }),
  columns: Type.Integer({ minimum: 1, maximum: 12, default: 2, description: "Number of panels per row." }),
  width: Type.Number({ minimum: 50, maximum: 600, default: 180, description: "The figure's width in mm." }),
  height: Type.Number({
    minimum: 10,
    maximum: 600,
    default: 42,
    description: "The height of each chart's data area in mm.",
  }),
  font_size: Type.Number({ minimum: 4, maximum: 24, default: 7, description: "The font size in points." }),
  labels: Type.Record(Type.String(), Type.String(), {
    default: {},
    description: "For each column, its name on axes and legends, with the unit.",
  }),
  colors: Type.Record(Type.String(), Type.Record(Type.String(), colorSchema), {
    default: {},
    description: 'For each column, the colors of its values, such as `{ f1: { 70: "#4477AA" } }`.',
  }),
  skip_missing: Type.Boolean({
    default: false,
    description: "Omits a panel or floor whose table or picture is null or has no rows. Otherwise that is an error.",
  }),
};

export type FilterCondition = Field | Field[] | { nearest: Field | Field[] } | { from?: number; to?: number };
export type AxisSettings = Static<typeof axisSchema>;
export type PanelSettings = Static<typeof panelSchema>;
export type FigureSettings = { [Name in keyof typeof figureParams]?: Static<(typeof figureParams)[Name]> } & {
  [Name in Exclude<keyof typeof figureParams, "caption">]: Static<(typeof figureParams)[Name]>;
};

/**
 * Returns `record[name]` only if `name` is an own property, so that a user-supplied name such as `constructor` is safe
 * to look up.
 */
export function getOwnProperty<T>(record: Readonly<Record<string, T>> | undefined, name: string): T | undefined {
  return record && Object.hasOwn(record, name) ? record[name] : undefined;
}

type SettingName = keyof PanelSettings;

const COMMON_SETTINGS: SettingName[] = ["kind", "title", "caption", "span", "below", "height"];
const CHART_SETTINGS: SettingName[] = [
  ...COMMON_SETTINGS,
  "table",
  "x",
  "color",
  "facet",
  "facet_columns",
  "filter",
  "x_axis",
  "y_axis",
];
const SUMMARY_SETTINGS: SettingName[] = [...CHART_SETTINGS, "y", "beside", "floor", "percent"];

const SETTINGS_BY_KIND: Record<PanelSettings["kind"], SettingName[]> = {
  lines: SUMMARY_SETTINGS,
  points: SUMMARY_SETTINGS,
  boxes: SUMMARY_SETTINGS,
  raincloud: SUMMARY_SETTINGS,
  bars: [...SUMMARY_SETTINGS, "print_from"],
  density: [...CHART_SETTINGS, "bandwidth", "normalize"],
  histogram: [...CHART_SETTINGS, "weight", "bins", "cumulative", "normalize", "print_from"],
  heatmap: [...CHART_SETTINGS, "y", "percent", "print_from", "statistic", "normalize", "confusion"],
  scatter: [...CHART_SETTINGS, "y", "percent"],
  picture: [...COMMON_SETTINGS, "picture"],
};

/** Rejects settings that the panel's kind would silently ignore, and axis limits that are not ascending. */
export function validatePanelSettings(panel: PanelSettings): void {
  for (const [name, value] of Object.entries(panel) as [SettingName, unknown][]) {
    if (value === undefined || SETTINGS_BY_KIND[panel.kind].includes(name)) continue;
    const kinds = Object.entries(SETTINGS_BY_KIND).flatMap(([kind, names]) => (names.includes(name) ? [kind] : []));
    throw new InputError(`"${name}" does not apply to kind "${panel.kind}". It is for: ${kinds.join(", ")}.`);
  }
  for (const limits of [panel.x_axis?.limits, panel.y_axis?.limits]) {
    if (limits && limits[0] >= limits[1]) throw new InputError(`Axis limits must ascend, and [${limits}] do not.`);
  }
}
