import { createHash } from "node:crypto";
import type { Picture } from "../../data/picture.ts";
import { FONT_FAMILY } from "./fonts.ts";

/** Number of SVG user units per inch. One user unit is a CSS pixel. */
export const SVG_UNITS_PER_INCH = 96;
export const PRINT_DPI = 300;

/** Replaces control characters with spaces, because XML cannot represent them, even as character references. */
export function replaceControlCharacters(text: string): string {
  return text.replace(/[\p{Cc}\p{Cs}\ufffe\uffff]/gu, " ");
}

/** Escapes `text` for use in element content and quoted attributes of XML or HTML. */
export function escapeXml(text: string): string {
  return replaceControlCharacters(text).replace(/[&<>"']/g, (character) => `&#${character.charCodeAt(0)};`);
}

/** Rounds an SVG coordinate to two decimal places. */
export function roundCoordinate(value: number): number {
  return Math.round(value * 100) / 100;
}

/** Applies `rename` to each id that a tag defines or references. Text content is not modified. */
export function renameSvgIds(svg: string, rename: (id: string) => string): string {
  return svg.replace(/<[^>]*>/g, (tag) =>
    tag.replace(/(\sid="|href="#|url\(#)([^")]+)/g, (_, prefix, id) => prefix + rename(id)),
  );
}

/**
 * Wraps an SVG fragment in a standalone document. Element ids are prefixed with a content digest, so that several
 * documents can be inlined in one page without id collisions.
 */
export function renderSvgDocument({ width, height, svg }: Picture, title?: string): string {
  const indexById = new Map<string, number>();
  const numbered = renameSvgIds(svg, (id) => String(indexById.get(id) ?? indexById.set(id, indexById.size).size - 1));
  const digest = createHash("sha256").update(numbered).digest("hex").slice(0, 10);
  const [pageWidth, pageHeight] = [Math.ceil(width), Math.ceil(height)];
  return [
    `<svg xmlns="http://www.w3.org/2000/svg" xmlns:xlink="http://www.w3.org/1999/xlink" role="img"`,
    ` width="${pageWidth}" height="${pageHeight}" viewBox="0 0 ${pageWidth} ${pageHeight}" font-family="${FONT_FAMILY}">`,
    title ? `<title>${escapeXml(title)}</title>` : "",
    `<rect width="${pageWidth}" height="${pageHeight}" fill="#fff"/>`,
    renameSvgIds(numbered, (id) => `f${digest}-${id}`),
    "</svg>\n",
  ].join("");
}
