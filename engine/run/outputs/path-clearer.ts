import { existsSync, realpathSync } from "node:fs";
import { dirname, join, resolve, sep } from "node:path";
import type { Digest } from "../../../cache/digest.ts";
import { formatPath } from "../../common/diagnostics.ts";
import { InputError } from "../../common/errors.ts";
import { escapeFileName, foldPath } from "../../plan/output-paths.ts";
import { ProtectedPaths, RESERVED_NAMES } from "../../plan/validate-paths.ts";
import type { SetAsideFiles } from "../../records/run-record.ts";
import { readDelimited } from "../../tabular/delimited.ts";
import type { PreparedRun } from "../prepare.ts";
import { areFileDigestsEqual, type FileDigests, type ManifestEntry } from "./manifest.ts";
import { listAncestors, type OutputTree } from "./output-tree.ts";
import type { EarlierOutputs } from "./publication-history.ts";
import type { RenameTransaction } from "./rename-transaction.ts";

const MAX_PIPELINE_NAME_LENGTH = 60;

/** Returns the existing paths in any field of `sheet`, including the columns that the pipeline does not read. */
function listSheetPaths([sheet, axisName]: readonly [string, string]): string[] {
  let fields: Set<string>;
  try {
    fields = new Set(readDelimited(sheet, { expect: [axisName] }).rows.flatMap((row) => row.fields));
  } catch {
    // The sheet may have changed since planning. The files that the run reads are protected as inputs.
    return [];
  }
  return Array.from(fields, (field) => resolve(dirname(sheet), field.replaceAll("\\", "/"))).filter(existsSync);
}

export interface PathClearerContext {
  readonly prepared: PreparedRun;
  readonly tree: OutputTree;
  readonly transaction: RenameTransaction;
  readonly earlier: EarlierOutputs;
  /** All outputs that the run publishes, including those that already have the correct content. */
  readonly outputs: FileDigests;
  /** The outputs that are about to be moved into the directory. */
  readonly stagedPaths: readonly string[];
  /** Whether every planned output is in `outputs` or is null. */
  readonly isComplete: boolean;
}

/**
 * Removes from the output directory whatever is stale, belongs to another pipeline, or occupies the path of an output.
 * A file is deleted only if it is an unmodified output that a complete run of the same pipeline replaces, or if an
 * identical copy has already been set aside. Everything else is set aside.
 */
export class PathClearer {
  readonly setAsideFiles: SetAsideFiles[] = [];
  /** The running pipeline's earlier outputs that stay because the run needs them. */
  readonly leftOver = new Map<string, Digest>();
  /** The other pipelines' outputs that stay. */
  readonly retainedPipelines: ManifestEntry[] = [];
  private requiredPaths?: { realRoot: string; sets: ProtectedPaths[] };
  private readonly context: PathClearerContext;

  constructor(context: PathClearerContext) {
    this.context = context;
  }

  async clearPaths(): Promise<void> {
    await this.clearOtherPipelines();
    await this.clearUserFiles(await this.clearOwnOutputs());
  }

  /**
   * Sets aside the outputs of other pipelines. If the run reads one of them, or changes none of its own outputs, the
   * directory is shared deliberately, so only the pipelines whose paths conflict with an output are set aside.
   */
  private async clearOtherPipelines(): Promise<void> {
    const { prepared, earlier, outputs } = this.context;
    if (earlier.otherPipelines.length === 0) return;
    const outputPaths = new Set(prepared.plan.outputs.map(({ path }) => foldPath(path)));
    const outputDirectories = new Set([...outputPaths].flatMap(listAncestors));
    const isConflicting = (path: string) =>
      outputDirectories.has(foldPath(path)) ||
      [path, ...listAncestors(path)].some((prefix) => outputPaths.has(foldPath(prefix)));
    const isShared =
      areFileDigestsEqual(earlier.ownFiles, outputs) ||
      earlier.otherPipelines.some(({ files }) => this.listExistingFiles(files).some((path) => this.isRequired(path)));
    for (const entry of earlier.otherPipelines) {
      const paths = this.listExistingFiles(entry.files);
      const isRetained = isShared && !paths.some(isConflicting);
      const movedPaths = new Set(isRetained ? [] : paths.filter((path) => outputs.has(path) || !this.isRequired(path)));
      const prefix = `${RESERVED_NAMES.setAside}/${escapeFileName(entry.name.slice(0, MAX_PIPELINE_NAME_LENGTH))}-`;
      await this.setAside([...movedPaths], prefix, { reason: "other pipeline", pipeline: entry.name });
      const retainedPaths = new Set(paths).difference(movedPaths);
      const files = new Map(entry.files.entries().filter(([path]) => retainedPaths.has(path)));
      if (files.size > 0) this.retainedPipelines.push({ ...entry, files });
    }
  }

