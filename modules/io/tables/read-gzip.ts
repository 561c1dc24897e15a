import { createReadStream, createWriteStream } from "node:fs";
import { mkdtempDisposable } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { pipeline } from "node:stream/promises";
import { createGunzip } from "node:zlib";
import { formatBytes } from "../../../engine/common/format.ts";
import { InputError } from "../../../engine/module/index.ts";
import type { Table } from "../../data/table.ts";
import { RangedFile } from "../ranged-file.ts";
import { readDelimitedTable } from "./read-delimited.ts";

const GZIP_MAGIC = 0x1f8b;
const CHUNK_BYTES = 1 << 20;
const MAX_INFLATED_BYTES = 2 ** 34;
/** Maximum compression ratio of a file that inflates to more than `MIN_LIMIT_BYTES`. Deflate can reach 1,032. */
const MAX_COMPRESSION_RATIO = 250;
const MIN_LIMIT_BYTES = 2 ** 26;

export function isGzipFile(path: string): boolean {
  const file = new RangedFile(path);
  return file.size >= 2 && file.withOpenFile(() => file.read(0, 2).readUint16BE()) === GZIP_MAGIC;
}

async function inflateFile(path: string, outputPath: string): Promise<void> {
  const { size } = new RangedFile(path);
  const maxBytes = Math.min(MAX_INFLATED_BYTES, Math.max(MIN_LIMIT_BYTES, MAX_COMPRESSION_RATIO * size));
  async function* limitSize(chunks: AsyncIterable<Buffer>) {
    let byteCount = 0;
    for await (const chunk of chunks) {
      byteCount += chunk.length;
      if (byteCount > maxBytes) {
        throw new InputError(
          `${path}  inflates to over ${formatBytes(maxBytes)}, the limit for a gzip file of its size. Decompress it with gunzip.`,
        );
      }
      yield chunk;
    }
  }
  try {
    const gunzip = createGunzip({ chunkSize: CHUNK_BYTES });
    await pipeline(createReadStream(path), gunzip, limitSize, createWriteStream(outputPath));
  } catch (error) {
    const { code, message } = error as NodeJS.ErrnoException;
    if (code?.startsWith("Z_")) throw new InputError(`${path}  is truncated or damaged (${message}). Copy it again.`);
    if (code !== "ENOSPC") throw error;
    throw new InputError(`${path}  cannot be inflated, because ${tmpdir()} is full. Set TMPDIR to another directory.`);
  }
}

/** Reads gzip-compressed delimited text through a temporary file, because the parser makes several passes over it. */
export async function readGzipTable(path: string): Promise<Table> {
  await using directory = await mkdtempDisposable(join(tmpdir(), "segflow-table-"));
  const inflatedPath = join(directory.path, "table.csv");
  await inflateFile(path, inflatedPath);
  try {
    return readDelimitedTable(inflatedPath);
  } catch (error) {
    throw error instanceof InputError ? new InputError(error.message.replaceAll(inflatedPath, () => path)) : error;
  }
}
