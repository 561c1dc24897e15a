import { existsSync, globSync, readdirSync, realpathSync, type Stats, statSync } from "node:fs";
import { tmpdir } from "node:os";
import { basename, join, posix, relative, resolve, sep } from "node:path";
import { formatPath, SourceError, type SourceLocation } from "../common/diagnostics.ts";
import { normalizeWorkingDirectoryPath } from "../pipeline/command-declaration.ts";
import type { EvaluatedValue } from "../pipeline/evaluate.ts";
import { createScalarNode, getSourceText, type MapEntry, type ScalarNode } from "../pipeline/node.ts";
import { isContainedRelativePath, isFile, resolveExistingPath } from "../pipeline/paths.ts";

/** Matches the paths of devices and kernel interfaces, such as `/dev/stderr`, which may resolve to regular files. */
const VIRTUAL_PATH_PATTERN = /^\/(dev(?!\/shm\/)|proc|sys)(\/|$)/;
const SYSTEM_DIRECTORY_PATTERN =
  /^\/((home|media|mnt|opt|run|srv|usr|usr\/local|var|Users|Volumes)?$|(usr\/(local\/)?)?(etc|include|lib(64)?|s?bin|share)(\/|$))/;
/** The entries that identify a Conda or Python environment, whose programs work only at their original paths. */
const ENVIRONMENT_MARKERS = ["conda-meta", "pyvenv.cfg"];
/** The sticky and world-writable mode bits, which identify a shared scratch directory such as `/tmp`. */
const SCRATCH_MODE = 0o1002;

const NO_ENTRIES: ReadonlyMap<string, MapEntry<EvaluatedValue>> = new Map();
export const getMapEntries = (value: EvaluatedValue | undefined) =>
  value?.kind === "map" ? value.entries : NO_ENTRIES;

const isWithin = (path: string, parent: string, separator = "/") =>
  path === parent || path.startsWith(parent + separator);
const normalizeName = (text: string) => posix.normalize(text.replaceAll("\\", "/")).replace(/\/$/, "");

/** Returns the metadata of `path`, or undefined if it is missing or, like many arguments, not a valid path. */
function tryStat(path: string): Stats | undefined {
  try {
    return statSync(path, { throwIfNoEntry: false });
  } catch {
    return undefined;
  }
}

/** Returns whether the directory `path` contains data, as opposed to nothing, installed software or scratch files. */
function isDataDirectory(path: string, { mode, uid }: Stats): boolean {
  const isScratch = path === resolve(tmpdir()) || (uid === 0 && (mode & SCRATCH_MODE) === SCRATCH_MODE);
  if (isScratch || SYSTEM_DIRECTORY_PATTERN.test(path)) return false;
  if (ENVIRONMENT_MARKERS.some((name) => existsSync(join(path, name)))) return false;
  try {
    return readdirSync(path).length > 0;
  } catch {
    // Hashing the input reports why the directory is unreadable.
    return true;
  }
}

/** The files in a command's working directory: the declared files, and the files that its arguments refer to. */
export class WorkingDirectoryFiles {
  readonly inputs = new Map<string, MapEntry<EvaluatedValue>>();
  /** The paths in the working directory that an argument can refer to without naming a user's file. */
  private readonly declaredPaths: string[] = [];
  private readonly createdDirectories: string[] = [];
  /** The name in the working directory of each user's file or directory, by absolute path. */
  private readonly namesBySource = new Map<string, string>();
  private readonly runDirectories: readonly string[];
  /** Whether a file in a system directory is the container image's, and not the user's. */
  private readonly hasImage: boolean;
  private relocatedCount = 0;

  /** `runDirectories` lists the real paths of the cache and the output directory, which no input may contain. */
  constructor(args: ReadonlyMap<string, EvaluatedValue>, runDirectories: readonly string[]) {
    this.runDirectories = runDirectories;
    this.hasImage = args.has("container");
    const declaredInputs = args.get("inputs");
    if (declaredInputs && declaredInputs.kind !== "map")
      throw new SourceError(declaredInputs.location, `"inputs" takes a map from file names to values.`);
    for (const [name, entry] of getMapEntries(declaredInputs))
      this.inputs.set(normalizeName(normalizeWorkingDirectoryPath(name, entry.keyLocation)), entry);
    for (const [name, { keyLocation, value }] of this.inputs) {
      const parentInput = [...this.inputs.keys()].find((other) => name.startsWith(`${other}/`));
      if (parentInput) throw new SourceError(keyLocation, `"${name}" can't be inside the input "${parentInput}".`);
      this.declaredPaths.push(name);
      if (value.kind === "scalar" && value.value !== null)
        this.namesBySource.set(resolve(value.location.directory, getSourceText(value)), name);
    }
    for (const { value } of getMapEntries(args.get("outputs")).values())
      if (value.kind === "scalar") this.declaredPaths.push(normalizeName(getSourceText(value)));
  }

