import { Type } from "../../../engine/module/index.ts";
import { escapeXml, roundCoordinate } from "../../io/render/svg.ts";

/** The width of a whole figure, in SVG units. */
export const FIGURE_WIDTH = 680;
/** The font size, in SVG units, that matches the text of a figure's charts. */
export const FONT_SIZE = 9;
export const DEFAULT_LINE_COLOR = "#1c2430";

type Attributes = Readonly<Record<string, string | number | undefined>>;

/** Serializes an SVG element. Attribute values are escaped, and `content` is inserted as markup. */
export function createSvgElement(name: string, attributes: Attributes, content = ""): string {
  const serialized = Object.entries(attributes).flatMap(([key, value]) =>
    value === undefined ? [] : ` ${key}="${typeof value === "number" ? roundCoordinate(value) : escapeXml(value)}"`,
  );
  return `<${name}${serialized.join("")}${content ? `>${content}</${name}>` : "/>"}`;
}

export function createTextElement(text: string, x: number, y: number, attributes: Attributes = {}): string {
  return createSvgElement("text", { x, y, "font-size": FONT_SIZE, ...attributes }, escapeXml(text));
}

export function createLineElement(x1: number, y1: number, x2: number, y2: number, attributes: Attributes = {}): string {
  return createSvgElement("line", { x1, y1, x2, y2, stroke: DEFAULT_LINE_COLOR, "stroke-width": 0.8, ...attributes });
}

export function createTranslatedGroup(x: number, y: number, content: string): string {
  return createSvgElement("g", { transform: `translate(${roundCoordinate(x)} ${roundCoordinate(y)})` }, content);
}

export const tileLayoutParams = {
  columns: Type.Integer({ minimum: 1, maximum: 8, default: 4, description: "Number of tiles per row." }),
  width: Type.Number({
    minimum: 150,
    maximum: 2000,
    default: FIGURE_WIDTH,
    description: "Width in SVG units. A whole figure is 680 units wide.",
  }),
};
