import { randomBytes } from "node:crypto";
import { mkdirSync, readdirSync, rmdirSync, statSync } from "node:fs";
import { basename, join } from "node:path";
import { digestValue } from "../../../cache/digest.ts";
import { LiveRun } from "../../../cache/live-runs.ts";
import { FileQueue, QUEUE_SUBDIRECTORIES } from "./file-queue.ts";

const SESSION_NAME_PATTERN = /^[0-9a-f]{8}-[0-9a-f]{8}$/;
/** Time in milliseconds after which the unused session directory of a killed run is deleted. */
const SESSION_EXPIRY_MS = 30 * 86_400_000;

/**
 * A run's session directory under `slurm/` in the cache. If the coordinator is killed, the next run with the same
 * identity resumes the session.
 */
export class SlurmSession {
  readonly fileQueue: FileQueue;
  /** The prefix of the session's job names, by which a resumed session finds its jobs in squeue. */
  readonly jobPrefix: string;
  private readonly liveRun: LiveRun;
  readonly isResumed: boolean;

  private constructor(directory: string, liveRun: LiveRun, isResumed: boolean) {
    this.liveRun = liveRun;
    this.isResumed = isResumed;
    this.fileQueue = new FileQueue(directory);
    this.fileQueue.createDirectories();
    this.jobPrefix = `segflow-${basename(directory).split("-")[1]}-`;
  }

  /** Resumes an inactive session with the same `identity`, or creates a new one. Also deletes expired sessions. */
  static open(cacheDirectory: string, identity: unknown): SlurmSession {
    const parent = join(cacheDirectory, "slurm");
    const identityPrefix = digestValue("session", identity).slice(0, 8);
    mkdirSync(parent, { recursive: true });
    let session: SlurmSession | undefined;
    for (const name of readdirSync(parent).filter((name) => SESSION_NAME_PATTERN.test(name))) {
      const directory = join(parent, name);
      const lastUsedMs = statSync(join(directory, "live"), { throwIfNoEntry: false })?.mtimeMs ?? 0;
      if (!session && name.startsWith(identityPrefix)) session = SlurmSession.tryResumeSession(directory);
      else if (Date.now() - lastUsedMs > SESSION_EXPIRY_MS) SlurmSession.tryResumeSession(directory)?.removeDirectory();
    }
    while (!session)
      session = SlurmSession.acquireDirectory(
        join(parent, `${identityPrefix}-${randomBytes(4).toString("hex")}`),
        false,
      );
    return session;
  }

  /**
   * Returns a session for `directory`, or undefined if another live run uses the directory. Each run registers itself
   * before it checks for other runs, so two runs can never acquire the same directory.
   */
  private static acquireDirectory(directory: string, isResumed: boolean): SlurmSession | undefined {
    const liveRun = new LiveRun(directory);
    if (liveRun.getEarliestOtherStartMs() === Number.POSITIVE_INFINITY)
      return new SlurmSession(directory, liveRun, isResumed);
    liveRun.end();
    return undefined;
  }

  private static tryResumeSession(directory: string): SlurmSession | undefined {
    try {
      return SlurmSession.acquireDirectory(directory, true);
    } catch {
      // The directory belongs to another user, or the run that owns the directory is deleting it.
      return undefined;
    }
  }

  removeDirectory(): void {
    const { directory } = this.fileQueue;
    // The second pass removes the files that canceled jobs wrote or renamed during the first.
    for (const subdirectory of [...QUEUE_SUBDIRECTORIES, ...QUEUE_SUBDIRECTORIES]) {
      ignoreRemovalError(() => {
        this.fileQueue.clearDirectory(subdirectory);
        rmdirSync(join(directory, subdirectory));
      });
    }
    this.liveRun.end();
    for (const path of [join(directory, "live"), directory]) ignoreRemovalError(() => rmdirSync(path));
  }
}

function ignoreRemovalError(removeFiles: () => void): void {
  try {
    removeFiles();
  } catch {
    // The directory is already gone, or contains an unrelated file or one that a terminating job has just written. A
    // later run removes the job's file.
  }
}
