const DECIMAL_PATTERN = /^\s*[-+]?(\d+(\.\d*)?|\.\d+)(e[-+]?\d+)?\s*$/i;

/**
 * Finds a column by name, ignoring letter case and surrounding whitespace.
 *
 * @param header The column names.
 * @param name The name to find.
 * @returns The index of the first matching column, or -1.
 */
export function findColumn(header: readonly string[], name: string): number {
  const normalizedName = name.trim().toLowerCase();
  return header.findIndex((columnName) => columnName.trim().toLowerCase() === normalizedName);
}

/**
 * Parses a field as a decimal number.
 *
 * @param text The field.
 * @param delimiter The delimiter of the file. A comma in `text` is a decimal mark unless the delimiter is a comma.
 * @returns The number, or undefined if `text` is not a decimal number.
 */
export function parseNumber(text: string, delimiter: string): number | undefined {
  const normalized = delimiter === "," ? text : text.replace(",", ".");
  return DECIMAL_PATTERN.test(normalized) ? Number(normalized) : undefined;
}
