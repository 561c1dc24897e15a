import { InputError } from "../../../engine/module/index.ts";
import { renameSvgIds } from "../../io/render/svg.ts";
import type { DataArea } from "../chart.ts";
import type { FacetedChart } from "../prepare-panel.ts";
import type { PanelSettings } from "../settings.ts";
import { resolveAxis } from "../vega/axes.ts";
import { type ChartRenderOptions, renderChart } from "../vega/render-chart.ts";
import {
  type Drawing,
  drawCenteredLines,
  type Font,
  type LayoutConstraints,
  type PanelBody,
  SVG_UNITS_PER_MM,
  stackDrawings,
  translateSvg,
  wrapLabel,
} from "./drawing.ts";

/** The lengths from `FACET_GAP` through `CELL_SIZE` are multiples of the font size. */
const FACET_GAP = 1.4;
const INITIAL_TOTAL_MARGIN = 5;
const MIN_FACET_WIDTH = 14;
const MIN_DATA_AREA_WIDTH = 3;
const CELL_SIZE = { defaultWidth: 1.3, maxWidth: 5, minHeight: 1.15, maxHeight: 4.5 };

/** The axes and size that all facets of a panel share. `left` is the x offset of the first facet's data area. */
interface FacetLayout extends Pick<ChartRenderOptions, "x" | "y" | "width" | "height"> {
  readonly columnCount: number;
  readonly left: number;
}

/** Returns the smallest column count that arranges the facets in the minimum number of rows for the available width. */
function chooseColumnCount(
  { x, y, facetTitles: { length } }: FacetedChart,
  { width, font }: LayoutConstraints,
): number {
  const cellCount = y.categories && x.categories ? x.categories.length : 0;
  const minWidth = Math.max(MIN_FACET_WIDTH, INITIAL_TOTAL_MARGIN + CELL_SIZE.defaultWidth * cellCount) * font.size;
  return Math.ceil(length / Math.ceil(length / Math.max(1, Math.floor(width / minWidth))));
}

/** Returns the size of one data area. Heatmap cells are kept approximately square, and tall enough for their labels. */
function computeDataAreaSize(
  { x, y }: FacetedChart,
  width: number,
  settings: PanelSettings,
  { height, font }: LayoutConstraints,
) {
  if (width < MIN_DATA_AREA_WIDTH * font.size) {
    throw new InputError(
      "The panel is too narrow for its labels. Use fewer columns, a wider figure or a smaller font.",
    );
  }
  const requestedHeight = settings.height && settings.height * SVG_UNITS_PER_MM;
  if (!x.categories || !y.categories) return { width, height: requestedHeight ?? height };
  const cellWidth = Math.min(width / x.categories.length, CELL_SIZE.maxWidth * font.size);
  const cellHeight = Math.min(Math.max(cellWidth, CELL_SIZE.minHeight * font.size), CELL_SIZE.maxHeight * font.size);
  return { width: cellWidth * x.categories.length, height: requestedHeight ?? cellHeight * y.categories.length };
}

/** Computes the layout by rendering the axes without marks, repeating until the margins contain the axis labels. */
async function computeFacetLayout(
  chart: FacetedChart,
  settings: PanelSettings,
  constraints: LayoutConstraints,
): Promise<FacetLayout> {
  const { font } = constraints;
  const columnCount = Math.min(
    chart.facetTitles.length,
    settings.facet_columns ?? chooseColumnCount(chart, constraints),
  );
  const axes = { x: resolveAxis(chart, "x", settings.x_axis), y: resolveAxis(chart, "y", settings.y_axis) };
  const availableWidth = constraints.width - FACET_GAP * font.size * (columnCount - 1);
  const computeSizeForMargins = (margins: number) =>
    computeDataAreaSize(chart, (availableWidth - margins) / columnCount, settings, constraints);
  let [left, right] = [0, font.size];
  for (let margins = INITIAL_TOTAL_MARGIN * font.size; ; margins = left + right) {
    const emptyChart = {
      ...axes,
      ...computeSizeForMargins(margins),
      hasYLabels: true,
      ramp: chart.ramp,
      createMarks: () => [],
    };
    const overflow = await renderChart(emptyChart, font);
    [left, right] = [Math.max(left, overflow.left), Math.max(right, overflow.right)];
    if (left + right <= margins + font.size) break;
  }
  const area = computeSizeForMargins(left + right);
  return { ...axes, ...area, columnCount, left: left + (availableWidth - left - right - columnCount * area.width) / 2 };
}

async function drawFacetRow(
  chart: FacetedChart,
  firstFacet: number,
  layout: FacetLayout,
  font: Font,
): Promise<Drawing> {
  const { columnCount, width } = layout;
  const titles = chart.facetTitles.slice(firstFacet, firstFacet + columnCount);
  const headings = titles.map((title) =>
    drawCenteredLines(title ? wrapLabel(title, width, font, 2) : [], width / 2, font),
  );
  const top = Math.max(...headings.map(({ height }) => height)) + 0.3 * font.size;
  let [svg, bottom] = ["", 0];
  for (const [column, heading] of headings.entries()) {
    const facet = firstFacet + column;
    const facetMarks = chart.marks.filter((mark) => mark.facet === facet);
    const createMarks = (dataArea: DataArea) => facetMarks.concat(chart.createSizedMarks?.(facet, dataArea) ?? []);
    const ramp = facet === columnCount - 1 ? chart.ramp : undefined;
    const rendered = await renderChart({ ...layout, hasYLabels: column === 0, ramp, createMarks }, font);
    const scopedSvg = renameSvgIds(rendered.svg, (id) => `${facet}-${id}`);
    svg += translateSvg(
      heading.svg + translateSvg(scopedSvg, 0, top),
      layout.left + column * (width + FACET_GAP * font.size),
      0,
    );
    bottom = Math.max(bottom, rendered.bottom);
  }
  return { svg, height: top + layout.height + bottom };
}

/** Draws one chart for each facet, in a grid with shared axes. */
export async function drawFacets(
  chart: FacetedChart,
  settings: PanelSettings,
  constraints: LayoutConstraints,
): Promise<PanelBody> {
  const layout = await computeFacetLayout(chart, settings, constraints);
  const { columnCount, left, width } = layout;
  const rows: Drawing[] = [];
  for (let firstFacet = 0; firstFacet < chart.facetTitles.length; firstFacet += columnCount) {
    rows.push(await drawFacetRow(chart, firstFacet, layout, constraints.font));
  }
  const totalWidth = columnCount * width + (columnCount - 1) * FACET_GAP * constraints.font.size;
  return { ...stackDrawings(rows, constraints.font.size), centerX: left + totalWidth / 2 };
}
