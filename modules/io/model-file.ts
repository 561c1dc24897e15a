import { createHash } from "node:crypto";
import { readFileSync, writeFileSync } from "node:fs";
import { InputError } from "../../engine/module/index.ts";
import { createSignatureMatcher, detectFormatAndOpen } from "./file-format.ts";

/** A file format for a trained model: a line with `signature`, `version` and a checksum of the body, and then the body. */
interface ModelFormat {
  readonly signature: string;
  readonly version: number;
  /** The name of the model in error messages. */
  readonly noun: string;
  /** The name of the module that trains the model. */
  readonly writer: string;
}

const computeChecksum = (bytes: Uint8Array) => createHash("sha256").update(bytes).digest("hex");

export function splitFirstLine(bytes: Buffer): [line: string, rest: Buffer] {
  const end = bytes.indexOf("\n");
  return [bytes.toString("utf8", 0, Math.max(end, 0)), bytes.subarray(end + 1)];
}

export function writeModelFile({ signature, version }: ModelFormat, path: string, body: Uint8Array): void {
  writeFileSync(path, Buffer.concat([Buffer.from(`${signature}${version} ${computeChecksum(body)}\n`), body]));
}

/** Reads a model file. `decodeBody` returns undefined if the body is invalid. */
export function readModelFile<Model>(
  format: ModelFormat,
  path: string,
  decodeBody: (body: Buffer) => Model | undefined,
): Model {
  const { signature, noun, writer } = format;
  const open = () => {
    const [firstLine, body] = splitFirstLine(readFileSync(path));
    const [version, checksum] = firstLine.slice(signature.length).split(" ");
    if (Number(version) > format.version) {
      throw new InputError(
        `${path} is a ${noun} of version ${version}, and this segflow reads version ${format.version}. Update segflow, or train it again.`,
      );
    }
    const model = Number(version) === format.version && checksum === computeChecksum(body) && decodeBody(body);
    if (model) return model;
    throw new InputError(`${path} is a ${noun} that is damaged or truncated. Copy it again, or train it again.`);
  };
  const matchesSignature = createSignatureMatcher(signature);
  return detectFormatAndOpen([{ name: `a file that ${writer} wrote`, matchesSignature, open }], path, `a ${noun}`);
}
