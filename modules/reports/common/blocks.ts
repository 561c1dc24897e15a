import type { DocumentBlock } from "../../data/document.ts";
import type { Figure } from "../../data/figure.ts";

export const createParagraph = (text: string): DocumentBlock => ({ kind: "paragraph", text });

/** Returns a heading followed by `blocks`, or an empty array if `blocks` is empty. */
export function createSection(title: string, blocks: readonly DocumentBlock[]): DocumentBlock[] {
  return blocks.length > 0 ? [{ kind: "heading", text: title }, ...blocks] : [];
}

/** Returns a note block for each non-empty string in `notes`, so that callers can write `condition && text`. */
export function createNoteBlocks(notes: readonly (string | false | undefined)[]): DocumentBlock[] {
  return notes.flatMap((text) => (text ? { kind: "note", text } : []));
}

/**
 * Returns the blocks of the main figures and of the supplementary figures, whose numbers start with "S".
 * @param figures The figures in display order, keyed by figure number.
 * @param createTrailingBlocks Returns the blocks that follow the figure with the given number.
 */
export function createNumberedFigureBlocks(
  figures: ReadonlyMap<string, Figure>,
  createTrailingBlocks: (figureNumber: string) => DocumentBlock[],
) {
  const createBlocks = (isSupplementary: boolean) =>
    [...figures]
      .filter(([figureNumber]) => figureNumber.startsWith("S") === isSupplementary)
      .flatMap(([figureNumber, { title, caption, svg }]): DocumentBlock[] => [
        { kind: "figure", title: `Figure ${figureNumber}. ${title}.`, caption, svg },
        ...createTrailingBlocks(figureNumber),
      ]);
  return { main: createBlocks(false), supplementary: createBlocks(true) };
}

export function createUnnumberedFigureBlocks(figures: ReadonlyMap<string, Figure>): DocumentBlock[] {
  return Array.from(figures.values(), ({ title, caption, svg }) => ({
    kind: "figure",
    title: `${title}.`,
    caption,
    svg,
  }));
}
