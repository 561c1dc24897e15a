import type { Picture } from "../../../data/picture.ts";
import { loadTextMeasurer, type TextMeasurer } from "../../../io/render/fonts.ts";
import { createTranslatedGroup, DEFAULT_LINE_COLOR, FIGURE_WIDTH } from "../../../plot/pictures/svg-elements.ts";
import { isSupportingEstimate, retainsEffect } from "../../../robustness/claims/judge.ts";
import { UNEXPOSED_SET_SUFFIX } from "../../../robustness/claims/spillover.ts";
import type { ClaimUnitRow } from "../../../robustness/claims/test-claims.ts";
import type { ClaimRecords } from "../claim-records.ts";
import {
  drawStripChart,
  LABEL_HEIGHT,
  STRIP_CHART_FOOTER_HEIGHT,
  STRIP_CHART_HEADER_HEIGHT,
  type StripChartRow,
} from "./strip-chart.ts";
import { drawSurvivalCurves } from "./survival-curves.ts";

const [UNIT_COLOR, HELD_COLOR, FAILED_COLOR] = ["#667788", "#4477AA", "#CC3311"];
const [MIN_STRIP_HEIGHT, MAX_UNIT_CHART_HEIGHT] = [24, 320];
const [UNIT_CHART_WIDTH, GAP] = [320, 20];

export const CLAIM_FIGURE_CAPTION =
  "Left: each patient or sample, in order of its value, or the Kaplan-Meier curves. Right: the estimate with its confidence interval, and under it the estimate in cells with no bright neighbor and one dot for each replicate with added errors, where there are any. The bar through the replicates is the range that another segmentation may give. A dot is blue if the effect remained, and hollow red if not. Green is the side that you claimed.";

const BOUNDARY_NAMES: Record<string, string> = { contact: "chance", cutoff: "cutoff" };

const createBoundary = ({ reference }: ClaimRecords) => ({
  value: reference.boundary,
  name: BOUNDARY_NAMES[reference.kind] ?? "no difference",
  direction: reference.direction,
});

function createUnitStrips(points: readonly ClaimUnitRow[]): StripChartRow[] {
  return Array.from(
    Map.groupBy(points, ({ set }) => set),
    ([name, members]) => ({
      name,
      dots: members
        .map(({ value, unit }) => ({ value, label: unit, color: UNIT_COLOR }))
        .sort((a, b) => b.value - a.value),
    }),
  );
}

function createEstimateStrips({ reference, verdict, own, replicates }: ClaimRecords): StripChartRow[] {
  const isSupported = isSupportingEstimate(reference);
  const createStrip = (name: string, rows: readonly { estimate: number }[]): StripChartRow => {
    const dots = rows.map(({ estimate }) => {
      const isHollow = isSupported && !retainsEffect(reference, estimate);
      return { value: estimate, isHollow, color: isHollow ? FAILED_COLOR : isSupported ? HELD_COLOR : UNIT_COLOR };
    });
    return {
      name,
      dots,
      note: isSupported ? `${dots.filter(({ isHollow }) => !isHollow).length} of ${dots.length}` : "",
    };
  };
  const interval = [Number(verdict.range_low), Number(verdict.range_high)] as const;
  const levels = [...Map.groupBy(replicates, ({ f1 }) => f1)].sort(([a], [b]) => b - a);
  const { estimate, low, high, without_spillover } = reference;
  return [
    { name: "Your data", dots: [{ value: estimate, color: DEFAULT_LINE_COLOR }], interval: [low, high] },
    ...(Number.isNaN(without_spillover)
      ? []
      : [{ name: "No bright neighbor", dots: [{ value: without_spillover, color: UNIT_COLOR }] }]),
    ...(own.length > 0 ? [{ ...createStrip(`Your F1, ${Math.round(Number(verdict.f1))}`, own), interval }] : []),
    ...levels.map(([f1, rows]) => ({
      ...createStrip(`F1 ${f1}`, rows),
      interval: own.length === 0 && f1 === verdict.f1 ? interval : undefined,
    })),
  ];
}

async function drawUnitChart(records: ClaimRecords, measure: TextMeasurer): Promise<Picture> {
  const { reference, points } = records;
  if (reference.kind === "survival" && points.length > 0) {
    const observed = points.filter(({ set }) => !set.endsWith(UNEXPOSED_SET_SUFFIX));
    return drawSurvivalCurves(observed as Required<ClaimUnitRow>[], UNIT_CHART_WIDTH, measure);
  }
  const strips = createUnitStrips(points);
  const stripHeight = Math.max(2 * MIN_STRIP_HEIGHT, ...strips.map(({ dots }) => LABEL_HEIGHT * (dots.length + 1)));
  const height = Math.min(stripHeight * Math.max(strips.length, 1), MAX_UNIT_CHART_HEIGHT);
  const boundary = reference.kind in BOUNDARY_NAMES ? createBoundary(records) : undefined;
  const chart = {
    title: "What was measured",
    axisTitle: reference.unit_scale,
    strips,
    width: UNIT_CHART_WIDTH,
    height,
    boundary,
  };
  const svg = await drawStripChart(chart, measure);
  return { width: UNIT_CHART_WIDTH, height: STRIP_CHART_HEADER_HEIGHT + height + STRIP_CHART_FOOTER_HEIGHT, svg };
}

/** Draws the units of one claim, and beside them its estimate on the user's data and in each replicate. */
export async function drawClaimCharts(records: ClaimRecords): Promise<Picture> {
  const { reference, own, replicates } = records;
  const measure = await loadTextMeasurer();
  const unitChart = await drawUnitChart(records, measure);
  const strips = createEstimateStrips(records);
  const height = MIN_STRIP_HEIGHT * Math.max(strips.length, 2);
  const differenceTitle = reference.kind === "survival" ? reference.scale : `Difference (${reference.scale})`;
  const estimateChart = await drawStripChart(
    {
      title: own.length + replicates.length > 0 ? "What errors do to the estimate" : "The estimate",
      axisTitle: reference.kind in BOUNDARY_NAMES ? reference.unit_scale : differenceTitle,
      strips,
      width: FIGURE_WIDTH - UNIT_CHART_WIDTH - GAP - 2,
      height,
      boundary: createBoundary(records),
      guide: reference.estimate,
      noteTitle: strips.some(({ note }) => note) ? "Remains" : undefined,
    },
    measure,
  );
  return {
    width: FIGURE_WIDTH,
    height: Math.max(unitChart.height, STRIP_CHART_HEADER_HEIGHT + height + STRIP_CHART_FOOTER_HEIGHT),
    svg: unitChart.svg + createTranslatedGroup(UNIT_CHART_WIDTH + GAP, 0, estimateChart),
  };
}
