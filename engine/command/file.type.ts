import { execFile } from "node:child_process";
import { chmodSync, constants, copyFileSync, createReadStream, createWriteStream, statSync } from "node:fs";
import { copyFile } from "node:fs/promises";
import { pipeline } from "node:stream/promises";
import { promisify } from "node:util";
import { defineType } from "../module/data-type.ts";

/** Opaque file content, represented as the paths of the files to concatenate. */
export type FileContent = readonly string[];

const SYNC_COPY_LIMIT_BYTES = 1 << 20;
const EXECUTABLE_MODE = 0o755;

/** Creates `target` as an executable copy-on-write clone of `source`. Returns false if that is not possible. */
export async function tryCloneFile(source: string, target: string): Promise<boolean> {
  try {
    // Node implements reflinks only on Linux.
    if (process.platform === "darwin") await promisify(execFile)("/bin/cp", ["-c", source, target]);
    else await copyFile(source, target, constants.COPYFILE_FICLONE_FORCE);
    chmodSync(target, EXECUTABLE_MODE);
    return true;
  } catch {
    return false;
  }
}

/** Concatenates the files at `paths` into `target`. A copy of a single file is made executable. */
export async function saveFileContent(paths: FileContent, target: string): Promise<void> {
  if (paths.length === 1) {
    // Dispatching an asynchronous copy to the thread pool takes longer than copying a small file synchronously.
    if (statSync(paths[0]).size < SYNC_COPY_LIMIT_BYTES) copyFileSync(paths[0], target);
    else if (!(await tryCloneFile(paths[0], target))) await copyFile(paths[0], target);
    return chmodSync(target, EXECUTABLE_MODE);
  }
  await pipeline(async function* () {
    for (const path of paths) yield* createReadStream(path);
  }, createWriteStream(target));
}

export const fileType = defineType<FileContent>({
  name: "file",
  summary: "A file that a command reads or writes. It converts to and from other types according to its extension.",
  inPlace: { open: (path) => [path], save: saveFileContent },
  write: { "": saveFileContent },
  merge: async (parts) => (await Promise.all(parts.map((part) => part.load()))).flat(),
});
