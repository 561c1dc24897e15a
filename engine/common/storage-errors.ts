import { randomUUID } from "node:crypto";
import { accessSync, constants, existsSync, rmSync, writeFileSync } from "node:fs";
import { constants as osConstants } from "node:os";
import { dirname, join } from "node:path";
import { formatPath } from "./diagnostics.ts";

/** A failure to write the cache or the output directory. The command line prints its message without a stack trace. */
export class StorageError extends Error {
  override name = "StorageError";
}

/** A directory that a run writes, and the command-line option that selects it. */
export interface StorageLocation {
  readonly directory: string;
  readonly option: "--cache" | "--out";
}

/** Error messages are matched instead of codes, because workers and commands report their errors as text. */
const STORAGE_FAULTS = [
  { pattern: /no space left on device|disk is full/i, cause: "no space left on device", remedy: "Free some space" },
  {
    // Node has no name for EDQUOT, and reports its number.
    pattern: new RegExp(`EDQUOT|disk quota exceeded|system error -${osConstants.errno.EDQUOT}\\b`, "i"),
    cause: "the disk quota is exceeded",
    remedy: "Free some space or raise the quota",
  },
  { pattern: /^EROFS\b/, cause: "the file system is read-only", remedy: "Mount it with write access" },
  {
    pattern: /^(EACCES|EPERM)\b|readonly database|unable to open database file/,
    cause: "permission denied",
    remedy: "Obtain write access",
  },
  // SQLite reports an exceeded quota as an I/O error.
  { pattern: /^EIO\b|^disk I\/O error/, cause: "I/O error", remedy: "Check the disk and its quota" },
];

/** Returns the cause and remedy of a failure to write to `location`, or undefined if `message` has no known cause. */
export function describeStorageFault(
  message: string,
  { directory, option }: StorageLocation,
  path = directory,
): string | undefined {
  const fault = STORAGE_FAULTS.find(({ pattern }) => pattern.test(message));
  if (!fault) return undefined;
  const subject = `${option === "--out" ? "The output directory" : "The cache"} ${formatPath(directory)}`;
  const pathClause = path === directory ? "" : ` at ${formatPath(path)}`;
  const hint = option === "--cache" && fault.remedy.startsWith("Free") ? ' (see "segflow cache gc")' : "";
  return `${subject} can't be written${pathClause}: ${fault.cause}. ${fault.remedy}${hint}, or choose another directory with ${option}.`;
}

/**
 * Converts a file system or SQLite error with a known cause in `location` to a `StorageError`. Returns any other error
 * unchanged. `path` is the file to name, if it is more specific than the directory.
 */
export function toStorageError(error: unknown, location: StorageLocation, path?: string): unknown {
  const isSystemError = error instanceof Error && ("syscall" in error || error.name === "SqliteError");
  const message = isSystemError && describeStorageFault(error.message, location, path);
  return message ? new StorageError(message, { cause: error }) : error;
}

/**
 * Throws a `StorageError` unless a file can be written in `location`, or in its nearest existing ancestor, and each of
 * `relativePaths` that exists is writable.
 */
export function assertWritable(location: StorageLocation, relativePaths: Iterable<string>): void {
  let path = location.directory;
  while (!existsSync(path) && path !== dirname(path)) path = dirname(path);
  // Only an actual write detects a full disk or an exceeded quota.
  const probePath = join(path, `.segflow-probe-${randomUUID()}`);
  path = location.directory;
  try {
    writeFileSync(probePath, "\n", { flag: "wx" });
    for (const relativePath of relativePaths) {
      path = join(location.directory, relativePath);
      if (existsSync(path)) accessSync(path, constants.W_OK);
    }
  } catch (error) {
    throw toStorageError(error, location, path);
  } finally {
    if (existsSync(probePath)) rmSync(probePath);
  }
}
