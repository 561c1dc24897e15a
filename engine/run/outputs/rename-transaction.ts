import { copyFileSync, cpSync, existsSync, mkdirSync, renameSync, rmdirSync, rmSync } from "node:fs";
import { dirname, join } from "node:path";
import { toStorageError } from "../../common/storage-errors.ts";
import { RESERVED_NAMES } from "../../plan/validate-paths.ts";
import { listAncestors } from "./output-tree.ts";

/** Renames `source` to `target`, or copies and then removes it if a mount point separates the two. */
function movePath(source: string, target: string): void {
  try {
    renameSync(source, target);
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code !== "EXDEV") throw error;
    try {
      cpSync(source, target, { recursive: true, verbatimSymlinks: true, preserveTimestamps: true });
    } catch (copyError) {
      rmSync(target, { recursive: true, force: true });
      throw copyError;
    }
    rmSync(source, { recursive: true });
  }
}

/**
 * A sequence of renames inside the output directory that can be rolled back. Paths are relative to `root`. Removed
 * files are kept in the staging directory, which must exist.
 */
export class RenameTransaction {
  private readonly renames: { source: string; target: string }[] = [];
  private readonly targetDirectories = new Set<string>();
  private readonly root: string;

  constructor(root: string) {
    this.root = root;
  }

  /** Moves `source` to `target`, which must not exist, and creates the missing ancestors of `target`. */
  move(source: string, target: string): void {
    const targetDirectory = dirname(join(this.root, target));
    try {
      if (!this.targetDirectories.has(targetDirectory)) mkdirSync(targetDirectory, { recursive: true });
      this.targetDirectories.add(targetDirectory);
      movePath(join(this.root, source), join(this.root, target));
    } catch (error) {
      const path = source.startsWith(RESERVED_NAMES.staging) ? target : source;
      throw toStorageError(error, { directory: this.root, option: "--out" }, join(this.root, path));
    }
    this.renames.push({ source, target });
  }

  remove(path: string): void {
    this.move(path, this.createBackupPath());
  }

  /** Moves `source` over the file `target` atomically, so that `target` is never missing. */
  replace(source: string, target: string): void {
    if (!existsSync(join(this.root, target))) {
      this.move(source, target);
      return;
    }
    const backupPath = this.createBackupPath();
    copyFileSync(join(this.root, target), join(this.root, backupPath));
    renameSync(join(this.root, source), join(this.root, target));
    this.renames.push({ source: target, target: backupPath });
  }

  /** Reverses the renames, latest first. */
  rollBack(): void {
    for (const { source, target } of this.renames.toReversed()) {
      mkdirSync(dirname(join(this.root, source)), { recursive: true });
      movePath(join(this.root, target), join(this.root, source));
      // A directory that was created for `target` may occupy the path of a file that is restored next.
      this.removeEmptyAncestors([target]);
    }
  }

  /** Removes the directories that the renames left empty. */
  commit(): void {
    this.removeEmptyAncestors(this.renames.map(({ source }) => source));
  }

  private createBackupPath(): string {
    return `${RESERVED_NAMES.staging}/old-${this.renames.length}`;
  }

  private removeEmptyAncestors(paths: readonly string[]): void {
    for (const directory of [...new Set(paths.flatMap(listAncestors))].reverse()) {
      try {
        rmdirSync(join(this.root, directory));
      } catch {
        // The directory is not empty.
      }
    }
  }
}
