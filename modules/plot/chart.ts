import { InputError } from "../../engine/module/index.ts";
import { type Column, columnNamed, type Field, type Table } from "../data/table.ts";
import type { EncodedCategories } from "./groups.ts";
import type { PanelSettings } from "./settings.ts";

export const FOREGROUND_COLOR = "#222222";
export const MAX_CATEGORY_COUNT = 200;

/** The settings, rows and groups from which a chart is built. */
export interface ChartInput {
  readonly panel: PanelSettings;
  /** The rows that pass the panel's filter. Every number in this table is finite. */
  readonly table: Table;
  readonly floor?: Table;
  readonly facets: EncodedCategories;
  /** The categories of the `color` column. There is a single category if `color` is unset or `hasRamp` is true. */
  readonly series: EncodedCategories;
  /** The color of each series, indexed like `series.values`. */
  readonly colors: readonly string[];
  /** Whether the `color` column is continuous, and therefore mapped to a color ramp. */
  readonly hasRamp: boolean;
  getLabel(column: string): string;
}

export interface ChartAxis {
  readonly title: string;
  /** The labels of a categorical axis. Category `i` is centered on position `i`. A y axis lists them from the top. */
  readonly categories?: readonly string[];
  /** Values that the axis domain must include, in addition to the coordinates of the marks. */
  readonly include?: readonly number[];
  /** Whether the axis omits its padding, so that marks are aligned with the ends of the axis. */
  readonly flush?: boolean;
}

export interface Point {
  readonly x: number;
  readonly y: number;
}

/** The visual properties of a mark. The field names are Vega encoding channels. */
export interface MarkStyle {
  readonly fill?: string;
  readonly fillOpacity?: number;
  readonly stroke?: string;
  readonly strokeWidth?: number;
  readonly strokeDash?: number[];
  readonly shape?: string;
  readonly size?: number;
  readonly text?: string;
  readonly fontSize?: number;
  readonly baseline?: "middle" | "bottom";
  readonly dy?: number;
  readonly url?: string;
}

/** A graphical primitive in one facet. Its coordinates, and the `maxSize` of a text mark, are in data units. */
export type Mark = { readonly facet: number; readonly style: MarkStyle } & (
  | { readonly type: "line" | "area"; readonly points: readonly Point[] }
  | ({ readonly type: "symbol" } & Point)
  | ({ readonly type: "text"; readonly maxSize: { readonly x: number; readonly y?: number } } & Point)
  | ({ readonly type: "rect" | "rule" | "image"; readonly x2: number; readonly y2: number } & Point)
);

/** The rendered size and the scales of the rectangle that a chart's axes enclose. */
export interface DataArea {
  readonly width: number;
  readonly height: number;
  readonly x: Scale;
  readonly y: Scale;
}

/**
 * Maps a data value to its offset in SVG units from the data area's top left corner. `invert` is the inverse mapping.
 */
export interface Scale {
  (value: number): number;
  invert(distance: number): number;
}

export interface ColorRamp {
  readonly title: string;
  readonly domain: readonly [number, number];
  readonly colors: readonly string[];
}

export interface Chart {
  readonly x: ChartAxis;
  readonly y: ChartAxis;
  readonly ramp?: ColorRamp;
  readonly marks: readonly Mark[];
  /** Returns the marks of `facet` that depend on the rendered size of the data area, such as a raster image. */
  createSizedMarks?(facet: number, dataArea: DataArea): Mark[];
  /** The plotted values, which are exported with the figure. */
  readonly data: Table;
}

/** Returns the column that the panel maps to `channel`, or throws an `InputError` if the channel is unset. */
export function getChannelColumn({ panel, table }: ChartInput, channel: "x" | "y" | "color"): Column {
  const name = panel[channel];
  if (name === undefined) throw new InputError(`A panel of kind "${panel.kind}" needs a column for "${channel}".`);
  return columnNamed(table, name);
}

/**
 * Returns the column name and value for the facet index `facet` and for the series index `color`. An entry is omitted
 * if `panel.facet` or `panel.color`, respectively, is unset.
 */
export function getGroupFields({ panel, facets, series }: ChartInput, facet: number, color: number): [string, Field][] {
  const fields: [string | undefined, Field][] = [
    [panel.facet, facets.values[facet]],
    [panel.color, series.values[color]],
  ];
  return fields.flatMap(([name, field]) => (name === undefined ? [] : [[name, field]]));
}

/** Formats `value` with two significant digits, or rounded to an integer if its magnitude is at least 10. */
export function formatShortNumber(value: number): string {
  return String(Math.abs(value) >= 10 ? Math.round(value) : Number(value.toPrecision(2)));
}
