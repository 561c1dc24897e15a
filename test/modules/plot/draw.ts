import { Value } from "@sinclair/typebox/value";
import { serial, Type } from "../../../engine/module/index.ts";
import type { Figure } from "../../../modules/data/figure.ts";
import type { Picture } from "../../../modules/data/picture.ts";
import { type Field, type Table, tableFromRecords, tableRecords } from "../../../modules/data/table.ts";
import plot from "../../../modules/plot/plot.module.ts";
import type { FigureSettings, PanelSettings } from "../../../modules/plot/settings.ts";

export type TableRecords = Record<string, Field>[];

/** Runs the `plot` module on `tables` and `pictures`, with the default for each setting that is not in `settings`. */
export async function drawTestFigure(
  tables: Record<string, Table | TableRecords>,
  settings: Partial<FigureSettings>,
  pictures: Record<string, Picture> = {},
): Promise<Figure> {
  const defaults = Value.Default(Type.Object(plot.params), {}) as FigureSettings;
  const tableEntries = Object.entries(tables).map(
    ([name, table]) => [name, Array.isArray(table) ? tableFromRecords(table) : table] as const,
  );
  const args = { ...defaults, ...settings, tables: new Map(tableEntries), pictures: new Map(Object.entries(pictures)) };
  return (await plot.run(args, { parallel: serial })).figure;
}

export function drawSinglePanel(table: Table | TableRecords, panel: PanelSettings): Promise<Figure> {
  return drawTestFigure({ table }, { panels: [panel] });
}

export async function computePanelData(table: Table | TableRecords, panel: PanelSettings): Promise<TableRecords> {
  return tableRecords((await drawSinglePanel(table, panel)).data);
}

const ENTITIES: Record<string, string> = { lt: "<", gt: ">", amp: "&" };

/** Returns the content of each text element in the figure's SVG, with XML entities decoded. */
export function extractTextLines({ svg }: Figure): string[] {
  return Array.from(svg.matchAll(/<(?:text|tspan)[^>]*>([^<]+)/g), ([, text]) =>
    text.replace(/&(#?)(\w+);/g, (_, isNumber, name) => (isNumber ? String.fromCharCode(name) : ENTITIES[name])),
  );
}
