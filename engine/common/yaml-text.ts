/**
 * Prepares `text` for the YAML parser, without changing any offset. A lone carriage return becomes a line feed, because
 * the parser does not treat it as a line break although the specification does. A no-break space in indentation or after
 * an indicator becomes a space, because text that is copied from a web page would otherwise nest differently.
 */
export function normalizeYamlText(text: string): string {
  return text
    .replace(/\r(?!\n)/g, "\n")
    .replace(/^[ \u00a0-]+|[:,][ \u00a0]+/gm, (prefix) => prefix.replaceAll("\u00a0", " "));
}
