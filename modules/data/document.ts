import type { Picture } from "./picture.ts";

/** A short summary of one result. `tone` only sets the color, so `label` must state the whole verdict. */
export interface VerdictCard {
  readonly tone: "good" | "warning" | "bad" | "neutral";
  readonly label: string;
  readonly title: string;
  readonly text: string;
  /** Further statements, each after a bold label. */
  readonly answers?: readonly { readonly label: string; readonly text: string }[];
}

/** A table cell: plain text, or text with the color of a verdict, or with a link to the subheading that has `anchor`. */
export type TableCell =
  string | { readonly text: string; readonly tone?: VerdictCard["tone"]; readonly anchor?: string };

/** One element of a report. All strings are plain text, except the `svg` of a figure or picture. */
export type DocumentBlock =
  | { readonly kind: "heading" | "paragraph" | "note"; readonly text: string }
  | { readonly kind: "subheading"; readonly text: string; readonly anchor?: string }
  | { readonly kind: "verdicts"; readonly items: readonly VerdictCard[] }
  | { readonly kind: "list"; readonly items: readonly string[] }
  | { readonly kind: "table"; readonly header: readonly string[]; readonly rows: readonly (readonly TableCell[])[] }
  | { readonly kind: "figure"; readonly title: string; readonly caption?: string; readonly svg: string }
  | { readonly kind: "gallery"; readonly items: readonly { title: string; caption: string; picture: Picture }[] }
  | { readonly kind: "details"; readonly summary: string; readonly blocks: readonly DocumentBlock[] };

/** The content of a report, independent of its output format. */
export interface Document {
  readonly title: string;
  readonly subtitle: string;
  readonly blocks: readonly DocumentBlock[];
}
