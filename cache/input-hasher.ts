import { type BigIntStats, readdirSync, statSync } from "node:fs";
import { join } from "node:path";
import type { CacheIndex } from "./cache-index.ts";
import { type Digest, digestFile, digestValue } from "./digest.ts";

/** Minimum size of a file whose digest is cached in the index. Smaller files are hashed in every run. */
export const MIN_INDEXED_FILE_BYTES = 8 << 20;
/**
 * Upper bound on the resolution of file timestamps (2 s on FAT). Two edits within this interval may produce identical
 * timestamps.
 */
const TIMESTAMP_RESOLUTION_MS = 2500;
const MAX_FILES_IN_DIRECTORY = 1_000_000;
/** Metadata files that file managers create in any directory that they open. */
const IGNORED_FILE_PATTERN = /^(\.DS_Store|\._.*|Thumbs\.db|desktop\.ini)$/;

export interface FileState {
  /** Path relative to the input directory, or the empty string if the input is this file. */
  name: string;
  /**
   * The file's device, inode, size, mtime and ctime. Every edit changes the signature, because a program can restore
   * mtime but not ctime.
   */
  signature: string;
  bytes: number;
  /** Whether the file changed within `TIMESTAMP_RESOLUTION_MS`, so that another edit might not alter `signature`. */
  isRecentlyModified: boolean;
}

/** The digest and file metadata of an input file or directory at the time it was hashed. */
export interface InputSnapshot {
  readonly digest: Digest;
  readonly isDirectory: boolean;
  readonly files: readonly FileState[];
}

export function describeFileState(name: string, stats: BigIntStats): FileState {
  return {
    name,
    signature: [stats.dev, stats.ino, stats.size, stats.mtimeNs, stats.ctimeNs].join(":"),
    bytes: Number(stats.size),
    isRecentlyModified: Date.now() - Number(stats.ctimeMs) < TIMESTAMP_RESOLUTION_MS,
  };
}

/** Removes the device number from a stat signature, because it differs between machines on a shared file system. */
export const getPortableSignature = (signature: string) => signature.slice(signature.indexOf(":"));

/** Returns the files that the digest of the input at `root` covers, in sorted depth-first order. */
export function listInputFiles(root: string, name = "", files: FileState[] = []): FileState[] {
  // The root must exist, whereas a directory entry may be a dangling symbolic link.
  const stats =
    name === ""
      ? statSync(root, { bigint: true })
      : statSync(join(root, name), { bigint: true, throwIfNoEntry: false });
  if (stats?.isDirectory()) {
    for (const entry of readdirSync(join(root, name)).sort()) {
      if (!IGNORED_FILE_PATTERN.test(entry)) listInputFiles(root, name ? `${name}/${entry}` : entry, files);
    }
  } else if (stats?.isFile()) {
    if (files.length === MAX_FILES_IN_DIRECTORY)
      throw new Error(`it contains more than ${MAX_FILES_IN_DIRECTORY} files`);
    files.push(describeFileState(name, stats));
  }
  return files;
}

const combineSignatures = (files: readonly FileState[]) =>
  JSON.stringify(files.map((file) => [file.name, file.signature]));

/** Returns a string of file metadata that changes whenever the file or directory at `path` changes. */
export function computeStatSignature(path: string): string {
  return combineSignatures(listInputFiles(path));
}

/** Hashes each input file or directory once per run, and detects later modifications. */
export class InputHasher {
  private readonly snapshots = new Map<string, Promise<InputSnapshot>>();
  private hashQueue: Promise<unknown> = Promise.resolve();
  private readonly index: CacheIndex;

  constructor(index: CacheIndex) {
    this.index = index;
  }

  getSnapshot(path: string): Promise<InputSnapshot> {
    const snapshot = this.snapshots.get(path) ?? this.hashInput(path);
    this.snapshots.set(path, snapshot);
    return snapshot;
  }

  /**
   * Returns whether `path` still matches its snapshot. Call this method after a task reads `path`, and before the
   * task's result is recorded.
   */
  async isUnchanged(path: string): Promise<boolean> {
    const before = await this.getSnapshot(path);
    try {
      if (computeStatSignature(path) !== combineSignatures(before.files)) return false;
      if (!before.files.some((file) => file.isRecentlyModified)) return true;
      const after = await this.hashInput(path);
      if (after.digest !== before.digest) return false;
      this.snapshots.set(path, Promise.resolve(after));
      return true;
    } catch {
      return false;
    }
  }

  /**
   * Hashes the input at `path`. Calls run sequentially, so that thousands of inputs don't exhaust the file descriptors.
   */
  private hashInput(path: string): Promise<InputSnapshot> {
    const snapshot = this.hashQueue.then(async () => {
      const files = listInputFiles(path);
      const fileDigests: [string, Digest][] = [];
      for (const file of files) fileDigests.push([file.name, await this.hashFile(join(path, file.name), file)]);
      const isDirectory = files[0]?.name !== "";
      return { digest: isDirectory ? digestValue("folder", fileDigests) : fileDigests[0][1], isDirectory, files };
    });
    this.hashQueue = snapshot.catch(() => undefined);
    return snapshot;
  }

  private async hashFile(path: string, { signature, bytes, isRecentlyModified }: FileState): Promise<Digest> {
    if (bytes < MIN_INDEXED_FILE_BYTES || isRecentlyModified) return digestFile(path);
    const cachedDigest = this.index.get("files", signature);
    if (cachedDigest) return cachedDigest;
    // If the file is edited during hashing, this signature never recurs, so the stale entry is never read.
    const digest = await digestFile(path);
    this.index.set("files", signature, digest);
    return digest;
  }
}
