import { readFileSync, statSync } from "node:fs";
// The Node build of fflate imports worker_threads, which would slow down every startup.
import { unzipSync } from "fflate/browser";
import { Parser } from "saxen";
import { InputError } from "../../common/errors.ts";

const MAX_WORKBOOK_BYTES = 2 ** 30;
const BLOCK_BYTES = 1 << 18;

type AttributeGetter = (name: string) => string | undefined;

/** Callbacks for SAX events. Element names are passed without their namespace prefixes. */
interface XmlListener {
  open(name: string, getAttribute: AttributeGetter): void;
  close?(name: string): void;
  text?(text: string): void;
}

const stripNamespacePrefix = (name: string) => name.slice(name.indexOf(":") + 1);

/** An .xlsx file, which is a zip archive of XML parts. */
export class WorkbookArchive {
  private readonly bytes: Buffer;
  readonly path: string;

  constructor(path: string) {
    this.path = path;
    this.assertSize(statSync(path).size);
    this.bytes = readFileSync(path);
    if (this.bytes.toString("latin1", 0, 2) !== "PK") {
      throw new InputError(`${path}  is not an .xlsx workbook, or has a password. Save it as .xlsx without one.`);
    }
  }

  createCorruptionError(detail: string): InputError {
    return new InputError(`${this.path}  is damaged or truncated (${detail}). Save it again as .xlsx or as CSV.`);
  }

  extractPart(name: string): Uint8Array {
    let contents: Uint8Array | undefined;
    try {
      let isFound = false;
      const selectEntry = (entry: { name: string; originalSize: number }) => {
        if (isFound || entry.name.toLowerCase() !== name.toLowerCase()) return false;
        this.assertSize(entry.originalSize);
        isFound = true;
        return true;
      };
      [contents] = Object.values(unzipSync(this.bytes, { filter: selectEntry }));
    } catch (error) {
      throw error instanceof InputError ? error : this.createCorruptionError((error as Error).message);
    }
    if (!contents) throw this.createCorruptionError(`it has no ${name}`);
    return contents;
  }

  /** Parses `part` and yields after each block, so that the caller need not keep all rows of a sheet in memory. */
  *parseInBlocks(part: Uint8Array, listener: XmlListener): Generator<void> {
    const parser = new Parser()
      .on("openTag", (name, attributes, decode) =>
        listener.open(stripNamespacePrefix(name), (attributeName) => {
          const attributeValues = attributes() || {};
          const value =
            attributeValues[attributeName] ?? (attributeName === "id" ? findPrefixedId(attributeValues) : undefined);
          return value && decode(value);
        }),
      )
      .on("closeTag", (name) => listener.close?.(stripNamespacePrefix(name)))
      .on("text", (text, decode) => listener.text?.(decode(text)))
      .on("cdata", (text) => listener.text?.(text))
      .on("error", (error) => {
        throw this.createCorruptionError(error.message);
      });
    const decoder = new TextDecoder();
    for (let offset = 0, bytesInTag = 0; offset < part.length; offset += BLOCK_BYTES) {
      const text = decoder.decode(part.subarray(offset, offset + BLOCK_BYTES), { stream: true });
      // The length of an unterminated tag is limited, because the parser rescans the tag with each block. A cell has at
      // most 32,767 characters.
      bytesInTag = text.includes(">") ? 0 : bytesInTag + BLOCK_BYTES;
      if (bytesInTag > 2 * BLOCK_BYTES) throw this.createCorruptionError("a cell or a tag is not terminated");
      parser.write(text);
      yield;
    }
    parser.end();
  }

  parsePart(name: string, listener: XmlListener): void {
    Array.from(this.parseInBlocks(this.extractPart(name), listener));
  }

  private assertSize(bytes: number): void {
    if (bytes <= MAX_WORKBOOK_BYTES) return;
    throw new InputError(`${this.path}  is over 1 GiB, the limit for a workbook. Save it as CSV or Parquet.`);
  }
}

function findPrefixedId(attributes: Record<string, string>): string | undefined {
  return Object.entries(attributes).find(([name]) => name.endsWith(":id"))?.[1];
}
