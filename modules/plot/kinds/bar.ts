import { type ChartInput, FOREGROUND_COLOR, formatShortNumber, type Mark } from "../chart.ts";

/** The horizontal interval for one series within a category: its center `x` and its width, both in data units. */
export interface DodgeSlot {
  readonly facet: number;
  readonly series: number;
  readonly x: number;
  readonly slotWidth: number;
}

/**
 * Divides `widthFraction` of the width of the category at `position` into one slot per series, and returns the slot of
 * `seriesIndex`. There is a single slot if `panel.color` is unset or equals `panel.x` or `panel.facet`.
 */
export function computeDodgeSlot(
  { panel, series }: ChartInput,
  position: number,
  seriesIndex: number,
  widthFraction: number,
): Pick<DodgeSlot, "x" | "slotWidth"> {
  const slotCount = [undefined, panel.x, panel.facet].includes(panel.color) ? 1 : series.values.length;
  const slotWidth = widthFraction / slotCount;
  return { x: position + (slotCount === 1 ? 0 : (seriesIndex - (slotCount - 1) / 2) * slotWidth), slotWidth };
}

/**
 * Returns a bar of height `value`, with a label at `labelY` if the magnitude of `value` is at least `panel.print_from`.
 */
export function createBarMarks(
  { panel, colors }: ChartInput,
  { facet, series, x, slotWidth }: DodgeSlot,
  value: number,
  labelY = value,
): Mark[] {
  const halfWidth = 0.45 * slotWidth;
  const rect: Mark = {
    type: "rect",
    facet,
    x: x - halfWidth,
    x2: x + halfWidth,
    y: 0,
    y2: value,
    style: { fill: colors[series] },
  };
  if (Math.abs(value) < (panel.print_from ?? Infinity)) return [rect];
  const style = { text: formatShortNumber(value), fill: FOREGROUND_COLOR, baseline: "bottom", dy: -1 } as const;
  return [rect, { type: "text", facet, x, y: Math.max(labelY, 0), maxSize: { x: slotWidth }, style }];
}

/** The fraction of a category's width that its bars occupy. */
export const BAR_WIDTH_FRACTION = 0.8;
