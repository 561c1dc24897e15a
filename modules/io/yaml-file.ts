import { readFile, stat } from "node:fs/promises";
import { createTextDecoder } from "../../engine/common/text-decoder.ts";
import { normalizeYamlText } from "../../engine/common/yaml-text.ts";
import { InputError } from "../../engine/module/index.ts";

const MAX_BYTES = 100_000;

/** A validation error in nested maps. `path` is the key path of the invalid entry. */
export class YamlEntryError extends InputError {
  readonly path: readonly string[];

  constructor(path: readonly string[], message: string) {
    super(message);
    this.path = path;
  }
}

export function isYamlMap(value: unknown): value is object {
  return typeof value === "object" && value !== null && !Array.isArray(value);
}

/**
 * Calls `parse` on `literal`, a value written inline in a pipeline. A `YamlEntryError` is reported by key path, since
 * the value has no line numbers.
 */
export function parseInlineValue<T>(literal: unknown, description: string, parse: (value: unknown) => T): T {
  try {
    return parse(literal);
  } catch (error) {
    if (error instanceof YamlEntryError)
      throw new InputError(`In ${description} at ${error.path.join(" > ")}: ${error.message}`);
    throw error;
  }
}

/** A function that returns the line number of the entry at a key path. */
export type LineNumberLookup = (path: readonly string[]) => number;

/**
 * Reads a YAML file and calls `parse` with the content as Maps, arrays and strings. A `YamlEntryError` is reported with
 * the line and column of the invalid entry.
 */
export async function readYamlFile<T>(
  path: string,
  description: string,
  parse: (value: unknown, findLine: LineNumberLookup) => T,
): Promise<T> {
  if ((await stat(path)).size > MAX_BYTES) {
    throw new InputError(`${path} is over ${MAX_BYTES / 1000} kB, which is too large for ${description}.`);
  }
  const { isMap, isScalar, LineCounter, parseDocument } = await import("yaml");
  const lineCounter = new LineCounter();
  const text = normalizeYamlText(createTextDecoder(path)(await readFile(path)));
  // The failsafe schema keeps names such as 001 and "no" as strings.
  const document = parseDocument(text, {
    lineCounter,
    schema: "failsafe",
    prettyErrors: false,
  });
  const createError = (offset: number, message: string) => {
    const { line, col } = lineCounter.linePos(offset);
    return new InputError(`${path}:${line}:${col}  ${message}`);
  };
  /** Returns the source offset of the deepest key in the key path that exists in the document. */
  const findKeyOffset = (node: unknown, [key, ...rest]: readonly string[]): number | undefined => {
    const pair = isMap(node) ? node.items.find((item) => isScalar(item.key) && item.key.value === key) : undefined;
    return pair && isScalar(pair.key) ? (findKeyOffset(pair.value, rest) ?? pair.key.range?.[0]) : undefined;
  };

  const [syntaxError] = document.errors;
  if (syntaxError) throw createError(syntaxError.pos[0], `This is not valid YAML: ${syntaxError.message}`);
  try {
    const findLine: LineNumberLookup = (keys) => lineCounter.linePos(findKeyOffset(document.contents, keys) ?? 0).line;
    return parse(document.toJS({ mapAsMap: true }), findLine);
  } catch (error) {
    if (error instanceof YamlEntryError)
      throw createError(findKeyOffset(document.contents, error.path) ?? 0, error.message);
    // The YAML library throws a ReferenceError for an undefined alias and for excessive alias expansion.
    if (error instanceof ReferenceError) throw createError(0, `Its aliases cannot be expanded: ${error.message}`);
    throw error;
  }
}
