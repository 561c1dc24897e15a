import { InputError } from "../../../engine/module/index.ts";
import type { Mark, Point } from "../chart.ts";
import type { PanelSettings } from "../settings.ts";

export function createFilledCurveMarks(facet: number, points: readonly Point[], color: string): Mark[] {
  return [
    { type: "area", facet, points, style: { fill: color, fillOpacity: 0.15 } },
    { type: "line", facet, points, style: { stroke: color, strokeWidth: 1.3 } },
  ];
}

/**
 * Throws an `InputError` unless both axes are linear. The area under a curve is proportional to frequency only on
 * linear axes.
 */
export function assertLinearAxes({ kind, x_axis, y_axis }: PanelSettings): void {
  if ([x_axis, y_axis].some((axis) => (axis?.scale ?? "linear") !== "linear")) {
    throw new InputError(`A ${kind} requires linear axes. Transform the column first.`);
  }
}
