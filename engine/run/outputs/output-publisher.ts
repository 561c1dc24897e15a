import { chmodSync, mkdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join, posix } from "node:path";
import { setTimeout } from "node:timers/promises";
import type { Cache } from "../../../cache/cache.ts";
import { type Digest, digestBytes, readFileChunks } from "../../../cache/digest.ts";
import { FileLock } from "../../../cache/file-lock.ts";
import { matchesDigest } from "../../../cache/verified-content.ts";
import { saveFileContent } from "../../command/file.type.ts";
import { formatPath } from "../../common/diagnostics.ts";
import { InputError } from "../../common/errors.ts";
import { assertWritable, StorageError, toStorageError } from "../../common/storage-errors.ts";
import { foldPath } from "../../plan/output-paths.ts";
import type { TaskOutputRef } from "../../plan/task.ts";
import { RESERVED_NAMES } from "../../plan/validate-paths.ts";
import type { RunResult } from "../../records/run-record.ts";
import type { ExecutionPass } from "../execution-pass.ts";
import type { PreparedRun } from "../prepare.ts";
import { type FileDigests, formatManifest, readManifest } from "./manifest.ts";
import { OutputTree } from "./output-tree.ts";
import { PathClearer } from "./path-clearer.ts";
import { type EarlierOutputs, PublicationHistory } from "./publication-history.ts";
import { RenameTransaction } from "./rename-transaction.ts";

const COPY_ATTEMPTS = 3;
const LOCK_TIMEOUT_MS = 15_000;
const LOCK_RETRY_INTERVAL_MS = 50;
const INTERRUPTED_MESSAGE = `segflow stopped while it was writing here, so some outputs are missing. Run it again.
Files that it moved are in ${RESERVED_NAMES.setAside} or ${RESERVED_NAMES.stale}.\n`;

export interface PublishedOutputs extends Omit<RunResult["outputs"], "written" | "skipped"> {
  readonly written: FileDigests;
}

export const createEmptyPublication = (): PublishedOutputs => ({
  written: new Map(),
  leftOver: [],
  setAside: [],
  otherPipelines: [],
  shown: [],
  shownTexts: [],
});

/** Throws if a run could not publish to its output directory, as far as that is known before any task runs. */
export function assertPublishable({ plan, outputDirectory }: PreparedRun): void {
  const tree = new OutputTree(outputDirectory);
  const directories = new Set(plan.outputs.map(({ path }) => posix.dirname(path)));
  assertWritable(
    { directory: outputDirectory, option: "--out" },
    directories.values().filter((path) => tree.getStats(path)?.isDirectory()),
  );
  readManifest(outputDirectory);
  const { lock, incompleteMarker, staging, stale, setAside } = RESERVED_NAMES;
  for (const name of [lock, incompleteMarker, staging, stale, setAside]) {
    const stats = tree.getStats(name);
    if (stats && !(name === lock || name === incompleteMarker ? stats.isFile() : stats.isDirectory()))
      throw new InputError(
        `${formatPath(join(outputDirectory, name))} has a name that segflow uses. Rename it, or choose another directory with --out.`,
      );
  }
}

/**
 * Copies outputs from the cache to the output directory, which it locks until `close`. All outputs are staged and
 * verified in that directory before any file is replaced, so a full disk leaves the earlier outputs unchanged.
 */
export class OutputPublisher {
  private lock?: FileLock;
  /** The outputs that are staged or that already have the correct content. */
  private readonly outputs = new Map<string, Digest>();
  /** The path of each staged file, relative to the output directory, by output path. */
  private readonly stagedFiles = new Map<string, string>();
  private earlier?: EarlierOutputs;
  private readonly tree: OutputTree;
  private readonly history: PublicationHistory;
  private readonly prepared: PreparedRun;
  private readonly cache: Cache;

  constructor(prepared: PreparedRun, cache: Cache) {
    this.prepared = prepared;
    this.cache = cache;
    this.tree = new OutputTree(prepared.outputDirectory);
    this.history = new PublicationHistory(prepared, cache);
  }

  /** Locks the output directory, and stages each output of `pass` that differs from the file at its path. */
  stageOutputs(pass: ExecutionPass, signal?: AbortSignal): Promise<void> {
    return this.withStorageErrors(async () => {
      if (!(await this.acquireLock(signal))) return;
      this.resetStagingDirectory();
      const resolvedOutputs = this.prepared.plan.outputs.flatMap(({ path, outputRef }) => {
        const digest = outputRef && pass.getOutputDigest(outputRef);
        return outputRef && digest ? { path, outputRef, digest } : [];
      });
      for (const { path, digest } of resolvedOutputs) this.outputs.set(path, digest);
      this.earlier = await this.history.readEarlierOutputs(this.tree, this.outputs);
      // A file that may be set aside is copied even if it has the correct content.
      const movablePaths = new Set(
        [
          ...this.earlier.otherPipelines.flatMap(({ files }) => [...files.keys()]),
          ...this.earlier.ownFiles.keys().filter((path) => !this.outputs.has(path)),
        ].map(foldPath),
      );
      const changedOutputs = [];
      for (const output of resolvedOutputs) {
        if (signal?.aborted) return;
        if (movablePaths.has(foldPath(output.path)) || (await this.tree.getDigest(output.path)) !== output.digest)
          changedOutputs.push(output);
      }
      await Promise.all(changedOutputs.map(({ outputRef }) => pass.materializeOutput(outputRef)));
      for (const [index, { path, outputRef, digest }] of changedOutputs.entries()) {
        if (signal?.aborted) return;
        const stagedPath = `${RESERVED_NAMES.staging}/new-${index}`;
        if (await this.copyOutput(pass, outputRef, digest, stagedPath)) this.stagedFiles.set(path, stagedPath);
        else this.outputs.delete(path);
      }
    });
  }

