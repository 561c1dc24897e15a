import { mkdirSync, rmSync, statSync } from "node:fs";
import { rm } from "node:fs/promises";
import { basename, dirname, join } from "node:path";
import type { ContentStore } from "../../cache/content-store.ts";
import type { TaskContext } from "../module/define.ts";
import type { Gpu } from "../module/gpu.ts";
import type { Parallel } from "../module/parallel.ts";
import { type FileContent, saveFileContent } from "./file.type.ts";
import type { InputCopy } from "./input-pool.ts";
import { Workspace } from "./workspace.ts";

/** The resources of a running task. Only the `command` module uses members other than `parallel` and `gpu`. */
export class CommandContext implements TaskContext {
  private readonly temporaryPaths: string[] = [];
  private readonly leasedCopies: InputCopy[] = [];
  private workspace?: Workspace;
  private logPath?: string;
  private memoryBytes = 0;
  private readonly store: ContentStore;
  readonly parallel: Parallel;
  readonly signal: AbortSignal;
  readonly gpu?: Gpu;

  constructor(store: ContentStore, parallel: Parallel, signal: AbortSignal, gpu?: Gpu) {
    this.store = store;
    this.parallel = parallel;
    this.signal = signal;
    this.gpu = gpu;
  }

  /** Returns a unique temporary path. `close` removes it after the task's results are stored. */
  createTemporaryPath(): string {
    const path = (this.workspace ?? this.store).createTemporaryPath();
    this.temporaryPaths.push(path);
    return path;
  }

  createTemporaryDirectory(): string {
    const path = this.createTemporaryPath();
    mkdirSync(path);
    return path;
  }

  /** Returns the workspace of this process, which contains all later temporary paths of this task. */
  getWorkspace(): Workspace {
    this.workspace ??= Workspace.acquire(this.store);
    return this.workspace;
  }

  /** Returns a temporary directory that contains a private copy of each of `inputs`, under its key. */
  async createWorkingDirectory(inputs: ReadonlyMap<string, FileContent>): Promise<string> {
    const { inputPool } = this.getWorkspace();
    const directory = this.createTemporaryDirectory();
    for (const [name, sources] of inputs) {
      const target = join(directory, name);
      mkdirSync(dirname(target), { recursive: true });
      const copy = await (sources.length === 1
        ? inputPool.leaseCopy(sources[0], target, this.signal)
        : saveFileContent(sources, target));
      if (copy) this.leasedCopies.push(copy);
    }
    return directory;
  }

  /** Returns the path of the task's log file. `close` keeps the file unless it is empty. */
  getLogPath(): string {
    this.logPath ??= join(this.store.directory, "logs", `${basename(this.store.createTemporaryPath())}.log`);
    mkdirSync(dirname(this.logPath), { recursive: true });
    return this.logPath;
  }

  recordMemoryUsage(bytes: number): void {
    this.memoryBytes = Math.max(this.memoryBytes, bytes);
  }

  /** Removes the temporary files, and returns the log path and peak memory usage if they were recorded. */
  async close(): Promise<{ log?: string; memoryBytes?: number }> {
    for (const copy of this.leasedCopies) {
      try {
        this.workspace?.inputPool.releaseCopy(copy);
      } catch {
        // The program removed the copy or made it inaccessible, so the next task makes a new one.
      }
    }
    // A removal error must not fail the task. Any file that the program made undeletable is left for `cache gc`.
    await Promise.allSettled(this.temporaryPaths.map((path) => rm(path, { recursive: true, force: true })));
    this.workspace?.release();
    const hasLog = this.logPath !== undefined && (statSync(this.logPath, { throwIfNoEntry: false })?.size ?? 0) > 0;
    if (this.logPath && !hasLog) rmSync(this.logPath, { force: true });
    return { log: hasLog ? this.logPath : undefined, memoryBytes: this.memoryBytes || undefined };
  }
}
