import { readdirSync } from "node:fs";
import { join } from "node:path";
import { isDirectory } from "../../../engine/common/paths.ts";
import { InputError } from "../../../engine/module/index.ts";
import { openZarrDataArray } from "../zarr/data-array.ts";
import { getJsonField, isZarrDirectory, readZarrNode } from "../zarr/metadata.ts";
import type { Element } from "./element.ts";

/**
 * Matches the arrays that may consist of the fill value, whose chunks Zarr then omits: the columns of `obs` and `var`.
 * In `X`, the coordinates and the row names, an absent chunk has been lost.
 */
const FILLABLE_PATH_PATTERN = /^(\/raw)?\/(obs|var)\/(?!_index(\/values)?$)/;

/** Wraps the group or array in `directory`, whose path within the AnnData object is `path`. */
export function createZarrElement(directory: string, path = ""): Element {
  const node = readZarrNode(directory);
  return {
    path: path || "/",
    isGroup: !node.array,
    findChild(name) {
      const isChild = !name.split("/").some((segment) => segment === "" || segment === "." || segment === "..");
      const childDirectory = join(directory, name);
      return isChild && !node.array && isZarrDirectory(childDirectory)
        ? createZarrElement(childDirectory, `${path}/${name}`)
        : undefined;
    },
    getAttribute: (name) => getJsonField(node.attributes, name),
    openArray: () => openZarrDataArray(node, FILLABLE_PATH_PATTERN.test(path)),
  };
}

/** Returns whether `path` is a Zarr group that holds an AnnData object, such as a table of a SpatialData store. */
export function isAnnDataStore(path: string): boolean {
  return isDirectory(path) && ["obs", "var"].every((name) => isZarrDirectory(join(path, name)));
}

/** Returns `directory` if it holds an AnnData object, and otherwise the only table of the SpatialData store in it. */
export function findAnnDataStore(directory: string): string {
  if (isAnnDataStore(directory)) return directory;
  const tablePaths = ["tables", "table"]
    .map((name) => join(directory, name))
    .flatMap((parent) => (isDirectory(parent) ? readdirSync(parent).map((name) => join(parent, name)) : []))
    .filter(isAnnDataStore);
  if (tablePaths.length === 1) return tablePaths[0];
  throw new InputError(
    tablePaths.length > 1
      ? `${directory}  has several tables. Give the path of one: ${tablePaths.sort().join(", ")}.`
      : `${directory}  is a directory, and holds no AnnData table in Zarr format. Give the path of a table file.`,
  );
}
