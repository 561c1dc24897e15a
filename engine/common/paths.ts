import { existsSync, realpathSync, statSync } from "node:fs";

/** Returns whether `path` exists and, after following symbolic links, is a directory. */
export function isDirectory(path: string): boolean {
  return existsSync(path) && statSync(path).isDirectory();
}

/** Returns `path` with its symbolic links resolved, or unchanged if it does not exist. */
export function resolveRealPath(path: string): string {
  return existsSync(path) ? realpathSync.native(path) : path;
}