  /** Clears the running pipeline's unmodified earlier outputs, and returns the stale ones that have been modified. */
  private async clearOwnOutputs(): Promise<string[]> {
    const { tree, transaction, earlier, outputs, stagedPaths, isComplete } = this.context;
    const stagedPathSet = new Set(stagedPaths);
    const stalePaths = [];
    const modifiedPaths = [];
    for (const [path, digest] of earlier.ownFiles) {
      const isReplaced = stagedPathSet.has(path);
      if ((outputs.has(path) && !isReplaced) || !this.isExistingFile(path)) continue;
      if (!isReplaced && this.isRequired(path)) this.leftOver.set(path, digest);
      else if ((await tree.getDigest(path)) !== digest) modifiedPaths.push(path);
      // Without a manifest, the file may be from another pipeline of the same name.
      else if (isReplaced && isComplete && earlier.hasManifest) transaction.remove(path);
      else stalePaths.push(path);
    }
    await this.setAside(stalePaths, `${RESERVED_NAMES.stale}/`, { reason: "stale" });
    return modifiedPaths;
  }

  /** Sets aside `modifiedPaths`, an invalid manifest, and whatever still occupies the path of a staged output. */
  private async clearUserFiles(modifiedPaths: readonly string[]): Promise<void> {
    const { tree, transaction, earlier, stagedPaths } = this.context;
    const paths = new Set(modifiedPaths);
    if (!earlier.hasManifest && tree.getStats(RESERVED_NAMES.manifest)) paths.add(RESERVED_NAMES.manifest);
    for (const output of stagedPaths) {
      const path = tree.findBlockingAncestor(output) ?? output;
      const stats = tree.getStats(path);
      if (!stats) continue;
      if ((path !== output || stats.isDirectory()) && this.isRequired(path))
        throw new InputError(
          `Output "${output}" can't be written, since ${formatPath(join(tree.root, path))} holds the cache or a file that a sample sheet names. Choose another directory with --out.`,
        );
      if (tree.isEmptyDirectoryTree(path)) transaction.remove(path);
      else paths.add(path);
    }
    const outermostPaths = [...paths].filter((path) => !listAncestors(path).some((ancestor) => paths.has(ancestor)));
    await this.setAside(outermostPaths, `${RESERVED_NAMES.setAside}/user-files-`, { reason: "user file" });
  }

  /**
   * Moves `paths` into the first unused directory named `prefix` and a number. If an earlier directory has identical
   * copies of them all, it is reported instead, so that alternating runs do not accumulate copies.
   */
  private async setAside(
    paths: readonly string[],
    prefix: string,
    cause: Pick<SetAsideFiles, "reason" | "pipeline">,
  ): Promise<void> {
    if (paths.length === 0) return;
    const { tree, transaction } = this.context;
    let number = 1;
    while (tree.getStats(prefix + number) && !(await this.hasCopies(prefix + number, paths))) number++;
    const directory = prefix + number;
    const isDuplicate = tree.getStats(directory) !== undefined;
    for (const path of paths) {
      // On a case-insensitive file system, two paths may name one file.
      if (!tree.getStats(path)) continue;
      if (isDuplicate) transaction.remove(path);
      else transaction.move(path, `${directory}/${path}`);
    }
    this.setAsideFiles.push({ ...cause, directory, paths });
  }

  private async hasCopies(directory: string, paths: readonly string[]): Promise<boolean> {
    const { tree } = this.context;
    for (const path of paths) {
      const copyPath = `${directory}/${path}`;
      const digest = tree.getStats(copyPath)?.size === tree.getStats(path)?.size && (await tree.getDigest(path));
      if (!digest || digest !== (await tree.getDigest(copyPath))) return false;
    }
    return true;
  }

  private isExistingFile(path: string): boolean {
    return this.context.tree.getStats(path)?.isDirectory() === false;
  }

  private listExistingFiles(files: FileDigests): string[] {
    return [...files.keys()].filter((path) => this.isExistingFile(path));
  }

  /** Returns whether moving `path` would change an input, the cache, or a file that a sample sheet names. */
  private isRequired(path: string): boolean {
    this.requiredPaths ??= this.loadRequiredPaths();
    const realPath = join(this.requiredPaths.realRoot, path);
    return this.requiredPaths.sets.some((set) => set.findDependentPath(realPath) ?? set.findEnclosingPath(realPath));
  }

  private loadRequiredPaths(): { realRoot: string; sets: ProtectedPaths[] } {
    const { inputPaths, sheets, cacheDirectory, outputDirectory } = this.context.prepared;
    const realRoot = realpathSync(outputDirectory);
    // A path that encloses the output directory, such as that of a blank field, says nothing about a particular file.
    const otherPaths = [cacheDirectory, ...sheets.entries().flatMap(listSheetPaths)].filter(
      (path) => !join(realRoot, sep).startsWith(join(realpathSync(path), sep)),
    );
    return { realRoot, sets: [inputPaths, new ProtectedPaths(otherPaths)] };
  }
}
