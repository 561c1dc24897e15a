import { existsSync, readdirSync, realpathSync } from "node:fs";
import { join } from "node:path";
import { isDirectory } from "../../engine/common/paths.ts";
import { InputError } from "../../engine/module/index.ts";
import { RESERVED_NAMES } from "../../engine/plan/validate-paths.ts";
import { compareInNaturalOrder } from "../io/channel-directory.ts";
import { isTablePath } from "../io/tables/table-path.ts";
import { isZarrDirectory } from "../io/zarr/metadata.ts";
import { isAuxiliaryName, stripImageExtension } from "./path-tokens.ts";

const MAX_DEPTH = 5;
const MAX_ENTRIES = 100_000;
/** Matches the extensions of image and mask formats that `init` does not read. */
const OTHER_IMAGE_EXTENSION = /\.(czi|nd2|lif|ims|oib|vsi|svs|ndpi|scn|mrxs|im3|rcpnl|jpe?g|jp2|bmp|roi|zip)$/i;

/** Returns the path of the first existing .csv, .tsv or .xlsx file in `directory` with one of the base `names`. */
export function findSheet(directory: string, ...names: string[]): string | undefined {
  return names
    .flatMap((name) => ["csv", "tsv", "xlsx"].map((extension) => join(directory, `${name}.${extension}`)))
    .find(existsSync);
}

/**
 * Returns the paths of the entries of `directory` in natural sort order, or an empty array if `directory` does not
 * exist.
 */
export function listDirectoryEntries(directory: string): string[] {
  return (isDirectory(directory) ? readdirSync(directory) : [])
    .sort(compareInNaturalOrder)
    .map((name) => join(directory, name));
}

/** Recursively lists the files under `root` whose extension is that of an image or a mask, excluding .txt files. */
export function listImageFiles(root: string, depth = MAX_DEPTH): string[] {
  return listCandidateFiles(root, depth).filter((path) => !/\.txt$/i.test(path));
}

interface DirectoryScan {
  /** The files in a supported format, including .txt files, which may be IMC images. */
  readonly candidates: string[];
  /** The files that have the extension of a table. */
  readonly tables: string[];
  /** Auxiliary outputs, files in other image formats, and directories that were not searched. */
  readonly excluded: string[];
  /** Whether the scan stopped at `MAX_ENTRIES`. */
  isTruncated: boolean;
}

/** Returns the sorted names in `directory`, or undefined if the user may not read it. */
function tryListNames(directory: string): string[] | undefined {
  try {
    return readdirSync(directory).sort(compareInNaturalOrder);
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code === "EACCES") return undefined;
    throw error;
  }
}

function scanDirectory(root: string, depth: number): DirectoryScan {
  const scan: DirectoryScan = { candidates: [], tables: [], excluded: [], isTruncated: false };
  const visited = new Set<string>();
  let entryCount = 0;
  const walkDirectory = (directory: string, remainingDepth: number, isAuxiliary: boolean) => {
    if (!isDirectory(directory) || visited.has(realpathSync(directory))) return;
    visited.add(realpathSync(directory));
    const names = scan.isTruncated ? undefined : tryListNames(directory);
    entryCount += names?.length ?? 0;
    scan.isTruncated = entryCount > MAX_ENTRIES;
    // `init` writes miriam.yaml. An output directory has a manifest or, if an earlier release wrote it, a report.html.
    const hasFile = (name: string) => directory !== root && names?.includes(name);
    if (hasFile("miriam.yaml")) return;
    if (
      !names ||
      scan.isTruncated ||
      remainingDepth === 0 ||
      hasFile(RESERVED_NAMES.manifest) ||
      hasFile("report.html")
    )
      return void scan.excluded.push(directory);
    for (const name of names.filter(
      (entry) => !/^\.|^node_modules$/.test(entry) && entry !== RESERVED_NAMES.setAside,
    )) {
      const path = join(directory, name);
      const isExcluded = isAuxiliary || isAuxiliaryName(name);
      if (existsSync(path) && isTablePath(path)) scan.tables.push(path);
      if (stripImageExtension(name) !== name)
        (isExcluded || !existsSync(path) ? scan.excluded : scan.candidates).push(path);
      else if (OTHER_IMAGE_EXTENSION.test(name)) scan.excluded.push(path);
      else walkDirectory(path, remainingDepth - 1, isExcluded);
    }
  };
  walkDirectory(root, depth, false);
  return scan;
}

/**
 * Recursively lists the files under `root` that may be images or masks, including .txt files, which may be IMC images.
 */
export function listCandidateFiles(root: string, depth = MAX_DEPTH): string[] {
  const { candidates, isTruncated } = scanDirectory(root, depth);
  if (isTruncated)
    throw new InputError(`${root} contains more than ${MAX_ENTRIES} files. Pass the directory of one project.`);
  return candidates;
}

/** Recursively lists the files under `root` that may be tables. */
export const listTableFiles = (root: string): string[] => scanDirectory(root, MAX_DEPTH).tables;

/** Lists every file under `root` that has an image's or a mask's extension, and every directory that is not searched. */
export function listImageLikePaths(root: string): string[] {
  if (isZarrDirectory(root)) return [];
  const { candidates, excluded } = scanDirectory(root, MAX_DEPTH);
  return [...candidates, ...excluded].filter((path) => !/\.txt$/i.test(path));
}
