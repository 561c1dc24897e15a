import type { Picture } from "../../data/picture.ts";
import { renameSvgIds } from "../../io/render/svg.ts";
import { type PreparedPanel, runWithPanelErrorPrefix } from "../prepare-panel.ts";
import {
  type Drawing,
  drawCenteredLines,
  drawText,
  type LayoutConstraints,
  type PanelBody,
  SVG_UNITS_PER_MM,
  stackDrawings,
  translateSvg,
  wrapLabel,
} from "./drawing.ts";
import { drawFacets } from "./facets.ts";

/** The maximum scale factor for a picture. The limit keeps the picture's text close to the figure's font size. */
const MAX_PICTURE_SCALE = 1.25;

/** The horizontal gap between panels, as a multiple of the font size. */
const PANEL_GAP = 1.4;
/** The size of a panel's letter, as a multiple of the font size. */
const LETTER_SIZE = 1.45;

export interface LetteredPanel extends PreparedPanel {
  readonly letter: string;
  /** The panel's 1-based position in the `panels` setting. */
  readonly number: number;
}

/** The panels of one grid cell from top to bottom. Each panel after the first is positioned by its `below` setting. */
type PanelStack = LetteredPanel[];

interface PanelDrawing {
  readonly header: Drawing;
  readonly body: Drawing;
}

const sumColumnSpans = (stacks: readonly PanelStack[]) =>
  stacks.reduce((sum, [{ settings }]) => sum + (settings.span ?? 1), 0);

function arrangeInRows(panels: readonly LetteredPanel[], columnCount: number): PanelStack[][] {
  const rows: PanelStack[][] = [];
  for (const panel of panels) {
    const parentStack = rows.flat().find((stack) => stack.some(({ number }) => number === panel.settings.below));
    const lastRow = rows.at(-1);
    if (parentStack) parentStack.push(panel);
    else if (lastRow && sumColumnSpans([...lastRow, [panel]]) <= columnCount) lastRow.push([panel]);
    else rows.push([[panel]]);
  }
  return rows;
}

function drawPicture(picture: Picture, width: number, maxHeight = Infinity): PanelBody {
  const scale = Math.min(MAX_PICTURE_SCALE, width / picture.width, maxHeight / picture.height);
  const svg = `<g transform="scale(${scale.toFixed(5)})">${picture.svg}</g>`;
  return {
    svg: translateSvg(svg, (width - scale * picture.width) / 2, 0),
    height: scale * picture.height,
    centerX: width / 2,
  };
}

async function drawPanelBody({ content, settings }: PreparedPanel, constraints: LayoutConstraints): Promise<PanelBody> {
  if (!("svg" in content)) return drawFacets(content, settings, constraints);
  return drawPicture(content, constraints.width, settings.height && settings.height * SVG_UNITS_PER_MM);
}

async function drawPanel(
  panel: LetteredPanel,
  constraints: LayoutConstraints,
  hasLetter: boolean,
): Promise<PanelDrawing> {
  const { font, width } = constraints;
  const { svg, height, centerX } = await runWithPanelErrorPrefix(panel.number, () => drawPanelBody(panel, constraints));
  const letterSize = LETTER_SIZE * font.size;
  const letter = hasLetter ? drawText(panel.letter, 0, 0.85 * letterSize, letterSize, ' font-weight="bold"') : "";
  const titleWidth = 2 * Math.min(centerX - 1.2 * letterSize, width - centerX);
  const title = drawCenteredLines(panel.title ? wrapLabel(panel.title, titleWidth, font) : [], centerX, font);
  return {
    header: {
      svg: letter + title.svg,
      height: Math.max(hasLetter ? 1.1 * letterSize : 0, title.height + 0.3 * font.size),
    },
    body: { svg: renameSvgIds(svg, (id) => `${panel.letter}-${id}`), height },
  };
}

/** Draws `stacks` across the full width. The top headers are padded to equal height, so that the charts are aligned. */
async function drawPanelRow(
  stacks: readonly PanelStack[],
  constraints: LayoutConstraints,
  hasLetters: boolean,
): Promise<Drawing> {
  const gap = PANEL_GAP * constraints.font.size;
  const columnPitch = (constraints.width + gap) / sumColumnSpans(stacks);
  const stackedPanels: PanelDrawing[][] = [];
  for (const stack of stacks) {
    const stackConstraints = { ...constraints, width: columnPitch * sumColumnSpans([stack]) - gap };
    stackedPanels.push([]);
    for (const panel of stack)
      stackedPanels[stackedPanels.length - 1].push(await drawPanel(panel, stackConstraints, hasLetters));
  }
  const headerHeight = Math.max(...stackedPanels.map(([{ header }]) => header.height));
  const joinHeaderAndBody = ({ header, body }: PanelDrawing, index: number) =>
    stackDrawings([index === 0 ? { ...header, height: headerHeight } : header, body], 0);
  const columns = stackedPanels.map((stack) => stackDrawings(stack.map(joinHeaderAndBody), constraints.font.size));
  return {
    svg: columns
      .map(({ svg }, index) => translateSvg(svg, columnPitch * sumColumnSpans(stacks.slice(0, index)), 0))
      .join(""),
    height: Math.max(...columns.map(({ height }) => height)),
  };
}

/** Draws `panels` in row-major order, in a grid of `columnCount` columns. */
export async function drawPanelGrid(
  panels: readonly LetteredPanel[],
  columnCount: number,
  constraints: LayoutConstraints,
): Promise<Drawing> {
  const rows: Drawing[] = [];
  for (const row of arrangeInRows(panels, columnCount))
    rows.push(await drawPanelRow(row, constraints, panels.length > 1));
  return stackDrawings(rows, constraints.font.size);
}
