import { existsSync, mkdirSync, readdirSync, readFileSync, renameSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
// V8 serialization has the same semantics as structured cloning between threads. JSON would alter values such as
// Infinity and -0.
import { deserialize, serialize } from "node:v8";
import type { Digest } from "../../../cache/digest.ts";
import type { Batch, BatchOutcome } from "../executor.ts";
import type { ExpectedInputs } from "./expected-inputs.ts";
import { HEARTBEAT_NAME_PATTERN } from "./heartbeats.ts";
import type { EncryptedBatch } from "./item-encryption.ts";

export interface WorkItem<ItemBatch extends Batch = EncryptedBatch> {
  readonly batch: ItemBatch;
  /** The step's time limit in seconds, or undefined if the step has no time limit. */
  readonly timeoutSeconds?: number;
  readonly estimatedMemoryBytes?: number;
  readonly expected: ExpectedInputs;
}

export interface WorkResult {
  readonly keys: readonly Digest[];
  /** The outcome, or undefined if the job is about to exit without finishing the item. */
  readonly outcome?: BatchOutcome;
}

/** A work item that a job has claimed. */
export interface WorkClaim {
  readonly itemId: string;
  readonly jobId: string;
  /** The number of work items that the job claimed before this one. */
  readonly sequenceNumber: number;
}

const PRIVATE_DIRECTORY_MODE = 0o700;
const ITEM_ID_PATTERN = String.raw`\d+-\d+-[0-9a-f]+`;
const CLAIM_PATTERN = String.raw`${ITEM_ID_PATTERN}@[\d_]+@\d+`;
/** The pattern of segflow's file names in each subdirectory. Other files are never read or removed. */
const FILE_NAME_PATTERNS = {
  pending: new RegExp(`^${ITEM_ID_PATTERN}$`),
  claimed: new RegExp(`^${CLAIM_PATTERN}$`),
  results: new RegExp(`^${CLAIM_PATTERN}$`),
  tmp: new RegExp(`^(${ITEM_ID_PATTERN}|${CLAIM_PATTERN})$`),
  heartbeats: HEARTBEAT_NAME_PATTERN,
  logs: /^[\d_]+\.log$/,
};
type QueueDirectory = keyof typeof FILE_NAME_PATTERNS;
export const QUEUE_SUBDIRECTORIES = Object.keys(FILE_NAME_PATTERNS) as QueueDirectory[];

export const getQueueName = (itemId: string) => itemId.split("-")[2];
const formatClaim = ({ itemId, jobId, sequenceNumber }: WorkClaim) => `${itemId}@${jobId}@${sequenceNumber}`;

function parseClaim(name: string): WorkClaim {
  const [itemId, jobId, sequenceNumber] = name.split("@");
  return { itemId, jobId, sequenceNumber: Number(sequenceNumber) };
}

/**
 * A file-based work queue between a coordinator and its jobs. A job claims a work item by renaming the item's file from
 * `pending` to `claimed`, which succeeds for only one job, and writes the outcome to `results`. The coordinator and the
 * jobs poll by listing directories, because an NFS client revalidates a directory on open but may cache a failed lookup
 * for a minute.
 */
export class FileQueue {
  private enqueuedCount = 0;
  readonly directory: string;
  readonly heartbeatDirectory: string;

  constructor(directory: string) {
    this.directory = directory;
    this.heartbeatDirectory = join(directory, "heartbeats");
  }

  createDirectories(): void {
    for (const subdirectory of QUEUE_SUBDIRECTORIES)
      mkdirSync(join(this.directory, subdirectory), { recursive: true, mode: PRIVATE_DIRECTORY_MODE });
  }

  /** Adds `item` to the queue `queueName`, and returns the item ID. Item IDs sort by creation time. */
  enqueueItem(queueName: string, item: WorkItem): string {
    const name = `${Date.now()}-${String(this.enqueuedCount++).padStart(9, "0")}-${queueName}`;
    this.writeAtomically("pending", name, item);
    return name;
  }

  listPendingItems(): string[] {
    return this.listFiles("pending");
  }

  /** Removes a pending work item. Returns false if the item was no longer pending. */
  withdrawItem(itemId: string): boolean {
    const wasPending = this.tryRename(this.getPath("pending", itemId), this.getPath("tmp", itemId));
    rmSync(this.getPath("tmp", itemId), { force: true });
    return wasPending;
  }

  /** Claims a pending work item atomically. Returns false if the item was already claimed or withdrawn. */
  claimItem(claim: WorkClaim): boolean {
    return this.tryRename(this.getPath("pending", claim.itemId), this.getPath("claimed", formatClaim(claim)));
  }

  listClaims(subdirectory: "claimed" | "results"): WorkClaim[] {
    return this.listFiles(subdirectory).map(parseClaim);
  }

  readItem(claim: WorkClaim): WorkItem | undefined {
    return this.tryRead("claimed", claim);
  }

  writeResult(claim: WorkClaim, result: WorkResult): void {
    this.writeAtomically("results", formatClaim(claim), result);
    this.removeFile("claimed", claim);
  }

  readResult(claim: WorkClaim): WorkResult | undefined {
    return this.tryRead("results", claim);
  }

  removeFile(subdirectory: "claimed" | "results", claim: WorkClaim): void {
    rmSync(this.getPath(subdirectory, formatClaim(claim)), { force: true });
  }

  getLogPath(jobId: string): string {
    return this.getPath("logs", `${jobId}.log`);
  }

  clearDirectory(subdirectory: QueueDirectory): void {
    for (const name of this.listFiles(subdirectory)) rmSync(this.getPath(subdirectory, name), { force: true });
  }

  private getPath(subdirectory: QueueDirectory, name: string): string {
    return join(this.directory, subdirectory, name);
  }

  private listFiles(subdirectory: QueueDirectory): string[] {
    return readdirSync(join(this.directory, subdirectory))
      .filter((name) => FILE_NAME_PATTERNS[subdirectory].test(name))
      .sort();
  }

  private tryRename(from: string, to: string): boolean {
    try {
      renameSync(from, to);
      return true;
    } catch (error) {
      if (!["ENOENT", "ESTALE"].includes((error as NodeJS.ErrnoException).code ?? "")) throw error;
      // NFS retransmits a rename whose reply was lost, and then reports an error although the rename succeeded.
      return existsSync(to);
    }
  }

  private writeAtomically(subdirectory: QueueDirectory, name: string, content: WorkItem | WorkResult): void {
    writeFileSync(this.getPath("tmp", name), serialize(content));
    renameSync(this.getPath("tmp", name), this.getPath(subdirectory, name));
  }

  /** Returns the deserialized file, or undefined if the file is not completely readable yet. */
  private tryRead<Content>(subdirectory: QueueDirectory, claim: WorkClaim): Content | undefined {
    try {
      return deserialize(readFileSync(this.getPath(subdirectory, formatClaim(claim))));
    } catch {
      return undefined;
    }
  }
}
