import { type BigIntStats, lstatSync, readdirSync } from "node:fs";
import { join, posix } from "node:path";
import { type Digest, digestFile } from "../../../cache/digest.ts";

/** Returns the ancestors of the relative `path`, outermost first. */
export function listAncestors(path: string): string[] {
  const ancestors = [];
  for (let end = path.indexOf("/"); end >= 0; end = path.indexOf("/", end + 1)) ancestors.push(path.slice(0, end));
  return ancestors;
}

/** Inspects the output directory by relative path, without following any symbolic link inside it. */
export class OutputTree {
  readonly root: string;
  private readonly knownDirectories = new Set(["."]);
  private readonly digests = new Map<string, { signature: string; digest: Digest | undefined }>();

  constructor(root: string) {
    this.root = root;
  }

  /** Returns the status of `path`, or undefined if it is missing or an ancestor is not a real directory. */
  getStats(path: string): BigIntStats | undefined {
    if (this.findBlockingAncestor(path) !== undefined) return undefined;
    try {
      return lstatSync(join(this.root, path), { bigint: true, throwIfNoEntry: false });
    } catch (error) {
      if ((error as NodeJS.ErrnoException).code === "ENAMETOOLONG") return undefined;
      throw error;
    }
  }

  /** Returns the outermost ancestor of `path` that is missing or is not a real directory. */
  findBlockingAncestor(path: string): string | undefined {
    if (this.knownDirectories.has(posix.dirname(path))) return undefined;
    for (const ancestor of listAncestors(path)) {
      if (!this.knownDirectories.has(ancestor) && !this.getStats(ancestor)?.isDirectory()) return ancestor;
      this.knownDirectories.add(ancestor);
    }
    return undefined;
  }

  /**
   * Returns the digest of `path`, or undefined unless it is a readable regular file. A file is hashed again only if its
   * status has changed.
   */
  async getDigest(path: string): Promise<Digest | undefined> {
    const stats = this.getStats(path);
    if (!stats?.isFile()) return undefined;
    const signature = `${stats.ino} ${stats.size} ${stats.mtimeNs} ${stats.ctimeNs}`;
    const memoized = this.digests.get(path);
    if (memoized?.signature === signature) return memoized.digest;
    const digest = await digestFile(join(this.root, path)).catch(() => undefined);
    this.digests.set(path, { signature, digest });
    return digest;
  }

  /** Returns whether `path` is a directory that contains, at any depth, only directories. */
  isEmptyDirectoryTree(path: string): boolean {
    if (!this.getStats(path)?.isDirectory()) return false;
    return readdirSync(join(this.root, path)).every((name) => this.isEmptyDirectoryTree(`${path}/${name}`));
  }
}
