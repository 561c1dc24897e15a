import { existsSync, readdirSync, statSync } from "node:fs";
import { basename, dirname, resolve } from "node:path";
import { formatPath, SourceError } from "../common/diagnostics.ts";
import { suggest } from "../common/errors.ts";
import { splitPart } from "../module/split-part.ts";
import { getSourceText, type ScalarNode } from "./node.ts";

/**
 * Resolves `name` relative to its source file, and returns the absolute path. Throws unless the path exists and is of
 * `expectedKind`. The path of a container may end in `#PART`.
 */
export function resolveExistingPath(
  name: ScalarNode,
  expectedKind: "file" | "file or directory" | "container",
): string {
  const address = resolve(name.location.directory, getSourceText(name));
  const path = expectedKind === "container" ? splitPart(address).path : address;
  if (!existsSync(path)) {
    const hasParentDirectory = existsSync(dirname(path)) && statSync(dirname(path)).isDirectory();
    const hint = hasParentDirectory ? suggest(basename(path), readdirSync(dirname(path))) : "";
    throw new SourceError(
      name.location,
      `${formatPath(path)} does not exist.${hint.startsWith("Did") ? ` ${hint}` : ""}`,
    );
  }
  const stats = statSync(path);
  if (stats.isFile() || (expectedKind !== "file" && stats.isDirectory())) return address;
  throw new SourceError(
    name.location,
    `${formatPath(path)} is not a ${expectedKind === "file" ? expectedKind : "file or directory"}.`,
  );
}

/** Returns whether `name` is a relative path, other than ".", that has no ".." segment. */
export function isContainedRelativePath(name: string): boolean {
  return !/^([/\\]|[A-Za-z]:|\.?$)/.test(name) && !name.split(/[/\\]/).includes("..");
}

/**
 * Returns whether `path` is a regular file. An invalid path returns false instead of throwing, because command
 * arguments are often not valid paths.
 */
export function isFile(path: string): boolean {
  try {
    return statSync(path, { throwIfNoEntry: false })?.isFile() === true;
  } catch {
    return false;
  }
}
