/** Upper bound on the number of characters that fit on a line. */
const MAX_LINE_CHARACTERS = 400;

/**
 * Replaces the middle of a line wider than `width` with an ellipsis, because long names often differ only at one end.
 */
function truncateMiddle(line: string, width: number, measureWidth: (text: string) => number): string {
  const characters = [...line];
  if (characters.length <= MAX_LINE_CHARACTERS && measureWidth(line) <= width) return line;
  const abbreviateLine = (count: number) =>
    [
      ...characters.slice(0, Math.ceil(0.6 * count)),
      "…",
      ...characters.slice(characters.length - Math.floor(0.4 * count)),
    ].join("");
  let count = 0;
  while (count < MAX_LINE_CHARACTERS && measureWidth(abbreviateLine(count + 1)) <= width) count++;
  return abbreviateLine(count);
}

/**
 * Wraps `text` at spaces into at most `maxLines` lines no wider than `width`. A line that is still too wide is
 * truncated with an ellipsis.
 */
export function wrapText(text: string, width: number, measureWidth: (text: string) => number, maxLines = 3): string[] {
  const [first, ...words] = text.split(" ");
  const lines = [first];
  for (const word of words) {
    const extendedLine = `${lines.at(-1)} ${word}`;
    if (lines.length === maxLines || measureWidth(extendedLine) <= width) lines[lines.length - 1] = extendedLine;
    else lines.push(word);
  }
  return lines.map((line) => truncateMiddle(line, width, measureWidth));
}
