import { formatInteger, formatPercent } from "../../../../engine/common/format.ts";
import type { Picture } from "../../../data/picture.ts";
import { type Table, tableRecords } from "../../../data/table.ts";
import { loadTextMeasurer } from "../../../io/render/fonts.ts";
import { escapeXml } from "../../../io/render/svg.ts";
import { createSvgElement, createTextElement, FIGURE_WIDTH } from "../../../plot/pictures/svg-elements.ts";
import { drawLegend } from "./legend.ts";

const [ROW_HEIGHT, NAME_WIDTH] = [15, 170];
/** A type that is under this fraction of every neighborhood has no entry in the legend. */
const MIN_LISTED_FRACTION = 0.01;

/**
 * Draws one stacked bar for each neighborhood.
 * @param centers The output of find-neighborhoods.
 * @param selected The zero-based neighborhood to emphasize.
 */
export async function drawNeighborhoodCompositions(
  centers: Table,
  getColor: (type: string) => string,
  selected?: number,
): Promise<Picture> {
  const records = tableRecords(centers);
  const listedTypes = new Set(
    records.flatMap(({ type, fraction }) => (Number(fraction) >= MIN_LISTED_FRACTION ? String(type) : [])),
  );
  const entries = [...listedTypes].sort().map((name) => ({ name, color: getColor(name) }));
  const legend = drawLegend(entries, FIGURE_WIDTH, await loadTextMeasurer());
  const bars = Array.from(Map.groupBy(records, ({ neighborhood }) => neighborhood).values(), (rows, index) => {
    const y = legend.height + 4 + index * ROW_HEIGHT;
    let end = NAME_WIDTH;
    const segments = rows.map(({ type, fraction }) => {
      const [x, width] = [end, (FIGURE_WIDTH - NAME_WIDTH) * Number(fraction)];
      end += width;
      const tooltip = createSvgElement("title", {}, escapeXml(`${type}: ${formatPercent(Number(fraction))}`));
      return width > 0
        ? createSvgElement("rect", { x, y, width, height: ROW_HEIGHT - 3, fill: getColor(String(type)) }, tooltip)
        : "";
    });
    const name = `${index + 1}${index === selected ? ", as claimed" : ""}: ${formatInteger(Number(rows[0].cells))} cells`;
    const attributes = { "text-anchor": "end", "font-weight": index === selected ? "bold" : undefined };
    return createTextElement(name, NAME_WIDTH - 6, y + 9, attributes) + segments.join("");
  });
  return { width: FIGURE_WIDTH, height: legend.height + 4 + bars.length * ROW_HEIGHT, svg: legend.svg + bars.join("") };
}
