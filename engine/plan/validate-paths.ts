import { existsSync, lstatSync, realpathSync, statSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { formatPath } from "../common/diagnostics.ts";
import { InputError } from "../common/errors.ts";
import type { PlannedOutput } from "./task.ts";

/** The names that segflow uses at the top level of an output directory. */
export const RESERVED_NAMES = {
  manifest: ".segflow-manifest.json",
  lock: ".segflow-lock",
  staging: ".segflow-staging",
  stale: ".segflow-stale",
  setAside: "segflow-set-aside",
  incompleteMarker: "segflow-incomplete.txt",
} as const;
const RESERVED_NAME_SET = new Set<string>(Object.values(RESERVED_NAMES));

/** Returns whether `path`, which is relative to the output directory, is or is inside one of `RESERVED_NAMES`. */
export const isReservedPath = (path: string) => RESERVED_NAME_SET.has(path.split("/", 1)[0].toLowerCase());

/**
 * Returns the real path of the directory `path`, which may not exist yet. If `path` or one of its ancestors is a file,
 * throws an InputError that names `purpose`.
 */
export function resolveRealDirectory(path: string, purpose: string): string {
  if (!existsSync(path) && path !== dirname(path))
    return join(resolveRealDirectory(dirname(path), purpose), basename(path));
  if (!statSync(path).isDirectory())
    throw new InputError(`${formatPath(path)} is a file, so it can't contain ${purpose}.`);
  return realpathSync(path);
}

/** Existing paths that must not be changed or moved. Queries take absolute paths whose parent is a real path. */
export class ProtectedPaths {
  private readonly paths = new Set<string>();
  /** Maps each directory or symbolic link that leads to a protected path to one such path. */
  private readonly pathByAncestor = new Map<string, string>();
  private readonly realDirectories = new Map<string, string>();

  constructor(paths: Iterable<string>) {
    const visitedAncestors = new Set<string>();
    for (const path of paths) {
      // Replacing either a symbolic link or its target changes the content, so both paths are protected.
      for (const alias of [path, realpathSync(path)]) {
        this.paths.add(this.resolveParentLinks(alias));
        for (let ancestor = dirname(alias); !visitedAncestors.has(ancestor); ancestor = dirname(ancestor)) {
          visitedAncestors.add(ancestor);
          this.pathByAncestor.set(this.resolveParentLinks(ancestor), path);
        }
      }
    }
  }

  /** Returns the protected path that is `path` or contains it. */
  findEnclosingPath(path: string): string | undefined {
    if (this.paths.has(path)) return path;
    return path === dirname(path) ? undefined : this.findEnclosingPath(dirname(path));
  }

  /** Returns a protected path that moving or replacing `path` itself would change, ignoring enclosing directories. */
  findDependentPath(path: string): string | undefined {
    return this.paths.has(path) ? path : this.pathByAncestor.get(path);
  }

  private resolveParentLinks(path: string): string {
    const realParent = this.realDirectories.getOrInsertComputed(dirname(path), (parent) => realpathSync(parent));
    return join(realParent, basename(path));
  }
}

/** Throws an InputError if an output has a reserved name, or if writing an output or the cache would modify an input. */
export function validateOutputPaths(
  outputs: readonly PlannedOutput[],
  inputs: ProtectedPaths,
  { outputDirectory, cacheDirectory }: { outputDirectory: string; cacheDirectory: string },
): void {
  const rejectChange = (input: string | undefined, subject: string, option: string) => {
    if (input)
      throw new InputError(
        `${subject} would change the input ${formatPath(input)}. Choose another directory with ${option}.`,
      );
  };
  const realCacheDirectory = resolveRealDirectory(cacheDirectory, "the cache");
  rejectChange(inputs.findEnclosingPath(realCacheDirectory), "The cache", "--cache");
  const root = resolveRealDirectory(outputDirectory, "outputs");
  // There can be a million outputs, so each directory is inspected only once.
  const inspectedDirectories = new Set<string>();
  for (const { path } of outputs) {
    const subject = `Output "${path}"`;
    if (isReservedPath(path)) throw new InputError(`${subject} has a name that segflow uses. Choose another.`);
    const target = join(root, path);
    rejectChange(inputs.findDependentPath(target), subject, "--out");
    for (let parent = dirname(target); !inspectedDirectories.has(parent); parent = dirname(parent)) {
      inspectedDirectories.add(parent);
      rejectChange(inputs.findEnclosingPath(parent), subject, "--out");
      if (parent === root) break;
      // A symbolic link in place of an output's directory is set aside, which would break the paths through it.
      if (lstatSync(parent, { throwIfNoEntry: false })?.isSymbolicLink())
        rejectChange(inputs.findDependentPath(parent), subject, "--out");
    }
  }
}
