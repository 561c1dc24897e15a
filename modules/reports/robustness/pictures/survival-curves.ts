import type { Picture } from "../../../data/picture.ts";
import type { TextMeasurer } from "../../../io/render/fonts.ts";
import { roundCoordinate } from "../../../io/render/svg.ts";
import { median } from "../../../numerics/statistics.ts";
import {
  createLineElement,
  createSvgElement,
  createTextElement,
  createTranslatedGroup,
} from "../../../plot/pictures/svg-elements.ts";
import { formatSignificantDigits } from "../../../robustness/claims/format.ts";
import type { ClaimUnitRow } from "../../../robustness/claims/test-claims.ts";
import { drawLegend } from "./legend.ts";
import { createLinearScale, drawHorizontalAxis, STRIP_CHART_FOOTER_HEIGHT } from "./strip-chart.ts";

type SurvivalPoint = Required<ClaimUnitRow>;
type FollowUp = Pick<SurvivalPoint, "time" | "event">;

const CURVE_COLORS = ["#4477AA", "#EE6677"];
const [LEFT, TITLE_HEIGHT, PLOT_HEIGHT] = [30, 16, 120];

/** Returns the Kaplan-Meier estimate just after each distinct time. Censoring follows the events at the same time. */
export function estimateSurvival(followUps: readonly FollowUp[]) {
  let [survival, atRiskCount] = [1, followUps.length];
  const byTime = Map.groupBy(
    followUps.toSorted((a, b) => a.time - b.time),
    ({ time }) => time,
  );
  return Array.from(byTime, ([time, tied]) => {
    const eventCount = tied.filter(({ event }) => event).length;
    survival *= 1 - eventCount / atRiskCount;
    atRiskCount -= tied.length;
    return { time, survival, hasCensoring: eventCount < tied.length };
  });
}

/** Groups `points` by their set or, if there is only one, by the side of the median that their value is on. */
function groupIntoCurves(points: readonly SurvivalPoint[]) {
  const sets = Map.groupBy(points, ({ set }) => set);
  if (sets.size > 1) return [...sets];
  const cutoff = median(points.map(({ value }) => value));
  const descending = points.toSorted((a, b) => b.value - a.value);
  return [
    ...Map.groupBy(
      descending,
      ({ value }) => `${value > cutoff ? "over" : "up to"} ${formatSignificantDigits(cutoff)}`,
    ),
  ];
}

/** Draws Kaplan-Meier curves, with a tick at each censored time. */
export async function drawSurvivalCurves(
  points: readonly SurvivalPoint[],
  width: number,
  measure: TextMeasurer,
): Promise<Picture> {
  const curves = groupIntoCurves(points).map(([name, members], index) => ({
    name: `${name} (${members.filter(({ event }) => event).length} events in ${members.length})`,
    color: CURVE_COLORS[index % CURVE_COLORS.length],
    steps: estimateSurvival(members),
  }));
  const legend = drawLegend(curves, width, measure);
  const top = TITLE_HEIGHT + legend.height + 6;
  const axis = await createLinearScale(
    [0, Math.max(...points.map(({ time }) => time)) * 1.03 || 1],
    [LEFT, width - 12],
  );
  const toY = (survival: number) => roundCoordinate(top + PLOT_HEIGHT * (1 - survival));
  const lines = curves.map(({ color, steps }) => {
    const segments = steps.map(({ time, survival }) => `H${roundCoordinate(axis.toX(time))}V${toY(survival)}`);
    const ticks = steps
      .filter(({ hasCensoring }) => hasCensoring)
      .map(({ time, survival }) => `M${roundCoordinate(axis.toX(time))} ${toY(survival)}m0 -2.5v5`);
    const path = `M${LEFT} ${toY(1)}${segments.join("")}${ticks.join("")}`;
    return createSvgElement("path", { d: path, fill: "none", stroke: color, "stroke-width": 1.2 });
  });
  const svg = [
    createTextElement("Kaplan-Meier survival", 0, 10, { "font-weight": "bold" }),
    createTranslatedGroup(0, TITLE_HEIGHT, legend.svg),
    createLineElement(LEFT, top, LEFT, toY(0)),
    ...[0, 0.5, 1].map((value) =>
      createTextElement(`${100 * value}%`, LEFT - 3, toY(value) + 3, { "text-anchor": "end" }),
    ),
    ...lines,
    drawHorizontalAxis(axis, toY(0), "Time", measure),
  ].join("");
  return { width, height: toY(0) + STRIP_CHART_FOOTER_HEIGHT, svg };
}
