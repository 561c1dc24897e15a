import { existsSync, readFileSync, realpathSync } from "node:fs";
import { createRequire } from "node:module";
import { join } from "node:path";
import { type Digest, digestValue } from "../../cache/digest.ts";
import type { CodeInfo } from "./info.ts";

interface InstalledPackage {
  readonly name: string;
  readonly directory: string;
  readonly version: string;
  readonly dependencies: readonly string[];
}

/**
 * Computes and caches digests that combine the digest of a compiled file with the installed versions of its transitive
 * package dependencies.
 */
export class CodeDigests {
  private readonly digests = new Map<string, Digest>();
  private readonly installedPackages = new Map<string, InstalledPackage | undefined>();
  private readonly storageDigest: Digest;

  constructor(storageDigest: Digest) {
    this.storageDigest = storageDigest;
  }

  get(code: CodeInfo): Digest {
    let digest = this.digests.get(code.url);
    if (!digest) {
      const versions = this.resolveVersions(code.packages);
      digest = digestValue("code", [code.digest, this.storageDigest, [...new Set(versions.values())].sort()]);
      this.digests.set(code.url, digest);
    }
    return digest;
  }

  /** Returns `NAME@VERSION` for `packages` and their transitive dependencies, by the real path of each directory. */
  resolveVersions(packages: CodeInfo["packages"]): Map<string, string> {
    const versions = new Map<string, string>();
    for (const [name, importerDirectory] of packages) this.collectVersions(name, importerDirectory, versions);
    return versions;
  }

  /** Returns the version of each package resolved so far, by name. */
  getPackageVersions(): Record<string, string> {
    const entries = [...this.installedPackages.values()].flatMap((installed) =>
      installed ? [[installed.name, installed.version]] : [],
    );
    return Object.fromEntries(entries.sort());
  }

  private collectVersions(name: string, importerDirectory: string, versions: Map<string, string>): void {
    const cacheKey = join(importerDirectory, name);
    if (!this.installedPackages.has(cacheKey))
      this.installedPackages.set(cacheKey, findPackage(name, importerDirectory));
    const installed = this.installedPackages.get(cacheKey);
    if (!installed || versions.has(installed.directory)) return;
    versions.set(installed.directory, `${name}@${installed.version}`);
    for (const dependency of installed.dependencies) this.collectVersions(dependency, installed.directory, versions);
  }
}

// The search paths are scanned because resolving "NAME/package.json" fails for packages that don't export it.
function findPackage(name: string, importerDirectory: string): InstalledPackage | undefined {
  const searchPaths = createRequire(join(importerDirectory, "index.js")).resolve.paths(name) ?? [];
  const directory = searchPaths
    .map((searchPath) => join(searchPath, name))
    .find((candidate) => existsSync(join(candidate, "package.json")));
  if (!directory) return undefined;
  const { version, dependencies, peerDependencies, optionalDependencies } = JSON.parse(
    readFileSync(join(directory, "package.json"), "utf8"),
  );
  return {
    name,
    directory: realpathSync(directory),
    version,
    dependencies: Object.keys({ ...dependencies, ...peerDependencies, ...optionalDependencies }),
  };
}
