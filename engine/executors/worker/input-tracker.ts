import { subscribe } from "node:diagnostics_channel";
import { existsSync, readdirSync } from "node:fs";
import { syncBuiltinESMExports } from "node:module";
import { basename, dirname, join, resolve } from "node:path";
import { fileURLToPath } from "node:url";
import { getCallSites } from "node:util";
import type { Digest } from "../../../cache/digest.ts";
import {
  digestImplicitInput,
  type ImplicitInputName,
  type ImplicitInputs,
  mergeImplicitInputs,
  UNREPRODUCIBLE_DIGEST,
} from "../../../cache/implicit-inputs.ts";
import { type HashedPackage, isExcludedFromPackage, isPackageUnchanged } from "../../catalog/package-digests.ts";
import { isDirectory, resolveRealPath } from "../../common/paths.ts";
import { splitPart } from "../../module/split-part.ts";
import { listTaskSources } from "../../plan/task.ts";
import type { UserCodeBatch } from "../executor.ts";

/** A message on one of the diagnostics channels of Node's permission model. */
interface PermissionEvent {
  readonly permission: string;
  readonly resource: string;
}

/** The actions whose own inputs cannot be observed, by the scope in the name of their diagnostics channel. */
const OPAQUE_ACTIONS = {
  child: "starts a child process",
  worker: "starts a worker thread",
  net: "uses the network",
  wasi: "uses WASI",
  ffi: "uses FFI",
};
/** The suffix of the path that `mkdtemp` reports, which the system replaces with random characters. */
const MKDTEMP_SUFFIX = "XXXXXX";

/** The accesses of one module on this thread. They outlast a batch, because top-level variables do. */
interface AccessLog {
  readonly packages: readonly HashedPackage[];
  readonly inputs: Map<ImplicitInputName, Digest>;
  /** The directories that the module created with `mkdtemp`. Their content derives from its other inputs. */
  readonly temporaryDirectories: Set<string>;
}

interface TrackedBatch {
  readonly log: AccessLog;
  /** The files and directories whose content is already part of the cache key. */
  readonly keyedPaths: ReadonlySet<string>;
  /** The directories of the module's packages. The value is undefined for a dependency of segflow itself. */
  readonly packagesByDirectory: ReadonlyMap<string, HashedPackage | undefined>;
  readonly accessedPackages: Set<HashedPackage>;
  readonly createdPaths: Set<string>;
  /** The path of each input under `createdPaths`. It is recorded in its final state, unless the batch removes it. */
  readonly deferredInputs: Map<ImplicitInputName, string>;
  /** For each path prefix passed to `mkdtemp`, the names that its parent directory already contained. */
  readonly namesByTemporaryPrefix: Map<string, ReadonlySet<string>>;
}

function* iterateAncestors(path: string): Generator<string> {
  for (let ancestor = path; ancestor !== dirname(ancestor); ancestor = dirname(ancestor)) yield ancestor;
}

/**
 * Records the implicit inputs of user code: the files, directory listings and environment variables that it reads, and
 * that are not in its cache key. File accesses are reported by Node's permission model, so the thread must run with
 * `--permission-audit`. Create one instance per thread.
 */
export class InputTracker {
  private readonly logsByUrl = new Map<string, AccessLog>();
  /** The running batch. It is undefined while the tracker's own code runs, so that its accesses are not recorded. */
  private batch?: TrackedBatch;

  constructor() {
    subscribe("node:permission-model:fs", (event) => {
      const { permission, resource } = event as PermissionEvent;
      if (permission === "FileSystemRead") this.withBatch((batch) => trackRead(batch, resolve(resource)));
      if (permission === "FileSystemWrite") this.withBatch((batch) => trackWrite(batch, resolve(resource)));
    });
    for (const [scope, action] of Object.entries(OPAQUE_ACTIONS))
      subscribe(`node:permission-model:${scope}`, () => this.withBatch(({ log }) => addInput(log, `opaque:${action}`)));
    this.interceptEnvironment();
    this.interceptSqlite();
    syncBuiltinESMExports();
  }

