import type { Picture } from "../../../data/picture.ts";
import { loadTextMeasurer } from "../../../io/render/fonts.ts";
import {
  createLineElement,
  createSvgElement,
  createTextElement,
  FIGURE_WIDTH,
} from "../../../plot/pictures/svg-elements.ts";
import type { ClaimRecords } from "../claim-records.ts";
import { truncateText } from "./legend.ts";

export const CLAIM_OVERVIEW_CAPTION =
  "One row for each claim, on its own scale, with the claimed side to the right of the dashed line. The dot is the estimate, the thin line its confidence interval, and the blue bar the range that another segmentation may give. The report has a full figure for each claim.";

const ROW_HEIGHT = 14;
const COLUMNS = [
  { title: "Claim", x: 0, name: "claim" },
  { title: "Verdict", x: 280, name: "verdict" },
  { title: "Effect", x: 348, name: "effect" },
  { title: "Segmentation", x: 430, name: "segmentation" },
];
const [CHART_LEFT, CHART_HALF_WIDTH] = [510, 82];
const CENTER = CHART_LEFT + CHART_HALF_WIDTH;

function drawIntervals({ reference, verdict }: ClaimRecords, y: number): string {
  const values = [reference.estimate, reference.low, reference.high, verdict.range_low, verdict.range_high];
  const effects = values.map((value) => reference.direction * (Number(value) - reference.boundary));
  const extent = Math.max(...effects.filter(Number.isFinite).map(Math.abs)) || 1;
  const [estimate, low, high, rangeLow, rangeHigh] = effects.map(
    (effect) => CENTER + (CHART_HALF_WIDTH * effect) / extent,
  );
  return [
    Number.isFinite(rangeLow + rangeHigh) &&
      createLineElement(rangeLow, y, rangeHigh, y, { stroke: "#9DBBDD", "stroke-width": 7 }),
    Number.isFinite(low + high) && createLineElement(low, y, high, y),
    Number.isFinite(estimate) && createSvgElement("circle", { cx: estimate, cy: y, r: 2.2 }),
  ]
    .filter(Boolean)
    .join("");
}

/** Draws one line for each of `claims`, with its answers and its estimate. */
export async function drawClaimOverview(claims: readonly ClaimRecords[]): Promise<Picture> {
  const measure = await loadTextMeasurer();
  const height = ROW_HEIGHT * (claims.length + 1.5);
  const header = COLUMNS.map(({ title, x }) => createTextElement(title, x, ROW_HEIGHT, { "font-weight": "bold" }));
  const rows = claims.flatMap((records, index) => {
    const y = ROW_HEIGHT * (index + 2);
    const cells = COLUMNS.map(({ name, x }, column) =>
      createTextElement(
        truncateText(String(records.verdict[name]), (COLUMNS[column + 1]?.x ?? CHART_LEFT) - x - 4, measure),
        x,
        y,
      ),
    );
    const stripe = createSvgElement("rect", { y: y - 10, width: FIGURE_WIDTH, height: ROW_HEIGHT, fill: "#F3F5F8" });
    return [index % 2 ? "" : stripe, ...cells, drawIntervals(records, y - 3)];
  });
  const boundary = createLineElement(CENTER, ROW_HEIGHT + 4, CENTER, height, { "stroke-dasharray": "3 2" });
  const chartTitle = createTextElement("Claimed side", CENTER + 4, ROW_HEIGHT, { "font-weight": "bold" });
  return { width: FIGURE_WIDTH, height, svg: [...header, chartTitle, ...rows, boundary].join("") };
}
