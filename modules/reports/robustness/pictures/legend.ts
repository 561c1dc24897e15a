import type { Picture } from "../../../data/picture.ts";
import type { TextMeasurer } from "../../../io/render/fonts.ts";
import { replaceControlCharacters } from "../../../io/render/svg.ts";
import { wrapText } from "../../../io/render/wrap-text.ts";
import { createSvgElement, createTextElement, FONT_SIZE } from "../../../plot/pictures/svg-elements.ts";

export interface LegendEntry {
  readonly name: string;
  readonly color: string;
}

const [SWATCH_SIZE, LINE_HEIGHT, ENTRY_GAP, MAX_NAME_WIDTH] = [8, 13, 22, 200];

/** Shortens `text` to one line of at most `width`. */
export const truncateText = (text: string, width: number, measure: TextMeasurer, size = FONT_SIZE, isBold = false) =>
  wrapText(replaceControlCharacters(text), width, (part) => measure(part, size, isBold), 1)[0] ?? "";

/** Draws a swatch and a name for each of `entries`, in as many lines of `width` as they need. */
export function drawLegend(entries: readonly LegendEntry[], width: number, measure: TextMeasurer): Picture {
  let [x, y] = [0, 0];
  const parts = entries.map(({ name, color }) => {
    const text = truncateText(name, MAX_NAME_WIDTH, measure);
    const entryWidth = measure(text, FONT_SIZE) + ENTRY_GAP;
    if (x > 0 && x + entryWidth > width) [x, y] = [0, y + LINE_HEIGHT];
    const swatch = createSvgElement("rect", { x, y: y + 2, width: SWATCH_SIZE, height: SWATCH_SIZE, fill: color });
    const label = createTextElement(text, x + SWATCH_SIZE + 3, y + SWATCH_SIZE + 1);
    x += entryWidth;
    return swatch + label;
  });
  return { width, height: y + LINE_HEIGHT, svg: parts.join("") };
}