  startBatch({ address, tasks, userCode, cacheDirectory }: UserCodeBatch): void {
    const { packages, libraryPackageDirectories } = userCode;
    const log = this.logsByUrl.getOrInsertComputed(address.url, () => ({
      packages,
      inputs: new Map(),
      temporaryDirectories: new Set(),
    }));
    const declaredPaths = tasks
      .flatMap(listTaskSources)
      .flatMap((source) => (source.kind === "file" ? splitPart(source.path).path : []));
    const cachePaths = ["objects", "tmp", "code"].map((name) => join(cacheDirectory, name));
    this.batch = {
      log,
      keyedPaths: new Set([...declaredPaths, ...cachePaths].flatMap((path) => [path, resolveRealPath(path)])),
      packagesByDirectory: new Map([
        ...libraryPackageDirectories.map((directory) => [directory, undefined] as const),
        ...packages.map((hashedPackage) => [hashedPackage.directory, hashedPackage] as const),
      ]),
      accessedPackages: new Set(),
      createdPaths: new Set(),
      deferredInputs: new Map(),
      namesByTemporaryPrefix: new Map(),
    };
  }

  /**
   * Stops tracking, and returns the implicit inputs of the batch. They include those of the module's earlier batches on
   * this thread, and those of modules that share a package with it, because any of that data may still be in memory.
   */
  finishBatch(): ImplicitInputs {
    const { log, accessedPackages, deferredInputs, packagesByDirectory } = this.batch as TrackedBatch;
    this.batch = undefined;
    for (const [name, path] of deferredInputs) if (existsSync(path)) addInput(log, name);
    for (const hashedPackage of accessedPackages)
      if (!isPackageUnchanged(hashedPackage))
        log.inputs.set(`directory:${hashedPackage.directory}`, UNREPRODUCIBLE_DIGEST);
    const logs = [...this.logsByUrl.values()].filter(
      (other) => other === log || other.packages.some(({ directory }) => packagesByDirectory.get(directory)),
    );
    // If a file changed after its first access, the version that the module used is unknown.
    for (const { inputs } of logs)
      for (const [name, digest] of inputs)
        if (name.startsWith("file:") && digestImplicitInput(name) !== digest) inputs.set(name, UNREPRODUCIBLE_DIGEST);
    return mergeImplicitInputs(logs.map(({ inputs }) => Object.fromEntries(inputs)));
  }

  private withBatch(callback: (batch: TrackedBatch) => void): void {
    const { batch } = this;
    if (!batch) return;
    this.batch = undefined;
    try {
      callback(batch);
    } finally {
      this.batch = batch;
    }
  }

  private interceptEnvironment(): void {
    const trackAccess = (name: ImplicitInputName) =>
      this.withBatch((batch) => {
        if (batch.log.inputs.has(name)) return;
        const callSites = getCallSites(8, { sourceMap: false });
        const caller = callSites.find(({ scriptName }) => scriptName !== callSites[0].scriptName);
        if (!isRuntimeScript(batch, caller?.scriptName ?? "")) addInput(batch.log, name);
      });
    const trackVariable = (name: string | symbol) => typeof name === "string" && trackAccess(`variable:${name}`);
    process.env = new Proxy(process.env, {
      get: (environment, name) => {
        trackVariable(name);
        return Reflect.get(environment, name);
      },
      has: (environment, name) => {
        trackVariable(name);
        return name in environment;
      },
      getOwnPropertyDescriptor: (environment, name) => {
        // `Object.keys` requests every descriptor without using the values.
        if (!this.batch?.log.inputs.has("environment:")) trackVariable(name);
        return Reflect.getOwnPropertyDescriptor(environment, name);
      },
      ownKeys: (environment) => {
        trackAccess("environment:");
        return Reflect.ownKeys(environment);
      },
      // The inherited value is recorded first, so that a later read doesn't record the assigned value.
      set: (environment, name, value) => {
        trackVariable(name);
        return Reflect.set(environment, name, value);
      },
    });
  }

  /** Tracks database files, which `node:sqlite` opens without consulting the permission model. */
  private interceptSqlite(): void {
    // An import would fix the named exports, which `syncBuiltinESMExports` doesn't update for this module.
    const sqlite = process.getBuiltinModule("node:sqlite");
    const trackedClass = new Proxy(sqlite.DatabaseSync, {
      construct: (target, args, newTarget) => {
        if (args[0] !== ":memory:") this.withBatch(({ log }) => addInput(log, "opaque:opens an SQLite database"));
        return Reflect.construct(target, args, newTarget);
      },
    });
    Object.assign(sqlite, { Database: trackedClass, DatabaseSync: trackedClass });
  }
}

