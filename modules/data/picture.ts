import type { Table } from "./table.ts";

/**
 * A prerendered figure panel, such as a diagram or an image crop with cell outlines. A figure is 680 units wide and
 * scales the picture to fit, so a font size of 9 units in a picture of that width matches the font size of the charts.
 * See modules/io/render.
 */
export interface Picture {
  readonly width: number;
  readonly height: number;
  /** SVG elements without an enclosing `<svg>`. They inherit the figure's font, and may embed PNG data URIs. */
  readonly svg: string;
  /** The plotted values, which are included in the figure's CSV file. */
  readonly data?: Table;
}
