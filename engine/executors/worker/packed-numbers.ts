// This reader is not in pack.ts, because that file's code digest identifies the storage format. If the digest changes,
// the viewer and `diff` can't load the values of earlier runs.
import { open } from "node:fs/promises";

/** Returns the top-level members that are finite numbers of the packed object in the file at `path`. */
export async function readPackedNumbers(path: string): Promise<Record<string, number>> {
  await using file = await open(path);
  const { buffer: length } = await file.read(Buffer.alloc(Uint32Array.BYTES_PER_ELEMENT));
  const { buffer: header } = await file.read(Buffer.alloc(length.readUInt32LE()));
  const members = Object.entries(JSON.parse(header.toString()));
  return Object.fromEntries(members.filter((member): member is [string, number] => typeof member[1] === "number"));
}
