import { isAnnDataStore } from "../anndata/zarr-elements.ts";

/** Matches the extensions of delimited text, which may be compressed with gzip. */
export const DELIMITED_EXTENSION_PATTERN = /\.(csv|tsv|txt)(\.gz)?$/i;

/**
 * Returns whether `path` has the extension of a table, or is an AnnData group in a Zarr store. A .txt file may instead
 * be an imaging mass cytometry acquisition, which only its content shows.
 */
export function isTablePath(path: string): boolean {
  return DELIMITED_EXTENSION_PATTERN.test(path) || /\.(xls[xm]|parquet|h5ad)$/i.test(path) || isAnnDataStore(path);
}
