import { mkdirSync, renameSync, rmSync } from "node:fs";
import { dirname, join } from "node:path";
import { fileURLToPath } from "node:url";
import Sqlite from "better-sqlite3";

/** Entry n migrates the schema from version n to n + 1. A released entry must never change. */
const MIGRATIONS = [
  `CREATE TABLE results (key TEXT PRIMARY KEY, value TEXT NOT NULL) WITHOUT ROWID;
   CREATE TABLE files (key TEXT PRIMARY KEY, value TEXT NOT NULL) WITHOUT ROWID;
   CREATE TABLE history (key TEXT PRIMARY KEY, value TEXT NOT NULL) WITHOUT ROWID;
   CREATE TABLE droppable (key TEXT PRIMARY KEY, value TEXT NOT NULL) WITHOUT ROWID;
   CREATE TABLE published (key TEXT PRIMARY KEY, value TEXT NOT NULL) WITHOUT ROWID;`,
];
const BUSY_TIMEOUT_MS = 120_000;

export class CacheError extends Error {
  override name = "CacheError";
}

/**
 * Returns whether `error` indicates a corrupt index. The SQL statements are constant, so a plain SQLITE_ERROR means
 * that the stored schema was altered.
 */
export function isCorruptionError(error: unknown): boolean {
  return error instanceof Sqlite.SqliteError && /^SQLITE_(CORRUPT|NOTADB|ERROR)/.test(error.code);
}

export function getDatabasePath(directory: string): string {
  return join(directory, "index.sqlite");
}

export function createCorruptionError(): Error {
  return new Sqlite.SqliteError("the index is corrupt", "SQLITE_CORRUPT");
}

/** Returns whether `error` means that another run replaced the index file while this connection was open. */
export function isDatabaseMovedError(error: unknown): boolean {
  return error instanceof Sqlite.SqliteError && error.code === "SQLITE_READONLY_DBMOVED";
}

/**
 * Renames the index file to `index.sqlite.damaged`. The file isn't deleted, because an unreadable file may belong to
 * the user.
 */
export function renameCorruptDatabase(directory: string): void {
  const path = getDatabasePath(directory);
  rmSync(`${path}-journal`, { force: true });
  try {
    renameSync(path, `${path}.damaged`);
  } catch (error) {
    // ENOENT means that another run has already renamed the file.
    if ((error as NodeJS.ErrnoException).code !== "ENOENT") throw error;
  }
}

/** Opens or creates the database at `path`. An operation waits up to `timeoutMs` for the lock of another connection. */
export function openConnection(path: string, timeoutMs: number): Sqlite.Database {
  try {
    // The index uses the default rollback journal, because WAL doesn't work on network file systems.
    return new Sqlite(path, { timeout: timeoutMs });
  } catch (error) {
    // better-sqlite3 loads its addon on the first connection. It prefers a locally compiled binary to the prebuilt one.
    const { code, message } = error as NodeJS.ErrnoException;
    if (code !== "ERR_DLOPEN_FAILED" && code !== "MODULE_NOT_FOUND") throw error;
    const packageDirectory = dirname(fileURLToPath(import.meta.resolve("better-sqlite3/package.json")));
    throw new CacheError(
      [
        `The cache's SQLite addon cannot be loaded: ${message.split("\n")[0]}`,
        "On Linux, the prebuilt addon requires glibc 2.34. To compile it with Python, make and a C++20 compiler, run:",
        `  npm run build-release --prefix '${packageDirectory.replaceAll("'", "'\\''")}'`,
      ].join("\n"),
      { cause: error },
    );
  }
}

/**
 * Opens or creates the index in `directory`, and migrates its schema. Throws a CacheError if the schema version exceeds
 * the latest supported version.
 */
export function openDatabase(directory: string): Sqlite.Database {
  mkdirSync(directory, { recursive: true });
  const database = openConnection(getDatabasePath(directory), BUSY_TIMEOUT_MS);
  const getSchemaVersion = () => database.pragma("user_version", { simple: true }) as number;
  try {
    if (getSchemaVersion() > MIGRATIONS.length) {
      throw new CacheError(
        `The cache at ${directory} has format ${getSchemaVersion()}, from a newer segflow, and this one reads up to format ${MIGRATIONS.length}. Upgrade segflow, or choose another directory with --cache.`,
      );
    }
    const migrate = database.transaction(() => {
      for (const migration of MIGRATIONS.slice(getSchemaVersion())) database.exec(migration);
      database.pragma(`user_version = ${MIGRATIONS.length}`);
    });
    if (getSchemaVersion() < MIGRATIONS.length) migrate.immediate();
    return database;
  } catch (error) {
    database.close();
    throw error;
  }
}
