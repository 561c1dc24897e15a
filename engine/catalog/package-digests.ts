import { existsSync, readdirSync, readFileSync, renameSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { ContentStore } from "../../cache/content-store.ts";
import { type Digest, digestFile, digestValue } from "../../cache/digest.ts";
import { describeFileState, type FileState, getPortableSignature } from "../../cache/input-hasher.ts";

/** An installed package whose content is part of a user module's digest. */
export interface HashedPackage {
  readonly directory: string;
  readonly digest: Digest;
  /** The digest of the stat signatures that the package's files had when they were hashed. */
  readonly signatureDigest: Digest;
}

/**
 * Returns whether a package's digest omits the directory entry `name`. A nested package has its own digest, and a
 * hidden entry, such as `.git`, may be large or volatile.
 */
export const isExcludedFromPackage = (name: string) => name === "node_modules" || name.startsWith(".");

/** Lists the files of the package in `directory`, without following symbolic links to directories. */
function listPackageFiles(directory: string, prefix = ""): FileState[] {
  return readdirSync(join(directory, prefix), { withFileTypes: true })
    .filter(({ name }) => !isExcludedFromPackage(name))
    .sort((a, b) => (a.name < b.name ? -1 : 1))
    .flatMap((entry) => {
      const name = prefix + entry.name;
      if (entry.isDirectory()) return listPackageFiles(directory, `${name}/`);
      const stats = statSync(join(directory, name), { bigint: true, throwIfNoEntry: false });
      return stats?.isFile() ? describeFileState(name, stats) : [];
    });
}

const digestSignatures = (files: readonly FileState[]) =>
  digestValue(
    "package signatures",
    files.map(({ name, signature }) => [name, getPortableSignature(signature)]),
  );

/** Returns whether no file of a package has been modified, added or removed since the package was hashed. */
export function isPackageUnchanged({ directory, signatureDigest }: HashedPackage): boolean {
  return existsSync(directory) && digestSignatures(listPackageFiles(directory)) === signatureDigest;
}

/**
 * Hashes the files of the package in `directory`. The digest is memoized by the files' stat signatures in the cache's
 * `code` directory, which must exist.
 */
export async function hashPackage(directory: string, cacheDirectory: string): Promise<HashedPackage> {
  const files = listPackageFiles(directory);
  const signatureDigest = digestSignatures(files);
  const memoPath = join(cacheDirectory, "code", `${signatureDigest}.digest`);
  const memoizedDigest = existsSync(memoPath) ? readFileSync(memoPath, "utf8") : "";
  if (/^[\da-f]{64}$/.test(memoizedDigest)) return { directory, digest: memoizedDigest as Digest, signatureDigest };

  const fileDigests = [];
  for (const { name } of files) fileDigests.push([name, await digestFile(join(directory, name))]);
  const digest = digestValue("package", fileDigests);
  if (!files.some(({ isRecentlyModified }) => isRecentlyModified)) {
    const temporaryPath = new ContentStore(cacheDirectory).createTemporaryPath();
    writeFileSync(temporaryPath, digest);
    renameSync(temporaryPath, memoPath);
  }
  return { directory, digest, signatureDigest };
}
