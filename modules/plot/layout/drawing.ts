import type { TextMeasurer } from "../../io/render/fonts.ts";
import { escapeXml, replaceControlCharacters, roundCoordinate, SVG_UNITS_PER_INCH } from "../../io/render/svg.ts";
import { wrapText } from "../../io/render/wrap-text.ts";
import { FOREGROUND_COLOR } from "../chart.ts";

export const SVG_UNITS_PER_MM = SVG_UNITS_PER_INCH / 25.4;
export const SVG_UNITS_PER_POINT = SVG_UNITS_PER_INCH / 72;
export const LINE_HEIGHT_FACTOR = 1.25;

/** The font size and text metrics of a figure. Gaps in the layout are multiples of `size`. */
export interface Font {
  readonly size: number;
  readonly measure: TextMeasurer;
}

/** An SVG fragment and its height. The caller that requests the fragment determines its width. */
export interface Drawing {
  readonly svg: string;
  readonly height: number;
}

export interface LayoutConstraints {
  readonly width: number;
  /** The default height of a chart's data area, in SVG units. */
  readonly height: number;
  readonly font: Font;
}

/** A panel's drawing without its letter and title. The title is centered on `centerX`. */
export interface PanelBody extends Drawing {
  readonly centerX: number;
}

export function translateSvg(svg: string, x: number, y: number): string {
  return `<g transform="translate(${roundCoordinate(x)},${roundCoordinate(y)})">${svg}</g>`;
}

/**
 * Replaces the control characters in `text` and wraps the result to `width`. Text beyond `maxLines` lines is truncated
 * with an ellipsis.
 */
export function wrapLabel(text: string, width: number, font: Font, maxLines?: number): string[] {
  return wrapText(replaceControlCharacters(text), width, (line) => font.measure(line, font.size), maxLines);
}

/** Returns an SVG text element whose baseline is at `y`. */
export function drawText(text: string, x: number, y: number, size: number, attributes = ""): string {
  const position = `x="${roundCoordinate(x)}" y="${roundCoordinate(y)}"`;
  return `<text ${position} font-size="${roundCoordinate(size)}" fill="${FOREGROUND_COLOR}"${attributes}>${escapeXml(text)}</text>`;
}

/** Draws `lines` centered on `x`, with the top of the first line at y = 0. */
export function drawCenteredLines(lines: readonly string[], x: number, { size }: Font): Drawing {
  const texts = lines.map((line, index) =>
    drawText(line, x, (1 + index * LINE_HEIGHT_FACTOR) * size, size, ' text-anchor="middle"'),
  );
  return { svg: texts.join(""), height: lines.length * LINE_HEIGHT_FACTOR * size };
}

/** Stacks `drawings` vertically, separated by `gap`. */
export function stackDrawings(drawings: readonly Drawing[], gap: number): Drawing {
  let top = 0;
  const parts = drawings.map(({ svg, height }) => {
    const part = translateSvg(svg, 0, top);
    top += height + gap;
    return part;
  });
  return { svg: parts.join(""), height: top - gap };
}
