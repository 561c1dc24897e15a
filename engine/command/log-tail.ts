import { closeSync, openSync, readSync, statSync } from "node:fs";

const MAX_TAIL_BYTES = 4000;
const MAX_TAIL_LINES = 20;

/** Returns the end of the log file at `path`, limited to `MAX_TAIL_LINES` lines and `MAX_TAIL_BYTES` bytes. */
export function readLogTail(path: string): string {
  const descriptor = openSync(path, "r");
  const tail = Buffer.alloc(MAX_TAIL_BYTES);
  const length = readSync(descriptor, tail, 0, MAX_TAIL_BYTES, Math.max(0, statSync(path).size - MAX_TAIL_BYTES));
  closeSync(descriptor);
  return tail.toString("utf8", 0, length).trimEnd().split("\n").slice(-MAX_TAIL_LINES).join("\n");
}
