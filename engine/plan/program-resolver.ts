import { accessSync, closeSync, constants, openSync, readSync } from "node:fs";
import { delimiter, resolve } from "node:path";
import { formatPath, SourceError, type SourceLocation } from "../common/diagnostics.ts";
import { isFile } from "../pipeline/paths.ts";

export function isExecutableFile(path: string): boolean {
  try {
    accessSync(path, constants.X_OK);
    return isFile(path);
  } catch {
    return false;
  }
}

export function hasShebang(path: string): boolean {
  const firstBytes = Buffer.alloc(2);
  const descriptor = openSync(path, "r");
  readSync(descriptor, firstBytes);
  closeSync(descriptor);
  return firstBytes.toString() === "#!";
}

/**
 * Returns the path of the program `name`. A name with a slash is resolved relative to its source file, and any other
 * name is looked up in `searchPath`.
 */
export function findProgram(name: string, searchPath: string, location: SourceLocation): string {
  const isPath = /[/\\]/.test(name);
  const extensions = ["", ...(process.env.PATHEXT?.split(";") ?? [])];
  const directories = isPath ? [location.directory] : searchPath.split(delimiter).filter(Boolean);
  const candidates = directories.flatMap((directory) =>
    extensions.map((extension) => resolve(directory, name + extension)),
  );
  const programPath = candidates.find(isPath ? isFile : isExecutableFile);
  if (programPath) return programPath;
  if (isPath) throw new SourceError(location, `there is no program at ${formatPath(candidates[0])}.`);
  const hint = isFile(resolve(location.directory, name))
    ? ` Did you mean "./${name}"?`
    : /\s/.test(name)
      ? " Pass each argument as an item of the list, or set shell: true."
      : "";
  throw new SourceError(location, `there is no program "${name}" on the PATH.${hint}`);
}

/** Memoizes `findProgram`, because many tasks run the same program. */
export class ProgramResolver {
  private readonly resolvedPaths = new Map<string, string>();

  resolve(name: string, searchPath: string | undefined, location: SourceLocation): string {
    const key = `${name}\0${searchPath}\0${location.directory}`;
    const path = this.resolvedPaths.get(key) ?? findProgram(name, searchPath ?? process.env.PATH ?? "", location);
    this.resolvedPaths.set(key, path);
    return path;
  }
}
