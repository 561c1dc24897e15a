import type { Table } from "./table.ts";

/** A vector graphic of one or more panels, with the data that it plots. */
export interface Figure {
  /** The figure's title. Like the caption, it is rendered outside the graphic and is not part of `svg`. */
  readonly title: string;
  /** An optional description of the figure, as plain text. */
  readonly caption?: string;
  /** One `<svg>` element, which can be inlined in the same HTML page as other figures. */
  readonly svg: string;
  /** The plotted values of all panels. The `panel` column identifies each row's panel. */
  readonly data: Table;
}
