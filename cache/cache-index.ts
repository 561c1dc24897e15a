import { existsSync } from "node:fs";
import type { Database, Statement } from "better-sqlite3";
import {
  createCorruptionError,
  getDatabasePath,
  isCorruptionError,
  isDatabaseMovedError,
  openDatabase,
  renameCorruptDatabase,
} from "./database.ts";
import { type Digest, digestBytes } from "./digest.ts";

/**
 * One source of a task's input: a prefix of its digest, followed either by the path of a file, or by the step, the key
 * prefix and the label of the task that produced it.
 */
export type SourceFingerprint = readonly [digest: string, origin: string, key?: string, label?: string];

/** One execution of a task. A row of release 0.5.0 or earlier has only `parts`. */
export interface ExecutionRow {
  /** The components of the task's key, by display name. */
  readonly parts: Record<string, string>;
  readonly module?: string;
  readonly sources?: Record<string, readonly SourceFingerprint[] | undefined>;
}

/** The requested specs of a conda environment, and the version and build of each solved package. */
export interface PackageListRow {
  readonly specs: readonly string[];
  readonly packages?: Readonly<Record<string, string>>;
}

/** The value type of each table of the index. Values are stored as JSON, so their field names must not change. */
interface IndexTables {
  /**
   * Maps a task key to the digest of each output. The row is retained when the stored files are deleted, so downstream
   * tasks are still cache hits. For a task of user code, a derived key maps to the digest of each implicit input.
   */
  results: Record<string, Digest>;
  /** Maps the stat signature of a large input file to its digest. */
  files: Digest;
  /**
   * Explains reruns. It maps:
   * - a task's identity (its pipeline, step and axis values) with a key prefix, to that execution;
   * - an identity alone, to the key prefix of its last execution or, up to release 0.5.0, to the execution itself;
   * - a task key, to the implicit inputs whose change last replaced its result;
   * - a digest of a package list, to that list.
   */
  history: ExecutionRow | { key: string } | { staleReasons: readonly string[] } | PackageListRow;
  /**
   * Maps a digest to a flag that is true if only `keep: false` steps produced the content, in the last run that needed
   * the content.
   */
  droppable: boolean;
  /** Maps a pipeline and an output directory to the digest of each file that the pipeline last published there. */
  published: Record<string, Digest>;
}
type TableName = keyof IndexTables;

const buildSelectStatement = (table: TableName) => `SELECT value FROM ${table} WHERE key = ?`;
const SELECT_STATEMENTS: Record<TableName, string> = {
  results: buildSelectStatement("results"),
  files: buildSelectStatement("files"),
  history: buildSelectStatement("history"),
  droppable: buildSelectStatement("droppable"),
  published: buildSelectStatement("published"),
};

// A commit blocks the coordinator for a disk sync, so writes are batched over an interval. The interval grows with the
// row count of the last commit, because many rows come from short tasks, which are cheap to repeat after a crash.
const COMMIT_INTERVAL_MS = { min: 200, max: 2000, perRow: 4 };
const CHECKSUM_LENGTH = 16;

// SQLite doesn't detect corrupt bytes inside a row, and a corrupt row could refer to the wrong result.
const computeChecksum = (key: string, json: string) => digestBytes(key + json).slice(0, CHECKSUM_LENGTH);

/** The SQLite index of the cache. Only the coordinator opens it. */
export class CacheIndex {
  private database?: Database;
  private readonly statements = new Map<string, Statement>();
  private readonly pendingRows = new Map<TableName, Map<string, string>>();
  private commitTimer?: NodeJS.Timeout;
  private lastCommitRowCount = 0;
  private wasReplaced = false;
  private isInReadTransaction = false;
  private readonly directory: string;
  private readonly readOnly: boolean;

  /** Opens the index in `directory`. If `readOnly` is true, values passed to `set` are kept only in memory. */
  constructor(directory: string, readOnly: boolean) {
    this.directory = directory;
    this.readOnly = readOnly;
    if (!readOnly || existsSync(getDatabasePath(directory))) this.withCorruptionRecovery(() => this.open());
  }

