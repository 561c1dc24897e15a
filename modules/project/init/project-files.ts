import { linkSync, lstatSync, mkdirSync, readFileSync, statSync, symlinkSync, writeFileSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { formatTruncatedList } from "../../../engine/common/format.ts";
import { InputError } from "../../../engine/module/index.ts";
import { TIFF_EXTENSION_PATTERN } from "../../io/channel-directory.ts";
import { listDirectoryEntries } from "../files.ts";

export interface InitOptions {
  readonly out: string;
  /** The name of the segmentation to analyze. */
  readonly mask?: string;
  readonly pixelSize?: number;
}

/** The text files and links to create, keyed by their paths relative to the output directory. */
interface ProjectFiles {
  readonly texts: ReadonlyMap<string, string>;
  /** The target file of each link. */
  readonly links: ReadonlyMap<string, string>;
}

// Hard links are used on Windows, where creating a symbolic link requires administrator rights.
const createLink = process.platform === "win32" ? linkSync : symlinkSync;

const hasEntry = (path: string) => lstatSync(path, { throwIfNoEntry: false }) !== undefined;

/**
 * Returns the TIFF files that are in the directories of `links` but are not in `links`. Each such file would be read as
 * an additional channel.
 */
function findExtraChannelFiles(directory: string, links: ProjectFiles["links"]): string[] {
  return [...new Set(Array.from(links.keys(), dirname))]
    .flatMap((linkDirectory) =>
      listDirectoryEntries(join(directory, linkDirectory)).map((path) => join(linkDirectory, basename(path))),
    )
    .filter((name) => TIFF_EXTENSION_PATTERN.test(name) && !basename(name).startsWith(".") && !links.has(name));
}

/**
 * Creates `texts` and `links` in `directory`, skipping those that are up to date. If any existing file conflicts,
 * writes nothing and throws an InputError, because a pipeline could run on a mixture of two projects' files without
 * reporting an error.
 */
export function writeProjectFiles(directory: string, { texts, links }: ProjectFiles): void {
  if (statSync(directory, { throwIfNoEntry: false })?.isDirectory() === false)
    throw new InputError(`${directory} is a file. Set --out to a directory.`);
  const isUpToDate = (name: string) => {
    const stats = statSync(join(directory, name), { throwIfNoEntry: false, bigint: true });
    if (!stats?.isFile()) return false;
    const target = links.get(name);
    if (target) return statSync(target, { bigint: true }).ino === stats.ino;
    return readFileSync(join(directory, name), "utf8") === texts.get(name);
  };
  const pendingNames = [...texts.keys(), ...links.keys()].filter((name) => !isUpToDate(name));
  const conflicts = [
    ...pendingNames.filter((name) => hasEntry(join(directory, name))),
    ...findExtraChannelFiles(directory, links),
  ];
  if (conflicts.length > 0) {
    throw new InputError(
      `${directory} already has other contents in ${formatTruncatedList(conflicts, 6)}, so nothing was written. ` +
        "Set --out to another directory, or remove those files.",
    );
  }
  for (const name of pendingNames) {
    const path = join(directory, name);
    mkdirSync(dirname(path), { recursive: true });
    const text = texts.get(name);
    if (text === undefined) createLink(links.get(name) as string, path);
    else writeFileSync(path, text, { flag: "wx" });
  }
}
