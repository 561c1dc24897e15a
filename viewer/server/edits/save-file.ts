import { randomUUID } from "node:crypto";
import {
  accessSync,
  chmodSync,
  closeSync,
  constants,
  existsSync,
  fsyncSync,
  mkdirSync,
  openSync,
  readFileSync,
  renameSync,
  rmSync,
  statSync,
} from "node:fs";
import { basename, dirname, extname, join } from "node:path";
import { digestBytes, digestValue } from "../../../cache/digest.ts";
import { formatPath } from "../../../engine/common/diagnostics.ts";
import { InputError } from "../../../engine/common/errors.ts";
import { resolveRealPath } from "../../../engine/common/paths.ts";

/** Returns a digest that changes when the file at `path` is created, modified or deleted. */
export function getFileVersion(path: string): string {
  return digestValue("file version", [path, existsSync(path) && digestBytes(readFileSync(path))]);
}

/** Returns `path` or, if that file exists and `isReusable` rejects it, the first usable of NAME-2.EXT, NAME-3.EXT, etc. */
export async function findUsablePath(
  path: string,
  isReusable: (path: string) => boolean | Promise<boolean>,
): Promise<string> {
  const extension = extname(path);
  for (let suffix = 1; ; suffix++) {
    const candidate = suffix === 1 ? path : `${path.slice(0, -extension.length)}-${suffix}${extension}`;
    if (!existsSync(candidate) || (await isReusable(candidate))) return candidate;
  }
}

/**
 * Replaces the file at `path` atomically with the file that `write` creates at a temporary path. The file's mode is
 * kept, and a symbolic link is followed.
 * @throws {InputError} If `getFileVersion(path)` is not `expectedVersion`, or the file cannot be written.
 */
export async function saveFile(
  path: string,
  expectedVersion: string,
  write: (temporaryPath: string) => unknown,
): Promise<void> {
  const assertUnchanged = () => {
    if (getFileVersion(path) === expectedVersion) return;
    throw new InputError(
      `${formatPath(path)} changed on disk after the viewer read it, so it was not overwritten. Reload the page to edit its new contents.`,
    );
  };
  assertUnchanged();
  const targetPath = resolveRealPath(path);
  // The temporary file keeps the extension, by which readers select the format.
  const temporaryPath = join(dirname(targetPath), `.${randomUUID()}${extname(basename(path))}`);
  try {
    mkdirSync(dirname(targetPath), { recursive: true });
    await write(temporaryPath);
    const descriptor = openSync(temporaryPath, "r+");
    try {
      fsyncSync(descriptor);
    } finally {
      closeSync(descriptor);
    }
    if (existsSync(targetPath)) {
      accessSync(targetPath, constants.W_OK);
      chmodSync(temporaryPath, statSync(targetPath).mode);
    }
    assertUnchanged();
    renameSync(temporaryPath, targetPath);
  } catch (error) {
    const { code, syscall, message } = error as NodeJS.ErrnoException;
    if (syscall)
      throw new InputError(
        `${formatPath(path)} cannot be written (${code}). Check its permissions and the free space.`,
      );
    if (error instanceof InputError) throw new InputError(message.replaceAll(temporaryPath, formatPath(path)));
    throw error;
  } finally {
    rmSync(temporaryPath, { force: true });
  }
}
