import { InputError } from "../../engine/module/index.ts";
import type { Figure } from "../data/figure.ts";
import { loadTextMeasurer } from "../io/render/fonts.ts";
import { renderSvgDocument } from "../io/render/svg.ts";
import { prependConstantColumns, stackFigureData } from "./figure-data.ts";
import { SVG_UNITS_PER_MM, SVG_UNITS_PER_POINT, stackDrawings, translateSvg } from "./layout/drawing.ts";
import { drawPanelGrid, type LetteredPanel } from "./layout/grid.ts";
import { drawLegend } from "./layout/legend.ts";
import { createPalette } from "./palette.ts";
import { type FigureSources, preparePanel, runWithPanelErrorPrefix } from "./prepare-panel.ts";
import type { FigureSettings } from "./settings.ts";

/** The margin around the figure, as a multiple of the font size. */
const MARGIN_EM = 0.5;

async function preparePanels(sources: FigureSources, settings: FigureSettings): Promise<LetteredPanel[]> {
  const context = { ...settings, ...sources, palette: createPalette(settings.colors) };
  const panels: LetteredPanel[] = [];
  for (const [index, panelSettings] of settings.panels.entries()) {
    const panel = await runWithPanelErrorPrefix(index + 1, () => {
      if ((panelSettings.below ?? 0) > index) throw new InputError('"below" must be the number of an earlier panel.');
      return preparePanel(panelSettings, context);
    });
    if (
      !panel ||
      panels.some(({ deduplicationKey }) => deduplicationKey && deduplicationKey === panel.deduplicationKey)
    )
      continue;
    panels.push({ ...panel, number: index + 1, letter: String.fromCharCode(65 + panels.length) });
  }
  if (panels.length === 0) throw new InputError("No panel has anything to draw.");
  return panels;
}

async function drawPanels(panels: readonly LetteredPanel[], settings: FigureSettings): Promise<string> {
  const font = { size: settings.font_size * SVG_UNITS_PER_POINT, measure: await loadTextMeasurer() };
  const [width, margin] = [Math.round(settings.width * SVG_UNITS_PER_MM), MARGIN_EM * font.size];
  const constraints = { width: width - 2 * margin, height: settings.height * SVG_UNITS_PER_MM, font };
  const grid = await drawPanelGrid(panels, settings.columns, constraints);
  const legendEntries = panels.flatMap((panel) => panel.legendEntries);
  const { svg, height } =
    legendEntries.length > 0
      ? stackDrawings([grid, drawLegend(legendEntries, constraints.width, font)], font.size)
      : grid;
  return renderSvgDocument(
    { width, height: height + 2 * margin, svg: translateSvg(svg, margin, margin) },
    settings.title,
  );
}

/** Renders the panels in `settings` as one SVG figure, with a combined caption and a table of the plotted values. */
export async function drawFigure(sources: FigureSources, settings: FigureSettings): Promise<Figure> {
  const panels = await preparePanels(sources, settings);
  const captions = panels.map(({ letter, caption }) =>
    caption && panels.length > 1 ? `(${letter}) ${caption}` : caption,
  );
  const tables = panels.map(({ letter, data = { rows: 0, columns: [] } }) =>
    prependConstantColumns(data, [["panel", letter]]),
  );
  return {
    title: settings.title,
    caption: [settings.caption, ...captions].filter(Boolean).join(" "),
    svg: await drawPanels(panels, settings),
    data: stackFigureData(tables),
  };
}
