import { replaceControlCharacters, roundCoordinate } from "../../io/render/svg.ts";
import { FOREGROUND_COLOR, type MarkStyle } from "../chart.ts";
import type { PanelSettings } from "../settings.ts";
import { type Drawing, drawText, type Font, stackDrawings, translateSvg, wrapLabel } from "./drawing.ts";

export interface LegendEntry {
  /** The heading under which the entry is grouped. Entries with an empty heading are listed last. */
  readonly heading: string;
  readonly label: string;
  /** SVG markup that is centered on the origin and at most `SYMBOL_WIDTH` wide. */
  readonly symbol: string;
}

const SYMBOL_WIDTH = 16;
/** The SVG path of each marker shape, in Vega's symbol coordinates, which span -1 to 1. */
const MARKER_PATHS = {
  diamond: "M0,-1.2L1.2,0L0,1.2L-1.2,0Z",
  square: "M-0.9,-0.9L0.9,-0.9L0.9,0.9L-0.9,0.9Z",
  triangle: "M0,-1.1L1.1,0.9L-1.1,0.9Z",
};
const FLOOR_MARKER_RADIUS = 2.5;
export const REFERENCE_LINE_STYLE = {
  stroke: FOREGROUND_COLOR,
  strokeWidth: 0.8,
  strokeDash: [1, 2],
} satisfies MarkStyle;

export function getFloorStyles({ floor }: PanelSettings) {
  const shape = MARKER_PATHS[floor?.shape ?? "diamond"];
  return {
    marker: {
      shape,
      size: (2 * FLOOR_MARKER_RADIUS) ** 2,
      fill: "#ffffff",
      fillOpacity: 0.7,
      stroke: FOREGROUND_COLOR,
      strokeWidth: 0.8,
    },
    line: { stroke: FOREGROUND_COLOR, strokeWidth: 0.8, strokeDash: [3, 2] },
  } satisfies Record<string, MarkStyle>;
}

export function createColorLegendEntry(heading: string, label: string, color: string): LegendEntry {
  return { heading, label, symbol: `<rect x="-2" y="-4" width="9" height="8" rx="1" fill="${color}"/>` };
}

export function createFloorLegendEntry(panel: PanelSettings, label: string): LegendEntry {
  const { shape, strokeWidth } = getFloorStyles(panel).marker;
  const outline = `fill="#ffffff" stroke="${FOREGROUND_COLOR}" stroke-width="${roundCoordinate(strokeWidth / FLOOR_MARKER_RADIUS)}"`;
  return {
    heading: "",
    label,
    symbol: `<path d="${shape}" transform="translate(3,0) scale(${FLOOR_MARKER_RADIUS})" ${outline}/>`,
  };
}

export function createReferenceLineLegendEntry(label: string): LegendEntry {
  const { stroke, strokeWidth, strokeDash } = REFERENCE_LINE_STYLE;
  const style = `stroke="${stroke}" stroke-width="${strokeWidth}" stroke-dasharray="${strokeDash}"`;
  return { heading: "", label, symbol: `<path d="M-7,0H7" ${style}/>` };
}

interface InlineBox {
  readonly svg: string;
  readonly width: number;
}

/** Draws `heading`, unless it is empty, followed by `entries`. Each box's width includes its trailing space. */
function drawEntryGroup(heading: string, entries: readonly LegendEntry[], width: number, font: Font): InlineBox[] {
  const { size, measure } = font;
  const boxes = entries.map(({ label, symbol }) => {
    const [text] = wrapLabel(label, width / 2, font, 1);
    const svg = translateSvg(symbol, SYMBOL_WIDTH / 2, 0.64 * size) + drawText(text, SYMBOL_WIDTH + 2, size, size);
    return { svg, width: SYMBOL_WIDTH + 2 + measure(text, size) + 0.4 * size };
  });
  if (heading === "") return boxes;
  const [text] = wrapLabel(replaceControlCharacters(heading), width / 2, font, 1);
  return [{ svg: drawText(text, 0, size, size, ' font-weight="bold"'), width: measure(text, size, true) }, ...boxes];
}

const sumWidths = (boxes: readonly InlineBox[]) => boxes.reduce((sum, { width }) => sum + width, 0);

/**
 * Draws the distinct `entries` in centered lines, grouped by heading. A group starts a new line unless the whole group
 * fits on the current line.
 */
export function drawLegend(entries: readonly LegendEntry[], width: number, font: Font): Drawing {
  const distinctEntries = [...new Map(entries.map((entry) => [JSON.stringify(entry), entry])).values()];
  const headings = [...new Set(distinctEntries.map(({ heading }) => heading))].sort((a, b) => Number(!a) - Number(!b));
  const gap = { svg: "", width: 1.8 * font.size };
  const lines: InlineBox[][] = [];
  for (const heading of headings) {
    const groupEntries = distinctEntries.filter((entry) => entry.heading === heading);
    const boxes = drawEntryGroup(heading, groupEntries, width, font);
    const lastLine = lines.at(-1);
    if (lastLine && sumWidths([...lastLine, gap, ...boxes]) <= width) lastLine.push(gap);
    else lines.push([]);
    for (const box of boxes) {
      if (sumWidths([...lines[lines.length - 1], box]) > width) lines.push([]);
      lines[lines.length - 1].push(box);
    }
  }
  const drawLine = (boxes: InlineBox[]): Drawing => {
    const left = (width - sumWidths(boxes)) / 2;
    const parts = boxes.map(({ svg }, index) => translateSvg(svg, left + sumWidths(boxes.slice(0, index)), 0));
    return { svg: parts.join(""), height: 1.3 * font.size };
  };
  return stackDrawings(lines.map(drawLine), 0.3 * font.size);
}