  get<T extends TableName>(table: T, key: string): IndexTables[T] | undefined {
    const readRow = () => {
      this.beginReadTransaction();
      return this.prepareStatement(SELECT_STATEMENTS[table]).pluck().get(key);
    };
    return this.decodeRow(
      key,
      this.pendingRows.get(table)?.get(key) ?? (this.database && this.withCorruptionRecovery(readRow)),
    );
  }

  /** Returns the keys of the committed rows of `table`. */
  listKeys(table: TableName): string[] {
    return this.withCorruptionRecovery(() => this.prepareStatement(`SELECT key FROM ${table}`).pluck().all()).map(
      String,
    );
  }

  set<T extends TableName>(table: T, key: string, value: IndexTables[T]): void {
    const json = JSON.stringify(value);
    const rows = this.pendingRows.get(table) ?? new Map();
    this.pendingRows.set(table, rows.set(key, computeChecksum(key, json) + json));
    const { min, max, perRow } = COMMIT_INTERVAL_MS;
    const intervalMs = Math.min(Math.max(perRow * this.lastCommitRowCount, min), max);
    this.commitTimer ??= setTimeout(() => this.tryCommit(), intervalMs).unref();
  }

  commit(): void {
    clearTimeout(this.commitTimer);
    this.commitTimer = undefined;
    this.endReadTransaction();
    if (this.readOnly || this.pendingRows.size === 0) return;
    const writePendingRows = () => {
      for (const [table, rows] of this.pendingRows) {
        for (const row of rows) this.prepareStatement(`INSERT OR REPLACE INTO ${table} VALUES (?, ?)`).run(row);
      }
    };
    this.withCorruptionRecovery(() => this.open().transaction(writePendingRows).immediate());
    this.lastCommitRowCount = this.pendingRows.values().reduce((sum, rows) => sum + rows.size, 0);
    this.pendingRows.clear();
  }

  /**
   * Checks the integrity of the database and the checksums of the `results` rows, and returns whether all are valid. A
   * corrupt database is replaced by an empty one; corrupt rows remain, but lookups ignore them.
   */
  verify(): boolean {
    const checkIntegrity = () => {
      if (this.open().pragma("integrity_check", { simple: true }) !== "ok") throw createCorruptionError();
      const rows = this.prepareStatement("SELECT key, value FROM results").all() as { key: string; value: unknown }[];
      return rows.every(({ key, value }) => this.decodeRow(key, value) !== undefined);
    };
    return this.withCorruptionRecovery(checkIntegrity) && !this.wasReplaced;
  }

  close(): void {
    try {
      this.commit();
    } finally {
      this.database?.close();
    }
  }

  /**
   * Starts one read transaction for all lookups in this event loop iteration, because acquiring the database lock takes
   * longer than a lookup.
   */
  private beginReadTransaction(): void {
    if (this.isInReadTransaction) return;
    this.open().exec("BEGIN");
    this.isInReadTransaction = true;
    setImmediate(() => this.endReadTransaction());
  }

  private endReadTransaction(): void {
    if (this.isInReadTransaction && this.database?.inTransaction) this.database.exec("ROLLBACK");
    this.isInReadTransaction = false;
  }

  private tryCommit(): void {
    try {
      this.commit();
    } catch {
      // The rows stay pending, and `close` throws the error if it persists.
    }
  }

  private decodeRow<Value>(key: string, row: unknown): Value | undefined {
    if (typeof row !== "string") return undefined;
    const json = row.slice(CHECKSUM_LENGTH);
    return row.startsWith(computeChecksum(key, json)) ? JSON.parse(json) : undefined;
  }

  private open(): Database {
    this.database ??= openDatabase(this.directory);
    return this.database;
  }

  private prepareStatement(sql: string): Statement {
    const statement = this.statements.get(sql) ?? this.open().prepare(sql);
    this.statements.set(sql, statement);
    return statement;
  }

  private withCorruptionRecovery<Result>(operation: () => Result): Result {
    try {
      return operation();
    } catch (error) {
      if (!isCorruptionError(error) && !isDatabaseMovedError(error)) throw error;
      this.database?.close();
      this.statements.clear();
      this.database = undefined;
      this.isInReadTransaction = false;
      this.wasReplaced = true;
      // Replacing a corrupt database is safe, because every row can be recomputed.
      if (isCorruptionError(error)) renameCorruptDatabase(this.directory);
      return operation();
    }
  }
}
