import { randomUUID } from "node:crypto";
import { existsSync, lstatSync, mkdirSync, readdirSync, readFileSync, renameSync, writeFileSync } from "node:fs";
import { rm } from "node:fs/promises";
import { basename, join } from "node:path";
import { type Digest, digestValue } from "./digest.ts";
import { type CacheEntry, listCacheEntries } from "./entries.ts";
import { withHeartbeatLock } from "./heartbeat-lock.ts";
import { touchFile } from "./live-runs.ts";

/** Matches the directories in which programs cache compiled code and fonts at run time. */
const RUNTIME_CACHE_PATTERN = /^var$|(^|\/)__pycache__$/;
const INSTALLATION_SUFFIX = ".installed.json";

/** The record of a complete environment. */
interface Installation {
  /** The absolute path at which the environment was built, and outside which it does not work. */
  readonly path: string;
  /** The result of `computeTreeSignature` when the build ended. */
  readonly signature: Digest;
}

/** Returns a digest of the name, size and mtime of each file in `root`. Hard linking changes ctime, so it is omitted. */
function computeTreeSignature(root: string, directory = ""): Digest {
  const entries = readdirSync(join(root, directory)).sort();
  return digestValue(
    "tree",
    entries.flatMap((entry) => {
      const name = directory ? `${directory}/${entry}` : entry;
      if (RUNTIME_CACHE_PATTERN.test(name)) return [];
      const stats = lstatSync(join(root, name));
      return [entry, stats.isDirectory() ? computeTreeSignature(root, name) : [stats.size, stats.mtimeMs]];
    }),
  );
}

/**
 * The Conda environments and container images of a cache. Each build has a directory with a random name, and is
 * published by atomically writing a record, so an incomplete build is never found and two builds never share files.
 */
export class EnvironmentStore {
  private readonly cacheDirectory: string;
  private readonly directory: string;

  constructor(cacheDirectory: string) {
    this.cacheDirectory = cacheDirectory;
    this.directory = join(cacheDirectory, "environments");
  }

  /** Returns what the declaration with the digest `request` last resolved to. */
  readResolution<Resolution>(request: Digest): Resolution | undefined {
    return this.readRecord(`${request}.resolved.json`);
  }

  writeResolution(request: Digest, resolution: unknown): void {
    this.writeRecord(`${request}.resolved.json`, resolution);
  }

  /** Returns whether the environment `identity` was ever installed, even if it has since been removed. */
  wasInstalled(identity: Digest): boolean {
    return existsSync(join(this.directory, identity + INSTALLATION_SUFFIX));
  }

  /** Returns the directory of the environment `identity`, unless it is missing or was modified or moved. */
  findInstalled(identity: Digest): string | undefined {
    const installation = this.readRecord<Installation>(identity + INSTALLATION_SUFFIX);
    if (!installation || installation.path !== join(this.directory, basename(installation.path))) return undefined;
    // The new mtime protects the directory from garbage collection until the run ends.
    touchFile(installation.path);
    try {
      return computeTreeSignature(installation.path) === installation.signature ? installation.path : undefined;
    } catch {
      return undefined;
    }
  }

  /**
   * Calls `build` with a path that does not exist yet. If `build` returns an identity, the directory that it created
   * there is published under that identity. Otherwise, or if `build` throws, the directory is removed.
   */
  async buildDirectory(build: (path: string) => Promise<Digest | undefined>): Promise<string> {
    mkdirSync(this.directory, { recursive: true });
    const path = join(this.directory, randomUUID());
    let isPublished = false;
    try {
      const identity = await build(path);
      if (!identity) return path;
      this.writeRecord(identity + INSTALLATION_SUFFIX, { path, signature: computeTreeSignature(path) });
      isPublished = true;
      return path;
    } finally {
      // Any file that cannot be removed now is left for `cache gc`.
      if (!isPublished) await rm(path, { recursive: true, force: true }).catch(() => undefined);
    }
  }

  withLock<Result>(
    name: Digest,
    callback: () => Promise<Result>,
    options: Parameters<typeof withHeartbeatLock>[2],
  ): Promise<Result> {
    mkdirSync(this.directory, { recursive: true });
    return withHeartbeatLock(join(this.directory, `${name}.lock`), callback, options);
  }

  /** Returns the directories of the published environments, and those of killed, running or superseded builds. */
  listEntries(): { installed: CacheEntry[]; unfinished: CacheEntry[] } {
    const entries = listCacheEntries(this.cacheDirectory, "environments");
    const installedPaths = new Set(
      (entries.length > 0 ? readdirSync(this.directory) : [])
        .filter((name) => name.endsWith(INSTALLATION_SUFFIX))
        .map((name) => basename(this.readRecord<Installation>(name)?.path ?? "")),
    );
    const { installed = [], unfinished = [] } = Object.groupBy(entries, ({ path }) =>
      installedPaths.has(basename(path)) ? "installed" : "unfinished",
    );
    return { installed, unfinished };
  }

  /** Returns the parsed file `name`, or undefined if it is missing or was truncated by a power failure. */
  private readRecord<Content>(name: string): Content | undefined {
    try {
      return JSON.parse(readFileSync(join(this.directory, name), "utf8"));
    } catch (error) {
      if (error instanceof SyntaxError || (error as NodeJS.ErrnoException).code === "ENOENT") return undefined;
      throw error;
    }
  }

  private writeRecord(name: string, content: unknown): void {
    mkdirSync(this.directory, { recursive: true });
    const temporaryPath = join(this.directory, randomUUID());
    writeFileSync(temporaryPath, JSON.stringify(content), { flush: true });
    renameSync(temporaryPath, join(this.directory, name));
  }
}
