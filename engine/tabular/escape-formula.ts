// The pattern also matches text that is already escaped, so that removing one apostrophe always inverts the escaping.
const FORMULA_PATTERN = /^'*[=+\-@\t\r]/;

/** Prefixes `text` with an apostrophe if a spreadsheet would evaluate it as a formula. */
export function escapeFormula(text: string): string {
  return FORMULA_PATTERN.test(text) ? `'${text}` : text;
}

/** Reverses `escapeFormula`. */
export function unescapeFormula(text: string): string {
  return text.startsWith("'") && FORMULA_PATTERN.test(text) ? text.slice(1) : text;
}