  /** Replaces the earlier outputs with the staged ones. If that fails, the earlier outputs are restored. */
  commitOutputs(): Promise<PublishedOutputs> {
    return this.withStorageErrors(async () => {
      const { outputs, earlier, prepared } = this;
      const missingPaths = prepared.plan.outputs.flatMap(({ path, outputRef }) =>
        outputRef && !outputs.has(path) ? path : [],
      );
      if (!earlier || (outputs.size === 0 && missingPaths.length > 0)) return createEmptyPublication();
      const transaction = new RenameTransaction(this.tree.root);
      const clearer = new PathClearer({
        prepared,
        tree: this.tree,
        transaction,
        earlier,
        outputs,
        stagedPaths: [...this.stagedFiles.keys()],
        isComplete: missingPaths.length === 0,
      });
      try {
        await this.replaceOutputs(transaction, clearer, missingPaths);
      } catch (error) {
        transaction.rollBack();
        throw error;
      }
      transaction.commit();
      const shown = prepared.plan.outputs.flatMap(({ path, isShown }) => (isShown && outputs.has(path) ? path : []));
      return {
        written: outputs,
        leftOver: [...clearer.leftOver.keys()],
        setAside: clearer.setAsideFiles,
        otherPipelines: clearer.retainedPipelines.map(({ name }) => name),
        shown,
        // The files are read under the lock, because another run may replace them afterward.
        shownTexts: shown.map((path) => readFileSync(join(this.tree.root, path), "utf8")),
      };
    });
  }

  /** Deletes the staging directory, and unlocks the output directory. */
  close(): void {
    if (!this.lock) return;
    try {
      rmSync(join(this.tree.root, RESERVED_NAMES.staging), { recursive: true, force: true });
    } catch {
      // The next run deletes the directory. Throwing here would hide the error that ended this run.
    }
    this.lock.release();
    this.lock = undefined;
  }

  /**
   * Clears the old files under the old manifest, and then adds the new files under the new manifest. If the process is
   * killed at any point, the manifest therefore describes every output that exists, no two runs' files are mixed, and
   * the marker file says that some are missing.
   */
  private async replaceOutputs(
    transaction: RenameTransaction,
    clearer: PathClearer,
    missingPaths: readonly string[],
  ): Promise<void> {
    const { manifest, incompleteMarker, staging } = RESERVED_NAMES;
    const writeText = (path: string, text: string) => {
      writeFileSync(join(this.tree.root, staging, path), text);
      transaction.replace(`${staging}/${path}`, path);
    };
    if (this.stagedFiles.size > 0 || this.earlier?.ownFiles.size !== this.outputs.size)
      writeText(incompleteMarker, INTERRUPTED_MESSAGE);
    await clearer.clearPaths();
    const files = new Map([...clearer.leftOver, ...this.outputs]);
    const manifestText = formatManifest([{ ...this.history.identity, files }, ...clearer.retainedPipelines]);
    if ((await this.tree.getDigest(manifest)) !== digestBytes(manifestText)) writeText(manifest, manifestText);
    for (const [path, stagedPath] of this.stagedFiles) transaction.move(stagedPath, path);
    if (missingPaths.length > 0)
      writeText(incompleteMarker, `The last run failed. These outputs are missing:\n\n${missingPaths.join("\n")}\n`);
    else if (this.tree.getStats(incompleteMarker)) transaction.remove(incompleteMarker);
    this.history.recordFiles(files);
  }

  /** Returns false if `signal` aborts the wait for the lock. */
  private async acquireLock(signal?: AbortSignal): Promise<boolean> {
    const { root } = this.tree;
    mkdirSync(root, { recursive: true });
    const deadlineMs = Date.now() + LOCK_TIMEOUT_MS;
    while (!signal?.aborted) {
      this.lock ??= FileLock.tryAcquire(join(root, RESERVED_NAMES.lock));
      if (this.lock) return true;
      if (Date.now() > deadlineMs)
        throw new StorageError(
          `Another run is writing to ${formatPath(root)}. Run again when it ends, or choose another directory with --out. Completed tasks are cached.`,
        );
      await setTimeout(LOCK_RETRY_INTERVAL_MS);
    }
    return false;
  }

  /** Discards the files that an earlier pass or a killed run staged. */
  private resetStagingDirectory(): void {
    const directory = join(this.tree.root, RESERVED_NAMES.staging);
    rmSync(directory, { recursive: true, force: true });
    mkdirSync(directory);
    this.outputs.clear();
    this.stagedFiles.clear();
  }

  /** Copies an output to `stagedPath` and verifies the copy. Returns false if the output cannot be recomputed. */
  private async copyOutput(
    pass: ExecutionPass,
    outputRef: TaskOutputRef,
    digest: Digest,
    stagedPath: string,
  ): Promise<boolean> {
    const { store } = this.cache;
    const target = join(this.tree.root, stagedPath);
    for (let attempt = 0; attempt < COPY_ATTEMPTS; attempt++) {
      if (!(await pass.materializeOutput(outputRef))) return false;
      await saveFileContent([store.getPath(digest)], target);
      chmodSync(target, 0o666 & ~process.umask());
      if (await matchesDigest(() => readFileChunks(target), digest)) return true;
      rmSync(target);
      await store.removeIfCorrupt(digest);
    }
    throw new StorageError(
      `Copies of output "${outputRef.task.label}" are repeatedly corrupt. Check the disks that hold ${store.directory} and ${this.tree.root}.`,
    );
  }

  private withStorageErrors<Result>(callback: () => Promise<Result>): Promise<Result> {
    return callback().catch((error) => {
      throw toStorageError(error, { directory: this.tree.root, option: "--out" });
    });
  }
}
