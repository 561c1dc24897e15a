import { chmodSync, lstatSync, rmSync, writeFileSync } from "node:fs";
import type { Database } from "better-sqlite3";
import { openConnection } from "./database.ts";

/** Returns a string that differs between files that successively have `path`, even if an inode number is reused. */
function getFileIdentity(path: string): string | undefined {
  const stats = lstatSync(path, { bigint: true, throwIfNoEntry: false });
  return stats && `${stats.ino} ${stats.ctimeNs}`;
}

function createLockFile(path: string): void {
  try {
    writeFileSync(path, "", { flag: "wx" });
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code === "EEXIST") return;
    throw error;
  }
  try {
    // Locking requires write access, and another user may have to lock the file that a killed process left.
    chmodSync(path, 0o666);
  } catch {
    // The file system has no permission bits, or another process has already locked and removed the file.
  }
}

/**
 * An exclusive lock that the operating system releases when the process ends. Node has no file locking API, so the lock
 * is an exclusive transaction on an empty SQLite database. The existence of the file does not imply that it is locked.
 */
export class FileLock {
  private readonly path: string;
  private readonly database: Database;

  private constructor(path: string, database: Database) {
    this.path = path;
    this.database = database;
  }

  /** Locks the file at `path`, creating it if necessary. Returns undefined if the file is already locked. */
  static tryAcquire(path: string): FileLock | undefined {
    createLockFile(path);
    const identity = getFileIdentity(path);
    const database = openConnection(path, 0);
    try {
      database.exec("PRAGMA journal_mode = MEMORY; BEGIN EXCLUSIVE");
      // The previous holder may have removed the file after it was opened here, in which case it excludes no one.
      if (identity && identity === getFileIdentity(path)) return new FileLock(path, database);
    } catch (error) {
      const { code } = error as NodeJS.ErrnoException;
      // A file system without locks, such as Lustre mounted with `noflock`, must remain usable.
      if (code === "SQLITE_IOERR_LOCK" || code === "SQLITE_IOERR_RDLOCK") return new FileLock(path, database);
      if (code !== "SQLITE_BUSY" && identity === getFileIdentity(path)) {
        database.close();
        throw error;
      }
    }
    database.close();
    return undefined;
  }

  release(): void {
    try {
      rmSync(this.path);
    } catch {
      // Windows cannot remove an open file. An unlocked file is harmless.
    }
    this.database.close();
  }
}
