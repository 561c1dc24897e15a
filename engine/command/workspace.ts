import { randomUUID } from "node:crypto";
import { mkdirSync } from "node:fs";
import { rm } from "node:fs/promises";
import { join } from "node:path";
import type { ContentStore } from "../../cache/content-store.ts";
import { InputPool } from "./input-pool.ts";
import { Watchdog } from "./watchdog.ts";

/** The open workspaces of this process, by cache directory. */
const workspaces = new Map<string, Workspace>();

/** The state that the commands of one process share: a temporary directory in the cache, its pool and its watchdog. */
export class Workspace {
  readonly inputPool: InputPool;
  readonly watchdog?: Watchdog;
  private readonly directory: string;
  private taskCount = 0;

  private constructor(directory: string) {
    this.directory = directory;
    mkdirSync(directory);
    this.inputPool = new InputPool(directory);
    if (process.platform !== "win32") this.watchdog = new Watchdog(directory);
  }

  /** Returns the workspace in `store`, which stays open at least until the matching call of `release`. */
  static acquire(store: ContentStore): Workspace {
    const workspace = workspaces.get(store.directory) ?? new Workspace(store.createTemporaryPath());
    workspaces.set(store.directory, workspace);
    workspace.taskCount++;
    return workspace;
  }

  /** Removes every workspace that no task is using. */
  static async closeIdle(): Promise<void> {
    for (const [cacheDirectory, workspace] of workspaces) {
      if (workspace.taskCount > 0) continue;
      workspaces.delete(cacheDirectory);
      // Any file that a program made undeletable is left for `cache gc`.
      await rm(workspace.directory, { recursive: true, force: true }).catch(() => undefined);
      workspace.watchdog?.close();
    }
  }

  release(): void {
    this.taskCount--;
  }

  createTemporaryPath(): string {
    return join(this.directory, randomUUID());
  }
}