/**
 * Returns whether a script belongs to Node or to a dependency of segflow. Their use of the environment doesn't affect
 * results: for example, `console` reads TERM, and h5wasm copies every variable.
 */
function isRuntimeScript({ packagesByDirectory }: TrackedBatch, scriptName: string): boolean {
  if (scriptName.startsWith("node:")) return true;
  const path = scriptName.startsWith("file:") ? fileURLToPath(scriptName) : scriptName;
  const directory = iterateAncestors(path).find((ancestor) => packagesByDirectory.has(ancestor));
  return directory !== undefined && !packagesByDirectory.get(directory);
}

function addInput({ inputs }: AccessLog, name: ImplicitInputName): void {
  inputs.getOrInsertComputed(name, digestImplicitInput);
}

/** Returns whether the content at `path` is in the cache key, or is in a temporary directory of the module. */
function isAccountedFor(batch: TrackedBatch, path: string): boolean {
  const { log, keyedPaths, namesByTemporaryPrefix, packagesByDirectory } = batch;
  for (const ancestor of iterateAncestors(path)) {
    const previousNames = namesByTemporaryPrefix.get(ancestor.slice(0, -MKDTEMP_SUFFIX.length));
    if (previousNames && !previousNames.has(basename(ancestor))) log.temporaryDirectories.add(ancestor);
    if (keyedPaths.has(ancestor) || log.temporaryDirectories.has(ancestor)) return true;
  }
  for (const ancestor of iterateAncestors(resolveRealPath(path))) {
    if (packagesByDirectory.has(ancestor)) {
      const hashedPackage = packagesByDirectory.get(ancestor);
      if (hashedPackage) batch.accessedPackages.add(hashedPackage);
      return true;
    }
    if (isExcludedFromPackage(basename(ancestor))) break;
  }
  return false;
}

/**
 * Identifies the operation that published the current event from the call stack, since the event doesn't name it.
 * Returns the name of Node's function, and whether the module resolver called it to search for a file.
 */
function identifyOperation(): { functionName: string; isResolverProbe: boolean } {
  const callSites = getCallSites(16, { sourceMap: false });
  const callers = callSites
    .slice(callSites.findIndex(({ scriptName }) => scriptName === "node:diagnostics_channel") + 1)
    .filter(({ scriptName }) => scriptName !== "node:internal/process/permission");
  const functionName = callers[0]?.functionName ?? "";
  const isLoader = callers.slice(0, 2).some(({ scriptName }) => scriptName.startsWith("node:internal/modules/"));
  return { functionName, isResolverProbe: isLoader && !/^(open|readFile)/.test(functionName) };
}

function trackRead(batch: TrackedBatch, path: string): void {
  if (isAccountedFor(batch, path)) return;
  const { functionName, isResolverProbe } = identifyOperation();
  const isDirectoryPath = isDirectory(path);
  // The search for a package would otherwise make each result depend on the project's location.
  if (isResolverProbe && (isDirectoryPath || /[\\/](node_modules|package\.json$)/.test(path))) return;
  const isListing = isDirectoryPath && !/stat|exists|access|realpath/.test(functionName);
  const name: ImplicitInputName = `${isListing ? "directory" : "file"}:${path}`;
  if (iterateAncestors(path).some((ancestor) => batch.createdPaths.has(ancestor))) batch.deferredInputs.set(name, path);
  else addInput(batch.log, name);
  // `cpSync` copies a tree in native code, which reports only the root.
  if (isListing && functionName.startsWith("cpSync"))
    for (const entry of readdirSync(path)) trackRead(batch, join(path, entry));
}

function trackWrite({ createdPaths, namesByTemporaryPrefix }: TrackedBatch, path: string): void {
  if (path.endsWith(MKDTEMP_SUFFIX) && isDirectory(dirname(path)))
    namesByTemporaryPrefix.getOrInsertComputed(
      path.slice(0, -MKDTEMP_SUFFIX.length),
      () => new Set(readdirSync(dirname(path))),
    );
  else if (!existsSync(path)) createdPaths.add(path);
}
