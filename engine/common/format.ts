/** Formats `value` with thousands separators. An integer avoids `toLocaleString`, whose first call takes 30 ms. */
const formatGrouped = (value: number) =>
  Number.isSafeInteger(value) ? String(value).replace(/\B(?=(\d{3})+$)/g, ",") : value.toLocaleString("en-US");

export const formatInteger = (value: number) => formatGrouped(Math.round(value));
export const formatRoundedCount = (count: number, noun: string) =>
  `${formatInteger(count)} ${noun}${count === 1 ? "" : "s"}`;
export const formatScore = (value: number) => (Number.isNaN(value) ? "not measured" : value.toFixed(2));

/**
 * Formats `fraction` (0 to 1) as a percentage. A positive percentage that rounds to less than 10% has one decimal
 * place.
 */
export function formatPercent(fraction: number): string {
  return `${(100 * fraction).toFixed(fraction > 0 && fraction < 0.0995 ? 1 : 0)}%`;
}

/** Formats `items` as an English list, such as "a, b and c". */
export function formatList(items: readonly unknown[]): string {
  const texts = items.map(String);
  return texts.length < 2 ? texts.join("") : `${texts.slice(0, -1).join(", ")} and ${texts.at(-1)}`;
}

/** Formats the minimum and maximum of `values` as "0.4 to 0.9", or as one number if both format identically. */
export function formatRange(values: readonly number[], format: (value: number) => string): string {
  const bounds = [Math.min(...values), Math.max(...values)].map(format);
  return bounds[0] === bounds[1] ? bounds[0] : bounds.join(" to ");
}

/** Formats `quantity` followed by `noun`, which is pluralized unless `quantity` is 1. */
export const formatCount = (quantity: number, noun: string) =>
  `${formatGrouped(quantity)} ${noun}${quantity === 1 ? "" : "s"}`;

export function formatDuration(seconds: number): string {
  if (seconds < 60) return `${seconds.toFixed(seconds < 10 ? 1 : 0)} s`;
  const minutes = Math.floor(seconds / 60);
  return minutes < 60
    ? `${minutes} min ${Math.floor(seconds % 60)} s`
    : `${Math.floor(minutes / 60)} h ${minutes % 60} min`;
}

/** Joins the first `maxCount` items with `separator`, and appends the number of omitted items. */
export function formatTruncatedList(items: readonly string[], maxCount: number, separator = ", "): string {
  const omittedCount = items.length - maxCount;
  return (
    items.slice(0, maxCount).join(separator) + (omittedCount > 0 ? ` and ${formatGrouped(omittedCount)} more` : "")
  );
}

/** Replaces each control character with a space, so that users' text cannot contain terminal escape sequences. */
export const replaceControlCharacters = (text: string) => text.replace(/\p{Cc}/gu, " ");

/** Formats `rows` as lines of text with left-aligned columns. */
export function formatTable(rows: readonly (readonly string[])[], indent = ""): string {
  const widths =
    rows[0]?.map((_, column) => rows.reduce((maxWidth, row) => Math.max(maxWidth, row[column].length), 0)) ?? [];
  return rows
    .map((row) => (indent + row.map((cell, column) => cell.padEnd(widths[column])).join("  ")).trimEnd())
    .join("\n");
}

/** Returns one line for each entry of `skipped`, which maps a cause to the output paths that were skipped for it. */
export function formatSkippedOutputs(skipped: ReadonlyMap<string, readonly string[]>): string[] {
  return Array.from(skipped, ([cause, paths]) => `Skipped ${formatTruncatedList(paths, 4)}: ${cause}.`);
}

export function formatBytes(bytes: number): string {
  const power = Math.min(Math.floor(Math.log2(Math.max(bytes, 1)) / 10), 4);
  return `${(bytes / 1024 ** power).toFixed(power === 0 ? 0 : 1)} ${["bytes", "KB", "MB", "GB", "TB"][power]}`;
}

/** Quotes `text` as one argument for a POSIX shell, unless it needs no quotes. */
export const quoteShellArgument = (text: string) =>
  /^[\w./=:,@%+-]+$/.test(text) ? text : `'${text.replaceAll("'", "'\\''")}'`;
