import { createRequire } from "node:module";

export const FONT_NAME = "DejaVu Sans";

/**
 * CSS `font-family` value. Text is measured in DejaVu Sans, and the fallback fonts are no wider, so text still fits if
 * DejaVu Sans is not installed.
 */
export const FONT_FAMILY = `${FONT_NAME}, Helvetica, Arial, sans-serif`;

/** A function that returns the width of one line of text, in the units of `size`. */
export type TextMeasurer = (text: string, size: number, bold?: boolean) => number;

export function getFontPath(bold: boolean): string {
  return createRequire(import.meta.url).resolve(`dejavu-fonts-ttf/ttf/DejaVuSans${bold ? "-Bold" : ""}.ttf`);
}

let measurerPromise: Promise<TextMeasurer> | undefined;

export function loadTextMeasurer(): Promise<TextMeasurer> {
  measurerPromise ??= import("pdfkit").then(({ default: PDFDocument }): TextMeasurer => {
    const [regularDocument, boldDocument] = [false, true].map((bold) => new PDFDocument({ font: getFontPath(bold) }));
    return (text, size, bold) => (bold ? boldDocument : regularDocument).fontSize(size).widthOfString(text);
  });
  return measurerPromise;
}
