import { randomUUID } from "node:crypto";
import { lstatSync, mkdirSync, readdirSync, renameSync, rmSync, statfsSync, statSync, utimesSync } from "node:fs";
import { rm } from "node:fs/promises";
import { constants } from "node:os";
import { dirname, join } from "node:path";
import { setTimeout } from "node:timers/promises";
import { type Digest, digestValue } from "../../cache/digest.ts";
import { listInputFiles } from "../../cache/input-hasher.ts";
import { formatPath } from "../common/diagnostics.ts";
import { formatBytes } from "../common/format.ts";
import { CommandError } from "./command-error.ts";
import { saveFileContent, tryCloneFile } from "./file.type.ts";

/** Minimum byte size or file count at which verifying a copy is cheaper than making a new one. */
const REUSE_THRESHOLD = { bytes: 16 << 20, files: 100 };
/** Total size of the idle copies above which the least recently used are removed before a new copy is made. */
const MAX_IDLE_BYTES = 32 * 2 ** 30;
/** Upper bound on the resolution of file timestamps (2 s on FAT). */
const TIMESTAMP_RESOLUTION_MS = 2500;
const TMPFS_TYPE = 0x01021994;

type InputFile = ReturnType<typeof listInputFiles>[number];

/** A private copy of an input file or directory. */
export interface InputCopy {
  /** The digest of the source's path and stat signatures. */
  readonly sourceKey: Digest;
  readonly path: string;
  readonly bytes: number;
  /** The stat signature of each unmodified entry, by path relative to `path`. The root has the empty name. */
  readonly signatures: Map<string, string>;
}

/**
 * Calls `visit` with the stat signature of each entry under `root`, without following symbolic links. The children of
 * a directory are visited only if `visit` returns true.
 */
function walkSignatures(root: string, visit: (name: string, signature: string) => boolean, name = ""): void {
  const stats = lstatSync(join(root, name), { bigint: true });
  const contentFields = stats.isDirectory() ? [] : [stats.size, stats.mtimeNs, stats.ctimeNs];
  if (!visit(name, [stats.dev, stats.ino, stats.mode, ...contentFields].join(":")) || !stats.isDirectory()) return;
  for (const child of readdirSync(join(root, name))) walkSignatures(root, visit, name ? `${name}/${child}` : child);
}

/**
 * Waits until the clock of the file system that contains `directory` advances, so that any later write changes the
 * ctime of an existing file. Returns false on a timeout.
 */
async function waitForTimestampChange(directory: string): Promise<boolean> {
  const readClock = () => {
    utimesSync(directory, new Date(), new Date());
    return statSync(directory, { bigint: true }).ctimeNs;
  };
  const deadlineMs = performance.now() + TIMESTAMP_RESOLUTION_MS;
  for (const initialTime = readClock(); readClock() === initialTime; await setTimeout(5))
    if (performance.now() > deadlineMs) return false;
  return true;
}

const sumBytes = (items: readonly { bytes: number }[]) => items.reduce((sum, { bytes }) => sum + bytes, 0);
const isDiskFullError = ({ errno = 0 }: NodeJS.ErrnoException) =>
  [constants.errno.ENOSPC, constants.errno.EDQUOT].includes(-errno);

/**
 * Gives each command private copies of its inputs, because no link or permission protects an original from root. The
 * copy of a large input is leased to one task at a time, and its unmodified files are reused by later tasks.
 */
export class InputPool {
  /** The copies that no task is using, least recently used first. */
  private readonly idleCopies: InputCopy[] = [];
  private readonly directory: string;
  /** Whether every write updates ctime. On tmpfs and outside Linux, a write through a memory map may not. */
  private readonly detectsWrites: boolean;

  constructor(directory: string) {
    this.directory = directory;
    this.detectsWrites = process.platform === "linux" && statfsSync(directory).type !== TMPFS_TYPE;
  }

