import fs from "node:fs";
import type { FileHandle } from "node:fs/promises";
import { syncBuiltinESMExports } from "node:module";
import { constants as osConstants } from "node:os";

/**
 * Replaces functions that Node disables under `--permission-audit`, but that ordinary code calls. For example,
 * Emscripten packages such as h5wasm call `process.binding("constants")` and `fchmodSync`.
 */
export async function restoreDisabledFunctions(): Promise<void> {
  const getDescriptorPath = (descriptor: number) => `/dev/fd/${descriptor}`;
  // Flushing affects only durability after a system crash, and never what a task reads.
  const skipFlush = (_: number, callback?: (error: null) => void) => callback && process.nextTick(callback, null);
  Object.assign(fs, {
    fsync: skipFlush,
    fsyncSync: skipFlush,
    fdatasync: skipFlush,
    fdatasyncSync: skipFlush,
    fchmod: (descriptor: number, mode: fs.Mode, callback: fs.NoParamCallback) =>
      fs.chmod(getDescriptorPath(descriptor), mode, callback),
    futimes: (
      descriptor: number,
      accessTime: fs.TimeLike,
      modificationTime: fs.TimeLike,
      callback: fs.NoParamCallback,
    ) => fs.utimes(getDescriptorPath(descriptor), accessTime, modificationTime, callback),
    fchmodSync: (descriptor: number, mode: fs.Mode) => fs.chmodSync(getDescriptorPath(descriptor), mode),
    futimesSync: (descriptor: number, accessTime: fs.TimeLike, modificationTime: fs.TimeLike) =>
      fs.utimesSync(getDescriptorPath(descriptor), accessTime, modificationTime),
  });
  // Node does not export the FileHandle class.
  await using handle = await fs.promises.open(import.meta.filename);
  Object.assign(Object.getPrototypeOf(handle), {
    sync: async () => {},
    datasync: async () => {},
    chmod(this: FileHandle, mode: fs.Mode) {
      return fs.promises.chmod(getDescriptorPath(this.fd), mode);
    },
    utimes(this: FileHandle, accessTime: fs.TimeLike, modificationTime: fs.TimeLike) {
      return fs.promises.utimes(getDescriptorPath(this.fd), accessTime, modificationTime);
    },
  });
  const disabledBinding = Reflect.get(process, "binding");
  Reflect.set(process, "binding", (name: string) =>
    name === "constants" ? { fs: fs.constants, os: osConstants } : disabledBinding(name),
  );
  syncBuiltinESMExports();
}
