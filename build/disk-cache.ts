import { existsSync, mkdirSync, readFileSync, renameSync, writeFileSync } from "node:fs";
import { join, relative, sep } from "node:path";
import { type Metafile, version } from "esbuild";
import { digestBytes } from "../cache/digest.ts";
import { REPOSITORY_ROOT } from "./sources.ts";

const CACHE_DIRECTORY = join(REPOSITORY_ROOT, "node_modules/.cache/segflow");
/** Files that affect how every source file is bundled. */
const BUILD_CONFIG_FILES = [
  "build/bundle.ts",
  "engine/catalog/bundle.ts",
  "cache/digest.ts",
  "package.json",
  "tsconfig.json",
];

const digestSourceFile = (file: string) => digestBytes(readFileSync(join(REPOSITORY_ROOT, file)));

/**
 * Returns a value for each of `sources`, by path, and caches it across builds. An entry is invalidated when its source
 * file or any of its transitive imports changes. `compute` is called once, with all the sources that have no entry.
 */
export async function computeWithDiskCache<Value>(
  { inputs }: Metafile,
  sources: string[],
  compute: (sources: string[]) => Promise<Value[]>,
): Promise<Record<string, Value>> {
  const files = [...BUILD_CONFIG_FILES, ...Object.keys(inputs)].filter((file) =>
    existsSync(join(REPOSITORY_ROOT, file)),
  );
  const digests = new Map(files.map((file) => [file, digestSourceFile(file)]));
  const getEntryPath = (source: string) => {
    const dependencies = new Set([relative(REPOSITORY_ROOT, source).replaceAll(sep, "/")]);
    for (const file of dependencies)
      for (const { path, external } of inputs[file].imports) if (!external) dependencies.add(path);
    const fileDigests = [...BUILD_CONFIG_FILES, ...dependencies].map((file) => [file, digests.get(file)]);
    return join(CACHE_DIRECTORY, digestBytes(JSON.stringify([version, fileDigests])));
  };
  const entries = sources.map((source) => ({ source, path: getEntryPath(source) }));
  const { hits = [], misses = [] } = Object.groupBy(entries, ({ path }) => (existsSync(path) ? "hits" : "misses"));
  const values = Object.fromEntries(hits.map(({ source, path }) => [source, JSON.parse(readFileSync(path, "utf8"))]));
  if (misses.length === 0) return values;

  const computed = await compute(misses.map(({ source }) => source));
  // Entries are written only if no file changed during the build. Otherwise they would permanently associate the
  // digests of one version of the sources with the results for another version.
  const isUnchanged = files.every((file) => digestSourceFile(file) === digests.get(file));
  mkdirSync(CACHE_DIRECTORY, { recursive: true });
  for (const [index, { source, path }] of misses.entries()) {
    values[source] = computed[index];
    if (!isUnchanged) continue;
    writeFileSync(`${path}.${process.pid}`, JSON.stringify(computed[index]));
    renameSync(`${path}.${process.pid}`, path);
  }
  return values;
}