  /** Records that the command creates the directory `text`, so that a user's directory of that name is not copied. */
  reserveDirectory(text: string): void {
    this.createdDirectories.push(normalizeName(text));
  }

  /** Adds the file param or sample sheet path `argument` to `inputs`, and returns its path in the working directory. */
  addTypedPath(argument: ScalarNode): string {
    return this.addRelocatedInput(resolveExistingPath(argument, "file or directory"), argument.location);
  }

  /**
   * If `text` is the path of a user's file or directory, adds it to `inputs`. Returns the text that the program must
   * receive, which differs from `text` only if that path would lead out of the working directory.
   */
  addIfUserPath(text: string, location: SourceLocation, acceptsDirectory = true): string {
    // `.` and `..` are relative to the working directory, and `/` is usually a delimiter.
    if (/^[./\\]*$/.test(text)) return text;
    const source = resolve(location.directory, text);
    const stats = tryStat(source);
    if (!stats || VIRTUAL_PATH_PATTERN.test(source)) return text;
    if (this.hasImage && SYSTEM_DIRECTORY_PATTERN.test(text)) return text;
    if (!stats.isFile() && !(acceptsDirectory && stats.isDirectory() && isDataDirectory(source, stats))) return text;
    const name = normalizeName(text);
    const overlapsName = (path: string) => isWithin(name, path) || isWithin(path, name);
    if (this.declaredPaths.some(overlapsName) || (stats.isDirectory() && this.createdDirectories.some(overlapsName)))
      return text;
    const runDirectory = stats.isDirectory() && this.findRunDirectory(source);
    if (isContainedRelativePath(text)) {
      if (!runDirectory) this.addContainedInput(name, source, location);
      return text;
    }
    if (runDirectory)
      throw new SourceError(
        location,
        `the directory "${text}" can't be an input of a command, since this run writes to ${formatPath(runDirectory)}. ` +
          `Name only the files or subdirectories that the command reads. To pass a path that is neither copied nor hashed, set it under "env".`,
      );
    return this.addRelocatedInput(source, location) + (text.endsWith("/") ? "/" : "");
  }

  /**
   * Adds the files and directories that `pattern` matches in `directory` to `inputs`. Returns the directory that
   * contains their copies, or undefined if there is no match.
   */
  addGlobMatches(directory: string, pattern: string, location: SourceLocation): string | undefined {
    const source = resolve(location.directory, directory);
    if (VIRTUAL_PATH_PATTERN.test(source) || SYSTEM_DIRECTORY_PATTERN.test(source) || !tryStat(source)?.isDirectory())
      return undefined;
    const matches = globSync(pattern.replace(/\*+/g, "*"), { cwd: source }).filter((match) => {
      const path = join(source, match);
      return isFile(path) || (tryStat(path)?.isDirectory() && !this.findRunDirectory(path));
    });
    if (matches.length === 0) return undefined;
    const parent = this.createParentName();
    for (const match of matches.sort()) this.setInput(`${parent}/${match}`, join(source, match), location);
    return parent;
  }

  private findRunDirectory(source: string): string | undefined {
    const realPath = realpathSync(source);
    return this.runDirectories.find((directory) => isWithin(directory, realPath, sep));
  }

  /** Stages `source` at its original relative path, so that a script finds the declared files next to it. */
  private addContainedInput(name: string, source: string, location: SourceLocation): void {
    const names = [...this.inputs.keys()];
    if (names.some((other) => isWithin(name, other))) return;
    for (const other of names) if (isWithin(other, name)) this.inputs.delete(other);
    this.setInput(name, source, location);
  }

  /** Returns the path of the copy of `source`, which is added to `inputs` unless an earlier input contains it. */
  private addRelocatedInput(source: string, location: SourceLocation): string {
    for (let ancestor = source, child = ""; ancestor !== child; child = ancestor, ancestor = resolve(ancestor, "..")) {
      const name = this.namesBySource.get(ancestor);
      const path = name && posix.join(name, relative(ancestor, source));
      // The base name is retained, because programs select formats and name outputs by it.
      if (path && posix.basename(path) === basename(source)) return path;
    }
    const name = `${this.createParentName()}/${basename(source)}`;
    this.setInput(name, source, location);
    return name;
  }

  private createParentName(): string {
    const name = `input-${++this.relocatedCount}`;
    return this.declaredPaths.some((path) => isWithin(path, name)) ? this.createParentName() : name;
  }

  private setInput(name: string, source: string, location: SourceLocation): void {
    this.namesBySource.set(source, name);
    this.inputs.set(name, { keyLocation: location, value: { ...createScalarNode(source, location), isFile: true } });
  }
}