  /**
   * Creates a copy of the file or directory `source` at `target`, with symbolic links replaced by their content.
   * Returns a lease for `releaseCopy` if the copy is reusable.
   */
  async leaseCopy(source: string, target: string, signal: AbortSignal): Promise<InputCopy | undefined> {
    const files = listInputFiles(source);
    const bytes = sumBytes(files);
    const isLarge = bytes >= REUSE_THRESHOLD.bytes || files.length >= REUSE_THRESHOLD.files;
    const sourceKey = digestValue("copy", [source, files.map(({ name, signature }) => [name, signature])]);
    const reusedEntries = this.takeIdleCopy(sourceKey, target)?.signatures;
    if (files[0]?.name !== "") mkdirSync(target, { recursive: true });
    const missingFiles = files.filter(({ name }) => !reusedEntries?.has(name));
    const hasRoom = !isLarge || (await this.makeRoom(sumBytes(missingFiles)));
    if (!(await this.copyFiles(missingFiles, source, target, hasRoom, signal)))
      throw new CommandError(
        `The command needs a private copy of ${formatPath(source)} (${formatBytes(bytes)}), and the cache's file system ` +
          "has too little space or quota. Each running task has its own copy. Free some space, lower --workers, or " +
          "choose a larger file system with --cache.",
      );
    if (!isLarge || !this.detectsWrites) return undefined;
    const signatures = new Map<string, string>();
    walkSignatures(target, (name, signature) => signatures.set(name, signature).has(name));
    return (await waitForTimestampChange(this.directory)) ? { sourceKey, path: target, bytes, signatures } : undefined;
  }

  /** Removes every entry of `copy` that the command added or modified, and returns the remainder to the pool. */
  releaseCopy(copy: InputCopy): void {
    const signatures = new Map<string, string>();
    walkSignatures(copy.path, (name, signature) => {
      if (copy.signatures.get(name) === signature) signatures.set(name, signature);
      // A replaced root is not removed here, because its path may now lead out of the working directory.
      else if (name) rmSync(join(copy.path, name), { recursive: true });
      return signatures.has(name);
    });
    if (signatures.size === 0) return;
    const path = join(this.directory, randomUUID());
    renameSync(copy.path, path);
    this.idleCopies.push({ ...copy, path, signatures });
  }

  private takeIdleCopy(sourceKey: Digest, target: string): InputCopy | undefined {
    const index = this.idleCopies.findLastIndex((copy) => copy.sourceKey === sourceKey);
    if (index < 0) return undefined;
    const [copy] = this.idleCopies.splice(index, 1);
    renameSync(copy.path, target);
    return copy;
  }

  /** Removes the least recently used idle copy. Returns false if there is none. */
  private async evictIdleCopy(): Promise<boolean> {
    const copy = this.idleCopies.shift();
    if (copy) await rm(copy.path, { recursive: true, force: true });
    return copy !== undefined;
  }

  /**
   * Evicts idle copies until they occupy at most `MAX_IDLE_BYTES`, and at most the space that remains free after
   * `requiredBytes` are written. Returns whether `requiredBytes` fit.
   */
  private async makeRoom(requiredBytes: number): Promise<boolean> {
    if (requiredBytes === 0) return true;
    for (;;) {
      const { bavail, bsize, blocks } = statfsSync(this.directory);
      // Some FUSE file systems report no size.
      const spareBytes = blocks === 0 ? Number.POSITIVE_INFINITY : bavail * bsize - requiredBytes;
      if (sumBytes(this.idleCopies) <= Math.min(MAX_IDLE_BYTES, spareBytes) || !(await this.evictIdleCopy()))
        return spareBytes >= 0;
    }
  }

  /** Copies `files`, and returns false if the disk is full. Unless `hasRoom` is true, only reflinks are attempted. */
  private async copyFiles(
    files: readonly InputFile[],
    source: string,
    target: string,
    hasRoom: boolean,
    signal: AbortSignal,
  ): Promise<boolean> {
    for (let index = 0; index < files.length;) {
      signal.throwIfAborted();
      const [sourcePath, targetPath] = [source, target].map((root) => join(root, files[index].name));
      try {
        mkdirSync(dirname(targetPath), { recursive: true });
        if (hasRoom) await saveFileContent([sourcePath], targetPath);
        else if (!(await tryCloneFile(sourcePath, targetPath))) return false;
        index++;
      } catch (error) {
        if (!isDiskFullError(error as Error)) throw error;
        // A quota is not visible to `makeRoom`.
        if (!(await this.evictIdleCopy())) return false;
      }
    }
    return true;
  }
}
